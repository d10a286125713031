"""Memory that goes away under a transfer is a finding, and is never touched."""

import array
import ctypes
import gc
import mmap
import weakref

import nixl._utils as utils
import numpy as np
import pytest
import stuntrig
from nixl._api import nixl_agent
from nixl._bindings import nixlBackendError
from peers import SIZE, Peer, complete


def address_of(buffer):
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def held(make, address=address_of):
    def block():
        holder = {"deep": [make()]}
        return address(holder["deep"][0]), holder, holder.clear

    return block


def tensor():
    return pytest.importorskip("torch").zeros(SIZE)[1:]


def passthru():
    addr = utils.malloc_passthru(SIZE)
    return addr, None, lambda: utils.free_passthru(addr)


BLOCKS = {
    "ndarray": held(lambda: np.zeros(SIZE, np.uint8)),
    "a view": held(lambda: np.zeros(2 * SIZE, np.uint8)[SIZE:]),
    "bytearray": held(lambda: bytearray(SIZE)),
    "array": held(lambda: array.array("B", bytes(SIZE))),
    "ctypes": held(lambda: ctypes.create_string_buffer(SIZE)),
    "mmap": held(lambda: mmap.mmap(-1, SIZE)),
    "tensor": held(tensor, lambda it: it.data_ptr()),
    "malloc_passthru": passthru,
}


def request_to(addr, op="WRITE"):
    a, b = Peer("a"), nixl_agent("b")
    registered = b.register_memory([(addr, SIZE, 0, "")], "DRAM")
    a.agent.add_remote_agent(b.get_agent_metadata())
    return a, b, a.agent.initialize_xfer(op, a.descs(), registered.trim(), "b")


@pytest.mark.parametrize("kind", BLOCKS)
def test_freed_before_the_post(rig, kind):
    addr, _holder, free = BLOCKS[kind]()
    a, _b, handle = request_to(addr)
    complete(a.agent, handle)
    assert ctypes.string_at(addr, SIZE) == a.buffer.tobytes()
    free()
    rig.ledger.expect("unmapped-memory")
    with pytest.raises(stuntrig.Misuse, match="before its post"):
        a.agent.transfer(handle)


@pytest.mark.parametrize("op", ["READ", "WRITE"])
@pytest.mark.parametrize("kind", BLOCKS)
def test_freed_in_flight(rig, kind, op):
    addr, _holder, free = BLOCKS[kind]()
    a, _b, handle = request_to(addr, op)
    assert a.agent.transfer(handle) == "PROC"
    free()
    rig.ledger.expect("unmapped-memory")
    try:
        while a.agent.check_xfer_state(handle) == "PROC":
            pass
    except nixlBackendError:
        assert rig.mode == "fake"


def test_a_mapping_that_is_closed(rig, transfer):
    mapping = mmap.mmap(-1, SIZE)
    a, _b, handle = request_to(address_of(mapping))
    a.agent.transfer(handle)
    if rig.mode == "hardware":
        with pytest.raises(BufferError):
            mapping.close()
        while a.agent.check_xfer_state(handle) == "PROC":
            pass
        mapping.close()
        return
    mapping.close()
    rig.ledger.expect("unmapped-memory")
    with pytest.raises(nixlBackendError):
        a.agent.check_xfer_state(handle)


@pytest.mark.filterwarnings("ignore:stuntrig found no object")
def test_an_address_that_was_never_mapped(rig):
    a, _b, handle = request_to(4096)
    rig.ledger.expect("unmapped-memory")
    with pytest.raises(stuntrig.Misuse):
        a.agent.transfer(handle)


@pytest.mark.filterwarnings("ignore:stuntrig found no object")
def test_memory_that_cannot_be_written(rig):
    rig.fake_only("real NIXL would crash")
    mapping = mmap.mmap(-1, SIZE, prot=mmap.PROT_READ)
    a, _b, handle = request_to(np.frombuffer(mapping, np.uint8).ctypes.data)
    rig.ledger.expect("unmapped-memory")
    with pytest.raises(nixlBackendError):
        complete(a.agent, handle)


def test_an_address_that_is_given_out_again_is_good_again():
    a, b, addresses = Peer("a"), nixl_agent("b"), set()
    for _ in range(20):
        buffer = np.zeros(SIZE, np.uint8)
        addresses.add(buffer.ctypes.data)
        registered = b.register_memory([(buffer.ctypes.data, SIZE, 0, "")], "DRAM")
        a.agent.add_remote_agent(b.get_agent_metadata())
        complete(a.agent, a.agent.initialize_xfer("WRITE", a.descs(), registered.trim(), "b"))
        assert (buffer == a.buffer).all()
        b.deregister_memory(registered)
        a.agent.remove_remote_agent("b")
        del buffer
    assert len(addresses) < 20


def test_a_view_may_go_while_its_base_stays():
    base = bytearray(SIZE)
    view = np.frombuffer(base, np.uint8)
    a, _b, handle = request_to(view.ctypes.data)
    del view
    complete(a.agent, handle)
    assert base == a.buffer.tobytes()


def test_the_kit_keeps_nothing_alive():
    buffer = np.zeros(SIZE, np.uint8)
    a, b, handle = request_to(buffer.ctypes.data)
    complete(a.agent, handle)
    references = [weakref.ref(it) for it in (buffer, a.buffer, b.agent)]
    gc.disable()
    try:
        del buffer, a, b, handle
        assert [it() for it in references] == [None] * 3
    finally:
        gc.enable()


def test_vram_is_host_memory_on_the_fake(rig):
    rig.fake_only("it needs no GPU")
    agent, buffer = nixl_agent("a"), np.arange(2, dtype=np.uint8)
    agent.register_memory([(buffer.ctypes.data, 2, 3, "")], "VRAM")
    lists = [agent.get_xfer_descs([(buffer.ctypes.data + at, 1, 3)], "VRAM") for at in (1, 0)]
    complete(agent, agent.initialize_xfer("WRITE", *lists, "a"))
    assert buffer.tolist() == [1, 1]
    with pytest.raises(stuntrig.UsageError, match="GPU's memory"):
        agent.register_memory([(4096, 2, 0, "")], "VRAM")
