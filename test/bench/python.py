"""A call beside a bare round trip on a pipe, and explored runs beside frontrun's."""

import contextlib
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import threading
import time

import stuntrig
from stuntrig.bridge.node import node_command

ROUNDS = 101
CALLS = 200
RUNS = 200
ECHO = """
const { readSync, writeSync } = require('node:fs');
const buffer = Buffer.alloc(4096);
for (let size; (size = readSync(0, buffer)); ) {
  writeSync(1, JSON.stringify(JSON.parse(buffer.toString('utf8', 0, size))));
}
"""


def cost_us(work):
    start = time.perf_counter()
    units = work()
    return (time.perf_counter() - start) * 1e6 / units


def compare(subject, baseline, rounds=ROUNDS):
    """The medians of both costs and of their ratio, after a round to warm up."""
    pairs = [(cost_us(subject), cost_us(baseline)) for _ in range(rounds + 1)][1:]
    ratios = [ours / theirs for ours, theirs in pairs]
    return *map(statistics.median, zip(*pairs, strict=True)), statistics.median(ratios)


def repeated(call):
    def work():
        for _ in range(CALLS):
            call()
        return CALLS

    return work


@contextlib.contextmanager
def bare_pipe():
    node = node_command("pytest/server.js")[0]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([node, "-e", ECHO], **pipes) as echo:
        into, out_of = echo.stdin.fileno(), echo.stdout.fileno()

        def round_trip():
            os.write(into, json.dumps({"do": "echo"}).encode())
            json.loads(os.read(out_of, 4096))

        yield round_trip


def calls():
    with bare_pipe() as round_trip, stuntrig.create_rig() as rig:
        transfer, conns = rig.use("transfer").api, rig.resource("conn").api
        agent, conn = transfer.createAgent("a"), conns.create()
        transfer.createBackend(agent, "UCX")
        for what, reach, call in (
            ("a call on the transfer fake", "at most 3", lambda: transfer.getNotifs(agent)),
            ("a call on a declared backend", "it makes two trips", lambda: conns.use(conn)),
        ):
            ours, bare, ratio = compare(repeated(call), repeated(round_trip))
            detail = f"reach: {reach}; {ours:.0f} µs against {bare:.0f} µs"
            print(f"Cost of {what}, against a bare round trip: {ratio:.2f}x ({detail})")
        transfer.destroyAgent(agent)
        conns.destroy(conn)


def nixl():
    """It stands behind NIXL only under pytest."""
    if importlib.util.find_spec("nixl") is None:
        print("NIXL under Python: skipped (pip install --no-deps nixl nixl-cu12)")
        return
    script = os.path.join(os.path.dirname(__file__), "python_nixl.py")
    options = ["-qq", "-s", "--stuntrig", "-p", "no:cacheprovider"]
    sys.stdout.flush()
    environment = {**os.environ, "NIXL_LOG_LEVEL": "WARN"}
    subprocess.run([sys.executable, "-m", "pytest", *options, script], check=True, env=environment)


class Counter:
    def __init__(self):
        self.lock, self.value = threading.Lock(), 0

    def add_twice(self):
        for _ in range(2):
            with self.lock:
                self.value += 1


def explore_with_stuntrig():
    def scenario(rig):
        counter = Counter()
        rig.concurrently(dict.fromkeys("abc", counter.add_twice))
        assert counter.value == 6

    result = stuntrig.check(scenario, runs=RUNS, strategy="random")
    assert result.failure is None
    return result.runs


def explore_with_frontrun():
    import frontrun

    result = frontrun.explore(
        setup=Counter,
        workers=[Counter.add_twice] * 3,
        invariant=lambda counter: counter.value == 6,
        strategy="random",
        max_attempts=RUNS,
    )
    assert result.property_holds
    return result.num_explored


def runs():
    measure = "Explored runs a second: 3 threads of 2 critical sections"
    if importlib.util.find_spec("frontrun") is None:
        print(f"{measure}: {1e6 / cost_us(explore_with_stuntrig):.0f} (pip install frontrun)")
        return
    # frontrun must start the interpreter, and only its search is timed.
    command = [os.path.join(os.path.dirname(sys.executable), "frontrun"), sys.executable, __file__]
    pairs = [
        (cost_us(explore_with_stuntrig), float(subprocess.check_output([*command, "frontrun"])))
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    detail = f"{1e6 / ours:.0f} against {1e6 / theirs:.0f}"
    print(f"{measure}, against frontrun: {theirs / ours:.2f}x ({detail})")


if __name__ == "__main__":
    if sys.argv[1:] == ["frontrun"]:
        print(cost_us(explore_with_frontrun))
    else:
        calls()
        nixl()
        runs()
