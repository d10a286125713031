"""Calls the functions of a declaration for the server, with the call's real arguments."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..actors import Outcome
from ..errors import UsageError
from .declaration import Hook
from .proxies import unwrap

if TYPE_CHECKING:
    from ..rig import Rig
    from .python_side import PythonStandIn

_TAKES_CALL = {"guard", "observe", "effect", "applies", "read_only", "depends_on", "touches"}
_FINDS_HANDLES = {"uses", "closes", "depends_on"}


class Keywords(dict[str, Any]):
    """A call's keyword arguments. They travel as its last argument."""


@dataclass(frozen=True)
class Call:
    """What a hook knows about the call in hand."""

    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    #: The handle, when the operation is a method.
    self: Any
    #: This stand-in's own result of the declaration's `state`.
    state: Any
    #: The fake or the real side that is in use.
    side: Any


def apply_hook(rig: "Rig", number: int, args: list[Any]) -> Any:
    return rig.hooks[number](*args)


def split(args: tuple[Any, ...] | list[Any]) -> tuple[tuple[Any, ...], Mapping[str, Any]]:
    if args and type(args[-1]) is Keywords:
        return tuple(args[:-1]), args[-1]
    return tuple(args), {}


def call_with(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    positional, keywords = split(args)
    return function(*positional, **keywords)


def run_hook(stand_in: "PythonStandIn", hook: Hook, *args: Any) -> Any:
    """Returns the result as JSON."""
    name, function = hook.field, hook.function
    values, loans = stand_in.rig.values, stand_in.hook_loans
    if name == "cleanup":
        # A handle that was collected has nothing left to release.
        if args[0] is not None:
            function(stand_in.side, unwrap(args[0]))
        return None
    if name == "error":
        error = _error(function, args)
        return {"$": "error", **values.describe_error(error, lend=True)}
    if name in _TAKES_CALL:
        receiver, called, *outcomes = args
        call = Call(*split(called), receiver, stand_in.state, stand_in.side)
        result = function(call, *[Outcome(**outcome) for outcome in outcomes])
    else:
        result = call_with(function, args)

    if name in _FINDS_HANDLES:
        found = result if isinstance(result, (list, tuple, set)) else [result]
        return [values.describe(it, loans) for it in found if it is not None]
    if name == "from":
        return values.adopt(result, [], loans)
    if name == "returns":
        return values.describe(result, loans)
    if name in ("guard", "observe", "touches"):
        return values.encode(_objection(name, result))
    return bool(result)


def _error(function: Callable[..., Any], args: tuple[Any, ...]) -> BaseException:
    error = function("injected fault") if isinstance(function, type) else call_with(function, args)
    if not isinstance(error, BaseException):
        raise UsageError(f"A fault's `error` must give an exception, not {type(error).__name__}.")
    return error


def _objection(name: str, result: Any) -> Any:
    is_objection = isinstance(result, Mapping) and "kind" in result and "message" in result
    if name == "touches" or result is None or is_objection:
        return result
    raise UsageError(f'`{name}` must return None, or a dict with "kind" and "message".')
