"""What `rig.concurrently` does in a plain test and in a search alike."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from .bridge.values import is_injected
from .errors import InjectedFault, RunOver, UsageError

Rejection = type[BaseException] | re.Pattern[str] | Callable[[Any], object]

#: The actor that is running, for reports.
actor_name: ContextVar[str | None] = ContextVar("stuntrig actor", default=None)


@dataclass(frozen=True)
class Outcome:
    """How an actor or a call ended: `fulfilled` with a `value`, or `rejected` with a `reason`."""

    status: str
    value: Any = None
    reason: BaseException | None = None


class Group:
    """One call of `rig.concurrently`. Running an actor returns its error, if not covered."""

    def __init__(self, actors: Mapping[str, Callable[[], Any]], may_reject: Sequence[Rejection]):
        if not isinstance(actors, Mapping) or not all(isinstance(name, str) for name in actors):
            raise UsageError("rig.concurrently needs a dict from names to functions.")
        for name, actor in actors.items():
            if not callable(actor):
                raise UsageError(
                    f'The actor "{name}" is a {type(actor).__name__}. '
                    "Pass the function itself, and do not call it."
                )
        if not isinstance(may_reject, (list, tuple)) or not all(
            callable(entry) or isinstance(entry, re.Pattern) for entry in may_reject
        ):
            raise UsageError(
                "may_reject must be a list of exception classes, compiled patterns and predicates."
            )
        self.actors = dict(actors)
        self._may_reject = may_reject
        self._outcomes: dict[str, Outcome] = {}
        self._errors: list[BaseException] = []

    def run(self, name: str) -> BaseException | None:
        actor_name.set(name)
        try:
            value = self.actors[name]()
            refuse_lazy(value, f'The actor "{name}"')
        except BaseException as error:
            return self._failed(name, error)
        self._outcomes[name] = Outcome("fulfilled", value)
        return None

    async def run_async(self, name: str) -> BaseException | None:
        actor_name.set(name)
        try:
            value = self.actors[name]()
            if inspect.isawaitable(value):
                value = await value
            refuse_lazy(value, f'The actor "{name}"')
        except BaseException as error:
            return self._failed(name, error)
        self._outcomes[name] = Outcome("fulfilled", value)
        return None

    def _failed(self, name: str, error: BaseException) -> BaseException | None:
        if isinstance(error, (RunOver, GeneratorExit)):
            raise error
        self._outcomes[name] = Outcome("rejected", reason=error)
        if any(_covers(entry, error) for entry in self._may_reject):
            return None
        self._errors.append(error)
        return error

    def result(self) -> dict[str, Outcome]:
        """Gives everything up, since an error's traceback leads back here."""
        __tracebackhide__ = True
        names, self.actors = list(self.actors), {}
        outcomes, self._outcomes = self._outcomes, {}
        errors, self._errors = self._errors, []
        if errors:
            raise errors[0]
        return {name: outcomes[name] for name in names}


def refuse_lazy(value: object, who: str) -> None:
    """Such a value is code that has not run, so to accept it would be to pass without testing."""
    if inspect.iscoroutine(value):
        value.close()
        raise UsageError(
            f"{who} returned a coroutine, which nothing awaits. Make it an `async def`, "
            "or await rig.concurrently in an `async def` scenario."
        )
    if inspect.isgenerator(value) or inspect.isasyncgen(value):
        raise UsageError(f"{who} returned a generator, so none of that code ran. Remove `yield`.")


def _covers(entry: Rejection, error: BaseException) -> bool:
    is_broad = entry in (Exception, BaseException)
    if isinstance(entry, type) and not is_broad and isinstance(error, entry):
        return True
    # A failed assertion, or the kit's own word on the test, is covered only by its own class.
    if any(isinstance(it, (AssertionError, UsageError)) for it in _with_causes(error)):
        return False
    if not isinstance(error, Exception):
        return False
    if isinstance(entry, re.Pattern):
        return entry.search(str(error)) is not None
    if entry is InjectedFault:
        return any(map(is_injected, _with_causes(error)))
    if isinstance(entry, type):
        return is_broad
    try:
        return bool(entry(error))
    except Exception:
        return False


def _with_causes(error: BaseException) -> Iterator[BaseException]:
    errors = [error]
    for each in errors:
        yield each
        inner = (each.__cause__, each.__context__, *getattr(each, "exceptions", ()))
        errors += [it for it in inner if it is not None and all(it is not old for old in errors)]
