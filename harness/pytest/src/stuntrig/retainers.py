"""Says what keeps an object alive: the shortest chain of references from a module or a thread."""

import gc
import os
import sys
import weakref
from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from types import CellType, FrameType, FunctionType, MethodType, ModuleType, TracebackType
from typing import Any

from .errors import RigFailure, UsageError
from .sites import KIT, outwards, owner_of


def assert_collected(reference: "weakref.ref[Any]") -> None:
    """Collects garbage, and fails with what keeps the object alive if it is still there."""
    __tracebackhide__ = True
    chain = retainers_of(reference)
    if chain is not None:
        failure = RigFailure(f"The {type(reference()).__name__} was not collected.\n{chain}")
        failure.kinds = ["assertion"]
        raise failure


def retainers_of(reference: "weakref.ref[Any]") -> str | None:
    """The chain as text, or None if the object is gone after a collection."""
    if not isinstance(reference, weakref.ref):
        raise UsageError(
            "Pass weakref.ref(the_object). The object itself would be kept alive by this call."
        )
    while reference() is not None and gc.collect():
        pass
    if reference() is None:
        return None
    found = _shortest_chain(id(reference()))
    if found is None:
        return "No module and no running function leads to it, so native code holds it."
    root, chain = found
    edges = "".join(_edge(owner, item) for owner, item in pairwise(chain))
    return f"It is kept alive by {root}{edges}"


def _roots() -> Iterator[tuple[str, Any]]:
    for name, module in list(sys.modules.items()):
        yield name, module
    for top in sys._current_frames().values():
        for frame in outwards(top):
            if owner_of(frame.f_code.co_filename) != KIT:
                for name, value in list(frame.f_locals.items()):
                    yield f"the variable {name} of {_place(frame)}: {name}", value


def _shortest_chain(target: int) -> tuple[str, list[Any]] | None:
    """It walks forwards, since `gc.get_referrers` sees no running frame and no frozen heap."""
    roots = {id(value): (name, value) for name, value in reversed(list(_roots()))}
    owners: dict[int, Any] = dict.fromkeys(roots)
    waiting = deque(value for _, value in roots.values())
    while waiting:
        item = waiting.popleft()
        if id(item) == target:
            chain = [item]
            while id(chain[0]) not in roots:
                chain.insert(0, owners[id(chain[0])])
            return roots[id(chain[0])][0], chain
        for child in gc.get_referents(item):
            if id(child) not in owners:
                owners[id(child)] = item
                waiting.append(child)
    return None


def _place(frame: FrameType) -> str:
    code = frame.f_code
    return f"{code.co_name} ({os.path.basename(code.co_filename)}:{frame.f_lineno})"


def _edge(owner: Any, item: Any) -> str:
    kind = type(owner)
    if issubclass(kind, BaseException) and type(item) is TracebackType:
        return f"\n  the stored traceback of that {kind.__name__}"
    if kind is TracebackType:
        return f"\n  the frame of {_place(item)}" if type(item) is FrameType else ""
    if kind is FrameType:
        if item is owner.f_back:
            return f"\n  the frame of its caller {_place(item)}"
        names = [name for name, value in owner.f_locals.items() if value is item]
        return f"\n  its variable {names[0]}" if names else "\n  one of its variables"
    if issubclass(kind, dict):
        return _entry(owner, item)
    if issubclass(kind, (list, tuple, deque)):
        return next((f"[{at}]" for at, value in enumerate(owner) if value is item), "[…]")
    if kind is MethodType:
        return ".__self__" if item is owner.__self__ else ".__func__"
    if kind is FunctionType and item is owner.__closure__:
        return ".__closure__"
    if kind is CellType:
        return ".cell_contents"
    return _attribute(owner, item)


def _entry(owner: dict[Any, Any], item: Any) -> str:
    for key, value in list(owner.items()):
        if value is item:
            is_name = isinstance(key, str) and key.isidentifier()
            return f".{key}" if is_name else f"[{key!r:.40}]"
    return " (as a key)"


def _attribute(owner: Any, item: Any) -> str:
    fields = getattr(owner, "__dict__", None) or {}
    if fields is item or (isinstance(owner, (type, ModuleType)) and type(item) is dict):
        return ""
    slots = [it for kind in type(owner).__mro__ for it in vars(kind).get("__slots__", ())]
    for name in (*fields, *slots, "__cause__", "__context__", "args"):
        if getattr(owner, name, None) is item:
            return f".{name}"
    return f" (within a {type(owner).__name__})"
