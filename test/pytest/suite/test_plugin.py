"""Whole pytest sessions, each in a process of its own."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import programs
import pytest
import stuntrig

SUITE = Path(__file__).parent


@pytest.fixture(autouse=True)
def finds_programs(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(SUITE), prepend=os.pathsep)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)


def has_ended(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True)
        if state.stdout.strip()[:1] in ("", "Z"):
            return True
    return False


def test_nothing_is_replaced_without_the_flag(pytester):
    pytester.makepyfile("""
        import threading, time, programs
        REAL = (threading.Lock, time.sleep, threading.Thread.start)
        def test_it(explore):
            assert type(time.sleep).__name__ == "builtin_function_or_method"
            explore(programs.eviction(fixed=True), runs=5)
            assert (threading.Lock, time.sleep, threading.Thread.start) == REAL
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["stuntrig: off*"])


def test_without_the_flag_a_pass_warns_of_locks_that_it_could_not_see(pytester):
    pytester.makepyfile("""
        import dataclasses, logging, threading
        COVERED, LOG, CHANGED = threading.Lock(), logging.getLogger(), threading.Condition()
        class Registry:
            lock = threading.RLock()
        @dataclasses.dataclass
        class Cache:
            lock: object = dataclasses.field(default_factory=threading.Lock)
        def enter():
            with COVERED: pass
        def test_it(explore): explore(lambda rig: rig.concurrently({"a": enter, "b": int}), runs=2)
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1, warnings=1)
    result.stdout.fnmatch_lines(["*locks of *.CHANGED, *.Cache, *.Registry were made*--stuntrig*"])
    assert "COVERED" not in result.stdout.str() and ".LOG" not in result.stdout.str()
    pytester.runpytest_subprocess("--stuntrig").assert_outcomes(passed=1, warnings=0)


def test_outcomes_reports_and_the_install_hook(pytester):
    pytester.makepyfile(
        substitute="""
            import sys, types
            def pytest_stuntrig_install(config, modes):
                sys.modules["native"] = types.ModuleType("native")
                return f"native: {modes['transfer']}"
        """,
        conftest="import native",
        test_it="""
            import programs, pytest, stuntrig
            @pytest.fixture
            def conn(rig):
                api = rig.resource("conn").api
                conn = api.create()
                yield conn
                api.destroy(conn)
            def test_fixture(conn): pass
            def test_leak(): stuntrig.current_rig().resource("conn").api.create()
            def test_misuse(rig, conn): rig.resource("conn").api.use(1)
            def test_own_failure(rig):
                rig.resource("conn").api.create()
                with pytest.raises(stuntrig.Misuse):
                    rig.resource("conn").api.destroy(77)
                assert False
            @pytest.mark.stuntrig(allow=[{"kind": "leak"}])
            def test_allowed(rig): rig.resource("conn").api.create()
            def test_skip(explore): explore(lambda rig: pytest.skip("no"))
            def test_hardware(rig): rig.hardware_only("no")
            @pytest.mark.parametrize("name", ["it's $HOME"])
            def test_race(explore, name): explore(programs.eviction())
        """,
    )
    result = pytester.runpytest_subprocess("--stuntrig", "-p", "substitute")
    result.assert_outcomes(passed=2, failed=4, skipped=2)
    result.stdout.fnmatch_lines(["stuntrig: fake mode*", "native: fake", "*foreign-handle*"])

    result.stdout.fnmatch_lines(["*stuntrig findings*", "*destroy was given 77*"])

    output = result.stdout.str()
    variable, _, *arguments = shlex.split(re.search(r"Replay: (.*)", output)[1])
    again = pytester.run("env", variable, sys.executable, *arguments, "-p", "substitute")
    again.assert_outcomes(failed=1)
    again.stdout.fnmatch_lines(["*Replayed.*"])

    _, *arguments = shlex.split(re.findall(r"Trace: (.*)", output)[-1])
    page = pytester.run(sys.executable, *arguments, "--out", "-").stdout.str()
    assert page.startswith("<!doctype html>") and "blocks.api.use(block)" in page


def test_a_leak_is_a_failure_whatever_the_fixtures(pytester):
    pytester.makepyfile("""
        import pytest
        @pytest.fixture
        def broken():
            yield
            raise KeyError
        def test_fixture(rig, monkeypatch): rig.resource("conn").api.create()
        class TestIt:
            def test_method(self, rig): rig.resource("conn").fail("use")
            def test_clean(self, rig): rig.resource("conn")
        @pytest.mark.xfail(strict=True)
        def test_known(rig, monkeypatch): rig.resource("conn").api.create()
        def test_own_error(rig, broken): pass
    """)
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=2, passed=2, xfailed=1, errors=1)
    result.stdout.fnmatch_lines(["*leak: conn#1 was never released"])


def test_a_search_that_is_not_run_or_not_read_fails(pytester):
    pytester.makepyfile("""
        import programs, pytest, stuntrig
        def test_not_run(explore): pass
        def test_not_read(): stuntrig.check(programs.two_locks(), runs=500)
        def test_taken_for_true(): assert stuntrig.check(programs.two_locks(), runs=500)
        def test_read(): assert stuntrig.check(programs.two_locks(), runs=500).failure
        def test_other_way(explore): stuntrig.check(programs.eviction(fixed=True), runs=2)
        def test_skipped(explore): pytest.skip("no")
    """)
    result = pytester.runpytest_subprocess("--stuntrig")
    result.assert_outcomes(failed=3, passed=2, skipped=1)
    result.stdout.fnmatch_lines(["*never called it*", "*never looked at*", "*deadlock*"])


def test_a_token_replays_100_times_in_a_new_process():
    failure = stuntrig.check(programs.lost_wakeup(), runs=500).failure
    result = python(
        "import programs, stuntrig\n"
        f"runs = [stuntrig.replay(programs.lost_wakeup(), {failure.token!r}) for _ in range(100)]\n"
        "print({(run.failure.token, *run.failure.kinds) for run in runs})"
    )
    assert result.stdout.strip() == str({(failure.token, "assertion")}), result.stderr


def test_the_session_stops_if_the_server_dies(pytester):
    pytester.makepyfile("""
        def test_first(explore):
            def scenario(rig):
                rig.link.process.kill()
                rig.concurrently({"a": int, "b": int})
            explore(scenario)
        def test_second(): pass
    """)
    result = pytester.runpytest_subprocess("--stuntrig")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*stuntrig's server (pid *) was killed by SIGKILL*"])


def test_the_server_ends_if_python_dies_even_while_a_fork_lives():
    result = python("""if True:
        import os, stuntrig
        rig = stuntrig.create_rig()
        print(rig.link.process.pid, flush=True)
        (parent_alive, _), (tried, tell) = os.pipe(), os.pipe()
        if os.fork() == 0:
            try:
                rig.resource("conn")
            except stuntrig.UsageError as error:
                print(error, flush=True)
            os.write(tell, b"x")
            import select
            select.select([], [], [], 0.5)
            os._exit(0)
        os.read(tried, 1)
        rig.resource("conn").api.create()
        os._exit(9)
    """)
    pid, refusal = result.stdout.splitlines()
    assert "A forked process cannot use its parent's rig" in refusal
    assert "has died, so its server ends" in result.stderr
    assert has_ended(pid)


def test_an_interrupted_search_leaves_nothing_and_the_next_one_works():
    result = python("""if True:
        import os, signal, programs, stuntrig
        def scenario(rig):
            print(rig.link.process.pid)
            os.kill(os.getpid(), signal.SIGINT)
            while True:
                rig.step()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            stuntrig.check(scenario, max_steps=1_000_000)
        except KeyboardInterrupt:
            print(stuntrig.check(programs.two_locks(), runs=500).failure.kinds)
    """)
    pid, kinds = result.stdout.splitlines()
    assert (kinds, result.stderr) == ("['deadlock']", "")
    assert has_ended(pid)


def test_xdist_gives_each_worker_a_server(pytester):
    if not os.environ.get("STUNTRIG_TEST_REQUIRE_NATIVE"):
        pytest.importorskip("xdist")
    pytester.makepyfile("""
        import programs, pytest
        @pytest.mark.parametrize("fixed", [True, False] * 2)
        def test_it(explore, fixed): explore(programs.eviction(fixed), runs=20)
    """)
    result = pytester.runpytest_subprocess("--stuntrig", "-p", "xdist.plugin", "-n", "2")
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(["*Replay: STUNTRIG_REPLAY=*"])
