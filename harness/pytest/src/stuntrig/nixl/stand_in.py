"""The transfer backend within one rig, and what the server asks of Python for it."""

import fcntl
import os
import stat
from typing import TYPE_CHECKING, Any

from ..backends.stand_in import BuiltInStandIn
from ..errors import UsageError
from . import memory
from .install import load_real_bindings
from .owners import Owners, Range

if TYPE_CHECKING:
    from ..rig import Rig
    from .engine import RealEngine

#: For `rig.use`.
transfer_backend = "transfer"
_FS_IOC_GETVERSION = 0x80087601


def _generation_of(fd: int) -> str:
    """A deleted file's inode number goes to the next new file, and this tells the two apart."""
    try:
        return fcntl.ioctl(fd, _FS_IOC_GETVERSION, bytes(8)).hex()
    except OSError:
        return ""


class Supplies:
    """The service `transfer`: this process's memory, its files and its real NIXL."""

    def __init__(self) -> None:
        self.owners = Owners()
        #: By an agent's name: the parts of its configuration that only the real side needs.
        self.configs: dict[str, Any] = {}
        #: Under `strict`: what was lost by the last call that was no cleanup.
        self.lost_at_work: list[int] = []
        self._engine: RealEngine

    def __call__(self, name: str, *args: Any) -> Any:
        return getattr(self, name)(*args)

    def lost(self) -> list[int]:
        return [word for addr, size in self.owners.lost() for word in (addr, size, 0)]

    def forget(self, reused: list[Range]) -> None:
        if reused:
            self.owners.forget(reused)
            self.lost_at_work = self.lost_at_work and self.lost()

    def dangling(self) -> list[int]:
        return self.lost_at_work

    def copy(self, source: memory.Descs, target: memory.Descs) -> list[Any]:
        lost = self.lost()
        return [lost, *(memory.copy(source, target, self.owners.lost() if lost else []) or ())]

    def digest(self, descs: memory.Descs) -> str | None:
        return memory.digest(descs, self.owners.lost())

    def identify_file(self, fd: int) -> str | None:
        try:
            status = os.fstat(fd)
        except (OSError, OverflowError):
            return None
        generation = _generation_of(fd) if stat.S_ISREG(status.st_mode) else ""
        return f"{status.st_dev} {status.st_ino} {generation}"

    def stat_file(self, path: str) -> dict[str, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return {"size": status.st_size, "mode": status.st_mode, "mtime": int(status.st_mtime)}

    def open_nixl(self) -> str:
        bindings, wheel = load_real_bindings()
        # It needs NumPy, which only users of NIXL are sure to have.
        from .engine import RealEngine

        self._engine = RealEngine(bindings, self.configs, self.owners)
        return f"the real bindings of {wheel}"

    def nixl_calls(self) -> list[str]:
        return self._engine.calls()

    def nixl(self, name: str, *args: Any) -> dict[str, Any]:
        return self._engine.answer(name, args)


class TransferStandIn(BuiltInStandIn):
    """What stands behind `nixl`. Its controls take NIXL's own agents and handles."""

    def __init__(self, rig: "Rig") -> None:
        __tracebackhide__ = True
        supplies: Any = rig.services.setdefault("transfer", Supplies())
        self.supplies: Supplies = supplies
        #: By port: the agents that were made with a listener.
        self.listeners: dict[int, Any] = {}
        self.live_agents = 0
        super().__init__(rig, "transfer")

    def watch(self, ranges: list[Range], *, is_vram: bool) -> list[Range]:
        """Takes what is about to be registered, and gives the lost ranges that it replaces."""
        __tracebackhide__ = True
        if not ranges or (is_vram and self.mode != "fake"):
            return []
        if is_vram and not all(memory.is_readable(addr) for addr, size in ranges if size):
            raise UsageError(
                "The fake cannot reach a GPU's memory. Register host memory as VRAM, "
                "or use STUNTRIG_MODE=hardware."
            )
        return self.supplies.owners.watch(ranges)

    def _lever(self, name: str, *args: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return super()._lever(name, *map(self._number_of, args), **options)

    def _number_of(self, value: Any) -> Any:
        """`nixl_agent` and `nixl_xfer_handle` wrap the binding's agent, and the latter a number."""
        agent = getattr(value, "_agent", None) or getattr(value, "agent", value)
        seat = getattr(agent, "_seat", None)
        if seat is None:
            return value
        if seat.transfer is not self:
            raise UsageError(f"The agent {seat.name!r} belongs to another test or run.")
        return getattr(value, "_handle", seat.id)
