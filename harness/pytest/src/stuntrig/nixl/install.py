"""Makes NIXL's wheels import the kit's modules in place of their two native ones."""

import contextlib
import importlib
import importlib.metadata
import importlib.util
import multiprocessing.spawn
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from ..errors import UsageError
from ..patches import Patches
from ..sites import note_wrapper

#: The package `nixl` imports one of these, and takes its modules for its own.
FLAVOURS = ("nixl_cu13", "nixl_cu12", "nixl_rocm")
_STAND_INS = {"_bindings": ".bindings", "_utils": ".utils"}
_REMEDY = "Run `pip install numpy` and `pip install --no-deps nixl nixl-cu12`, which need no GPU."


class _StandIns:
    """An import hook, which comes first."""

    def __init__(self, mode: str) -> None:
        self._mode = mode

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        flavour, _, member = name.partition(".")
        if flavour not in FLAVOURS or member not in _STAND_INS:
            return None
        for folder in path or ():
            note_wrapper(os.path.join(folder, "_api.py"))
        return ModuleSpec(name, self, origin="stuntrig")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        flavour, _, member = module.__name__.partition(".")
        if self._mode == "hardware" and member == "_bindings":
            # Native libraries can be particular about the order in which they load.
            _load_extension(flavour)
        source = importlib.import_module(_STAND_INS[member], __package__)
        for name, value in source.EXPORTS.items():
            setattr(module, name, value)
            if isinstance(value, type):
                # So that a pickle is the same as one of NIXL's own.
                value.__module__ = module.__name__


class _NoWheel:
    """An import hook, which comes last."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        # Code that only asks whether NIXL is there must get its answer.
        if name == "nixl" and sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            why = "stuntrig replaces only NIXL's native modules, and needs the rest of its wheel."
            raise ModuleNotFoundError(f"No module named 'nixl'. {why} {_REMEDY}", name=name)


@contextlib.contextmanager
def behind_nixl(mode: str) -> Iterator[str]:
    """Gives a line that says which side is behind `nixl`."""
    for flavour in FLAVOURS:
        loaded = sys.modules.get(f"{flavour}._bindings")
        if loaded is not None and not _is_ours(loaded):
            raise UsageError(
                f"{flavour} was imported before the kit could stand behind it, most likely by "
                "another pytest plugin. Have that plugin import it later, or disable it."
            )
    before = set(sys.modules)
    first, last = _StandIns(mode), _NoWheel()
    sys.meta_path.insert(0, first)
    sys.meta_path.append(last)
    patches = Patches()
    if mode == "fake":
        _follow_children(patches)
    try:
        yield _header(mode)
    finally:
        patches.restore()
        sys.meta_path[:] = [it for it in sys.meta_path if it is not first and it is not last]
        for name in set(sys.modules) - before:
            if name.partition(".")[0] in ("nixl", *FLAVOURS):
                del sys.modules[name]


def _installed() -> list[str]:
    return [flavour for flavour in FLAVOURS if importlib.util.find_spec(flavour)]


def _describe(flavour: str) -> str:
    try:
        return f"{flavour} {importlib.metadata.version(flavour)}"
    except importlib.metadata.PackageNotFoundError:
        return flavour


def _header(mode: str) -> str:
    wheels = " or ".join(map(_describe, _installed()))
    if not wheels:
        return "nixl: not installed"
    side = "the WASM fake" if mode == "fake" else "the real bindings"
    return f"nixl: {side}, behind the _api.py of {wheels}"


class _ChildHook:
    """A child of `multiprocessing` unpickles it before it imports any of the user's code."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _enter_child, ()


def _enter_child() -> None:
    """There is no rig here, so an agent is refused. Otherwise it would be a real one."""
    sys.meta_path.insert(0, _StandIns("fake"))
    _follow_children(Patches())


def _follow_children(patches: Patches) -> None:
    if _installed():
        prepare = multiprocessing.spawn.get_preparation_data
        patches.replace(
            multiprocessing.spawn,
            "get_preparation_data",
            lambda name: {**prepare(name), "stuntrig": _ChildHook()},
        )


_real: dict[str, ModuleType] = {}


def load_real_bindings() -> tuple[Any, str]:
    """The wheel's own `_bindings`, which stays out of `sys.modules`, and the wheel's name."""
    flavours = [it for it in FLAVOURS if it in sys.modules] or _installed()
    if not flavours:
        raise UsageError(f"Hardware mode needs NIXL's wheel, which is not installed. {_REMEDY}")
    given = importlib.import_module(f"{flavours[0]}._bindings")
    return _load_extension(flavours[0]) if _is_ours(given) else given, _describe(flavours[0])


def _is_ours(module: ModuleType) -> bool:
    return getattr(module.__spec__, "origin", None) == "stuntrig"


def _load_extension(flavour: str) -> ModuleType:
    name = f"{flavour}._bindings"
    if name in _real:
        return _real[name]
    spec = PathFinder.find_spec(name, sys.modules[flavour].__path__)
    if spec is None or spec.loader is None:
        raise UsageError(f"Hardware mode needs {name}, and the wheel has none for this Python.")
    stand_in = sys.modules.pop(name)
    try:
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    finally:
        sys.modules[name] = stand_in
    return _real.setdefault(name, module)
