"""Faults, holds, controls and checks, under NIXL's own API."""

import gc
import os
import threading

import numpy as np
import pytest
import stuntrig
from kv_cache import KvCache
from nixl._api import nixl_agent
from nixl._bindings import nixlBackendError, nixlRemoteDisconnectError
from peers import SIZE, Peer, complete, connected, until
from test_kv_cache import scenario_for


def test_a_fault_is_an_error_of_nixl(transfer):
    a, b = connected()
    transfer.fail("createXferReq")
    with pytest.raises(nixlBackendError, match=r"^NIXL_ERR_BACKEND$") as caught:
        a.request(b)
    assert "injected fault" in str(caught.value.__cause__)
    assert [call.fault for call in transfer.calls("createXferReq")] == ["failed"]


def test_may_reject_knows_an_injected_fault(rig, transfer):
    transfer.fail("createAgent")
    ended = rig.concurrently({"a": lambda: nixl_agent("a")}, may_reject=[stuntrig.InjectedFault])
    assert isinstance(ended["a"].reason, nixlBackendError)


def test_a_hold_stops_its_thread(transfer):
    a, b = connected()
    hold = transfer.hold("genNotif")
    thread = threading.Thread(target=a.agent.send_notif, args=("b", b"x"))
    thread.start()
    hold.reached()
    assert b.agent.get_new_notifs() == {}
    hold.resume()
    thread.join()
    assert until(b.agent.get_new_notifs) == {"a": [b"x"]}


def test_controls_take_handles_and_agents(transfer):
    a, b = connected()
    handle = a.request(b)
    transfer.hold_transfers()
    a.agent.transfer(handle)
    assert (a.agent.check_xfer_state(handle), b.buffer.any()) == ("PROC", False)
    assert transfer.in_flight() == [handle._handle]
    transfer.fail_transfer(handle, after_bytes=3)
    assert b.buffer[:4].tolist() == [0, 1, 2, 0]
    with pytest.raises(nixlBackendError):
        a.agent.check_xfer_state(handle)
    a.agent.transfer(handle)
    transfer.land_transfer(handle)
    assert (b.buffer == a.buffer).all() and a.agent.check_xfer_state(handle) == "DONE"
    transfer.kill_agent(b.agent)
    with pytest.raises(nixlRemoteDisconnectError):
        complete(a.agent, handle)


def test_a_release_in_flight(rig):
    a, b = connected()
    handle = a.request(b)
    a.agent.transfer(handle)
    rig.ledger.expect("release-in-flight")
    handle.release()
    b.agent.deregister_memory(b.registered)


def test_misuse_is_refused(rig):
    a, b = connected()
    handle = a.request(b)
    for kind, misuse in (
        ("release-in-use", lambda: a.agent.deregister_memory(a.registered)),
        ("foreign-handle", lambda: b.agent.transfer(handle)),
        ("foreign-handle", lambda: a.agent.agent.getXferStatus(2**63)),
        ("foreign-handle", lambda: a.agent.agent.getBackendParams(b.agent.backends["UCX"])),
        ("use-after-release", lambda: handle.release() or a.agent.transfer(handle)),
    ):
        rig.ledger.expect(kind)
        with pytest.raises(stuntrig.Misuse):
            misuse()


def test_a_file_that_is_closed(rig, tmp_path):
    a, fd = Peer("a", backends=["POSIX"]), os.open(tmp_path / "f", os.O_RDWR | os.O_CREAT)
    file = a.agent.register_memory([(0, SIZE, fd, "")], "FILE")
    handle = a.agent.initialize_xfer("WRITE", a.descs(), file.trim(), "a")
    os.close(fd)
    rig.ledger.expect("file-closed")
    with pytest.raises(stuntrig.Misuse):
        a.agent.transfer(handle)


def modify_in_flight():
    a, b = connected()
    handle = a.request(b)
    a.agent.transfer(handle)
    a.buffer[0] = 9
    until(lambda: a.agent.check_xfer_state(handle) == "DONE")


@pytest.mark.stuntrig(strict=True)
def test_strict(rig):
    rig.ledger.expect("modified-in-flight")
    modify_in_flight()


@pytest.mark.stuntrig(strict=True, allow=[{"kind": "modified-in-flight"}])
def test_allow(rig):
    modify_in_flight()
    rig.judge()


@pytest.mark.stuntrig(strict=True)
@pytest.mark.parametrize("is_buffer_first", [False, True])
def test_strict_passes_code_that_just_returns(rig, is_buffer_first):
    a, b = connected()
    complete(a.agent, a.request(b))
    if is_buffer_first:
        del a.buffer
    del a, b
    rig.judge()


@pytest.mark.stuntrig(strict=True)
def test_strict_sees_an_agent_go_on_with_a_dangling_registration(rig):
    a, b = connected()
    del a.buffer
    a.meet(b)
    rig.ledger.expect("dangling-registration")


def test_an_agent_in_a_cycle_outlasts_the_finalizers(transfer):
    class Owner(Peer):
        def __del__(self):
            self.agent.deregister_memory(self.registered)

    agent = nixl_agent("first")
    owner = Owner.__new__(Owner)
    owner.agent, owner.buffer, owner.cycle = agent, np.zeros(1, np.uint8), owner
    owner.registered = agent.register_memory([(owner.buffer.ctypes.data, 1, 0, "")], "DRAM")
    del agent, owner
    gc.collect()
    assert [call.op for call in transfer.calls()][-2:] == ["deregisterMem", "destroyAgent"]


def test_listeners_need_no_socket():
    a, b = (Peer(name, enable_listen_thread=True, listen_port=ord(name)) for name in "ab")
    a.agent.fetch_remote_metadata("b", "127.0.0.1", ord("b"))
    a.agent.send_local_metadata("127.0.0.1", ord("b"))
    assert a.agent.check_remote_metadata("b") and b.agent.check_remote_metadata("a", a.descs())
    a.agent.invalidate_local_metadata("127.0.0.1", ord("b"))
    assert not b.agent.check_remote_metadata("a")


LEFT_OUT = {
    "etcd": lambda a: a.agent.send_local_metadata(),
    "port 9": lambda a: a.agent.fetch_remote_metadata("b", "127.0.0.1", 9),
    "estimateXferCost": lambda a: a.agent.estimate_xfer_cost(a.request(a)),
    "prepMemView": lambda a: a.agent.prep_mem_view(a.descs()),
    "OBJ": lambda a: a.agent.register_memory([(0, 1, 0, "key")], "OBJ"),
    "its path": lambda a: a.agent.register_memory([(0, 1, 0, "rw:/a/file")], "FILE"),
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_what_is_left_out_is_named(name):
    with pytest.raises(stuntrig.UsageError, match=name):
        LEFT_OUT[name](Peer("a"))


def test_metadata_from_elsewhere_is_named(rig):
    rig.fake_only("real NIXL reaches other processes")
    kept = []

    def scenario(run):
        kept.append(nixl_agent(run.choose("name", "bc")).get_agent_metadata())

    stuntrig.explore(scenario, faults=0)
    for metadata in (kept[0], b"nixlSerDes|and so on"):
        with pytest.raises(stuntrig.UsageError, match="another process"):
            nixl_agent("a").add_remote_agent(metadata)


def test_a_search_replays_and_shows_no_address():
    scenario = scenario_for(KvCache)
    failure = stuntrig.check(scenario, faults=0).failure
    assert failure.kinds == ["unmapped-memory"]
    assert "deregisterMem(agent#1, [256 bytes of DRAM])" in failure.report
    for _ in range(5):
        assert stuntrig.replay(scenario, failure.token).failure.kinds == failure.kinds
