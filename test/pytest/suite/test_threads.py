import concurrent.futures
import logging
import os
import queue
import random
import socket
import threading
import time
import uuid

import programs
import pytest
import storage
from stuntrig import InjectedFault, TokenError, UsageError, check, current_rig, replay

OUTER_LOCK = threading.Lock()
BUGS = {
    programs.eviction: {"use-after-release", "release-in-use"},
    programs.two_locks: {"deadlock"},
    programs.lost_wakeup: {"assertion"},
    programs.early_signal: {"assertion"},
}


def passes(scenario, runs=30, **options):
    result = check(scenario, runs=runs, **options)
    assert result.failure is None, result.failure.report
    return result


@pytest.mark.parametrize("program", BUGS)
def test_a_bug_is_found_and_replays_and_its_fix_passes(program):
    failure = check(program(), runs=500).failure
    assert set(failure.kinds) <= BUGS[program]
    assert "programs.py:" in failure.report
    assert replay(program(), failure.token).failure.kinds == failure.kinds
    passes(program(fixed=True))


@pytest.mark.parametrize("strategy", ["random", "pct", "exhaustive", "dpor"])
def test_each_strategy_finds_a_deadlock(strategy):
    failure = check(programs.two_locks(), strategy=strategy, runs=2000).failure
    assert failure.kinds == ["deadlock"]
    assert "stuck: take#1" in failure.report and "waits for lock#" in failure.report


def test_dpor_covers_each_order_of_critical_sections():
    orders = set()

    def scenario(rig):
        lock, order = threading.Lock(), []

        def enter(name):
            with lock:
                order.append(name)

        rig.concurrently({name: lambda name=name: enter(name) for name in "abc"})
        orders.add("".join(order))

    assert passes(scenario, runs=2000, strategy="dpor").exhausted
    assert len(orders) == 6


def test_a_lock_can_be_found_taken():
    def scenario(rig):
        lock = threading.Lock()

        def hold():
            with lock:
                pass

        def attempt():
            assert lock.acquire(blocking=False)
            lock.release()

        rig.concurrently({"hold": hold, "attempt": attempt})

    assert check(scenario, runs=200).failure.kinds == ["assertion"]


def test_pools_queues_and_logging_are_repeatable():
    def scenario(rig):
        items, gate = queue.Queue(1), threading.Semaphore(1)

        def produce(item):
            with gate, OUTER_LOCK:
                logging.getLogger("pool").warning("%s", uuid.uuid4())
            items.put(item)
            return item

        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            futures = [pool.submit(produce, item) for item in range(3)]
            assert sorted(items.get() for _ in futures) == [0, 1, 2]
            assert {it.result() for it in concurrent.futures.as_completed(futures)} == {0, 1, 2}

    passes(scenario, runs=40)


def test_time_and_chance_are_virtual():
    seen = set()

    def scenario(rig):
        start = time.monotonic()
        rig.concurrently({"a": lambda: time.sleep(3600), "b": lambda: threading.Event().wait(60)})
        assert 3600 <= time.monotonic() - start < 7200
        seen.add((random.random(), uuid.uuid4(), time.time() // 1e6))

    passes(scenario, runs=10)
    assert len(seen) == 1


def test_a_timeout_can_beat_the_work():
    def scenario(rig):
        done = threading.Event()
        threading.Thread(target=done.set).start()
        assert done.wait(5)

    assert "timer of 5000 ms fires" in check(scenario, runs=100).failure.report
    passes(scenario, timers="last")


def test_a_loop_that_polls_lets_the_others_run():
    def scenario(rig):
        stop = threading.Event()

        def poll():
            while not stop.is_set():
                time.sleep(0)

        rig.concurrently({"poll": poll, "stop": stop.set})

    passes(scenario)


def test_a_poll_of_a_built_in_backend_is_seen_as_one():
    def scenario(rig):
        transfer = rig.use("transfer")
        transfer.may_fail()
        api = transfer.api
        agents = [api.createAgent(name) for name in "ab"]
        for agent in agents:
            api.createBackend(agent, "UCX")
        api.loadRemoteMD(agents[0], api.getLocalMD(agents[1]))

        def poll():
            while not api.getNotifs(agents[1]):
                pass

        rig.concurrently({"poll": poll, "send": lambda: api.genNotif(agents[0], "b", b"x")})
        for agent in agents:
            api.destroyAgent(agent)

    assert passes(scenario, runs=500, strategy="exhaustive").exhausted


def test_faults_are_explored_except_where_the_test_says():
    def scenario(rig):
        api = rig.use(storage.backend).api
        with api.open_store("a") as store:
            with rig.without_faults():
                store.put("a", 1)
            rig.concurrently({"put": lambda: store.put("b", 2)}, may_reject=[InjectedFault])
            assert list(store.items) == ["a", "b"]

    failure = check(scenario, runs=50).failure
    assert failure.faults == ["store.put:busy"]
    assert "['a'] == ['a', 'b']" in failure.report


def test_a_hook_may_take_a_lock_and_read_the_clock():
    def scenario(rig):
        conns, lock = rig.resource("conn"), threading.Lock()

        def is_late():
            with lock:
                return time.time() > 0

        conns.fail("create", where=is_late)
        rig.concurrently({"a": conns.api.create, "b": int}, may_reject=[InjectedFault])

    passes(scenario, runs=3)


def test_a_broad_may_reject_covers_no_assertion():
    def fail():
        raise AssertionError

    def scenario(rig):
        rig.concurrently({"a": fail, "b": lambda: 1 / 0}, may_reject=[Exception])

    failure = check(scenario, runs=5).failure
    assert "AssertionError" in failure.report and "ZeroDivision" not in failure.report


def test_a_finalizer_runs_as_a_step():
    def scenario(rig):
        conns = rig.resource("conn")
        conns.may_fail()

        class Owner:
            def __del__(self):
                conns.api.destroy(conn)

        conn = conns.api.create()
        rig.drop(Owner())
        rig.step()
        conns.api.use(conn)

    failure = check(scenario, runs=100).failure
    assert "by finalizer" in failure.report


def _in_thread(target, **options):
    def scenario(rig):
        threading.Thread(target=target, **options).start()
        rig.step()

    return scenario


def _in_pool(rig):
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: 1 / 0)


def _in_finalizer(rig):
    type("Owner", (), {"__del__": lambda self: 1 / 0})()


@pytest.mark.parametrize(
    ("scenario", "kind"),
    [
        (_in_thread(lambda: 1 / 0), "assertion"),
        (_in_thread(lambda: threading.Event().wait()), "unfinished-actor"),
        (_in_pool, "unhandled-rejection"),
        (_in_finalizer, "assertion"),
        (lambda rig: None, "no-choice"),
        (lambda rig: rig.drop(storage.backend), "leak"),
        (lambda rig: pytest.fail("no"), "assertion"),
    ],
)
def test_nothing_passes_silently(scenario, kind):
    assert check(scenario, runs=10).failure.kinds == [kind]


def test_daemon_threads_are_ended_with_their_run():
    def spin():
        while True:
            with OUTER_LOCK:
                pass

    before = threading.active_count()
    passes(_in_thread(spin, daemon=True), runs=3)
    assert not OUTER_LOCK.locked()
    deadline = time.monotonic() + 10
    while threading.active_count() > before and time.monotonic() < deadline:
        time.sleep(0.001)
    assert threading.active_count() <= before


def test_a_block_outside_the_kit_is_an_escape_with_its_stack():
    sockets = socket.socketpair()

    def receive():
        sockets[0].recv(1)

    failure = check(lambda rig: rig.concurrently({"a": receive}), patience_ms=100).failure
    for each in reversed(sockets):
        each.close()
    assert failure.kinds == ["escape"]
    assert "a blocked for 0.1 s" in failure.report and "receive" in failure.report


def test_a_loop_with_no_step_is_an_escape():
    def scenario(rig):
        while True:
            pass

    assert check(scenario, patience_ms=20).failure.kinds == ["escape"]


def test_threads_from_before_the_search_are_escapes():
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        failure = check(lambda rig: pool.submit(int).result()).failure
    assert "a thread pool from before the run" in failure.report

    jobs = queue.Queue()
    thread = threading.Thread(target=jobs.get)
    thread.start()
    while not jobs.not_empty._waiters or not jobs.not_empty._waiters[0]._has_sleeper:
        time.sleep(0.001)
    assert check(lambda rig: jobs.put(1), runs=1).failure.kinds == ["escape"]
    thread.join()


def test_a_wait_for_a_thread_from_before_the_search_is_an_escape():
    go = threading.Event()
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        future = pool.submit(go.wait)
        failure = check(lambda rig: future.result()).failure
        go.set()
    assert "escape" in failure.kinds and "from before the run" in failure.report


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_outside_the_search():
    def scenario(rig):
        child = os.fork()
        if child == 0:
            time.sleep(0.001)
            os._exit(7)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        rig.concurrently({"a": int, "b": int})

    passes(scenario, runs=2)


def test_each_run_has_the_current_rig():
    def scenario(rig):
        outcomes = rig.concurrently({"a": current_rig, "b": current_rig})
        assert outcomes["a"].value is rig

    passes(scenario, runs=2)


def _generator(rig):
    yield


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        (None, {}, "A scenario is a function"),
        (_generator, {}, "none of that code ran"),
        (lambda rig: None, {"max_step": 1}, "max_steps"),
        (lambda rig: None, {"runs": 0}, "runs"),
        (lambda rig: check(int), {}, "while another is running"),
        (lambda rig: rig.concurrently({"a": lambda: rig.choose("x", [])}), {}, "at least one"),
    ],
)
def test_a_mistake_is_named(scenario, options, message):
    with pytest.raises(UsageError, match=message):
        check(scenario, **options)


def test_the_tests_own_rig_is_refused_in_a_scenario(rig):
    conns = rig.resource("conn")
    with pytest.raises(UsageError, match="a rig that is not its own"):
        check(lambda _: conns.api.create())


def test_a_token_of_other_code_is_outdated():
    token = check(programs.two_locks(), runs=500).failure.token
    with pytest.raises(TokenError, match="outdated"):
        replay(programs.eviction(), token)
