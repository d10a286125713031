"""The threads of one explored run, from their start to their end or their unwinding."""

import gc
import threading
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import real
from ..bridge.link import Message
from ..bridge.values import next_id
from ..errors import RunOver
from ..sites import Site, caller_site
from .baton import SCENARIO, STRANDS, Strand, uncontrolled

if TYPE_CHECKING:
    from .run import Run

_UNWIND_WAIT_S = 2.0


class RunThreads:
    def __init__(self, run: "Run") -> None:
        self._run = run
        #: By the address of its `Thread`: each thread that the run keeps alive.
        self.started: dict[int, tuple[threading.Thread, Strand]] = {}
        self.ended: weakref.WeakKeyDictionary[threading.Thread, Strand] = (
            weakref.WeakKeyDictionary()
        )
        #: The threads that the scenario's own has not joined, and that one itself.
        self.company: set[object] = set()
        self.has_returned = False
        #: The threads that Python would wait for at its exit, with the line that started each.
        self.must_end: dict[Strand, Site] = {}

    @property
    def is_alone(self) -> bool:
        """Whether no other could take a step. It must not hang on the order of unrelated steps."""
        return len(self.company) == 1

    def launch(self, strand: Strand, thread: threading.Thread, body: Callable[[], Any]) -> None:
        """Starts the thread, which waits for its first turn. `body` may return its error."""
        bodies = [body]

        def live() -> None:
            del thread.run
            self._live_out(strand, bodies)

        thread.run = live  # type: ignore[method-assign]
        # A thread that never ends must not keep the interpreter from exiting.
        is_daemon, thread.daemon = thread.daemon, True
        with uncontrolled():
            real.start_thread(thread)
        vars(thread)["_daemonic"] = is_daemon
        strand.ident = thread.ident or 0
        self._run.baton.threads[strand.id] = strand
        self.started[id(thread)] = (thread, strand)
        self.company.add(strand)

    def _live_out(self, strand: Strand, bodies: list[Callable[[], Any]]) -> None:
        STRANDS[real.get_ident()] = strand
        try:
            strand.await_turn()
            end: Message = {"do": "end", "strand": strand.id, "error": self._attempt(bodies)}
            if self.has_returned and not self._run.is_closed:
                gc.collect()
            strand.is_done = True
            self._run.touch(strand.key, write=True)
            self._run.note(end)
            for joiner in strand.joiners:
                joiner.wake()
            if self._run.is_closed:
                return
            del self._run.baton.threads[strand.id]
            self._run.baton.hand_over({"do": "pass", "strand": strand.id}, strand)
        except RunOver:
            pass
        finally:
            strand.is_done = True
            STRANDS.pop(real.get_ident(), None)
            strand.exited.release()

    def _attempt(self, bodies: list[Callable[[], Any]]) -> Message | None:
        try:
            return self._run.describe(bodies.pop()())
        except BaseException as error:
            if self._run.is_closed:
                raise RunOver from None
            return self._run.describe(error)

    def spawn(
        self, parent: Strand, thread: threading.Thread, body: Any, name: str, must_end: bool = False
    ) -> Strand:
        """A thread that the code starts. With `must_end`, it is a finding if it stays blocked."""
        if self._run.is_closed:
            parent.unwind()
        strand = Strand(self._run, next_id(), name, parent.child_key())
        self.launch(strand, thread, body)
        if must_end:
            self.must_end[strand] = caller_site()
        self._run.note({"do": "spawn", "target": strand.id, "name": name, "daemon": thread.daemon})
        return strand

    def join(self, me: Strand, strand: Strand, timeout_s: float | None = None) -> None:
        self._run.touch(strand.key, write=False)
        if not strand.is_done and timeout_s != 0:
            strand.joiners.append(me)
            me.park(f"waits for {strand.name}", None, timeout_s)
            strand.joiners.remove(me)
            self._run.touch(strand.key, write=False)
        if strand.is_done and me.id == SCENARIO:
            self.company.discard(strand)
        self.reap()

    def reap(self) -> None:
        """Lets go of the threads that have ended, here, so that what they own is finalized here."""
        for key in [key for key, (_, strand) in self.started.items() if strand.is_done]:
            if key in self.started:
                real.join_thread(self.started[key][0])
                self.ended[self.started[key][0]] = self.started[key][1]
                del self.started[key]

    def unwind(self) -> None:
        """Ends those that are left, one at a time, once the run has closed."""
        for strand in list(self._run.baton.threads.values()):
            if not strand.is_done and strand.gate.locked():
                strand.gate.release()
                strand.exited.acquire(timeout=_UNWIND_WAIT_S)
        self._run.baton.threads.clear()
        for table in (self.started, self.must_end, self.company):
            table.clear()
