"""Python's own locks and clocks, taken at import, so that no shim can stall the kit."""

import _thread
import threading
import time

allocate_lock = _thread.allocate_lock
Lock = threading.Lock
RLock = _thread.RLock
make_rlock = threading.RLock
get_ident = _thread.get_ident
process_time = time.process_time
start_thread = threading.Thread.start
join_thread = threading.Thread.join
is_thread_alive = threading.Thread.is_alive


def closed_gate() -> _thread.LockType:
    """A lock that is held already. One thread waits by acquiring it, until another releases it."""
    gate = allocate_lock()
    gate.acquire()
    return gate
