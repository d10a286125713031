"""Warnings about locks that are older than a search, and so weaken what its pass means."""

import _thread
import gc
from collections.abc import Iterable
from types import FunctionType, ModuleType

from .. import real
from ..patches import module_globals
from ..sites import PROJECT, Site, owner_of

_DEPTH = 5
#: It bounds the walk from one variable, which may hold a whole data set.
_WIDTH = 1000
_SHOWN = 5
_REAL_LOCKS = (_thread.LockType, _thread.RLock)
_FACTORIES = (id(real.Lock), id(real.make_rlock))
_WALKED = {"builtins", "threading", "queue", "dataclasses"}


def shared_warnings(sites: Iterable[Site]) -> list[str]:
    return [
        f"The runs shared a lock that was made outside the scenario, at {file}:{line}. What it "
        "guards goes on from run to run, which can hide a bug. Make it inside the scenario."
        for file, line, _ in sorted({site[-1] for site in sites if site})
    ]


def uncontrolled_warnings() -> list[str]:
    """For shims that came after the project's modules, whose own locks are therefore real."""
    variables = [
        (module.__name__, name, value)
        for module, name, value in module_globals()
        if owner_of(_file_of(module)) == PROJECT and not name.startswith(("__", "@"))
    ]
    project = {module for module, _, _ in variables}
    names = sorted(f"{at}.{name}" for at, name, it in variables if _has_real_lock(it, project))
    if not names:
        return []
    return [
        f"The locks of {', '.join(names[:_SHOWN])} were made before the search, which cannot "
        "switch threads at them and may have missed a race. Run pytest with --stuntrig."
    ]


def _file_of(module: ModuleType) -> str:
    return object.__getattribute__(module, "__dict__").get("__file__") or "<frozen >"


def _has_real_lock(root: object, project: set[str]) -> bool:
    level = [root]
    for _ in range(_DEPTH):
        if any(id(it) in _FACTORIES or type(it) in _REAL_LOCKS for it in level):
            return True
        level = [part for it in level for part in _parts_of(it, project)][:_WIDTH]
    return False


def _parts_of(item: object, project: set[str]) -> list[object]:
    kind = type(item)
    if issubclass(kind, (ModuleType, FunctionType)):
        return []
    if issubclass(kind, type):
        return list(vars(item).values()) if item.__module__ in project else []
    is_walked = kind.__module__ in project or kind.__module__ in _WALKED
    return gc.get_referents(item)[:_WIDTH] if is_walked else []
