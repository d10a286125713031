import asyncio
import time

from stuntrig import check, define_backend, replay
from test_threads import passes

links = define_backend(
    "links",
    handles={"link": {}},
    ops={
        "open": {"opens": "link", "sync": False},
        "send": {"uses": 0, "sync": False, "faults": {"stuck": {"hangs": True}}},
        "close": {"closes": 0, "sync": False},
    },
)


def lazy_connection(fixed):
    async def scenario(rig):
        api, lock, opened = rig.use(links).api, asyncio.Lock(), []

        async def send():
            async with lock if fixed else asyncio.Lock():
                if not opened:
                    opened.append(await api.open())
            await api.send(opened[0])

        await rig.concurrently({"a": send, "b": lambda: send()})
        await api.close(opened[0])

    return scenario


def test_a_race_between_tasks_is_found_and_its_fix_passes():
    failure = check(lazy_connection(False), runs=100).failure
    assert failure.kinds == ["leak"] and "by " in failure.report
    assert replay(lazy_connection(False), failure.token).failure.kinds == ["leak"]
    passes(lazy_connection(True))


def test_a_timeout_withdraws_the_call():
    async def scenario(rig):
        stand_in = rig.use(links)
        stand_in.may_fail("send:stuck")
        link = await stand_in.api.open()
        try:
            await asyncio.wait_for(stand_in.api.send(link), 30)
        except asyncio.TimeoutError:
            pass
        await stand_in.api.close(link)

    passes(scenario, runs=60)


def test_threads_and_timers_reach_the_loop_in_any_order():
    orders = set()

    async def scenario(rig):
        order = []

        async def sleep():
            await asyncio.sleep(600)
            order.append("timer")

        async def work():
            await asyncio.to_thread(time.sleep, 0)
            order.append("thread")

        await asyncio.wait([asyncio.create_task(it()) for it in (sleep, work)])
        orders.add(tuple(order))

    passes(scenario, runs=60)
    assert len(orders) == 2


def test_time_passes_under_a_busy_loop():
    def scenario(rig):
        done = []

        async def wait():
            while not done:
                await asyncio.sleep(0)

        async def finish():
            await asyncio.sleep(1)
            done.append(True)

        rig.concurrently({"wait": wait, "finish": finish})

    passes(scenario, runs=3)


def test_a_deadlock_names_the_line_of_each_task():
    async def scenario(rig):
        async def wait():
            await asyncio.Event().wait()

        await rig.concurrently({"a": wait})

    report = check(scenario).failure.report
    assert report.startswith("deadlock") and "stuck: a  test_asyncio.py:" in report


def test_nothing_passes_silently():
    async def lost_error(rig):
        async def fail():
            raise ValueError

        asyncio.create_task(fail())  # noqa: RUF006
        await rig.step()

    async def forgotten_await(rig):
        rig.concurrently({"a": int})

    async def real_socket(rig):
        server = await asyncio.start_server(print, "127.0.0.1", 0)
        async with server:
            await asyncio.sleep(1)

    scenarios = (lost_error, forgotten_await, real_socket)
    kinds = [check(scenario, runs=5).failure.kinds for scenario in scenarios]
    assert kinds == [["unhandled-rejection"], ["unfinished-actor"], ["escape"]]
