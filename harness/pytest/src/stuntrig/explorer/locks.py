"""Locks that are steps of a search, and real locks to any other thread.

Conditions, events, semaphores, barriers and queues are built from these by the standard library.
A thread that finds a lock taken parks. A release wakes all who wait, and each tries again.
"""

import itertools
import sys
from typing import Any

from .. import current, real
from ..sites import KIT, Site, caller_site, is_importing, is_standard_caller, outwards, owner_of
from .baton import STRANDS, Strand, current_strand

_outer_keys = itertools.count(1)
#: Whether these take a lock depends on caches that outlive a run, so that must be no step.
_QUIET_MODULES = ("logging", "tempfile", "functools", "weakref", "warnings")


class _ExploredLock:
    __slots__ = (
        *("__weakref__", "_real", "_owner", "_parked", "_key", "_is_quiet"),
        *("_has_sleeper", "_is_outer", "_named", "_made"),
    )

    def __init__(self, real_lock: Any, is_quiet: bool) -> None:
        strand = current_strand()
        self._real = real_lock
        self._is_quiet = is_quiet
        self._owner = 0
        self._parked: list[Strand] = []
        self._is_outer = strand is None
        self._key = strand.child_key() if strand else f"outer {next(_outer_keys)}"
        #: Whether a thread outside the search is waiting to be woken through it.
        self._has_sleeper = False
        self._named = (0, "")
        #: The test and its line, if a test made it for no run. A module's lock is meant to last.
        self._made = None if strand or is_quiet else _test_and_line()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        ident = real.get_ident()
        strand = STRANDS.get(ident)
        if strand is None:
            self._has_sleeper = self._owner == ident and isinstance(self, Signal)
            is_taken: bool = self._real.acquire(blocking, timeout)
            self._has_sleeper = False
        else:
            is_taken = self._acquire_in_turn(strand, blocking, timeout)
        if is_taken:
            self._owner = ident
        return is_taken

    __enter__ = acquire

    def _acquire_in_turn(self, strand: Strand, blocking: bool, timeout: float) -> bool:
        if timeout != -1 and (timeout < 0 or not blocking):
            return bool(self._real.acquire(blocking, timeout))  # It raises Python's own error.
        run = strand.run
        waits = blocking and timeout != 0
        if not self._is_quiet and not self._is_reentered():
            strand.step("acquires", self._name(strand), polls=not waits and self._owner != 0)
        deadline_ms = run.baton.now_ms + timeout * 1000
        while not self._real.acquire(False):
            run.touch(self._key, write=False)
            if not waits:
                return False
            if self._owner not in STRANDS and self._is_outer and id(self) not in run.held:
                # Its holder is outside the search, and runs by itself.
                return bool(self._real.acquire(blocking, timeout))
            left_s = None if timeout == -1 else (deadline_ms - run.baton.now_ms) / 1000
            self._parked.append(strand)
            try:
                waits = strand.park("waits for", self._name(strand), left_s)
            finally:
                if strand in self._parked:
                    self._parked.remove(strand)
        run.touch(self._key, write=True)
        if self._is_outer and not run.is_closed:
            run.held[id(self)] = self._at_fork_reinit
            if self._made and current.test and self._made[0] is current.test.hint:
                run.baton.lasting_locks.add(self._made[1])
        return True

    def release(self) -> None:
        strand = STRANDS.get(real.get_ident())
        if strand is None:
            self._let_go(None)
        elif strand.run.is_closed:
            # The thread is being unwound, perhaps from a wait that had let go of this lock.
            if self._is_owned():
                self._let_go(strand)
        elif self._is_quiet or not self._is_last_hold():
            self._let_go(strand)
        else:
            # Others must be able to find the lock taken, and also to run just after it is free.
            if not is_standard_caller():
                strand.step("releases", self._name(strand))
            self._let_go(strand)
            strand.step("goes on", self._name(strand))

    def __exit__(self, *error: object) -> None:
        self.release()

    def _let_go(self, strand: Strand | None) -> None:
        is_freed = self._is_last_hold()
        if strand is not None and self._has_sleeper:
            strand.run.note_outsider("was woken here")
        owner = self._owner
        if is_freed:
            self._owner = 0
        try:
            self._real.release()
        except RuntimeError:
            self._owner = owner
            raise
        if is_freed:
            self._announce(strand)

    def _announce(self, strand: Strand | None) -> None:
        if strand is None:
            for parked in self._parked[:1]:
                if not parked.run.is_closed:
                    parked.run.note_outsider("woke the scenario")
            return
        strand.run.touch(self._key, write=True)
        strand.run.held.pop(id(self), None)
        while self._parked:
            self._parked.pop(0).wake()

    def _note_wait(self, is_waiting: bool) -> Strand | None:
        """For `Condition.wait`. A thread outside the search may be meant to end that wait."""
        strand = current_strand()
        if strand is not None and self._is_outer:
            strand.outer_wait = caller_site() if is_waiting else None
        return strand

    def _name(self, strand: Strand) -> str | None:
        if self._is_quiet:
            return None
        if self._named[0] != strand.run.id:
            self._named = (strand.run.id, f"lock#{strand.run.next_lock_number()}")
        return self._named[1]

    def _is_reentered(self) -> bool:
        return False

    def _is_last_hold(self) -> bool:
        return True

    def _is_owned(self) -> bool:
        """For `Condition`, which would otherwise find out with a step."""
        return self._owner != 0

    def _at_fork_reinit(self) -> None:
        self._real._at_fork_reinit()
        self._owner = 0
        self._parked.clear()

    def locked(self) -> bool:
        if (strand := current_strand()) is not None:
            strand.step("looks at", self._name(strand), polls=True)
            strand.run.touch(self._key, write=False)
        return self._owner != 0

    def __repr__(self) -> str:
        return repr(self._real)


def _test_and_line() -> tuple[object, Site] | None:
    if current.test is None or current.search is not None:
        return None
    is_cover = owner_of(sys._getframe(3).f_code.co_filename) == KIT
    if is_cover or is_importing(outwards(sys._getframe(3))):
        return None
    return current.test.hint, caller_site()


def _is_made_quietly() -> bool:
    return sys._getframe(2).f_globals.get("__name__", "").partition(".")[0] in _QUIET_MODULES


class Lock(_ExploredLock):
    __slots__ = ()

    def __init__(self, real_lock: Any = None) -> None:
        super().__init__(real_lock or real.allocate_lock(), _is_made_quietly())

    def _release_save(self) -> None:
        self._let_go(self._note_wait(True))

    def _acquire_restore(self, state: None) -> None:
        self._note_wait(False)
        self.acquire()


class Signal(_ExploredLock):
    """What a thread sleeps on in `Condition.wait`. The condition's own lock makes the steps."""

    __slots__ = ()

    def __init__(self) -> None:
        super().__init__(real.allocate_lock(), True)


class RLock(_ExploredLock):
    __slots__ = ("_count",)

    def __init__(self, real_lock: Any = None) -> None:
        super().__init__(real_lock or real.RLock(), _is_made_quietly())
        self._count = 0

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        is_taken = super().acquire(blocking, timeout)
        if is_taken:
            self._count += 1
        return is_taken

    __enter__ = acquire

    def _let_go(self, strand: Strand | None) -> None:
        if not self._is_owned():
            raise RuntimeError("cannot release un-acquired lock")
        self._count -= 1
        is_freed = self._count <= 0
        if is_freed:
            self._owner = self._count = 0
        self._real.release()
        if is_freed:
            self._announce(strand)

    def _is_owned(self) -> bool:
        return bool(self._real._is_owned())

    _is_reentered = _is_owned

    def _is_last_hold(self) -> bool:
        return self._count == 1

    def _recursion_count(self) -> int:
        return self._count if self._is_owned() else 0

    def _release_save(self) -> int:
        count = self._count
        for _ in range(count):
            self._let_go(self._note_wait(True))
        return count

    def _acquire_restore(self, count: int) -> None:
        self._note_wait(False)
        for _ in range(count):
            self.acquire()

    def _at_fork_reinit(self) -> None:
        super()._at_fork_reinit()
        self._count = 0
