"""Shims for `time` and for `os.urandom`, which `uuid4` draws on."""

import os
import random
import time
from collections.abc import Callable
from typing import Any

from ..patches import Patches
from ..sites import is_standard_caller
from .baton import Strand, current_strand

#: The same in every run, and the date that a TypeScript search starts at.
_EPOCH_MS = 1_893_456_000_000
_UPTIME_MS = 1_000_000
#: The standard library's readings in one turn, after which the loop must be watching the clock.
_LOCAL_READINGS = 1000


class _Shim:
    """Like a built-in function, and unlike one in Python, it does not bind as a method."""

    def __init__(self, original: Callable[..., Any], explored: Callable[..., Any]) -> None:
        self.__wrapped__ = original
        self.__name__ = self.__qualname__ = original.__name__
        self.__module__ = original.__module__
        self._explored = explored

    def __call__(self, *args: Any) -> Any:
        strand = current_strand()
        return self.__wrapped__(*args) if strand is None else self._explored(strand, *args)

    def __reduce__(self) -> str:
        return self.__name__


class _Clock:
    def __init__(self) -> None:
        self._turn = -1
        self._readings = 0

    def elapsed_ms(self, strand: Strand) -> int:
        """The user's readings go to the server, which may decide that the last call was slow."""
        baton = strand.run.baton
        self._readings = self._readings + 1 if self._turn == baton.turns else 1
        is_local = self._readings < _LOCAL_READINGS and is_standard_caller()
        if not (is_local or strand.run.is_closed or baton.link.is_busy):
            strand.request({"do": "now"})
        self._turn = baton.turns
        return baton.now_ms


def _sleep(strand: Strand, seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    if strand.run.is_closed:
        strand.unwind()
    if seconds == 0:
        strand.step("yields", polls=True)
    else:
        strand.park(f"sleeps for {seconds:g} s", None, seconds)


def patch_clocks(patches: Patches) -> None:
    clock = _Clock()
    shims: dict[str, Callable[..., Any]] = {"sleep": _sleep}
    for name, start_ms in (
        ("time", _EPOCH_MS),
        ("monotonic", _UPTIME_MS),
        ("perf_counter", _UPTIME_MS),
    ):
        shims[name] = lambda strand, ms=start_ms: (ms + clock.elapsed_ms(strand)) / 1000
        shims[f"{name}_ns"] = lambda strand, ms=start_ms: (ms + clock.elapsed_ms(strand)) * 10**6
    for name, explored in shims.items():
        patches.replace(time, name, _Shim(getattr(time, name), explored))
    patches.replace(os, "urandom", _Shim(os.urandom, lambda _, size: random.randbytes(size)))
