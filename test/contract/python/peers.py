"""Two agents over NIXL's own API. Nothing here knows of the kit."""

import time

import numpy as np
from nixl._api import nixl_agent, nixl_agent_config

SIZE = 4096


class Peer:
    def __init__(self, name, fill=None, **config):
        self.name = name
        self.agent = nixl_agent(name, nixl_agent_config(**config))
        self.buffer = (
            np.arange(SIZE).astype(np.uint8) if fill is None else np.full(SIZE, fill, "u1")
        )
        self.addr = self.buffer.ctypes.data
        self.registered = self.agent.register_memory([(self.addr, SIZE, 0, "")], "DRAM")

    def descs(self, *ranges, dev_id=0):
        rows = [(self.addr + at, size, dev_id) for at, size in ranges or [(0, SIZE)]]
        return self.agent.get_xfer_descs(rows, "DRAM")

    def meet(self, other):
        return self.agent.add_remote_agent(other.agent.get_agent_metadata())

    def request(self, other, op="WRITE", notif=b""):
        return self.agent.initialize_xfer(op, self.descs(), other.descs(), other.name, notif)


def connected(**config):
    a, b = Peer("a", **config), Peer("b", 0, **config)
    a.meet(b)
    return a, b


def until(look):
    deadline = time.monotonic() + 30
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    return found


def complete(agent, handle, notif=b""):
    agent.transfer(handle, notif)
    until(lambda: agent.check_xfer_state(handle) == "DONE")
