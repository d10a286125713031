"""What a plain test's rig and an explored run's have in common."""

import asyncio
import contextlib
import functools
import inspect
import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Generator, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from .actors import Group, Rejection
from .backends.declaration import Backend, resource_backend
from .backends.hooks import apply_hook
from .backends.python_side import PythonStandIn
from .backends.stand_in import BuiltInStandIn, StandIn
from .bridge.link import Link, Message
from .bridge.values import Values
from .errors import FakeOnly, UsageError
from .nixl.stand_in import TransferStandIn
from .sites import Site, caller_site, is_called_from_coroutine, site_of_error

T = TypeVar("T")


class Rig(ABC):
    """One test's, or one explored run's, world."""

    def __init__(self, link: Link, rig_id: int) -> None:
        self.link = link
        self.id = rig_id
        self.values = Values(rig_id)
        self.is_closed = False
        #: By name: what the server may ask for, such as a copy of memory.
        self.services: dict[str, Callable[..., Any]] = {
            "apply": functools.partial(apply_hook, self)
        }
        #: By number: the user's functions that the server may call. They return encoded values.
        self.hooks: dict[int, Callable[..., Any]] = {}
        self._stand_ins: dict[object, StandIn] = {}
        self._cleanups: list[Callable[[], object]] = []
        self._unawaited: dict[object, tuple[str, Site]] = {}
        link.servants[rig_id] = self._serve

    @abstractmethod
    def request(self, message: Message) -> Message:
        """Sends a request with the caller's site, and blocks this thread until its reply."""

    @abstractmethod
    def request_later(self, message: Message) -> "asyncio.Future[Message]":
        """The same for a coroutine, whose loop goes on meanwhile."""

    @abstractmethod
    def _run_threads(self, group: Group) -> None: ...

    @abstractmethod
    async def _run_tasks(self, group: Group) -> None: ...

    @abstractmethod
    def drop(self, target: object) -> None:
        """Takes over the test's reference. A search may then finalize the object at any step."""

    @abstractmethod
    def collect(self) -> None:
        """Collects garbage and runs its finalizers, those of dropped objects included."""

    def ask(self, do: str, **fields: Any) -> Any:
        __tracebackhide__ = True
        return self.values.result(self.request({"do": do, **fields}))

    def tell(self, do: str, **fields: Any) -> None:
        """A request whose reply does not matter."""
        self.ask(do, **fields)

    def wait(self, what: str, is_awaited: bool, do: str, **fields: Any) -> Any:
        """Blocks a thread, or gives a coroutine something to await."""
        __tracebackhide__ = True
        if not is_awaited:
            return self.ask(do, **fields)

        async def later() -> Any:
            return self.values.result(await self.request_later({"do": do, **fields}))

        return _MustAwait(self._unawaited, what, later)

    def _serve(self, question: Message, binary: bytes) -> Message:
        try:
            name = question["name"]
            result = self.services[name](*self.values.decode(question["args"], binary))
            return {"value": result if name == "apply" else self.values.encode(result)}
        except Exception as error:
            return {"error": self.values.describe_error(error, lend=True)}

    @property
    def mode(self) -> str:
        """`fake` or `hardware`."""
        return str(self.ask("mode"))

    @property
    def ledger(self) -> "Ledger":
        return Ledger(self)

    def use(self, backend: Backend | str) -> Any:
        """This rig's stand-in for a declared backend, or for a built-in one by its name."""
        __tracebackhide__ = True
        if not isinstance(backend, (Backend, str)):
            raise UsageError("rig.use needs the result of define_backend, or a built-in's name.")
        if backend not in self._stand_ins:
            made: StandIn
            if not isinstance(backend, str):
                made = PythonStandIn(self, backend)
            elif backend == "transfer":
                made = TransferStandIn(self)
            else:
                made = BuiltInStandIn(self, backend)
            self._stand_ins.setdefault(backend, made)
        return self._stand_ins[backend]

    def resource(self, kind: str) -> Any:
        """This rig's stand-in for things of one kind, with `create`, `use` and `destroy`."""
        return self.use(resource_backend(kind))

    def concurrently(
        self, actors: Mapping[str, Callable[[], Any]], *, may_reject: Sequence[Rejection] = ()
    ) -> Any:
        """Runs the actors and returns each one's `Outcome`. In a coroutine, await it.

        An error that `may_reject` does not cover is raised once all have ended.
        """
        __tracebackhide__ = True
        group = Group(actors, may_reject)

        async def on_loop() -> Any:
            await self._run_tasks(group)
            return group.result()

        if is_called_from_coroutine():
            return _MustAwait(self._unawaited, "rig.concurrently", on_loop)
        if not any(map(inspect.iscoroutinefunction, group.actors.values())):
            self._run_threads(group)
            return group.result()
        for name, actor in group.actors.items():
            if not inspect.iscoroutinefunction(actor):
                group.actors[name] = functools.partial(asyncio.to_thread, actor)
        return asyncio.run(on_loop())

    def step(self, label: str = "step") -> Any:
        """A point at which a search may run anything else first. In a coroutine, await it."""
        return self.wait("rig.step", is_called_from_coroutine(), "step", label=str(label))

    def idle(self) -> Any:
        """Waits until nothing can run without the test's help. In a coroutine, await it."""
        return self.wait("rig.idle", is_called_from_coroutine(), "idle")

    def choose(self, label: str, values: Sequence[T]) -> T:
        """A search tries each value. A plain test gets the first."""
        if not isinstance(values, Sequence) or len(values) == 0:
            raise UsageError(f"rig.choose({label!r}) needs a list of at least one value.")
        index: int = self.ask("choose", label=str(label), texts=list(map(reprlib.repr, values)))
        return values[index]

    def without_faults(self, work: Callable[[], Any] | None = None) -> Any:
        """The explorer injects no fault during `work` or, given none, within a `with` block."""
        if work is None:
            return self._pause_faults()
        if not callable(work):
            raise UsageError("rig.without_faults needs a function. Pass it, and do not call it.")

        async def finish(result: Any) -> Any:
            with self._pause_faults():
                return await result

        with self._pause_faults():
            result = work()
        return finish(result) if inspect.isawaitable(result) else result

    @contextlib.contextmanager
    def _pause_faults(self) -> Iterator[None]:
        self.tell("pauseFaults", change=1)
        try:
            yield
        finally:
            self.tell("pauseFaults", change=-1)

    def fake_only(self, reason: str) -> None:
        """Skips the rest of the test in hardware mode."""
        if self.mode != "fake":
            raise FakeOnly(f"fake only: {reason}")

    def hardware_only(self, reason: str) -> None:
        """Skips the rest of the test in fake mode."""
        if self.mode != "hardware":
            raise FakeOnly(f"hardware only: {reason}")

    def on_close(self, cleanup: Callable[[], object]) -> None:
        """Cleanups run last first, whether or not the checks passed. Their calls reach no side."""
        if not callable(cleanup):
            raise UsageError("rig.on_close needs a function.")
        self._cleanups.append(cleanup)

    def _clean_up(self) -> list[Message]:
        """Ends the use of the rig, and returns the findings that only Python can make."""
        self.is_closed = True
        findings = [
            finding("unfinished-actor", f"{what} was never awaited", "called", site)
            for what, site in self._unawaited.values()
        ]
        while self._cleanups:
            try:
                self._cleanups.pop()()
            except Exception as error:
                findings.append(finding("cleanup", str(error), "thrown", site_of_error(error)))
        return findings

    def _forget(self) -> None:
        self.link.servants.pop(self.id, None)
        self.values.clear()
        self.hooks.clear()
        self.services.clear()
        self._stand_ins.clear()


def finding(kind: str, message: str, role: str, site: Site) -> Message:
    return {"do": "record", "kind": kind, "message": message, "role": role, "site": site}


class Ledger:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def expect(self, kind: str) -> None:
        """Accepts one finding of this kind, and fails the test if none occurs."""
        self._rig.ask("expect", kind=str(kind))


class _MustAwait(Coroutine[Any, Any, Any]):
    """A coroutine that is a finding if it is never started, where Python would only warn."""

    def __init__(
        self,
        unawaited: dict[object, tuple[str, Site]],
        what: str,
        start: Callable[[], Coroutine[Any, Any, Any]],
    ) -> None:
        key = object()
        unawaited[key] = (what, caller_site())
        self._withdraw = functools.partial(unawaited.pop, key)
        self._start = start

    @functools.cached_property
    def _coroutine(self) -> Coroutine[Any, Any, Any]:
        self._withdraw()
        return self._start()

    def __await__(self) -> Generator[Any, None, Any]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()


def settle_later(
    loop: asyncio.AbstractEventLoop, future: "asyncio.Future[Message]"
) -> Callable[[Message], None]:
    """The way for any thread to give a coroutine its reply."""

    def settle(reply: Message) -> None:
        if not future.done():
            future.set_result(reply)

    def deliver(reply: Message) -> None:
        if not loop.is_closed() and not future.done():
            loop.call_soon_threadsafe(settle, reply)

    return deliver
