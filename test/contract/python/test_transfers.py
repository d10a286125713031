"""What moves, and what is told."""

import ctypes
import os

import nixl._bindings as bindings
import nixl._utils as utils
import numpy as np
import pytest
from nixl._api import nixl_agent, nixl_agent_config
from peers import SIZE, Peer, complete, connected, until


@pytest.mark.parametrize("op", ["READ", "WRITE"])
def test_bytes_move_one_way(op):
    a, b = connected()
    wanted = (b if op == "READ" else a).buffer.tolist()
    complete(a.agent, a.request(b, op))
    assert a.buffer.tolist() == b.buffer.tolist() == wanted


def test_rows_go_to_their_own_places():
    a, b = connected()
    local, remote = a.descs((1, 2), (10, 3)), b.descs((6, 2), (0, 3))
    complete(a.agent, a.agent.initialize_xfer("WRITE", local, remote, b"b"))
    assert b.buffer[:9].tolist() == [10, 11, 12, 0, 0, 0, 1, 2, 0]


@pytest.mark.parametrize("indices", [list, np.array, lambda it: np.array(it, np.int32)])
def test_prepared_and_strided_lists(indices):
    a, b = connected()
    rows = np.array([(a.addr + 2 * at, 2, 0) for at in range(4)], np.uint64)
    local = a.agent.prep_xfer_dlist("NIXL_INIT_AGENT", rows, "DRAM")
    remote = a.agent.prep_xfer_dlist("b", np.array([(b.addr, 2, 0, 3, 4)]), "DRAM")
    handle = a.agent.make_prepped_xfer("WRITE", local, indices([3, 1]), remote, indices([0, 2]))
    complete(a.agent, handle)
    assert b.buffer[:9].tolist() == [6, 7, 0, 0, 0, 0, 2, 3, 0]
    assert a.agent.query_xfer_backend(handle) == "UCX"


def test_raw_memory_to_self():
    agent = nixl_agent("a")
    blocks = source, target = utils.malloc_passthru(64), utils.malloc_passthru(64)
    assert source % 4096 == 0
    utils.ba_buf(source, 64)
    agent.register_memory([(it, 64, 0, "") for it in blocks], "DRAM")
    lists = [agent.get_xfer_descs([(it, 64, 0)], "DRAM") for it in blocks]
    assert agent.transfer(agent.initialize_xfer("WRITE", *lists, "a")) == "DONE"
    assert ctypes.string_at(target, 64) == b"\xba" * 64
    del agent
    for block in blocks:
        utils.free_passthru(block)


def test_more_ranges_than_an_array_of_typescript_may_have():
    agent, buffer = nixl_agent("a"), np.zeros(5000, np.uint8)
    ranges = [(buffer.ctypes.data + at, 1, 0, "") for at in range(5000)]
    registered = agent.register_memory(ranges, "DRAM")
    agent.prep_xfer_dlist("", registered.trim()).release()
    agent.deregister_memory(registered)
    with pytest.raises(bindings.nixlNotFoundError):
        agent.prep_xfer_dlist("", registered.trim())


def test_notifications():
    a, b = connected()
    handle = a.request(b, notif=b"made\0")
    complete(a.agent, handle)
    assert until(b.agent.get_new_notifs) == {"a": [b"made\0"]}
    complete(a.agent, handle, b"posted")
    assert until(b.agent.update_notifs) == {"a": [b"posted"]}
    a.agent.send_notif("b", "text")
    until(lambda: b.agent.check_remote_xfer_done("a", b"te"))
    assert b.agent.notifs == {"a": [b"posted"]}


def test_metadata():
    a, b = Peer("a"), Peer("b")
    assert not a.agent.check_remote_metadata("b")
    assert a.meet(b) == b"b"
    assert a.agent.check_remote_metadata("b", b.descs())
    assert not a.agent.check_remote_metadata("b", b.descs((1, SIZE)))
    a.agent.make_connection("b")
    assert a.agent.agent.invalidateRemoteMD("b") == bindings.NIXL_SUCCESS
    assert a.agent.agent.invalidateRemoteMD("b") == bindings.NIXL_ERR_NOT_FOUND
    assert a.agent.agent.invalidateRemoteMD("a") == bindings.NIXL_ERR_INVALID_PARAM
    a.agent.add_remote_agent(b.agent.get_partial_agent_metadata(b.registered, True))
    assert a.agent.check_remote_metadata("b", b.descs())


def test_telemetry(monkeypatch):
    monkeypatch.delenv("NIXL_TELEMETRY_ENABLE", raising=False)
    a, b = connected(capture_telemetry=True)
    handle = a.request(b)
    complete(a.agent, handle)
    given = a.agent.get_xfer_telemetry(handle)
    assert (given.totalBytes, given.descCount) == (SIZE, 1)
    assert given.startTime > 0 and given.xferDuration >= given.postDuration > 0


@pytest.mark.parametrize(("switch", "asks", "has"), [("y", False, True), ("no", True, False)])
def test_the_variable_for_telemetry_wins(monkeypatch, switch, asks, has):
    monkeypatch.setenv("NIXL_TELEMETRY_ENABLE", switch)
    a, b = connected(capture_telemetry=asks)
    handle = a.request(b)
    complete(a.agent, handle)
    if has:
        assert a.agent.get_xfer_telemetry(handle).totalBytes == SIZE
    else:
        with pytest.raises(bindings.nixlNoTelemetryError):
            a.agent.get_xfer_telemetry(handle)


def test_plugins():
    agent = nixl_agent("a", nixl_agent_config(backends=[]))
    assert {"UCX", "POSIX"} <= set(agent.get_plugin_list())
    assert agent.get_plugin_mem_types("UCX") == ["DRAM_SEG", "VRAM_SEG"]
    assert agent.get_plugin_params("UCX")["num_workers"] == "1"
    agent.create_backend("UCX", {"num_workers": "1"})
    assert agent.get_backend_params("UCX") == {"num_workers": "1"}


def test_files(tmp_path):
    a, path = Peer("a", backends=["POSIX"]), str(tmp_path / "block")
    fd = os.open(path, os.O_RDWR | os.O_CREAT)
    file = a.agent.register_memory([(0, 16, fd, "")], "FILE")

    def move(op, at, offset):
        place = a.agent.get_xfer_descs([(offset, 4, fd)], "FILE")
        complete(a.agent, a.agent.initialize_xfer(op, a.descs((at, 4)), place, "a"))

    move("WRITE", 5, 2)
    assert os.pread(fd, 16, 0) == bytes([0, 0, 5, 6, 7, 8])
    move("READ", 0, 1)
    assert a.buffer[:5].tolist() == [0, 5, 6, 7, 4]
    with pytest.raises(bindings.nixlBackendError):
        move("READ", 0, 12)
    found, absent = a.agent.query_memory([(0, 0, 0, path), (0, 0, 0, path + "x")], "POSIX", "FILE")
    assert (found["size"], sorted(found), absent) == ("6", ["mode", "mtime", "size"], None)
    a.agent.deregister_memory(file)
    os.close(fd)
