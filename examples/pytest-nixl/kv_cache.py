"""A cache of KV blocks. Worker threads pull blocks over NIXL, while another thread evicts them."""

import collections
import threading

import numpy as np
from nixl._api import nixl_agent, nixl_agent_config, nixl_thread_sync_t

BLOCK_BYTES = 256
CONFIG = nixl_agent_config(sync_mode=nixl_thread_sync_t.NIXL_THREAD_SYNC_STRICT)


class Miss(KeyError):
    pass


def register(agent, buffer):
    return agent.register_memory([(buffer.ctypes.data, buffer.nbytes, 0, "")], "DRAM")


class KvCache:
    """Has a race: the lock covers the table, but not the life of a block that is being read."""

    def __init__(self):
        self._store, self._worker = nixl_agent("store", CONFIG), nixl_agent("worker", CONFIG)
        self._lock = threading.Condition()
        self._blocks = {}

    def put(self, key, value):
        block = np.full(BLOCK_BYTES, value, np.uint8)
        with self._lock:
            self._blocks[key] = (block, register(self._store, block))
            self._worker.add_remote_agent(self._store.get_agent_metadata())

    def read(self, key):
        with self._lock:
            source = self._find(key)
        return self._pull(source)

    def evict(self, key):
        with self._lock:
            _block, registration = self._blocks.pop(key)
            self._store.deregister_memory(registration)

    def _find(self, key):
        if key not in self._blocks:
            raise Miss(key)
        return self._blocks[key][1].trim()

    def _pull(self, source):
        worker, copy = self._worker, np.zeros(BLOCK_BYTES, np.uint8)
        registration = register(worker, copy)
        try:
            handle = worker.initialize_xfer("READ", registration.trim(), source, "store")
            try:
                state = worker.transfer(handle)
                while state == "PROC":
                    state = worker.check_xfer_state(handle)
            finally:
                handle.release()
        finally:
            worker.deregister_memory(registration)
        return copy


class FixedKvCache(KvCache):
    """Counts a block's readers, and evicts it only when it has none."""

    def __init__(self):
        super().__init__()
        self._readers = collections.Counter()

    def read(self, key):
        with self._lock:
            source = self._find(key)
            self._readers[key] += 1
        try:
            return self._pull(source)
        finally:
            with self._lock:
                self._readers[key] -= 1
                self._lock.notify_all()

    def evict(self, key):
        with self._lock:
            self._lock.wait_for(lambda: self._readers[key] == 0)
            super().evict(key)
