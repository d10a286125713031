"""Notices when registered memory is freed.

NIXL is given bare addresses, and freed heap memory is still mapped. So at each registration the
callers' variables are searched for the object that owns the range, and its life is then followed.
A range with no known owner counts as lost once it is unmapped.
"""

import array
import bisect
import collections
import ctypes
import gc
import itertools
import mmap
import sys
import warnings
import weakref
from collections.abc import Callable, Iterator
from inspect import CO_OPTIMIZED
from types import FrameType, FunctionType, ModuleType
from typing import Any

from .. import real
from ..errors import StuntrigWarning
from ..sites import LIBRARY, caller_site, outwards, owner_of
from .memory import is_mapped

#: An address and a length.
Range = tuple[int, int]

#: By address: the blocks of `malloc_passthru` that have not been freed.
BLOCKS: dict[int, Any] = {}
#: How many objects a search looks at, and how many more for each range.
_SEARCH_LIMIT, _SEARCH_LIMIT_EACH = 100_000, 4
_LEAVES = (str, int, float, type, FunctionType, ModuleType, FrameType, type(None))
#: These can be resized or closed, unless they have a view.
_GROWING = (bytearray, mmap.mmap, array.array)
_BYTES_HEADER = sys.getsizeof(b"") - 1


def address_of(buffer: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(buffer))


def _holder_of(value: Any) -> Any:
    """The object whose end frees this one's bytes, if that is known."""
    kind = type(value)
    numpy, tensor = sys.modules.get("numpy"), getattr(sys.modules.get("torch"), "Tensor", None)
    if numpy and issubclass(kind, numpy.ndarray):
        return value if value.flags.owndata else None
    if isinstance(tensor, type) and issubclass(kind, tensor):
        storage = value.untyped_storage()
        # One that cannot be resized may only be borrowing its bytes.
        return storage if storage.device.type == "cpu" and storage.resizable() else None
    if issubclass(kind, ctypes.Array):
        return value if value._b_needsfree_ else None
    return value if kind is bytes or issubclass(kind, _GROWING) else None


def _parts_of(value: Any) -> list[Any]:
    """The collector does not know an array's base."""
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(type(value), numpy.ndarray):
        return [value.base]
    return gc.get_referents(value)


def _extent_of(holder: Any) -> Range | None:
    if type(holder) is bytes:
        return id(holder) + _BYTES_HEADER, len(holder)
    try:
        if hasattr(holder, "data_ptr"):
            return holder.data_ptr(), holder.nbytes()
        if hasattr(holder, "__array_interface__"):
            return holder.__array_interface__["data"][0], holder.nbytes
        return address_of(holder), memoryview(holder).nbytes
    except (TypeError, ValueError, RuntimeError):
        # It is closed, empty or read-only.
        return None


def _variables(frame: FrameType) -> list[Any]:
    variables = frame.f_locals
    values = list(variables.values())
    if sys.version_info < (3, 13) and frame.f_code.co_flags & CO_OPTIMIZED:
        # This is a copy that the frame keeps, and it would keep the values alive. But it is also
        # what `locals()` gives, so the code may have it too.
        if sys.getrefcount(variables) <= _ALONE + 1:
            variables.clear()
    return values


def _roots(innermost: FrameType) -> list[Any]:
    frames = [it for it in outwards(innermost) if owner_of(it.f_code.co_filename) >= LIBRARY]
    return [*(value for it in frames for value in _variables(it)), *(it.f_globals for it in frames)]


def _stacks() -> Iterator[FrameType]:
    """This thread's, and then those of the others, which may have handed it the address."""
    yield sys._getframe(1)
    for ident, innermost in sys._current_frames().items():
        # A debugger that has stopped a thread writes the copy of its variables back.
        if ident != real.get_ident() and not any(it.f_trace for it in outwards(innermost)):
            yield innermost


def _holders_in_reach(limit: int) -> Iterator[Any]:
    """Nearest first. It runs none of the user's code."""
    yield from reversed(list(BLOCKS.values()))
    seen: set[int] = set()
    for innermost in _stacks():
        yield from _holders_from(_roots(innermost), seen, len(seen) + limit)


def _holders_from(roots: list[Any], seen: set[int], limit: int) -> Iterator[Any]:
    queue = collections.deque(roots)
    while queue and len(seen) < limit:
        value = queue.popleft()
        if id(value) in seen or issubclass(type(value), _LEAVES):
            continue
        seen.add(id(value))
        try:
            holder = _holder_of(value)
        except (AttributeError, TypeError, ValueError, RuntimeError):
            # Such as a sparse tensor, a mock of one, or a view that was released.
            holder = None
        if holder is not None:
            yield holder
        elif not _is_tooling(value):
            queue.extend(itertools.islice(_parts_of(value), limit))


def _is_tooling(value: Any) -> bool:
    module = type(value).__module__
    return isinstance(module, str) and module.startswith(("_pytest", "stuntrig", "logging"))


class _Owner:
    """One object, or with none one bare range."""

    def __init__(self, holder: Any, extent: Range) -> None:
        self.extent = extent
        self.ranges: set[Range] = set()
        self.get: Callable[[], Any] | None = None
        #: These have no weak references, and so no way to tell that the kit holds them.
        self._held = [holder] if type(holder) in (bytearray, bytes) else []
        if holder is not None:
            self.get = self._held_unless_alone if self._held else weakref.ref(holder)
        #: NumPy moves no array that is referred to, and ctypes none at all.
        self._may_move = not hasattr(holder, "flags") and not isinstance(holder, ctypes.Array)

    def _held_unless_alone(self) -> Any:
        if self._held and sys.getrefcount(self._held[0]) <= _ALONE:
            self._held.clear()
        return self._held[0] if self._held else None

    def is_gone(self) -> bool:
        if self.get is None:
            return not is_mapped(*self.extent)
        holder = self.get()
        if holder is None or not self._may_move:
            return holder is None
        addr, size = _extent_of(holder) or (0, 0)
        return addr != self.extent[0] or any(sum(it) > addr + size for it in self.ranges)


_ALONE = (lambda held: sys.getrefcount(held[0]))([bytearray()])


class Owners:
    """A range is followed after its deregistration too, since a peer's transfer can reach it."""

    def __init__(self) -> None:
        self._live: dict[Range, _Owner] = {}
        self._lost: list[Range] = []

    def watch(self, ranges: list[Range]) -> list[Range]:
        """Returns the lost ranges whose addresses these have been given."""
        wanted = sorted({it for it in ranges if it[1] > 0})
        reused = [it for it in self.lost() if _meets(wanted, it)]
        for bare, owner in list(self._live.items()):
            if owner.get is None and _meets(wanted, bare):
                self._live.pop(bare, None)
        left = set(wanted)
        for holder in _holders_in_reach(_SEARCH_LIMIT + _SEARCH_LIMIT_EACH * len(wanted)):
            if (extent := _extent_of(holder)) is None:
                continue
            first, last = (bisect.bisect(wanted, (at, 0)) for at in (extent[0], sum(extent)))
            if inside := {it for it in wanted[first:last] if sum(it) <= sum(extent)}:
                self._owner_of(extent, holder).ranges |= inside
                left -= inside
            if not left:
                break
        for bare in _joined(sorted(left)):
            self._owner_of(bare, None).ranges.add(bare)
        if left:
            _warn_of(sum(size for _, size in left))
        return reused

    def forget(self, reused: list[Range]) -> None:
        """By identity, since an equal range may have been lost again by now."""
        ids = set(map(id, reused))
        self._lost = [it for it in self._lost if id(it) not in ids]

    def _owner_of(self, extent: Range, holder: Any) -> _Owner:
        if extent not in self._live:
            self._live[extent] = _Owner(holder, extent)
        return self._live[extent]

    def lost(self) -> list[Range]:
        """The registered ranges that have been freed or unmapped."""
        for extent, owner in list(self._live.items()):
            if owner.is_gone() and self._live.pop(extent, None) is not None:
                self._lost += _joined(sorted(owner.ranges))
        return self._lost

    def pin(self, is_used: Callable[[Range], bool]) -> list[Any]:
        """What keeps the bytes of the chosen owners in place, for as long as it is held."""
        holders = [it.get() for it in list(self._live.values()) if it.get and is_used(it.extent)]
        return [memoryview(it) if isinstance(it, _GROWING) else it for it in holders]


def _warn_of(size: int) -> None:
    file, line, _ = (caller_site() or [("nixl", 0, "")])[-1]
    message = (
        f"stuntrig found no object that owns {size} bytes of this registration. If they are freed "
        "under a transfer, or have been already, it cannot tell unless their pages are unmapped."
    )
    warnings.warn_explicit(message, StuntrigWarning, file, line)


def _meets(ranges: list[Range], other: Range) -> bool:
    before = ranges[: bisect.bisect(ranges, (sum(other), 0))]
    return any(sum(it) > other[0] for it in reversed(before))


def _joined(ranges: list[Range]) -> list[Range]:
    joined: list[Range] = []
    for addr, size in ranges:
        if joined and addr <= sum(joined[-1]):
            start, length = joined.pop()
            addr, size = start, max(length, addr + size - start)
        joined.append((addr, size))
    return joined
