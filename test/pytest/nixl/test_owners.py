"""Whose memory or file a registration is, however the code holds it and whatever follows it."""

import contextlib
import io
import mmap
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import stuntrig
from nixl._api import nixl_agent
from nixl._bindings import nixlBackendError, nixlRemoteDisconnectError
from peers import SIZE, Peer, complete, connected, until


def register(agent, buffer):
    rows = [(np.frombuffer(buffer, np.uint8).ctypes.data, SIZE, 0, "")]
    return agent.register_memory(rows, "DRAM")


def finish(agent, handle):
    with contextlib.suppress(nixlBackendError, nixlRemoteDisconnectError):
        until(lambda: agent.check_xfer_state(handle) == "DONE")


def expect_it_to_be_missed(rig, a, b, registered, free):
    handle = a.agent.initialize_xfer("WRITE", registered.trim(), b.descs(), "b")
    complete(a.agent, handle)
    free()
    rig.ledger.expect("unmapped-memory")
    with pytest.raises(stuntrig.Misuse):
        a.agent.transfer(handle)


SOURCES = {
    "bytes": lambda: os.urandom(SIZE),
    "an array over bytes": lambda: np.frombuffer(os.urandom(SIZE), np.uint8),
    "as_strided": lambda: np.lib.stride_tricks.as_strided(np.zeros(SIZE, np.uint8)),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_more_owners(rig, kind):
    (a, b), held = connected(), [SOURCES[kind]()]
    expect_it_to_be_missed(rig, a, b, register(a.agent, held[0]), held.clear)


def test_an_owner_among_many_objects(rig):
    a, b = connected()
    engine = {"blocks": [[it] for it in range(20_000)], "model": [[[np.zeros(SIZE, np.uint8)]]]}
    rows = [(engine["model"][0][0][0].ctypes.data, SIZE, 0, "")]
    expect_it_to_be_missed(rig, a, b, a.agent.register_memory(rows, "DRAM"), engine.clear)


def test_an_owner_that_only_another_thread_has(rig):
    (a, b), held = connected(), [np.zeros(SIZE, np.uint8)]
    rows = [(held[0].ctypes.data, SIZE, 0, "")]
    with ThreadPoolExecutor(1) as pool:
        registered = pool.submit(a.agent.register_memory, rows, "DRAM").result()
    expect_it_to_be_missed(rig, a, b, registered, held.clear)


def test_the_callers_locals_are_left_alone():
    size = SIZE
    settings = locals()
    Peer("a")
    assert settings["size"] == size


def allocate_at(addr):
    others = []
    while (buffer := np.zeros(SIZE, np.uint8)).ctypes.data != addr:
        others.append(buffer)
        assert len(others) < 10_000
    return buffer


@pytest.mark.parametrize("when", ["before the post", "before it lands", "after it landed"])
def test_an_address_that_is_given_out_again_under_a_request(rig, when):
    rig.fake_only("the real side keeps a buffer that is in flight")
    (a, b), old = connected(), np.zeros(SIZE, np.uint8)
    addr = old.ctypes.data
    handle = a.agent.initialize_xfer("READ", register(a.agent, old).trim(), b.descs(), "b")
    if when != "before the post":
        a.agent.transfer(handle)
    if when == "after it landed":
        a.agent.get_new_notifs()
    del old
    new = allocate_at(addr)
    register(a.agent, new)
    rig.ledger.expect("unmapped-memory")
    with contextlib.suppress(stuntrig.Misuse):
        if when == "before the post":
            a.agent.transfer(handle)
        finish(a.agent, handle)


@pytest.mark.stuntrig(strict=True)
def test_a_new_buffer_at_an_old_address_does_not_dangle():
    agent, old = nixl_agent("a"), np.zeros(SIZE, np.uint8)
    addr = old.ctypes.data
    agent.deregister_memory(register(agent, old))
    del old
    new = allocate_at(addr)
    assert register(agent, new)[0][0] == addr
    del agent


def test_a_peer_takes_its_memory_with_it():
    a, b = connected()
    handle = a.request(b)
    complete(a.agent, handle)
    del b
    with pytest.raises(nixlRemoteDisconnectError):
        complete(a.agent, handle)


def test_a_mapping_may_close_once_its_peer_is_lost():
    (a, b), mapping = connected(), mmap.mmap(-1, SIZE)
    registered = register(a.agent, mapping)
    handle = a.agent.initialize_xfer("READ", registered.trim(), b.descs(), "b")
    a.agent.transfer(handle)
    del b.agent
    finish(a.agent, handle)
    handle.release()
    a.agent.deregister_memory(registered)
    mapping.close()
    assert mapping.closed


def test_a_bytearray_that_grows_in_flight(rig):
    (a, b), buffer = connected(), bytearray(SIZE)
    handle = a.agent.initialize_xfer("WRITE", register(a.agent, buffer).trim(), b.descs(), "b")
    a.agent.transfer(handle)
    if rig.mode == "fake":
        rig.ledger.expect("unmapped-memory")
    with contextlib.nullcontext() if rig.mode == "fake" else pytest.raises(BufferError):
        buffer.extend(bytes(2**26))
    finish(a.agent, handle)


def test_a_new_file_with_the_numbers_of_a_deleted_one(rig):
    a = Peer("a", backends=["POSIX"])
    with tempfile.NamedTemporaryFile() as old:
        file = a.agent.register_memory([(0, SIZE, old.fileno(), "")], "FILE")
        handle = a.agent.initialize_xfer("WRITE", a.descs(), file.trim(), "a")
    rig.ledger.expect("file-closed")
    with tempfile.NamedTemporaryFile(), pytest.raises(stuntrig.Misuse):
        a.agent.transfer(handle)


class TestHandlesOnSelf:
    def setup_method(self):
        self.peer = Peer("a")
        self.prepared = self.peer.agent.prep_xfer_dlist("", self.peer.descs())

    def test_they_go_with_the_test(self, transfer):
        assert len(transfer.calls("prepXferDlist")) == 1


def test_a_range_with_no_known_owner_is_warned_of():
    agent, buffer = nixl_agent("a"), io.BytesIO(bytes(SIZE))
    with pytest.warns(stuntrig.StuntrigWarning, match="4096 bytes") as warned:
        register(agent, buffer.getbuffer())
    assert [it.filename for it in warned] == [__file__]
