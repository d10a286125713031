"""Real threads and one baton.

Only the thread that has the baton runs. It gives the baton up by sending a request, and then reads
the server's next reply. That names the strand to go on, which may be its own.
"""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from .. import real
from ..actors import actor_name
from ..bridge.link import Link, Message
from ..errors import RunOver
from ..sites import Site, caller_site, standard_entry

if TYPE_CHECKING:
    from .run import Run

DRIVER = 0
SCENARIO = 1
#: An event loop's own steps and waits, which a report leaves out. It shows those of the tasks.
LOOP = "the event loop"
#: A thread that catches `RunOver` this often will never end, so it is left asleep.
_UNWIND_LIMIT = 100
#: A thread that is alone still takes one step in so many, so that an endless loop is a livelock.
_SKIPPED_STEPS = 100
_WITHIN_STANDARD = {"acquires": "calls", "goes on": "goes on in", "waits for": "waits in"}

#: By the operating system's thread: those that the explorer controls.
STRANDS: dict[int, "Strand"] = {}


def current_strand() -> "Strand | None":
    return STRANDS.get(real.get_ident())


@contextlib.contextmanager
def uncontrolled() -> Iterator[None]:
    """Within it, this thread's locks and clocks are the real ones."""
    strand = STRANDS.pop(real.get_ident(), None)
    try:
        yield
    finally:
        if strand is not None:
            STRANDS[real.get_ident()] = strand


class Baton:
    """Lasts for one search."""

    def __init__(self, link: Link) -> None:
        self.link = link
        #: The strand that is running, or None for the driver.
        self.holder: Strand | None = None
        #: Counts the replies, by which the watchdog sees progress.
        self.turns = 0
        self.now_ms = 0
        self.notes: list[Message] = []
        #: By number: the strands that are threads, and the callbacks that stand for the others.
        self.threads: dict[int, Strand] = {}
        self.callbacks: dict[int, Callable[[Message], None]] = {}
        self.is_calling_back = False
        #: The lines at which the test, and not a run, made the locks that the runs took.
        self.lasting_locks: set[Site] = set()
        self.driver_gate = real.closed_gate()
        self.driver_reply: Message | BaseException = {}

    def hand_over(self, request: Message, me: "Strand | None") -> Message | None:
        """Returns the reply if it is for `me`. Otherwise another thread has the baton."""
        while True:
            with self.link.mutex:
                if me is not None and me.run.is_closed:
                    me.unwind()
                if self.notes:
                    request["notes"], self.notes = self.notes, []
                self.turns += 1
                try:
                    reply = self.link.exchange(request)
                except Exception as error:
                    self._wake_driver(error)
                    return None
            self.now_ms = reply.get("nowMs", self.now_ms)
            to = reply["to"]
            if me is not None and to == me.id:
                return reply
            if to == DRIVER:
                self._wake_driver(reply)
                return None
            if to in self.threads:
                self.holder = strand = self.threads[to]
                strand.reply = reply
                strand.gate.release()
                return None
            if to in self.callbacks:
                self.is_calling_back = True
                self.callbacks.pop(to)(reply)
                self.is_calling_back = False
            request = {"do": "pass", "strand": to}

    def _wake_driver(self, reply: Message | BaseException) -> None:
        self.holder = None
        self.driver_reply = reply
        self.driver_gate.release()


class Strand:
    """One of a run's threads."""

    def __init__(self, run: "Run", number: int, name: str, key: str) -> None:
        self.run = run
        self.id = number
        self.name = name
        #: The same in every run that starts this thread in the same way, unlike its number.
        self.key = key
        self.ident = 0
        self.gate = real.closed_gate()
        self.exited = real.closed_gate()
        self.reply: Message = {}
        self.is_done = False
        self.joiners: list[Strand] = []
        #: Whether it is parked with no timeout.
        self.is_blocked = False
        #: Where it waits, if that is on a condition from before the run.
        self.outer_wait: Site | None = None
        self._children = itertools.count(1)
        self._unwinds = 0
        self._skipped = 0

    def child_key(self) -> str:
        return f"{self.key}.{next(self._children)}"

    def request(self, message: Message) -> Message:
        message["strand"] = self.id
        self.stamp(message)
        return self.run.baton.hand_over(message, self) or self.await_turn()

    def stamp(self, message: Message) -> None:
        if not self.run.is_detailed:
            message.pop("site", None)
            return
        if "site" not in message:
            # A pool's own work has no line of the user's.
            message["site"] = caller_site() or tuple(filter(None, [standard_entry()]))
        if (actor := actor_name.get()) is not None:
            message["actor"] = actor

    def await_turn(self) -> Message:
        self.gate.acquire()
        if self.run.is_closed:
            self.unwind()
        return self.reply

    def unwind(self) -> None:
        self._unwinds += 1
        if self._unwinds == _UNWIND_LIMIT:
            self.exited.release()
        if self._unwinds >= _UNWIND_LIMIT:
            # It may have the link's mutex, which the other threads need.
            with contextlib.suppress(RuntimeError):
                self.run.link.mutex.release()
            real.closed_gate().acquire()
        raise RunOver

    def step(self, label: str, place: str | None = None, *, polls: bool = False) -> None:
        """Lets the explorer run others first. With `polls`, this thread only looks at something."""
        run = self.run
        if run.is_closed or run.link.is_busy:
            return
        if not polls and run.threads.is_alone and (skipped := self._skipped + 1) < _SKIPPED_STEPS:
            self._skipped = skipped
            return
        self._skipped = 0
        message: Message = {"do": "step", "label": label}
        if place is not None:
            message["place"] = place
        if polls:
            message["polls"] = True
        elif label != LOOP:
            message["tame"] = True
        if run.is_detailed:
            message["text"] = None if label == LOOP else _worded(label, place)
        self.request(message)

    def park(self, what: str, place: str | None, timeout_s: float | None) -> bool:
        """Blocks until `wake`, and returns True, or until the time is up."""
        message: Message = {"do": "park", "tame": what != LOOP}
        if place is not None:
            message["place"] = place
        if self in self.run.threads.must_end:
            message["mustEnd"] = True
        if timeout_s is not None:
            message["timeoutMs"] = whole_ms(timeout_s)
        if self.run.is_detailed and what != LOOP:
            message["text"] = _worded(what, place)
        self.is_blocked = timeout_s is None
        try:
            return bool(self.request(message)["value"])
        finally:
            self.is_blocked = False

    def wake(self) -> None:
        self.run.note({"do": "wake", "target": self.id})


def whole_ms(seconds: float) -> int:
    """Rounded up, so that a wait is never short, and kept within what a timer can hold."""
    return int(min(max(-(-round(seconds * 1000, 4) // 1), 1), 2**31 - 1))


def _worded(what: str, place: str | None) -> str:
    """The standard library's locks mean nothing to the user, so its function is named instead."""
    if what in _WITHIN_STANDARD and (entry := standard_entry()) is not None:
        return f"{_WITHIN_STANDARD[what]} {entry[2].replace('_Py', '')}"
    return f"{what} {place}" if place and what != "goes on" else what


if hasattr(os, "register_at_fork"):
    # A forked child is no part of the search, so its locks and clocks are the real ones.
    os.register_at_fork(after_in_child=STRANDS.clear)
