"""Programs whose bug is easy to miss, each beside its correct twin, and waits on the real world."""

import _thread
import asyncio
import functools
import queue
import select
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from stuntrig import StuntrigWarning, UsageError, check, replay
from test_threads import OUTER_LOCK, passes

IDLE = {"a": int, "b": int}
KEPT = []


def late_sleeper(rig, bug):
    def work():
        time.sleep(1)
        assert not bug

    threading.Thread(target=work).start()


def endless_sleeper(rig, bug):
    stop = threading.Event()

    def work():
        while not stop.wait(1):
            pass

    threading.Thread(target=work).start()
    if not bug:
        threading.Timer(5, stop.set).start()


def stuck_worker(rig, bug):
    go = threading.Event()
    KEPT[:] = [ThreadPoolExecutor(1)]
    KEPT[0].submit(go.wait)
    if not bug:
        go.set()


def done_callback(rig, bug):
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).add_done_callback(lambda _: 1 / (not bug))


async def _fail_if(bug):
    assert not bug


async def kept_task(rig, bug):
    KEPT[:] = [asyncio.create_task(_fail_if(bug))]
    await rig.concurrently(IDLE)


async def own_task_factory(rig, bug):
    asyncio.get_running_loop().set_task_factory(lambda loop, work, **_: asyncio.Task(work))
    asyncio.create_task(_fail_if(bug))  # noqa: RUF006
    await rig.concurrently(IDLE)


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        (late_sleeper, "assertion"),
        (endless_sleeper, "unfinished-actor"),
        (stuck_worker, "unfinished-actor"),
        (done_callback, "assertion"),
        (kept_task, "unhandled-rejection"),
        (own_task_factory, "unhandled-rejection"),
    ],
)
def test_a_bug_that_reaches_no_caller_is_found(program, kind):
    options = {"runs": 8, "timers": "last", "max_steps": 200}
    buggy = functools.partial(program, bug=True)
    failure = check(buggy, **options).failure
    assert failure.kinds == [kind]
    assert replay(buggy, failure.token).failure.kinds == [kind]
    passes(functools.partial(program, bug=False), **options)


def test_a_poll_of_a_simple_queue_lets_the_others_run():
    def scenario(rig):
        items = queue.SimpleQueue()

        def poll():
            while items.empty():
                pass

        rig.concurrently({"poll": poll, "put": lambda: items.put(1)})

    passes(scenario, runs=8, patience_ms=500)


def test_an_import_in_the_first_run_changes_no_step(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "lazy_module.py").write_text(
        "import threading\nLOCK = threading.Lock()\nwith threading.Lock(): pass"
    )

    def use():
        import lazy_module

        with lazy_module.LOCK:
            pass

    passes(lambda rig: rig.concurrently({"a": use, "b": use}), runs=8)


def test_a_wait_for_a_process_takes_real_time():
    def scenario(rig):
        subprocess.run(["sleep", "0.02"], timeout=60, check=True)
        rig.concurrently(IDLE)

    passes(scenario, runs=2, patience_ms=20_000)


def _polls_a_process(rig):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        while process.poll() is None:
            time.sleep(0.1)


def _polls_a_socket(rig):
    for _ in range(100):
        select.select([], [], [], 0.05)
        time.sleep(1)


def _starts_a_raw_thread(rig):
    _thread.start_new_thread(int, ())


@pytest.mark.parametrize("scenario", [_polls_a_process, _polls_a_socket, _starts_a_raw_thread])
def test_what_the_search_cannot_see_is_an_escape(scenario):
    failure = check(scenario, runs=1, patience_ms=200, max_steps=200, shrink=False).failure
    assert failure.kinds == ["escape"]
    assert scenario.__name__ in failure.report


def test_the_tests_own_rig_is_refused_even_if_the_code_catches_that(rig):
    api = rig.resource("conn").api

    def forgiving():
        with pytest.raises(Exception, match="not its own"):
            api.create()

    with pytest.raises(UsageError, match="a rig that is not its own"):
        check(lambda rig: rig.concurrently({"a": forgiving, "b": int}))


def test_state_that_the_test_made_outside_the_scenario_is_a_warning(recwarn):
    def contend(lock):
        def enter():
            with lock:
                pass

        return lambda rig: rig.concurrently({"a": enter, "b": enter})

    passes(contend(OUTER_LOCK), runs=2)
    assert not recwarn.list
    line = sys._getframe().f_lineno + 2
    with pytest.warns(StuntrigWarning, match=f"test_verdicts.py:{line}"):
        passes(contend(threading.Lock()), runs=2)


def test_a_report_gives_advice_that_python_can_follow():
    runs = []

    def scenario(rig):
        runs.append(None)
        rig.concurrently({f"a{len(runs)}": int, "b": int})

    report = check(scenario).failure.report
    assert "nondeterminism" in report and "rig.load" not in report
