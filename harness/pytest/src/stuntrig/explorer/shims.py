"""Installs the shims. They act only on a search's threads, and forward for any other."""

import _thread
import contextlib
import threading
from collections.abc import Iterator

from ..patches import Patches, module_globals
from ..sites import LIBRARY, owner_of
from .clocks import patch_clocks
from .locks import Lock, RLock, Signal
from .loops import patch_loops
from .outside import patch_outside
from .threads import patch_threads

_patches = Patches()
_users = 0


@contextlib.contextmanager
def shims() -> Iterator[bool]:
    """Under `--stuntrig` this spans the session, so that locks made at import are covered too.

    It yields whether they were installed only now.
    """
    global _users
    _users += 1
    try:
        if _users == 1:
            _install()
        yield _users == 1
    finally:
        _users -= 1
        if _users == 0:
            _patches.restore()


def _install() -> None:
    _patches.replace(threading, "Lock", Lock)
    _patches.replace(threading, "RLock", RLock)
    _patches.replace(threading, "_allocate_lock", Signal)
    patch_threads(_patches)
    patch_clocks(_patches)
    patch_loops(_patches)
    patch_outside(_patches)
    _patches.replace_copies()
    _cover_module_locks()


def _cover_module_locks() -> None:
    """A lock that a module made before now is kept, behind a shim."""
    covers: dict[int, Lock | RLock] = {}
    for module, name, value in module_globals():
        kind = type(value)
        if kind is not _thread.LockType and kind is not _thread.RLock:
            continue
        is_users = owner_of(getattr(module, "__file__", None) or "<frozen >") >= LIBRARY
        if is_users or module.__name__ == "concurrent.futures.thread":
            cover = Lock(value) if kind is _thread.LockType else RLock(value)
            _patches.replace(module, name, covers.setdefault(id(value), cover))
