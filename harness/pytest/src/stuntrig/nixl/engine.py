"""The real side: the wheel's own bindings, called for the server once the seam has let a call by.

Each public method is one of the server's `TransferCalls`. NIXL's handles are pointers, which come
back after a release, so each gets a fresh number.
"""

import contextlib
import itertools
import os
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .constants import ERRORS, MEM_TYPES
from .memory import Descs
from .owners import Owners, Range

#: Keeps UCX on loopback TCP. NIXL skips an entry whose variable is set.
_LOOPBACK_ONLY = "NET_DEVICES=lo,SHM_DEVICES=,SELF_DEVICES="
_TCP_OR_COPY = re.compile(r"tcp|\w+_copy|")

Plugins = list[str] | None


@dataclass
class _Agent:
    real: Any
    backends: dict[str, int] = field(default_factory=dict)
    #: By plugin: the parameters that the kit has added, and does not give back.
    added: dict[str, set[str]] = field(default_factory=dict)

    def named(self, plugins: Plugins) -> list[int]:
        return [self.backends[it] for it in plugins or ()]


@dataclass
class _Child:
    agent: int
    pointer: int
    #: For each of its lists of host memory, the sorted addresses of the rows.
    starts: list[Any]
    is_request: bool


class RealEngine:
    def __init__(self, bindings: Any, configs: dict[str, Any], owners: Owners) -> None:
        self._nixl = bindings
        self._configs = configs
        self._owners = owners
        self._errors = tuple(
            getattr(bindings, it.__name__) for it in ERRORS.values() if it.__name__ in dir(bindings)
        )
        self._next = itertools.count(1).__next__
        self._agents: dict[int, _Agent] = {}
        self._children: dict[int, _Child] = {}
        #: By request: what keeps its memory from being freed while NIXL may touch it.
        self._pins: dict[int, list[Any]] = {}

    def calls(self) -> list[str]:
        return [it for it in vars(RealEngine) if it[0] != "_" and it not in ("calls", "answer")]

    def answer(self, name: str, args: tuple[Any, ...]) -> dict[str, Any]:
        try:
            value = getattr(self, name)(*args)
        except self._errors as error:
            return {"error": str(error)}
        if not isinstance(value, self._nixl.nixl_status_t):
            return {"value": value}
        return {"error": value.name} if int(value) < 0 else {"value": int(value)}

    def createAgent(self, name: str, telemetry: bool | None = None) -> Any:
        if not name:
            return self._nixl.NIXL_ERR_INVALID_PARAM
        config = self._nixl.nixlAgentConfig()
        config.captureTelemetry = bool(telemetry)
        if (given := self._configs.get(name)) is not None:
            config.useProgThread, config.pthrDelay = given.useProgThread, given.pthrDelay
            config.syncMode = self._nixl.nixl_thread_sync_t(int(given.syncMode))
        number = self._next()
        self._agents[number] = _Agent(self._nixl.nixlAgent(name, config))
        return number

    def destroyAgent(self, agent: int) -> None:
        del self._agents[agent]

    def getAvailPlugins(self, agent: int) -> Any:
        return self._agents[agent].real.getAvailPlugins()

    def getPluginParams(self, agent: int, plugin: str) -> Any:
        return _plugin_info(self._agents[agent].real.getPluginParams(plugin), set())

    def createBackend(self, agent: int, plugin: str, params: dict[str, str]) -> None:
        it = self._agents[agent]
        transports = os.environ.get("UCX_TLS", "").split(",")
        is_tcp = plugin == "UCX" and all(_TCP_OR_COPY.fullmatch(it.strip()) for it in transports)
        defaults = {"engine_config": _LOOPBACK_ONLY} if is_tcp else {}
        it.backends[plugin] = it.real.createBackend(plugin, {**defaults, **params})
        it.added[plugin] = defaults.keys() - params.keys()

    def getBackendParams(self, agent: int, plugin: str) -> Any:
        it = self._agents[agent]
        return _plugin_info(it.real.getBackendParams(it.backends[plugin]), it.added[plugin])

    def registerMem(self, agent: int, descs: Descs, backends: Plugins) -> Any:
        it = self._agents[agent]
        return it.real.registerMem(self._list("Reg", descs), it.named(backends))

    def deregisterMem(self, agent: int, descs: Descs, backends: Plugins) -> Any:
        it = self._agents[agent]
        return it.real.deregisterMem(self._list("Reg", descs), it.named(backends))

    def queryMem(self, agent: int, paths: list[str], plugin: str) -> Any:
        it = self._agents[agent]
        files = self._nixl.nixlRegDList(self._nixl.FILE_SEG, [(0, 0, 0, path) for path in paths])
        return it.real.queryMem(files, it.backends[plugin])

    def getLocalMD(self, agent: int) -> Any:
        return self._agents[agent].real.getLocalMD()

    def getLocalPartialMD(self, agent: int, descs: Descs, connects: bool) -> Any:
        return self._agents[agent].real.getLocalPartialMD(self._list("Reg", descs), connects)

    def loadRemoteMD(self, agent: int, metadata: bytes) -> Any:
        return self._agents[agent].real.loadRemoteMD(metadata).decode()

    def invalidateRemoteMD(self, agent: int, peer: str) -> Any:
        return self._agents[agent].real.invalidateRemoteMD(peer)

    def checkRemoteMD(self, agent: int, peer: str, descs: Descs) -> Any:
        return self._agents[agent].real.checkRemoteMD(peer, self._list("Xfer", descs))

    def makeConnection(self, agent: int, peer: str) -> Any:
        return self._agents[agent].real.makeConnection(peer, [])

    def prepXferDlist(self, agent: int, peer: str, descs: Descs, backends: Plugins) -> int:
        it = self._agents[agent]
        given = (
            (self._type(descs), _rows(descs)) if "runs" in descs else (self._list("Xfer", descs),)
        )
        pointer = it.real.prepXferDlist(peer, *given, it.named(backends))
        return self._adopt(_Child(agent, pointer, _starts(descs), is_request=False))

    def releasedDlistH(self, agent: int, dlist: int) -> None:
        self._agents[agent].real.releasedDlistH(self._children[dlist].pointer)
        del self._children[dlist]

    def createXferReq(
        self,
        agent: int,
        op: str,
        local: Descs,
        remote: Descs,
        peer: str,
        notif: bytes | None,
        backends: Plugins,
    ) -> int:
        it = self._agents[agent]
        lists = self._list("Xfer", local), self._list("Xfer", remote)
        pointer = it.real.createXferReq(
            self._op(op), *lists, peer, notif or b"", it.named(backends)
        )
        return self._adopt(
            _Child(agent, pointer, _starts(local) + _starts(remote), is_request=True)
        )

    def makeXferReq(
        self,
        agent: int,
        op: str,
        local: int,
        local_indices: Any,
        remote: int,
        remote_indices: Any,
        notif: bytes | None,
        backends: Plugins,
    ) -> int:
        it, near, far = self._agents[agent], self._children[local], self._children[remote]
        pointer = it.real.makeXferReq(
            self._op(op),
            near.pointer,
            np.asarray(local_indices).astype(np.int32),
            far.pointer,
            np.asarray(remote_indices).astype(np.int32),
            notif or b"",
            it.named(backends),
        )
        return self._adopt(_Child(agent, pointer, near.starts + far.starts, is_request=True))

    def postXferReq(self, agent: int, req: int, notif: bytes | None) -> Any:
        child = self._children[req]
        pins = self._owners.pin(lambda extent: _reaches(child.starts, extent))
        status = self._agents[agent].real.postXferReq(child.pointer, notif or b"")
        if status == self._nixl.NIXL_IN_PROG:
            self._pins[req] = pins
        return status

    def getXferStatus(self, agent: int, req: int) -> Any:
        """After an error the pins stay, since bytes may still arrive, unless the peer is gone."""
        try:
            status = self._agents[agent].real.getXferStatus(self._children[req].pointer)
        except self._nixl.nixlRemoteDisconnectError:
            self._pins.pop(req, None)
            raise
        if status == self._nixl.NIXL_SUCCESS:
            self._pins.pop(req, None)
        return status

    def getXferTelemetry(self, agent: int, req: int) -> dict[str, int]:
        given = self._agents[agent].real.getXferTelemetry(self._children[req].pointer)
        times = {
            f"{it}Us": getattr(given, it) for it in ("startTime", "postDuration", "xferDuration")
        }
        return {**times, "totalBytes": given.totalBytes, "descCount": given.descCount}

    def queryXferBackend(self, agent: int, req: int) -> str:
        it = self._agents[agent]
        backend = it.real.queryXferBackend(self._children[req].pointer)
        return next(plugin for plugin, pointer in it.backends.items() if pointer == backend)

    def releaseXferReq(self, agent: int, req: int) -> None:
        self._agents[agent].real.releaseXferReq(self._children[req].pointer)
        del self._children[req]

    def genNotif(self, agent: int, peer: str, message: bytes) -> Any:
        return self._agents[agent].real.genNotif(peer, message)

    def getNotifs(self, agent: int) -> list[dict[str, Any]]:
        arrived = self._agents[agent].real.getNotifs({})
        return [{"sender": sender, "message": it} for sender in arrived for it in arrived[sender]]

    def close(self) -> None:
        for number, child in reversed(list(self._children.items())):
            with contextlib.suppress(*self._errors):
                (self.releaseXferReq if child.is_request else self.releasedDlistH)(
                    child.agent, number
                )
        self._agents.clear()
        self._pins.clear()

    def _adopt(self, child: _Child) -> int:
        number = self._next()
        self._children[number] = child
        return number

    def _op(self, op: str) -> Any:
        return self._nixl.NIXL_WRITE if op == "write" else self._nixl.NIXL_READ

    def _type(self, descs: Descs) -> Any:
        return self._nixl.nixl_mem_t(MEM_TYPES.index(descs["memType"]))

    def _list(self, kind: str, descs: Descs) -> Any:
        rows = _rows(descs)
        return getattr(self._nixl, f"nixl{kind}DList")(self._type(descs), rows if len(rows) else 0)


def _rows(descs: Descs) -> Any:
    words, width = (descs["runs"], 5) if "runs" in descs else (descs["rows"], 3)
    return np.asarray(words).astype(np.uint64).reshape(-1, width)


def _starts(descs: Descs) -> list[Any]:
    """A row or a run lies within one registration, so its start says whose it is."""
    return [np.sort(_rows(descs)[:, 0])] if descs["memType"] == "DRAM" else []


def _reaches(lists: list[Any], extent: Range) -> bool:
    bounds = np.array([extent[0], sum(extent)], np.uint64)
    return any(np.ptp(starts.searchsorted(bounds)) > 0 for starts in lists)


def _plugin_info(info: tuple[dict[str, str], list[str]], added: set[str]) -> dict[str, Any]:
    params, segments = info
    kinds = [it.removesuffix("_SEG").replace("BLK", "BLOCK") for it in segments]
    return {"params": {key: params[key] for key in params if key not in added}, "memTypes": kinds}
