"""Threaded programs with a known bug, each with a switch that fixes it."""

import threading


def eviction(fixed=False):
    def scenario(rig):
        blocks = rig.resource("block")
        blocks.may_fail()
        lock, cache = threading.Lock(), {"key": blocks.api.create()}

        def read():
            with lock:
                block = cache.get("key")
                if fixed and block:
                    blocks.api.use(block)
            if block and not fixed:
                blocks.api.use(block)

        def evict():
            with lock:
                block = cache.pop("key")
            blocks.api.destroy(block)

        rig.concurrently({"read": read, "evict": evict})

    return scenario


def two_locks(fixed=False):
    def scenario(rig):
        first, second = threading.Lock(), threading.RLock()

        def take(outer, inner):
            with outer, inner:
                pass

        order = (first, second) if fixed else (second, first)
        threads = [threading.Thread(target=take, args=it) for it in ((first, second), order)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    return scenario


def lost_wakeup(fixed=False):
    def scenario(rig):
        condition, items = threading.Condition(), []

        def consume():
            with condition:
                while not items:
                    condition.wait()
                    if not fixed:
                        break
                items.pop()

        def produce():
            for _ in range(2):
                with condition:
                    items.append(1)
                    condition.notify_all()

        rig.concurrently({"a": consume, "b": consume, "produce": produce})

    return scenario


def early_signal(fixed=False):
    def scenario(rig):
        ready, box = threading.Event(), []

        def write():
            if fixed:
                box.append(1)
            ready.set()
            box.append(1)

        def read():
            ready.wait()
            assert box

        rig.concurrently({"write": write, "read": read})

    return scenario
