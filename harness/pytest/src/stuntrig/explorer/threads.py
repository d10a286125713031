"""Shims for threads, thread pools and what else of `threading` the locks do not cover."""

import logging
import queue
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, _base
from concurrent.futures import thread as pools
from typing import Any

from .. import real
from ..patches import Patches
from ..sites import caller_site, is_standard_caller
from .baton import Strand, current_strand

_SERIAL = "_stuntrig_serial"
#: The numbers in these names count on from run to run.
_MADE_UP_NAME = re.compile(r"Thread-\d+(?: \((.*)\))?|(ThreadPoolExecutor-\d+|asyncio)_\d+")
_NativeQueue = queue.SimpleQueue
_PythonQueue: Any = queue._PySimpleQueue  # type: ignore[attr-defined]


def patch_threads(patches: Patches) -> None:
    patches.replace(threading.Thread, "start", _start)
    patches.replace(threading.Thread, "join", _join)
    patches.replace(threading.Thread, "is_alive", _is_alive)
    patches.replace(threading.Event, "is_set", _looking(threading.Event.is_set))
    patches.replace(queue, "SimpleQueue", SimpleQueue)
    patches.replace(ThreadPoolExecutor, "submit", _own_pools_only(ThreadPoolExecutor.submit))
    for kind in (threading.Thread, Future):
        _hash_by_creation(patches, kind)
    _follow_errors(patches)
    _follow_work(patches)
    patches.replace(logging.Logger, "handle", _silent_when_over(logging.Logger.handle))
    patches.replace(_base._AcquireFutures, "__init__", _lock_futures_in_order)


def _start(thread: threading.Thread) -> None:
    me = current_strand()
    if me is None or thread.ident is not None or not hasattr(thread, "_started"):
        return real.start_thread(thread)
    bodies = [thread.run]

    def body() -> None:
        try:
            bodies.pop()()
        except SystemExit:
            pass

    is_pools = getattr(thread, "_target", None) is pools._worker
    name = _name_of(thread, me)
    me.run.threads.spawn(me, thread, body, name, must_end=not thread.daemon and not is_pools)
    me.step("started a thread")
    return None


def _name_of(thread: threading.Thread, parent: Strand) -> str:
    made_up = _MADE_UP_NAME.fullmatch(thread.name)
    if made_up is None:
        return thread.name
    stem = "worker" if made_up[2] else (made_up[1] or type(thread).__name__).strip("<>")
    return f"{stem}#{parent.run.next_thread_number()}"


def _strands(thread: threading.Thread) -> tuple[Strand, Strand] | None:
    """The caller's and the thread's, if the search controls both."""
    me = current_strand()
    if me is None:
        return None
    started = me.run.threads.started.get(id(thread))
    other = started[1] if started else me.run.threads.ended.get(thread)
    return (me, other) if other and other is not me else None


def _join(thread: threading.Thread, timeout: float | None = None) -> None:
    strands = _strands(thread)
    if strands is None:
        return real.join_thread(thread, timeout)
    me, other = strands
    if timeout is not None and timeout <= 0:
        me.step("looks at", other.name, polls=True)
    return me.run.threads.join(me, other, timeout and max(timeout, 0))


def _is_alive(thread: threading.Thread) -> bool:
    strands = _strands(thread)
    if strands is None:
        return real.is_thread_alive(thread)
    me, other = strands
    me.step("looks at", other.name, polls=True)
    me.run.touch(other.key, write=False)
    return not other.is_done


def _looking(is_set: Callable[[threading.Event], bool]) -> Callable[[threading.Event], bool]:
    def look(event: threading.Event) -> bool:
        strand = current_strand()
        if strand is not None and not is_standard_caller():
            strand.step("looks at an event", polls=True)
            strand.run.touch(getattr(vars(event)["_cond"]._lock, "_key", "event"), write=False)
        return is_set(event)

    return look


def _silent_when_over(handle: Callable[..., None]) -> Callable[..., None]:
    """A thread that is being unwound would log that, once for each run."""

    def handle_record(logger: logging.Logger, record: logging.LogRecord) -> None:
        strand = current_strand()
        if strand is None or not strand.run.is_closed:
            handle(logger, record)

    return handle_record


class _EitherQueue(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        is_native = cls is SimpleQueue and isinstance(instance, _NativeQueue)
        return is_native or super().__instancecheck__(instance)


class SimpleQueue(_PythonQueue, metaclass=_EitherQueue):  # type: ignore[misc]
    """Python's own version, which is built on locks. Outside a search, it is the native one."""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        strand = current_strand()
        if strand is None and cls is SimpleQueue:
            return _NativeQueue()
        made = super().__new__(cls)
        made._stuntrig_run = strand and strand.run.id
        return made

    def qsize(self) -> int:
        if (strand := current_strand()) is not None:
            strand.step("looks at a queue", polls=True)
            strand.run.touch(getattr(self._count._cond._lock, "_key", "queue"), write=False)
        return len(self._queue)

    def empty(self) -> bool:
        return self.qsize() == 0


def _own_pools_only(submit: Callable[..., Any]) -> Callable[..., Any]:
    def submit_in_turn(pool: ThreadPoolExecutor, /, *args: Any, **kwargs: Any) -> Any:
        strand = current_strand()
        if strand and getattr(pool._work_queue, "_stuntrig_run", None) != strand.run.id:
            message = (
                "the code used a thread pool from before the run\nMake it inside the scenario."
            )
            strand.run.escape(strand, message)
        return submit(pool, *args, **kwargs)

    return submit_in_turn


def _follow_work(patches: Patches) -> None:
    """As it exits, Python ends a pool's idle threads, but waits for those that have work."""
    initialize, run = pools._WorkItem.__init__, pools._WorkItem.run

    def __init__(item: Any, *args: Any) -> None:
        strand = current_strand()
        item._stuntrig_site = caller_site() if strand and strand.run.is_detailed else ()
        initialize(item, *args)

    def run_to_its_end(item: Any, *args: Any) -> None:
        must_end = strand.run.threads.must_end if (strand := current_strand()) else {}
        if strand is not None:
            must_end[strand] = getattr(item, "_stuntrig_site", ())
        try:
            run(item, *args)
        finally:
            if strand is not None:
                must_end.pop(strand, None)
            # The traceback of the work's error must not lead back to its future.
            del item

    patches.replace(pools._WorkItem, "__init__", __init__)
    patches.replace(pools._WorkItem, "run", run_to_its_end)


def _hash_by_creation(patches: Patches, kind: Any) -> None:
    """The order of a set follows its items' addresses, and pools keep these in sets."""
    initialize = kind.__init__

    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        if (strand := current_strand()) is not None:
            setattr(self, _SERIAL, strand.run.next_serial())
        initialize(self, *args, **kwargs)

    patches.replace(kind, "__init__", __init__)
    patches.replace(kind, "__hash__", _serial_of)


def _serial_of(item: Any) -> int:
    return getattr(item, _SERIAL, None) or object.__hash__(item)


def _lock_futures_in_order(self: Any, futures: Any) -> None:
    self.futures = sorted(futures, key=_serial_of)


def _follow_errors(patches: Patches) -> None:
    """A pool keeps a task's error in its future, where a failed assertion would go unseen."""
    set_exception, add_done_callback = Future.set_exception, Future.add_done_callback

    def add_watched(future: "Future[Any]", fn: Callable[[Any], object]) -> None:
        def watched(done: "Future[Any]") -> None:
            try:
                fn(done)
            except Exception as error:
                # The future would only log it.
                if (strand := current_strand()) is None:
                    raise
                strand.run.note_stray("assertion", error)

        add_done_callback(future, watched if current_strand() else fn)

    def set_and_note(future: "Future[Any]", error: BaseException | None) -> None:
        strand = current_strand()
        if strand and not strand.run.is_closed and (described := strand.run.describe(error)):
            strand.run.unretrieved[_serial_of(future)] = described
        set_exception(future, error)

    def retrieving(read: Callable[..., Any]) -> Callable[..., Any]:
        def retrieve(future: "Future[Any]", timeout: float | None = None) -> Any:
            __tracebackhide__ = True
            try:
                return read(future, timeout)
            finally:
                if (strand := current_strand()) and future._state == "FINISHED":
                    strand.run.unretrieved.pop(_serial_of(future), None)
                # The error's traceback must not lead back to the future that holds it.
                del future

        return retrieve

    patches.replace(Future, "set_exception", set_and_note)
    patches.replace(Future, "add_done_callback", add_watched)
    patches.replace(Future, "result", retrieving(Future.result))
    patches.replace(Future, "exception", retrieving(Future.exception))
