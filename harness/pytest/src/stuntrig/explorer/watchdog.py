"""Turns a thread that keeps the baton into a finding, so that a search never hangs."""

import ctypes
import sys
from concurrent.futures import thread as pools

from .. import real
from ..bridge.link import Message
from ..errors import RunOver
from ..sites import KIT, LIBRARY, STANDARD, Frame, is_importing, outwards, owner_of
from .baton import Baton, Strand

#: Patience is counted in looks and not in time, so a machine that stalls uses none of it up.
_LOOKS = 20
#: A thread that is computing, or importing, gets this many times the patience.
_BUSY_ALLOWANCE = 10
_BUSY_SHARE = 0.05
_SHOWN_FRAMES = 8


def await_driver_turn(baton: Baton, patience_s: float) -> None:
    """Blocks the driver until the server's reply is for it."""
    turns, looks, idle_looks, cpu_s = -1, 0, 0, 0.0
    #: Over the whole run, since a loop may block briefly between any two steps.
    outside_looks = 0
    while not baton.driver_gate.acquire(timeout=patience_s / _LOOKS):
        was_s, cpu_s = cpu_s, real.process_time()
        strand = baton.holder
        if strand is None or not baton.link.mutex.acquire(False):
            turns, looks, idle_looks = baton.turns, 0, 0
            continue
        try:
            if baton.turns != turns:
                turns, looks, idle_looks = baton.turns, 0, 0
            is_idle = cpu_s - was_s < _BUSY_SHARE * patience_s / _LOOKS and not _imports(strand)
            looks, idle_looks = looks + 1, idle_looks + 1 if is_idle else 0
            outside_looks += is_idle and not _is_in_kit(strand)
            is_blocked = max(idle_looks, outside_looks) > _LOOKS
            if baton.holder is strand and (is_blocked or looks > _BUSY_ALLOWANCE * _LOOKS):
                _give_up(baton, strand, is_blocked, patience_s)
        finally:
            baton.link.mutex.release()


def _imports(strand: Strand) -> bool:
    return is_importing(outwards(sys._current_frames().get(strand.ident)))


def _is_in_kit(strand: Strand) -> bool:
    """As when it has been given the baton, but not yet the processor."""
    frames = outwards(sys._current_frames().get(strand.ident))
    owners = (owner_of(frame.f_code.co_filename) for frame in frames)
    return next((owner for owner in owners if owner != STANDARD), KIT) == KIT


def _give_up(baton: Baton, strand: Strand, is_blocked: bool, patience_s: float) -> None:
    if is_blocked:
        message = (
            f"{strand.name} blocked for {patience_s:g} s on something that the explorer does not "
            "control,\nsuch as a socket, a process, or a lock or thread from before the search\n"
            "Put it behind a backend, or make it inside the scenario. If it is only slow, "
            "raise patience_ms."
        )
    else:
        message = (
            f"{strand.name} ran for {_BUSY_ALLOWANCE * patience_s:g} s with no step, so no other "
            "thread could run\nA loop that waits must sleep, or use a lock, an event or a backend. "
            "If it is only slow, raise patience_ms."
        )
    halt: Message = {"do": "halt", "kind": "escape", "message": message, "strand": strand.id}
    halt["stack"] = stack_of(strand.ident)
    abandon(strand)
    baton.hand_over(halt, None)


def abandon(strand: Strand) -> None:
    """The thread is told to end, which it does as soon as it runs Python again, if it ever does."""
    run = strand.run
    run.is_closed = True
    run.baton.threads.pop(strand.id, None)
    for thread, its_strand in list(run.threads.started.values()):
        if its_strand is strand:
            # Python joins a pool's threads as it exits.
            pools._threads_queues.pop(thread, None)  # type: ignore[attr-defined]
    ident, error = ctypes.c_ulong(strand.ident), ctypes.py_object(RunOver)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, error)


def stack_of(ident: int) -> list[Frame]:
    """Innermost first, from where the thread is to the outermost line of the user's."""
    frames = [
        (frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
        for frame in outwards(sys._current_frames().get(ident))
        if owner_of(frame.f_code.co_filename) != KIT
    ]
    while len(frames) > 1 and owner_of(frames[-1][0]) < LIBRARY:
        frames.pop()
    half = _SHOWN_FRAMES // 2
    return frames if len(frames) <= _SHOWN_FRAMES else frames[:half] + frames[-half:]
