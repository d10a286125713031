"""A backend within one rig: its `api`, the levers of the seam, and its own controls."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from ..bridge.link import Message
from ..bridge.values import next_id
from ..errors import UsageError
from ..names import camel, camel_keys, snake
from ..sites import is_called_from_coroutine
from .hooks import call_with

if TYPE_CHECKING:
    from ..rig import Rig


@dataclass(frozen=True)
class CallRecord:
    """One call through the seam. It holds copies and names, so it keeps nothing alive."""

    op: str
    args: list[Any]
    #: `pending`, `returned`, `threw` or `refused`.
    status: str
    result: Any = None
    fault: str | None = None
    #: For a method, the name of its handle.
    on: str | None = None


class Hold:
    def __init__(self, rig: "Rig", number: int) -> None:
        self._rig = rig
        self._number = number

    def reached(self) -> Any:
        """Waits until a call has stopped at the hold. In a coroutine, await it."""
        is_awaited = is_called_from_coroutine()
        return self._rig.wait("hold.reached", is_awaited, "reached", hold=self._number)

    def resume(self) -> None:
        """Lets that call go on. If it has not arrived yet, it will not stop."""
        self._rig.tell("resume", hold=self._number)


class StandIn:
    #: The only part that goes to the code under test.
    api: Any

    def __init__(self, rig: "Rig", key: str | int, declaration: Message | None = None) -> None:
        __tracebackhide__ = True
        self.rig = rig
        self._key = key
        opened = rig.ask("use", backend=key, declaration=declaration)
        #: `fake` or `hardware`.
        self.mode: str = opened["mode"]
        self.is_strict: bool = opened["strict"]
        self._ops: list[str] = opened["ops"]
        self._releases = set(opened["releases"])
        self._controls: list[str] = opened["controls"]
        #: The operations whose result may be withheld, by a hold or a fault.
        self._delayed: set[str] = set()

    def fail(self, op: str, *, where: Callable[..., object] | None = None, **options: Any) -> None:
        """Arms a fault, by default for the next call. The test fails if it never fires.

        The options are `fault`, `nth`, `times`, `always` and `when`.
        """
        __tracebackhide__ = True
        self._note_delay(op, options)
        self._lever("fail", op, options, where=where)

    def hold(self, op: str, *, where: Callable[..., object] | None = None, **options: Any) -> Hold:
        """Stops one call, and with it that call's thread. The options are `nth` and `when`."""
        __tracebackhide__ = True
        self._note_delay(op, options)
        return Hold(self.rig, self._lever("hold", op, options, where=where))

    def _note_delay(self, op: str, options: Message) -> None:
        if options.get("when") == "after":
            self._delayed.add(op)

    def may_fail(self, *entries: str) -> None:
        """Sets what the explorer may fail, as `op` or `op:fault`. With no arguments, nothing."""
        __tracebackhide__ = True
        self._lever("mayFail", *entries)

    def calls(self, op: str | None = None) -> list[CallRecord]:
        """The calls made so far, in order, of one operation or of all."""
        __tracebackhide__ = True
        return [CallRecord(**record) for record in self._lever("calls", op)]

    def _lever(self, name: str, *args: Any, where: Callable[..., object] | None = None) -> Any:
        __tracebackhide__ = True
        given = [camel_keys(arg) if isinstance(arg, dict) else arg for arg in args]
        fields = {"backend": self._key, "name": name, "args": self.rig.values.encode(given)}
        if where is not None:
            if not callable(where):
                raise UsageError(f"{name}: `where` must be a function of the call's arguments.")
            fields["where"] = number = next_id()
            self.rig.hooks[number] = lambda *called: bool(call_with(where, called))
        return self.rig.ask("lever", **fields)

    def _is_late_release(self, op: str) -> bool:
        """A release from a finalizer must not break whichever test is running by then."""
        if not self.rig.is_closed and self.rig.link.ended is None:
            return False
        return op in self._releases


class BuiltInStandIn(StandIn):
    """A backend that runs in the server. Its controls are this object's methods, in snake case."""

    def __init__(self, rig: "Rig", name: str) -> None:
        __tracebackhide__ = True
        super().__init__(rig, name)
        self.api = SimpleNamespace(**{op: functools.partial(self.call, op) for op in self._ops})

    def call(self, op: str, *args: Any) -> Any:
        __tracebackhide__ = True
        if self._is_late_release(op):
            return None
        values = self.rig.values
        message = {"do": "call", "backend": self._key, "op": op, "args": values.encode(args)}
        return values.result(self.rig.request(message))

    def __getattr__(self, name: str) -> Callable[..., Any]:
        controls = vars(self).get("_controls", ())
        if camel(name) not in controls:
            known = ", ".join(map(snake, controls))
            raise AttributeError(f"This backend has no control {name!r}. It has: {known}.")

        def control(*args: Any, **options: Any) -> Any:
            __tracebackhide__ = True
            return self._lever(camel(name), *args, *([options] if options else []))

        return control
