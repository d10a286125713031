"""One explored run: the rig that its scenario gets."""

import asyncio
import contextvars
import gc
import inspect
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any

from ..actors import Group, actor_name, refuse_lazy
from ..bridge.link import Message
from ..bridge.values import next_id
from ..errors import UsageError
from ..retainers import retainers_of
from ..rig import Rig, finding, settle_later
from ..sites import Site, caller_site
from .baton import SCENARIO, Baton, Strand, current_strand, uncontrolled
from .run_threads import RunThreads
from .watchdog import stack_of

_OUTSIDER = "a thread that the search did not start"
_ADVICE = "Start threads and pools inside the scenario."


class Run(Rig):
    def __init__(self, baton: Baton, start: Message) -> None:
        super().__init__(baton.link, start["rig"])
        self.baton = baton
        self.is_detailed: bool = start["detailed"]
        self.tracks_accesses: bool = start["tracksAccesses"]
        #: Counts what must be hashed or named in the order of its making.
        self.next_serial = itertools.count(1).__next__
        self.next_lock_number = itertools.count(1).__next__
        self.next_thread_number = itertools.count(1).__next__
        self.threads = RunThreads(self)
        #: The locks from before the run that it holds, with the way to free each.
        self.held: dict[int, Callable[[], None]] = {}
        #: The errors of futures that nobody has looked at.
        self.unretrieved: dict[int, Message] = {}
        #: The tasks and futures of its event loops.
        self.futures: weakref.WeakSet[asyncio.Future[Any]] = weakref.WeakSet()
        #: A skip or a mistake, which ends the search and is raised to its caller as it is.
        self.stopper: BaseException | None = None
        self._has_passed = False
        self._dropped: list[tuple[Callable[[], object], Site]] = []
        self._finalizers: list[Strand] = []
        self._late_findings: list[Message] = []

    def begin(self, scenario: Callable[[Rig], Any]) -> None:
        def body() -> None:
            try:
                result = scenario(self)
                if inspect.iscoroutine(result):
                    result = asyncio.run(result)
                refuse_lazy(result, "The scenario")
                del result
                self.collect()
                self._has_passed = True
            finally:
                self.threads.has_returned = True

        strand = self.baton.holder = Strand(self, SCENARIO, "the scenario", "1")
        self.threads.launch(strand, _new_thread("scenario"), body)
        strand.gate.release()

    def describe(self, error: BaseException | None) -> Message | None:
        if error is None:
            return None
        described = self.values.describe_error(error)
        if isinstance(error, UsageError) or type(error).__name__ in _RUNNERS_OWN:
            self.stopper = self.stopper or error
            described["name"] = "UsageError"
        return described

    def note(self, message: Message) -> None:
        """A request that needs no reply. It goes with the next one that does."""
        if not self.is_closed:
            message.setdefault("strand", self.baton.holder.id if self.baton.holder else 0)
            self.baton.notes.append(message)

    def note_stray(self, kind: str, error: BaseException) -> None:
        """An error that has reached nobody."""
        if not self.is_closed:
            self.note({"do": "stray", "kind": kind, "error": self.describe(error)})

    def touch(self, key: str, *, write: bool) -> None:
        if self.tracks_accesses:
            self.note({"do": "touch", "key": key, "write": write})

    def _caller(self, what: str) -> Strand:
        strand = current_strand()
        if strand is not None and strand.run is self:
            return strand
        if self.is_closed:
            raise UsageError(
                "A rig was used after its run had ended. Make stand-ins, and the code under "
                "test, inside the scenario."
            )
        self.note_outsider(what)
        raise UsageError(f"The run's rig was used by {_OUTSIDER}. {_ADVICE}")

    def note_outsider(self, what: str) -> None:
        """Safe on any thread, and reported when the run ends."""
        message = f"{_OUTSIDER} {what}\n{_ADVICE}"
        self._late_findings[:] = [finding("escape", message, "at", caller_site())]

    def escape(self, strand: Strand, message: str) -> None:
        """Ends the run, since what it does from here on could not be replayed."""
        stack = stack_of(strand.ident)
        strand.request({"do": "halt", "kind": "escape", "message": message, "stack": stack})

    def request(self, message: Message) -> Message:
        return self._caller("used the rig").request(message)

    def request_later(self, message: Message) -> "asyncio.Future[Message]":
        strand = self._caller("used the rig")
        if self.is_closed:
            strand.unwind()
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Message] = loop.create_future()
        message.setdefault("strand", next_id())
        message["awaited"] = True
        self.threads.company.add("awaited requests")
        strand.stamp(message)
        self.baton.callbacks[message["strand"]] = settle_later(loop, future)
        self.note(message)
        return future

    def tell(self, do: str, **fields: Any) -> None:
        if not self.is_closed:
            self.ask(do, **fields)

    def _run_threads(self, group: Group) -> None:
        me = self._caller("started actors")
        if self.is_closed:
            me.unwind()
        strands = [Strand(self, next_id(), name, me.child_key()) for name in group.actors]
        for strand in strands:
            self.threads.launch(
                strand, _new_thread(strand.name), _in_context(group.run, strand.name)
            )
        self._finish(
            me.request({"do": "concurrently", "actors": [(it.name, it.id) for it in strands]})
        )
        if me.id == SCENARIO:
            self.threads.company.difference_update(strands)
        self.threads.reap()

    async def _run_tasks(self, group: Group) -> None:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        tasks: list[asyncio.Task[None]] = []

        async def act(name: str, number: int) -> None:
            error = self.describe(await group.run_async(name))
            self.note({"do": "end", "strand": number, "error": error})

        def starter(name: str, number: int) -> Callable[[Message], Any]:
            def start() -> None:
                actor_name.set(name)
                tasks.append(loop.create_task(act(name, number)))

            return lambda _: loop.is_closed() or loop.call_soon_threadsafe(start, context=context)

        actors = [(name, next_id()) for name in group.actors]
        self.baton.callbacks.update({number: starter(name, number) for name, number in actors})
        self._finish(await self.request_later({"do": "concurrently", "actors": actors}))

    def _finish(self, reply: Message) -> None:
        """An actor's error is raised by its group. Any other is the server's refusal."""
        if reply.get("error", {}).get("id", 0) < 0 and reply["error"]["name"] == "UsageError":
            self.values.result(reply)

    def drop(self, target: object) -> None:
        me = self._caller("dropped an object")
        held = [target]
        try:
            self._dropped.append((weakref.ref(target), caller_site()))
        except TypeError:
            raise UsageError(f"rig.drop needs an object, not {type(target).__name__}.") from None

        def finalize() -> None:
            held.clear()
            gc.collect()

        self._finalizers.append(
            self.threads.spawn(me, _new_thread("finalizer"), finalize, "finalizer")
        )

    def collect(self) -> None:
        me = self._caller("collected garbage")
        while self._finalizers:
            self.threads.join(me, self._finalizers.pop())
        self.threads.reap()
        while gc.collect():
            pass

    def close(self) -> None:
        """Called by the driver, once the server has ended the run."""
        findings = self._findings()
        self.is_closed = True
        self.baton.callbacks.clear()
        self.threads.unwind()
        for free in self.held.values():
            free()
        self.baton.notes += [{**it, "strand": 0} for it in findings + self._clean_up()]
        self.held.clear()

    def _suspect_outsiders(self) -> None:
        """What looks like a deadlock may be a wait for a thread that the search cannot see."""
        own = {id(threading.current_thread()), *self.threads.started}
        others = [
            it for it in threading.enumerate() if id(it) not in own and it not in self.threads.ended
        ]
        for strand in self.baton.threads.values():
            if others and strand.is_blocked and strand.outer_wait is not None:
                message = f"{strand.name} waits on something from before the run, perhaps for "
                message += f"{_OUTSIDER}\n{_ADVICE}"
                self._late_findings[:] = [finding("escape", message, "at", strand.outer_wait)]

    def _findings(self) -> list[Message]:
        if not self.is_closed and not self.threads.has_returned:
            self._suspect_outsiders()
        # Code that has failed seldom cleans up.
        if self.is_closed or not self._has_passed:
            return self._late_findings
        blocked = [
            finding(
                "unfinished-actor",
                f"the scenario returned, and {strand.name} "
                f"{'is blocked for ever' if strand.is_blocked else 'does not end'}\n"
                "It is no daemon, so Python could not exit. Stop it and join it.",
                "started",
                site,
            )
            for strand, site in self.threads.must_end.items()
            if not strand.is_done
        ]
        kept = [
            finding(
                "leak", f"a dropped object is still alive\n{retainers_of(ref)}", "dropped", site
            )
            for ref, site in self._dropped
            if isinstance(ref, weakref.ref) and not self._finalizers and ref() is not None
        ]
        # asyncio itself speaks of such an error only if the future is collected.
        failed = [it for it in sorted(self.futures, key=hash) if it._log_traceback]
        unretrieved = [
            {"do": "stray", "kind": "unhandled-rejection", "error": error}
            for error in (
                *self.unretrieved.values(),
                *(self.describe(it.exception()) for it in failed),
            )
        ]
        return [*self._late_findings, *blocked, *kept, *unretrieved]

    def forget(self) -> None:
        self._forget()


#: pytest's ways to end a test with no verdict on the code.
_RUNNERS_OWN = ("Skipped", "XFailed", "Exit", "KeyboardInterrupt", "SkipTest")


def _new_thread(name: str) -> threading.Thread:
    with uncontrolled():
        return threading.Thread(name=name, daemon=False)


def _in_context(run: Callable[[str], Any], name: str) -> Callable[[], Any]:
    context = contextvars.copy_context()
    return lambda: context.run(run, name)
