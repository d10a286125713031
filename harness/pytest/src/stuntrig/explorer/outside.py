"""Shims for what lies outside a search: imports, processes, and threads with no `Thread`."""

import _thread
import functools
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from ..patches import Patches
from ..sites import is_standard_caller
from .baton import current_strand, uncontrolled


def patch_outside(patches: Patches) -> None:
    # A process runs on real time, so the timeout of a wait for it must too.
    for name in ("wait", "communicate"):
        patches.replace(subprocess.Popen, name, _in_real_time(getattr(subprocess.Popen, name)))
    poll, start_thread = subprocess.Popen.poll, _thread.start_new_thread

    def poll_if_ended(process: "subprocess.Popen[Any]") -> int | None:
        status = poll(process)
        if status is None and (strand := current_strand()) and not is_standard_caller():
            strand.run.escape(strand, "the code polls a running process\nPut it behind a backend.")
        return status

    def start_new_thread(*args: Any) -> int:
        if (strand := current_strand()) is not None:
            strand.run.escape(strand, "the code started a raw thread\nUse threading.Thread.")
        return start_thread(*args)

    patches.replace(subprocess.Popen, "poll", poll_if_ended)
    patches.replace(_thread, "start_new_thread", start_new_thread)


def patch_imports(patches: Patches) -> None:
    """A module is imported in the first run only, and every run must take the same steps."""
    machinery = sys.modules["_frozen_importlib"]
    patches.replace(machinery, "_find_and_load", _in_real_time(machinery._find_and_load))


def _in_real_time(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def outside(*args: Any, **kwargs: Any) -> Any:
        with uncontrolled():
            return function(*args, **kwargs)

    return outside
