"""NIXL's enums and errors, which behave as pybind11's do."""

from typing import Any, ClassVar


class Enum:
    """Unlike an `int`, every member is true, and members of two enums are never equal."""

    __members__: ClassVar[dict[str, Any]]
    #: Whether it is an `enum class` in C++, whose members equal no integer.
    _is_scoped: ClassVar[bool]

    def __init__(self, value: int) -> None:
        self.value = int(value)

    @property
    def name(self) -> str:
        return next((name for name, it in self.__members__.items() if it == self), "???")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Enum):
            return type(other) is type(self) and other.value == self.value
        return not self._is_scoped and other == self.value

    def __index__(self) -> int:
        return self.value

    __hash__ = __int__ = __index__

    def __str__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    def __repr__(self) -> str:
        return f"<{self}: {self.value}>"


def _enum(name: str, *, is_scoped: bool = False, **values: int) -> Any:
    kind: Any = type(name, (Enum,), {"_is_scoped": is_scoped})
    kind.__members__ = {member: kind(value) for member, value in values.items()}
    for member, value in kind.__members__.items():
        setattr(kind, member, value)
    return kind


Mem = _enum("nixl_mem_t", DRAM_SEG=0, VRAM_SEG=1, BLK_SEG=2, OBJ_SEG=3, FILE_SEG=4)
Op = _enum("nixl_xfer_op_t", NIXL_READ=0, NIXL_WRITE=1)
Cost = _enum("nixl_cost_t", is_scoped=True, NIXL_COST_ANALYTICAL_BACKEND=0)
ThreadSync = _enum(
    "nixl_thread_sync_t",
    is_scoped=True,
    NIXL_THREAD_SYNC_NONE=0,
    NIXL_THREAD_SYNC_STRICT=1,
    NIXL_THREAD_SYNC_RW=2,
    NIXL_THREAD_SYNC_DEFAULT=0,
)
Status = _enum(
    "nixl_status_t",
    NIXL_IN_PROG=1,
    NIXL_SUCCESS=0,
    NIXL_ERR_NOT_POSTED=-1,
    NIXL_ERR_INVALID_PARAM=-2,
    NIXL_ERR_BACKEND=-3,
    NIXL_ERR_NOT_FOUND=-4,
    NIXL_ERR_MISMATCH=-5,
    NIXL_ERR_NOT_ALLOWED=-6,
    NIXL_ERR_REPOST_ACTIVE=-7,
    NIXL_ERR_UNKNOWN=-8,
    NIXL_ERR_NOT_SUPPORTED=-9,
)

#: By NIXL's number for each: the kit's name for a type of memory.
MEM_TYPES = ("DRAM", "VRAM", "BLOCK", "OBJ", "FILE")

#: By the status that each stands for, which is also its message. They have no common base.
ERRORS: dict[str, type[Exception]] = {
    f"NIXL_ERR_{status}": type(f"nixl{name}Error", (Exception,), {})
    for status, name in {
        "NOT_POSTED": "NotPosted",
        "INVALID_PARAM": "InvalidParam",
        "BACKEND": "Backend",
        "NOT_FOUND": "NotFound",
        "MISMATCH": "Mismatch",
        "NOT_ALLOWED": "NotAllowed",
        "REPOST_ACTIVE": "RepostActive",
        "UNKNOWN": "Unknown",
        "NOT_SUPPORTED": "NotSupported",
        "REMOTE_DISCONNECT": "RemoteDisconnect",
        "CANCELED": "Cancelled",
        "NO_TELEMETRY": "NoTelemetry",
    }.items()
}
