"""NIXL's two plain records: an agent's configuration and a transfer's telemetry."""

import os
from datetime import timedelta
from typing import Any

from .constants import ThreadSync

DEFAULT_COMM_PORT = 8888
_SWITCH = {
    **dict.fromkeys(("y", "yes", "on", "1", "true", "enable"), True),
    **dict.fromkeys(("n", "no", "off", "0", "false", "disable"), False),
}


class nixlAgentConfig:
    __slots__ = (
        "captureTelemetry",
        "etcdWatchTimeout",
        "listenPort",
        "lthrDelay",
        "pthrDelay",
        "syncMode",
        "useListenThread",
        "useProgThread",
    )

    def __init__(
        self,
        use_prog_thread: bool = False,
        use_listen_thread: bool = False,
        port: int = DEFAULT_COMM_PORT,
        sync_mode: Any = ThreadSync.NIXL_THREAD_SYNC_DEFAULT,
        _workers: int = 1,
        prog_delay_us: int = 0,
        listen_delay_us: int = 100_000,
        capture_telemetry: bool = False,
        /,
    ) -> None:
        self.useProgThread = use_prog_thread
        self.useListenThread = use_listen_thread
        self.listenPort = port
        self.syncMode = sync_mode
        self.pthrDelay = prog_delay_us
        self.lthrDelay = listen_delay_us
        self.captureTelemetry = capture_telemetry
        self.etcdWatchTimeout = timedelta(seconds=5)


def has_telemetry(config: nixlAgentConfig) -> bool:
    """NIXL's variable overrides the configuration, either way."""
    switch = os.environ.get("NIXL_TELEMETRY_ENABLE", "").lower()
    return _SWITCH.get(switch, bool(config.captureTelemetry))


class nixlXferTelemetry:
    __slots__ = ("descCount", "postDuration", "startTime", "totalBytes", "xferDuration")

    def __init__(self, **given: int) -> None:
        for name in self.__slots__:
            setattr(self, name, given.get(name, 0))
