"""Opens the fake or the real side of a declared backend, or stubs in place of a fake."""

import importlib
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from .declaration import Backend


def open_side(backend: Backend, mode: str) -> Any:
    """None stands for stubs."""
    side = backend.real if mode == "hardware" else backend.fake
    if isinstance(side, str):
        return importlib.import_module(side)
    made = side() if callable(side) else side
    if made is None and side is not None:
        raise UsageError(f"The function that makes a side of {backend.name} must return it.")
    return made


@dataclass(eq=False)
class StubHandle:
    """An opaque handle. Its fields are there for a reader of logs and failed assertions."""

    kind: str
    id: int


class Stubs:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # Never reissued, so that a stale integer is always noticed.
        self._ids = itertools.count(1)

    def function_for(self, op: str) -> Callable[..., Any]:
        declared = self._backend.ops[op]
        behave = declared.get("fake", lambda *args, **kwargs: None)

        def stub(*args: Any, **kwargs: Any) -> Any:
            result = behave(*args, **kwargs)
            return self._new_handle(op) if result is None else result

        async def async_stub(*args: Any, **kwargs: Any) -> Any:
            result = behave(*args, **kwargs)
            if inspect.isawaitable(result):
                result = await result
            return self._new_handle(op) if result is None else result

        is_async = declared.get("sync") is False or inspect.iscoroutinefunction(behave)
        return async_stub if is_async else stub

    def _new_handle(self, op: str) -> Any:
        kind = self._backend.ops[op].get("opens")
        if not isinstance(kind, str):
            return None
        is_integer = self._backend.handles[kind].get("stub") == "integer"
        return next(self._ids) if is_integer else StubHandle(kind, next(self._ids))
