"""Calls through NIXL's own `_api.py` on the fake. python.py runs this file under pytest."""

import numpy as np
from nixl._api import nixl_agent
from python import bare_pipe, compare, repeated

DESCS = 100_000


def agents():
    made = [(nixl_agent(name), np.zeros(2 * DESCS, np.uint8)) for name in "ab"]
    for agent, buffer in made:
        agent.register_memory([(buffer.ctypes.data, buffer.nbytes, 0, "")], "DRAM")
    made[0][0].add_remote_agent(made[1][0].get_agent_metadata())
    return made


def test_calls():
    (a, source), (_, target) = peers = agents()
    lists = [a.get_xfer_descs([(it.ctypes.data, 64, 0)], "DRAM") for it in (source, target)]
    handle = a.initialize_xfer("WRITE", *lists, peers[1][0].name)

    def transfer():
        a.transfer(handle)
        a.check_xfer_state(handle)

    transfer()
    with bare_pipe() as round_trip:
        for what, reach, call in (
            ("check_xfer_state", "at most 3", lambda: a.check_xfer_state(handle)),
            ("a whole transfer", "a post, a copy and a status are three trips", transfer),
        ):
            ours, bare, ratio = compare(repeated(call), repeated(round_trip))
            detail = f"reach: {reach}; {ours:.0f} µs against {bare:.0f} µs"
            print(f"Cost of NIXL's {what}, against a bare round trip: {ratio:.2f}x ({detail})")


def test_a_long_list(transfer):
    (a, buffer), _ = agents()
    rows = np.array([(buffer.ctypes.data + 2 * at, 1, 0) for at in range(DESCS)], np.uint64)
    objects = [{"addr": addr, "len": size, "devId": 0} for addr, size, _ in rows.tolist()]
    seat = a.agent._seat

    def packed():
        a.prep_xfer_dlist("", rows, "DRAM").release()
        return 1

    def as_json():
        seat.call("releasedDlistH", seat.call("prepXferDlist", "", objects))
        return 1

    ours, theirs, ratio = compare(packed, as_json, rounds=15)
    detail = f"reach: at most 0.1; {ours / 1000:.1f} ms against {theirs / 1000:.0f} ms"
    print(f"Cost of preparing {DESCS:,} descriptors, against JSON: {ratio:.3f}x ({detail})")
