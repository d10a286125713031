"""The stand-in for a declared backend. The server judges each call, and Python then makes it."""

import asyncio
import functools
import importlib
import inspect
import sys
import weakref
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from ..bridge.link import Message
from ..bridge.values import next_id
from ..errors import RunOver, UsageError
from ..patches import Patches
from ..sites import KIT, caller_site, outwards, owner_of
from .declaration import Backend
from .hooks import Keywords, run_hook
from .proxies import proxy_for, unwrap
from .sides import Stubs, open_side
from .stand_in import StandIn

if TYPE_CHECKING:
    from ..rig import Rig

#: The package whose operation is running.
_running_package: ContextVar[str | None] = ContextVar("stuntrig binding", default=None)
_declared_to: "weakref.WeakKeyDictionary[object, set[int]]" = weakref.WeakKeyDictionary()


class Api:
    """The declared functions go through the seam. Any other member is the side's own."""

    def __init__(self, name: str, side: Any) -> None:
        self.__name = name
        self.__side = side

    def __getattr__(self, name: str) -> Any:
        if self.__side is None:
            raise AttributeError(f"{self.__name} has no fake, and declares no operation {name!r}.")
        return getattr(self.__side, name)


class PythonStandIn(StandIn):
    def __init__(self, rig: "Rig", backend: Backend) -> None:
        __tracebackhide__ = True
        declared = _declared_to.setdefault(rig.link, set())
        super().__init__(rig, backend.id, None if backend.id in declared else backend.json)
        declared.add(backend.id)
        self._backend = backend
        #: The fake or the real binding, for the test's own use. Its calls pass the seam by.
        self.side = open_side(backend, self.mode)
        self.state = backend.state() if backend.state else None
        self.hook_loans: list[int] = []
        self._delayed |= {
            op
            for op, declared in backend.ops.items()
            for fault in declared.get("faults", {}).values()
            if fault.get("hangs") and (fault.get("when") == "after" or "leaves" in fault)
        }
        self._stubs = Stubs(backend)
        self._proxies: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        for number, hook in backend.hooks.items():
            rig.hooks[number] = functools.partial(run_hook, self, hook)
        self._methods = sorted(filter(self._is_method, self._ops), key=lambda name: "." in name)
        self._functions = {op: self._function(op) for op in self._ops if op not in self._methods}
        self.api = Api(backend.name, self.side)
        vars(self.api).update(self._functions)

    def intercept(self, module: Any) -> None:
        """Until the rig closes, the module's declared functions are those of `api`.

        That goes for the copies that other modules have imported from it too.
        """
        target = importlib.import_module(module) if isinstance(module, str) else module
        patches = Patches()
        self.rig.on_close(patches.restore)
        for op, function in self._functions.items():
            if not hasattr(target, op):
                raise UsageError(f"{self._backend.name} declares {op}, but {module!r} lacks it.")
            patches.replace(target, op, function)
        patches.replace_copies()

    def _is_method(self, op: str) -> bool:
        json = self._backend.json["ops"][op]
        return "." in op or "'this'" in repr([json.get("uses"), json.get("closes")])

    def _function(self, op: str) -> Callable[..., Any]:
        run = self._stubs.function_for(op) if self.side is None else getattr(self.side, op, None)
        if not callable(run):
            raise UsageError(
                f"{self._backend.name} declares {op}, but its binding has no such function."
            )

        is_async = self._is_async(op, run)

        def function(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            return self._call(op, run, is_async, None, args, kwargs)

        function.__name__ = op
        return function

    def _method(self, op: str, proxy: Any, /, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        run = getattr(unwrap(proxy), op.rpartition(".")[2], None) or self._stubs.function_for(op)
        return self._call(op, run, self._is_async(op, run), proxy, args, kwargs)

    def _is_async(self, op: str, run: Callable[..., Any]) -> bool:
        return self._backend.ops[op].get("sync") is False or inspect.iscoroutinefunction(run)

    def _call(
        self,
        op: str,
        run: Callable[..., Any],
        is_async: bool,
        receiver: Any,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any:
        __tracebackhide__ = True
        if _is_from_binding():
            return run(*args, **kwargs)
        call = _PythonCall(self, op, run, receiver, args, kwargs)
        if is_async:
            return call.make_async()
        return None if self._is_late_release(op) else call.make()

    def _opened(self, op: str, result: Any, loans: list[int]) -> tuple[Any, Any]:
        """What the caller gets for an operation's result, and that as JSON."""
        if result is None:
            return None, None
        kind = self._backend.ops[op].get("opens")
        if not isinstance(kind, str) or type(result) in (int, str):
            result = self._proxies.get(id(result), result)
            return result, self.rig.values.describe(result, loans)
        methods = {
            member: functools.partial(self._method, name)
            for name in self._methods
            for owner, _, member in [name.rpartition(".")]
            if owner in ("", kind) and (self.side is None or hasattr(result, member))
        }
        if methods:
            result = self._proxies.setdefault(id(result), proxy_for(result, methods))
        return result, self.rig.values.adopt(result, list(methods), loans)


class _PythonCall:
    """One call: the request, the operation if the server lets it happen, and the verdict."""

    def __init__(
        self,
        stand_in: PythonStandIn,
        op: str,
        run: Callable[..., Any],
        receiver: Any,
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> None:
        self._stand_in, self._rig, self._op, self._run = stand_in, stand_in.rig, op, run
        self._receiver, self._args, self._kwargs = receiver, args, kwargs
        self._site = caller_site()
        self._number = next_id()
        self._loans: list[int] = []
        self._result: tuple[Any, Any] | None = None

    def make(self) -> Any:
        __tracebackhide__ = True
        try:
            reply = self._rig.request(self._request())
            if "invoke" in reply:
                entered = _running_package.set(_package_of(self._run))
                try:
                    answer = self._answer(self._invoke())
                except RunOver:
                    raise
                except BaseException as error:
                    answer = self._failure("answer", error)
                finally:
                    _running_package.reset(entered)
                reply = self._rig.request(answer)
            return self._verdict(reply)
        finally:
            self._end()

    async def make_async(self) -> Any:
        __tracebackhide__ = True
        if self._stand_in._is_late_release(self._op):
            return None
        strand = {"strand": self._number}
        try:
            reply = await self._rig.request_later({**self._request(), **strand})
            if "invoke" in reply:
                entered = _running_package.set(_package_of(self._run))
                try:
                    result = self._invoke()
                    answer = self._answer(await result if inspect.isawaitable(result) else result)
                except Exception as error:
                    answer = self._failure("answer", error)
                finally:
                    _running_package.reset(entered)
                # The operation has ended, so no cancellation may come between it and its caller.
                if self._op in self._stand_in._delayed:
                    reply = await self._rig.request_later({**answer, **strand})
                else:
                    reply = self._rig.request(answer)
            return self._verdict(reply)
        except asyncio.CancelledError as error:
            if not self._rig.is_closed:
                described = self._rig.values.describe_error(error)
                self._rig.ask("withdraw", call=self._number, error=described)
            raise
        finally:
            self._end()

    def _request(self) -> Message:
        describe, loans = self._rig.values.describe, self._loans
        args = _by_position(self._run, self._args, self._kwargs) if self._kwargs else self._args
        return {
            "do": "call",
            "backend": self._stand_in._key,
            "op": self._op,
            "call": self._number,
            "site": self._site,
            "self": describe(self._receiver, loans),
            "args": [describe(arg, loans) for arg in args],
        }

    def _invoke(self) -> Any:
        __tracebackhide__ = True
        keywords = {name: unwrap(value) for name, value in self._kwargs.items()}
        return self._run(*map(unwrap, self._args), **keywords)

    def _answer(self, result: Any) -> Message:
        self._result = self._stand_in._opened(self._op, result, self._loans)
        return {"do": "answer", "call": self._number, "site": self._site, "value": self._result[1]}

    def _failure(self, do: str, error: BaseException) -> Message:
        described = self._rig.values.describe_error(error, lend=True)
        return {"do": do, "call": self._number, "site": self._site, "error": described}

    def _verdict(self, reply: Message) -> Any:
        __tracebackhide__ = True
        value = self._rig.values.result(reply)
        if self._result is None:
            return value
        # JSON has one kind of number, so the operation's own result is better than its copy.
        own = self._result[0]
        return own if type(own) is float and type(value) is int and value == own else value

    def _end(self) -> None:
        self._rig.values.end_loans(self._loans + self._stand_in.hook_loans)
        self._stand_in.hook_loans.clear()


def _by_position(
    run: Callable[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[Any, ...]:
    """A declaration names a handle by its position, however the caller passes it."""
    try:
        bound = inspect.signature(run).bind(*args, **kwargs)
        args, kwargs = bound.args, bound.kwargs
    except (TypeError, ValueError):
        pass
    return (*args, Keywords(kwargs)) if kwargs else args


def _package_of(run: Callable[..., Any]) -> str:
    return (getattr(run, "__module__", None) or "").partition(".")[0]


def _is_from_binding() -> bool:
    """Whether an operation is calling another of its own binding's, and not a user's callback."""
    package = _running_package.get()
    if package is None:
        return False
    frames = outwards(sys._getframe(1))
    caller = next(it for it in frames if owner_of(it.f_code.co_filename) != KIT)
    return bool(caller.f_globals.get("__name__", "").partition(".")[0] == package)
