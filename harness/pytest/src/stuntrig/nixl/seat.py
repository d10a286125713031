"""An agent's place in its rig. It outlasts the Python object, so that it can destroy the agent."""

import contextlib
import itertools
import multiprocessing
import os
from collections.abc import Sequence
from typing import Any

from .. import current
from ..errors import BackendError, Misuse, UsageError
from ..explorer.baton import current_strand
from ..rig import Rig
from .arguments import as_handle, as_name, of_type
from .constants import ERRORS
from .lists import SERIALIZED
from .records import DEFAULT_COMM_PORT, has_telemetry, nixlAgentConfig
from .stand_in import TransferStandIn

__tracebackhide__ = True

#: What a finalizer may still do when its rig has closed. It then has no effect.
_CLEANUPS = {
    "destroyAgent",
    "releaseXferReq",
    "releasedDlistH",
    "deregisterMem",
    "invalidateRemoteMD",
}
_NIXL_ERRORS = tuple(ERRORS.values())
#: The fake's metadata starts with this, and then with the process and the rig that it is from.
_FAKE = b"stuntrig|"
_ONE_PROCESS = "On the fake all agents must be in the test's own process, so use threads."
_OUTLIVED = (
    "The NIXL agent {!r} has outlived the test or the run that made it, and its rig has closed. "
    "Make it anew for each, or in a fixture: one of a wider scope keeps its rig open."
)
_next_backend = itertools.count(1).__next__


def _current_rig() -> Rig:
    if current.test.is_forked if current.test else multiprocessing.parent_process():
        raise UsageError(
            f"A NIXL agent was made in a child process, which has no rig. {_ONE_PROCESS} "
            "In hardware mode, a child that is spawned and not forked gets real NIXL."
        )
    if current.test is None and current_strand() is None:
        raise UsageError(
            "A NIXL agent was made outside any test, such as at import, where it can have no rig. "
            "Make it in a test or a fixture."
        )
    return current.current_rig()


class Seat:
    def __init__(self, name: str, config: nixlAgentConfig) -> None:
        self.name = name
        self.transfer: TransferStandIn = _current_rig().use("transfer")
        self._rig = self.transfer.rig
        self._origin = b"%s%08x%08x|" % (_FAKE, os.getpid(), self._rig.id)
        self._plugins: dict[int, str] = {}
        #: Its live requests and lists.
        self._children: set[int] = set()
        self.transfer.supplies.configs[name] = config
        self.id: int = self._send("createAgent", (name, {"telemetry": has_telemetry(config)}))
        self.transfer.live_agents += 1
        if config.useListenThread:
            self.transfer.listeners[config.listenPort or DEFAULT_COMM_PORT] = self

    def call(self, op: str, *args: Any) -> Any:
        return self._send(op, (self.id, *args))

    def _send(self, op: str, args: tuple[Any, ...]) -> Any:
        rig = self._rig
        if rig.is_closed or rig.link.ended is not None:
            if op in _CLEANUPS:
                return None
            strand = current_strand()
            if rig.is_closed and (strand is None or strand.run is not rig):
                raise UsageError(_OUTLIVED.format(self.name))
        message: dict[str, Any] = {"do": "call", "backend": "transfer", "op": op, "args": args}
        if self.transfer.is_strict and op not in _CLEANUPS:
            self.transfer.supplies.lost_at_work = self.transfer.supplies.lost()
        if op == "postXferReq":
            # The server would ask for this.
            message["lost"] = self.transfer.supplies.lost()
        try:
            return rig.values.result(rig.request(message))
        except BackendError as error:
            raise _in_nixl_words(error) from error

    def open(self, op: str, *args: Any) -> int:
        handle: int = self.call(op, *args)
        self._children.add(handle)
        return handle

    def release(self, op: str, handle: int) -> None:
        self.call(op, handle)
        self._children.discard(handle)

    def leave(self) -> None:
        """The Python object is gone. If it has left handles, the ledger reports those as leaks."""
        self.transfer.live_agents -= 1
        listeners = self.transfer.listeners
        for port in [port for port, seat in listeners.items() if seat is self]:
            del listeners[port]
        if not self._children:
            with contextlib.suppress(Misuse, UsageError, *_NIXL_ERRORS):
                self.call("destroyAgent")

    def backend_of(self, plugin: str) -> int:
        if plugin not in self._plugins.values():
            self._plugins[_next_backend()] = plugin
        return next(handle for handle, it in self._plugins.items() if it == plugin)

    def plugin_of(self, backend: Any) -> str:
        if as_handle(backend) in self._plugins:
            return self._plugins[backend]
        message = "a backend was used with an agent that did not create it"
        self._rig.ask("record", kind="foreign-handle", message=message, role="passed")
        error = Misuse(message)
        error.kind = "foreign-handle"
        raise error

    def options(self, backends: Any, **options: Any) -> tuple[Any, ...]:
        """A call's last argument, if it needs one."""
        if not isinstance(backends, Sequence):
            of_type(backends, list)
        if backends:
            options["backends"] = list(map(self.plugin_of, backends))
        return (options,) if options else ()

    def publish(self, op: str, *args: Any) -> bytes:
        metadata: bytes = self.call(op, *args)
        return self._origin + metadata if self.transfer.mode == "fake" else metadata

    def load(self, metadata: bytes) -> str:
        if self.transfer.mode == "fake" and not self._rig.is_closed:
            origin = metadata[: len(self._origin)]
            is_fake = origin.startswith(_FAKE) and len(metadata) > len(origin)
            if origin != self._origin and (is_fake or origin.startswith(SERIALIZED)):
                raise UsageError(
                    f"This NIXL metadata is from another process, test or run. {_ONE_PROCESS}"
                )
            metadata = metadata.removeprefix(self._origin)
        return str(self.call("loadRemoteMD", memoryview(metadata)))

    def listener(self, op: str, ip_addr: Any, port: int) -> "Seat":
        """The agent of this rig that has the port. No socket is ever opened."""
        if not as_name(ip_addr):
            raise UsageError(f"{op} was given no address, which means etcd, and stuntrig has none.")
        peer: Seat | None = self.transfer.listeners.get(port or DEFAULT_COMM_PORT)
        if peer is None:
            raise UsageError(
                f"{op}: no agent of this test listens on port {port}, and stuntrig reaches no "
                "other. Make that agent first, or pass its metadata to add_remote_agent."
            )
        return peer

    def receive(self, metadata: bytes) -> None:
        """As its listener would, which has nobody to tell of an error."""
        with self._rig.without_faults(), contextlib.suppress(*_NIXL_ERRORS):
            self.load(metadata)

    def withdraw_from(self, ip_addr: Any, port: int) -> None:
        """This is part of a shutdown, so the peer may well be gone."""
        if not as_name(ip_addr) or (port or DEFAULT_COMM_PORT) in self.transfer.listeners:
            peer = self.listener("invalidateLocalMD", ip_addr, port)
            with contextlib.suppress(*_NIXL_ERRORS):
                peer.call("invalidateRemoteMD", self.name)


def _in_nixl_words(error: BackendError) -> Exception:
    if error.name != "TransferError":
        kinds = {"TypeError": TypeError, "RangeError": UsageError}
        return kinds.get(error.name, RuntimeError)(str(error))
    # The kit's own codes, such as that for a killed agent, have no status of NIXL's.
    status = getattr(error, "nixl_status", "NIXL_ERR_BACKEND")
    return ERRORS[status](status)
