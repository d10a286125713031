"""Puts asyncio's loop on the baton: where it would wait in its selector, its thread parks.

The loop keeps its own order of callbacks, since no other can occur. A search varies when timers,
other threads and awaited calls reach it.
"""

import asyncio
import selectors
from asyncio.selector_events import BaseSelectorEventLoop
from collections.abc import Callable
from typing import Any

from ..actors import actor_name
from ..errors import RunOver
from ..patches import Patches
from ..sites import LIBRARY, Site, owner_of
from .baton import LOOP, Strand, current_strand

#: A loop that has been busy for this many turns is taken to be polling, so that time passes.
_BUSY_TURNS = 50


class _BatonSelector(selectors.SelectSelector):
    def __init__(self, run: Any) -> None:
        super().__init__()
        self._run = run
        self._parked: Strand | None = None
        self._busy_turns = 0

    def select(self, timeout: float | None = None) -> list[Any]:
        strand = current_strand()
        if strand is None or strand.run is not self._run:
            raise RuntimeError("An event loop that was made in a run cannot be used after it.")
        if strand.run.is_closed:
            strand.unwind()
        # The one that is always there is the loop's own pipe.
        if len(self.get_map()) > 1:
            message = "the event loop waits on a socket or a pipe\nPut it behind a backend."
            strand.run.escape(strand, message)
        if strand.run.is_detailed:
            self._trace_tasks(strand)
        if timeout is not None and timeout <= 0:
            self._busy_turns += 1
            strand.step(LOOP, polls=self._busy_turns > _BUSY_TURNS)
            return []
        self._busy_turns = 0
        self._parked = strand
        strand.park(LOOP, None, timeout)
        self._parked = None
        return []

    def _trace_tasks(self, strand: Strand) -> None:
        """Gives the report a line for each task that has come to a new `await`."""
        for task in sorted(asyncio.all_tasks(), key=hash):
            site = _awaiting_at(task)
            if isinstance(task, Task) and site and site != task.traced:
                task.traced = site
                actor = task.actor
                note = {"do": "trace", "text": "awaits", "site": site}
                strand.run.note({**note, "actor": actor} if actor else note)

    def wake(self) -> None:
        if self._run.is_closed:
            return
        # The driver, too, passes replies on.
        if current_strand() is None and not self._run.baton.is_calling_back:
            self._run.note_outsider("woke the event loop")
        elif self._parked is not None:
            self._parked.wake()
            self._parked = None


def _awaiting_at(task: "asyncio.Task[Any]") -> Site:
    site: Site = ()
    coroutine: Any = task.get_coro()
    while (frame := getattr(coroutine, "cr_frame", None)) is not None:
        code = frame.f_code
        if owner_of(code.co_filename) >= LIBRARY and frame.f_lineno != code.co_firstlineno:
            site = ((code.co_filename, frame.f_lineno, code.co_name),)
        coroutine = coroutine.cr_await
    return site


class _Hashed:
    """asyncio keeps tasks and futures in sets, whose order would follow their addresses."""

    _serial: int

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        made: Any = super().__new__(cls)
        strand = current_strand()
        made._serial = strand.run.next_serial() if strand else id(made)
        if strand:
            strand.run.futures.add(made)
        return made

    def __hash__(self) -> int:
        return self._serial


class Task(_Hashed, asyncio.Task[Any]):
    actor: str | None = None
    traced: Site = ()


class Future(_Hashed, asyncio.Future[Any]):
    pass


def _new_task(loop: Any, coroutine: Any, **options: Any) -> Any:
    task = Task(coroutine, loop=loop, **options)
    task.actor = actor_name.get()
    return task


def patch_loops(patches: Patches) -> None:
    loops: Any = BaseSelectorEventLoop
    initialize, write_to_self = loops.__init__, loops._write_to_self
    create_future, handle_error = loops.create_future, loops.default_exception_handler
    shut_down = loops.shutdown_default_executor
    run_once: Callable[[Any], None] = loops._run_once

    def __init__(loop: Any, selector: Any = None) -> None:
        strand = current_strand()
        initialize(loop, _BatonSelector(strand.run) if strand else selector)
        if strand:
            loop._stuntrig_is_explored = True
            loop.set_task_factory(_new_task)

    def wake(loop: Any) -> None:
        if isinstance(loop._selector, _BatonSelector):
            return loop._selector.wake()
        if (strand := current_strand()) is not None:
            strand.run.note_outsider("runs an event loop that was woken here")
        write_to_self(loop)
        return None

    def new_future(loop: Any) -> Any:
        return Future(loop=loop) if current_strand() else create_future(loop)

    def turn(loop: Any) -> None:
        if (strand := current_strand()) and not isinstance(loop._selector, _BatonSelector):
            message = "the code runs an event loop from before the search\nMake it in the scenario."
            strand.run.escape(strand, message)
        run_once(loop)

    def shut_down_pool(loop: Any, *timeout: Any, **named: Any) -> Any:
        """`asyncio.run` gives its pool five minutes, which a search would let run out."""
        return shut_down(loop) if current_strand() else shut_down(loop, *timeout, **named)

    def record_error(loop: Any, context: dict[str, Any]) -> None:
        if "_stuntrig_is_explored" not in vars(loop):
            return handle_error(loop, context)  # type: ignore[no-any-return]
        strand, error = current_strand(), context.get("exception")
        if strand and error is not None and not isinstance(error, RunOver):
            kind = "unhandled-rejection" if "future" in context else "assertion"
            strand.run.note_stray(kind, error)
        return None

    patches.replace(loops, "__init__", __init__)
    patches.replace(loops, "_write_to_self", wake)
    patches.replace(loops, "create_future", new_future)
    patches.replace(loops, "shutdown_default_executor", shut_down_pool)
    patches.replace(loops, "_run_once", turn)
    patches.replace(loops, "default_exception_handler", record_error)
