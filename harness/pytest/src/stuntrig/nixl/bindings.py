"""What NIXL's module `_bindings` has."""

from typing import Any

from .agent import nixlAgent
from .constants import ERRORS, Cost, Mem, Op, Status, ThreadSync
from .lists import nixlRegDList, nixlRemoteDList, nixlXferDList
from .records import DEFAULT_COMM_PORT, nixlAgentConfig, nixlXferTelemetry

_ENUMS = (Cost, Mem, Op, Status, ThreadSync)
_CLASSES = (nixlAgent, nixlAgentConfig, nixlXferTelemetry)
_LISTS = (nixlRegDList, nixlRemoteDList, nixlXferDList)

EXPORTS: dict[str, Any] = {
    "DEFAULT_COMM_PORT": DEFAULT_COMM_PORT,
    "NIXL_INIT_AGENT": "",
    # It is for `prepMemView`, which is left out.
    "HAVE_UCX_GPU_DEVICE_API": False,
    **{kind.__name__: kind for kind in (*_ENUMS, *_CLASSES, *_LISTS, *ERRORS.values())},
    **{name: member for kind in _ENUMS for name, member in kind.__members__.items()},
}
