"""NIXL #2381, on the `_api.py` of the installed wheel."""

import numpy as np
import pytest
from nixl._api import nixl_agent
from nixl._bindings import nixlBackendError
from stuntrig import RigFailure


def request_to_self(agent, buffer):
    descs = agent.register_memory([(buffer.ctypes.data, buffer.nbytes, 0, "")], "DRAM").trim()
    return agent.initialize_xfer("WRITE", descs, descs, agent.name)


@pytest.mark.xfail(raises=RigFailure, reason="the handle never reaches the agent's leak list")
def test_a_finalizer_keeps_a_refused_handle_for_later(transfer):
    agent, buffer = nixl_agent("a"), np.zeros(8, np.uint8)
    handle = request_to_self(agent, buffer)
    transfer.fail("releaseXferReq", fault="refused")
    del handle


def test_a_refused_release_by_hand_is_retried(transfer):
    agent, buffer = nixl_agent("a"), np.zeros(8, np.uint8)
    handle = request_to_self(agent, buffer)
    transfer.fail("releaseXferReq", fault="refused")
    with pytest.raises(nixlBackendError):
        handle.release()
    handle.release()
