"""NIXL's `nixlAgent`. Each method is one call through the seam of the rig that made the agent."""

import re
import weakref
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np

from ..errors import UsageError
from .arguments import (
    as_bytes,
    as_handle,
    as_indices,
    as_list,
    as_name,
    as_notif,
    as_words,
    of_type,
)
from .constants import ERRORS, MEM_TYPES, Mem, Op, Status
from .lists import nixlRegDList, nixlXferDList
from .records import nixlAgentConfig, nixlXferTelemetry
from .seat import Seat

__tracebackhide__ = True

_SUCCESS = Status.NIXL_SUCCESS
_PROGRESS = {"done": _SUCCESS, "in-progress": Status.NIXL_IN_PROG}
_PATH_MODE = re.compile(rb"r[ow](,\w+)*:")
_RUN_WORDS = 5

Backends = Sequence[int]


class nixlAgent:
    __slots__ = ("__weakref__", "_life", "_seat")

    def __init__(self, name: str, config: nixlAgentConfig, /) -> None:
        if not as_name(name):
            raise ValueError("Agent needs a non-empty name")
        self._seat = Seat(as_name(name), of_type(config, nixlAgentConfig))
        # In a cycle, `__del__` could run before the finalizers that still use the agent. The
        # collector does not track an array, so this one goes only when the agent really does.
        self._life = np.empty(0)
        weakref.finalize(self._life, self._seat.leave).atexit = False

    def getAvailPlugins(self) -> Any:
        return self._seat.call("getAvailPlugins")

    def getPluginParams(self, plugin: str, /) -> tuple[dict[str, str], list[str]]:
        return _plugin_info(self._seat.call("getPluginParams", as_name(plugin)))

    def createBackend(self, plugin: str, params: Mapping[str, str], /) -> int:
        given = {as_name(key): as_name(it) for key, it in of_type(params, dict).items()}
        self._seat.call("createBackend", as_name(plugin), given)
        return self._seat.backend_of(as_name(plugin))

    def getBackendParams(self, backend: int, /) -> tuple[dict[str, str], list[str]]:
        return _plugin_info(self._seat.call("getBackendParams", self._seat.plugin_of(backend)))

    def registerMem(self, descs: nixlRegDList, backends: Backends = ()) -> Any:
        seat, kind = self._seat, of_type(descs, nixlRegDList).getType()
        if kind == Mem.FILE_SEG and any(map(_PATH_MODE.match, descs._texts)):
            raise UsageError(
                "A file cannot be registered by its path. Open it, and give its descriptor."
            )
        ranges = list(descs._ranges()) if kind in (Mem.DRAM_SEG, Mem.VRAM_SEG) else []
        reused = seat.transfer.watch(ranges, is_vram=kind == Mem.VRAM_SEG)
        seat.call("registerMem", descs._packed(), *seat.options(backends))
        # Only now, when the call has noted which requests still use the old memory.
        seat.transfer.supplies.forget(reused)
        return _SUCCESS

    def deregisterMem(self, descs: nixlRegDList, backends: Backends = ()) -> Any:
        packed = of_type(descs, nixlRegDList)._packed()
        self._seat.call("deregisterMem", packed, *self._seat.options(backends))
        return _SUCCESS

    def queryMem(self, descs: nixlRegDList, backend: int) -> list[dict[str, str] | None]:
        paths = list(map(as_name, of_type(descs, nixlRegDList)._texts))
        files = self._seat.call("queryMem", paths, self._seat.plugin_of(backend))
        return [it and {key: str(value) for key, value in it.items()} for it in files]

    def getLocalMD(self) -> bytes:
        return self._seat.publish("getLocalMD")

    def getLocalPartialMD(
        self, descs: nixlRegDList, inc_conn_info: bool = False, backends: Backends = ()
    ) -> bytes:
        self._seat.options(backends)
        packed = of_type(descs, nixlRegDList)._packed()
        options = {"includeConnInfo": bool(inc_conn_info)}
        return self._seat.publish("getLocalPartialMD", packed, options)

    def loadRemoteMD(self, metadata: bytes, /) -> bytes:
        return self._seat.load(as_bytes(metadata)).encode()

    def invalidateRemoteMD(self, peer: str, /) -> Any:
        """It returns its error, where the others raise theirs."""
        try:
            self._seat.call("invalidateRemoteMD", as_name(peer))
        except tuple(ERRORS.values()) as error:
            return Status.__members__.get(str(error), Status.NIXL_ERR_BACKEND)
        return _SUCCESS

    def checkRemoteMD(self, peer: str, descs: nixlXferDList, /) -> Any:
        packed = of_type(descs, nixlXferDList)._packed()
        is_known = self._seat.call("checkRemoteMD", as_name(peer), packed)
        return _SUCCESS if is_known else Status.NIXL_ERR_NOT_FOUND

    def makeConnection(self, peer: str, backends: Backends, /) -> Any:
        self._seat.options(backends)
        self._seat.call("makeConnection", as_name(peer))
        return _SUCCESS

    def sendLocalMD(self, ip_addr: str = "", port: int = 0) -> None:
        self._seat.listener("sendLocalMD", ip_addr, port).receive(self.getLocalMD())

    def sendLocalPartialMD(
        self,
        descs: nixlRegDList,
        inc_conn_info: bool = False,
        backends: Backends = (),
        ip_addr: str = "",
        port: int = 0,
        label: str = "",
    ) -> None:
        peer = self._seat.listener("sendLocalPartialMD", ip_addr, port)
        peer.receive(self.getLocalPartialMD(descs, inc_conn_info, backends))

    def fetchRemoteMD(
        self, remote_agent: str, ip_addr: str = "", port: int = 0, label: str = ""
    ) -> None:
        peer = self._seat.listener("fetchRemoteMD", ip_addr, port)
        self._seat.receive(peer.publish("getLocalMD"))

    def invalidateLocalMD(self, ip_addr: str = "", port: int = 0) -> None:
        self._seat.withdraw_from(ip_addr, port)

    def prepXferDlist(self, *args: Any, **kwargs: Any) -> int:
        first = args[0] if args else kwargs.get("agent_name")
        if not isinstance(first, (str, bytes)):
            return self._prepare("", *args, **kwargs)
        if "mem_type" in kwargs or (len(args) > 1 and isinstance(args[1], Mem)):
            return self._prepare_runs(*args, **kwargs)
        return self._prepare(*args, **kwargs)

    def _prepare(self, agent_name: str, descs: nixlXferDList, backend: Backends = ()) -> int:
        seat, packed = self._seat, of_type(descs, nixlXferDList)._packed()
        return seat.open("prepXferDlist", as_name(agent_name), packed, *seat.options(backend))

    def _prepare_runs(
        self, agent_name: str, mem_type: Any, descs: Any, backend: Backends = ()
    ) -> int:
        seat, words = self._seat, as_words(descs, _RUN_WORDS)
        runs = as_list(of_type(mem_type, Mem), "strided", words, _RUN_WORDS)
        return seat.open("prepXferDlist", as_name(agent_name), runs, *seat.options(backend))

    def releasedDlistH(self, handle: int, /) -> Any:
        self._seat.release("releasedDlistH", as_handle(handle))
        return _SUCCESS

    def createXferReq(
        self,
        operation: Any,
        local_descs: nixlXferDList,
        remote_descs: nixlXferDList,
        remote_agent: str,
        notif_msg: bytes | str = b"",
        backend: Backends = (),
    ) -> int:
        return self._seat.open(
            "createXferReq",
            _operation(operation),
            of_type(local_descs, nixlXferDList)._packed(),
            of_type(remote_descs, nixlXferDList)._packed(),
            as_name(remote_agent),
            *self._seat.options(backend, **as_notif(notif_msg)),
        )

    def makeXferReq(
        self,
        operation: Any,
        local_side: int,
        local_indices: Any,
        remote_side: int,
        remote_indices: Any,
        notif_msg: bytes | str = b"",
        backend: Backends = (),
        skip_desc_merg: bool = False,
    ) -> int:
        return self._seat.open(
            "makeXferReq",
            _operation(operation),
            as_handle(local_side),
            as_indices(local_indices),
            as_handle(remote_side),
            as_indices(remote_indices),
            *self._seat.options(backend, **as_notif(notif_msg)),
        )

    def postXferReq(self, reqh: int, notif_msg: bytes | str = b"") -> Any:
        options = self._seat.options((), **as_notif(notif_msg))
        return _PROGRESS[self._seat.call("postXferReq", as_handle(reqh), *options)]

    def getXferStatus(self, reqh: int, /) -> Any:
        return _PROGRESS[self._seat.call("getXferStatus", as_handle(reqh))]

    def getXferTelemetry(self, reqh: int) -> nixlXferTelemetry:
        given = self._seat.call("getXferTelemetry", as_handle(reqh))
        # The fake's clock starts at 0, which NIXL's never shows.
        given["startTimeUs"] = max(1, given["startTimeUs"])
        return nixlXferTelemetry(**{name.removesuffix("Us"): it for name, it in given.items()})

    def queryXferBackend(self, reqh: int, /) -> int:
        return self._seat.backend_of(self._seat.call("queryXferBackend", as_handle(reqh)))

    def releaseXferReq(self, reqh: int, /) -> Any:
        self._seat.release("releaseXferReq", as_handle(reqh))
        return _SUCCESS

    def genNotif(self, remote_agent: str, msg: bytes | str, backends: Backends = ()) -> Any:
        self._seat.options(backends)
        self._seat.call("genNotif", as_name(remote_agent), memoryview(as_bytes(msg)))
        return _SUCCESS

    def getNotifs(
        self, notif_map: Mapping[str, Sequence[bytes]], backends: Backends = ()
    ) -> dict[str, list[bytes]]:
        if backends:
            self._seat.options(backends)
        arrived: dict[str, list[bytes]] = self._seat.call("getNotifs")
        if not notif_map and len(arrived) < 2:
            return arrived
        senders = sorted({*notif_map, *arrived})
        return {it: [*notif_map.get(it, ()), *arrived.get(it, ())] for it in senders}

    def estimateXferCost(self, req_handle: int) -> NoReturn:
        _left_out("estimateXferCost", "It does not model how long a transfer takes.")

    def prepMemView(self, dlist: Any, backends: Backends = ()) -> NoReturn:
        _left_out("prepMemView", "It serves transfers that a GPU kernel starts.")

    def releaseMemView(self, mvh: int) -> NoReturn:
        _left_out("releaseMemView", "It serves transfers that a GPU kernel starts.")


def _left_out(name: str, why: str) -> NoReturn:
    raise UsageError(f"stuntrig has no {name}. {why}")


def _operation(operation: Any) -> str:
    return "write" if of_type(operation, Op) == Op.NIXL_WRITE else "read"


def _plugin_info(info: Mapping[str, Any]) -> tuple[dict[str, str], list[str]]:
    return info["params"], [Mem(MEM_TYPES.index(it)).name for it in info["memTypes"]]
