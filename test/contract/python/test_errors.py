"""The classes that NIXL's users branch on."""

import nixl._bindings as bindings
import numpy as np
import pytest
from nixl._api import nixl_agent
from peers import SIZE, complete, connected, until


def xfer(a, local, remote, peer="b"):
    return a.agent.initialize_xfer("WRITE", local, remote, peer)


def prepared(a, b, local, remote):
    sides = a.agent.prep_xfer_dlist("", a.descs()), a.agent.prep_xfer_dlist("b", b.descs())
    a.agent.make_prepped_xfer("READ", sides[0], local, sides[1], remote)


def telemetry(a, b):
    handle = a.request(b)
    complete(a.agent, handle)
    a.agent.get_xfer_telemetry(handle)


CASES = {
    "an unknown peer": ("NotFound", lambda a, b: xfer(a, a.descs(), b.descs(), "c")),
    "an uncovered range": ("NotFound", lambda a, b: xfer(a, a.descs(), b.descs((1, SIZE)))),
    "a wrong device id": ("NotFound", lambda a, b: xfer(a, a.descs(), b.descs(dev_id=1))),
    "an unknown plugin": ("NotFound", lambda a, b: a.agent.create_backend("UVX")),
    "a notification to nobody": ("NotFound", lambda a, b: a.agent.send_notif("c", b"x")),
    "a foreign deregistration": ("NotFound", lambda a, b: a.agent.deregister_memory(b.registered)),
    "unequal lengths": ("InvalidParam", lambda a, b: xfer(a, a.descs((0, 1)), b.descs())),
    "an index out of range": ("InvalidParam", lambda a, b: prepared(a, b, [1], [0])),
    "unequal indices": ("InvalidParam", lambda a, b: prepared(a, b, [0, 0], [0])),
    "a second backend": ("InvalidParam", lambda a, b: a.agent.create_backend("UCX")),
    "its own metadata": ("InvalidParam", lambda a, b: a.meet(a)),
    "damaged metadata": ("Mismatch", lambda a, b: a.agent.add_remote_agent(b"no metadata at all")),
    "a status before a post": ("NotPosted", lambda a, b: a.agent.check_xfer_state(a.request(b))),
    "telemetry that is off": ("NoTelemetry", telemetry),
    "a query of UCX": (
        "NotSupported",
        lambda a, b: a.agent.query_memory([(0, 0, 0, "x")], "UCX", "FILE"),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_class_and_message(case):
    name, call = CASES[case]
    with pytest.raises(getattr(bindings, f"nixl{name}Error")) as caught:
        call(*connected())
    assert str(caught.value).replace("_", "") == f"NIXLERR{name.upper()}"
    assert caught.type.__bases__ == (Exception,)
    assert caught.type.__module__ == bindings.__name__


def test_a_peer_that_is_gone():
    a, b = connected()
    handle = a.request(b)
    complete(a.agent, handle)
    del b.agent
    with pytest.raises(bindings.nixlRemoteDisconnectError):
        until(lambda: complete(a.agent, handle))


def test_bad_arguments():
    a, b = connected()
    with pytest.raises(ValueError, match="non-empty name"):
        nixl_agent("")
    with pytest.raises(TypeError):
        a.agent.deregister_memory(a.descs())
    with pytest.raises(TypeError):
        xfer(a, a.registered, b.descs())
    with pytest.raises(TypeError):
        a.agent.send_notif("b", None)
    with pytest.raises(TypeError):
        a.agent.send_notif("b", b"x", "UCX")
    with pytest.raises(ValueError, match="Nx5 numpy array of uint64"):
        a.agent.prep_xfer_dlist("", np.zeros((1, 5)), "DRAM")
    with pytest.raises(ValueError, match="1D"):
        prepared(a, b, np.zeros((1, 1), np.int32), [0])
    with pytest.raises(AttributeError):
        a.agent.agent.extra = 1
