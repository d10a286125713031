"""Replaces attributes, and puts them back."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

_ABSENT = object()
#: These must keep the real thing, whatever the code under test gets.
_UNTOUCHED = (
    "stuntrig",
    "_thread",
    "_pytest",
    "execnet",
    "importlib",
    "_frozen_importlib",
    "posix",
)


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []
        self._has_copies = False

    def replace(self, owner: Any, name: str, value: Any) -> None:
        self._made.append((owner, name, vars(owner).get(name, _ABSENT), value))
        setattr(owner, name, value)

    def replace_copies(self) -> None:
        """Also replaces what modules have taken with `from module import name`."""
        self._has_copies = True
        by_old = {
            id(old): (name, old, new)
            for owner, name, old, new in reversed(self._made)
            if isinstance(owner, ModuleType) and old is not _ABSENT
        }
        for module, name, value in module_globals():
            if id(value) in by_old:
                original_name, _, new = by_old[id(value)]
                # Under another name, a class is most likely there for `isinstance`.
                if name == original_name or not isinstance(value, type):
                    self.replace(module, name, new)

    def restore(self) -> None:
        made, self._made = self._made, []
        for owner, name, old, _ in reversed(made):
            if old is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, old)
        if self._has_copies:
            # A module that was imported meanwhile has copied the replacements.
            by_new = {id(new): old for _, _, old, new in made if old is not _ABSENT}
            for module, name, value in module_globals():
                if id(value) in by_new:
                    setattr(module, name, by_new[id(value)])


def module_globals() -> Iterator[tuple[ModuleType, str, Any]]:
    for module_name, module in list(sys.modules.items()):
        if issubclass(type(module), ModuleType) and module_name.partition(".")[0] not in _UNTOUCHED:
            # A lazy module would load if its attributes were read in the ordinary way.
            for name, value in list(object.__getattribute__(module, "__dict__").items()):
                yield module, name, value
