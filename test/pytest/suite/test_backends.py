import array
import asyncio
import sqlite3
import threading
import weakref

import pytest
import storage
import stuntrig
from storage import Busy, open_store
from stuntrig import InjectedFault, Misuse, RigFailure, UsageError, create_rig, define_backend


def failure_of(work, **options):
    with pytest.raises(RigFailure) as caught, create_rig(**options) as rig:
        work(rig)
    return caught.value


def test_a_leak_names_the_python_line():
    failure = failure_of(lambda rig: rig.resource("conn").api.create())
    assert failure.kinds == ["leak"]
    assert "conn#1 was never released" in str(failure)
    assert "test_backends.py:" in str(failure)


def test_a_call_from_a_library_names_both_lines():
    library = {}
    exec(compile("def go(api): api.create()", "/x/site-packages/lib/a.py", "exec"), library)
    report = str(failure_of(lambda rig: library["go"](rig.resource("conn").api)))
    assert "lib/a.py:1  go  from " in report


def test_a_caught_misuse_still_fails():
    def work(rig):
        with rig.use(storage.backend).api.open_store("a") as store:
            pass
        with pytest.raises(Misuse, match="use-after-release"):
            store.get("key")

    assert failure_of(work).kinds == ["use-after-release"]


def test_a_handle_passes_for_the_real_object(rig):
    api = rig.use(storage.backend).api
    value = object()
    with api.open_store(path="a") as store:
        store.put("key", value)
        assert store.get("key") is value
        assert isinstance(store, storage.Store) and store.path == "a"
        assert api.close_cursor(cursor=api.open_cursor(start=1, store=store)) == 0
        with pytest.raises(KeyError):
            store.get("missing")
    assert api.VERSION == 3


def test_a_parent_must_outlive_its_child():
    def work(rig):
        api = rig.use(storage.backend).api
        store = api.open_store("a")
        api.open_cursor(store)
        store.close()

    assert failure_of(work).kinds == ["parent-before-child"]


def test_faults_follow_their_triggers(rig):
    stand_in = rig.use(storage.backend)
    stand_in.fail("store.put", where=lambda key, value: value == [2], times=2)
    stand_in.fail("close_cursor")
    with stand_in.api.open_store("a") as store:
        store.put("a", [1])
        for _ in range(2):
            with pytest.raises(Busy):
                store.put("b", [2])
        cursor = stand_in.api.open_cursor(store)
        assert [stand_in.api.close_cursor(cursor) for _ in range(2)] == [-1, 0]
        assert list(store.items) == ["a"]
    assert [call.fault for call in stand_in.calls("store.put")] == [None, "busy", "busy"]


def test_an_unfired_fault_fails_and_allow_excuses_a_leak():
    assert failure_of(lambda rig: rig.resource("conn").fail("use")).kinds == ["unfired"]
    with create_rig(allow=[{"kind": "leak", "handle": "conn"}]) as rig:
        rig.resource("conn").api.create()


def test_a_held_call_blocks_only_its_thread(rig):
    conns = rig.resource("conn")
    conn, hold = conns.api.create(), conns.hold("use")
    thread = threading.Thread(target=conns.api.use, args=(conn,))
    thread.start()
    hold.reached()
    rig.ledger.expect("release-in-use")
    with pytest.raises(Misuse):
        conns.api.destroy(conn)
    hold.resume()
    thread.join()
    conns.api.destroy(conn)


def test_a_hold_that_nobody_can_resume_is_named(rig, monkeypatch):
    monkeypatch.setattr(stuntrig.plain_rig, "WAIT_LIMIT_S", 0.05)
    pings = rig.use(define_backend("pings", ops={"ping": {}}))
    pings.hold("ping")
    with pytest.raises(UsageError, match="another thread must resume it"):
        pings.api.ping()


def test_intercept_reaches_imported_copies_and_is_undone():
    def work(rig):
        rig.use(storage.backend).intercept("storage")
        open_store("a")
        storage.reopen("b").close()

    original = open_store
    report = str(failure_of(work))
    assert "store#1 was never released" in report and "store#3" not in report
    assert open_store is original and storage.open_store is original


def test_a_native_module_is_served_on_both_sides():
    backend = define_backend(
        "sqlite",
        fake=sqlite3,
        real="sqlite3",
        handles={"db": {"cleanup": lambda side, db: db.close()}},
        ops={"connect": {"opens": "db"}, "db.execute": {}, "db.close": {"closes": "self"}},
    )
    for mode in ("fake", "hardware"):
        kept = []

        def work(rig, kept=kept, mode=mode):
            kept.append(rig.use(backend).api.connect(":memory:"))
            assert kept[0].execute("select 2").fetchone() == (2,)
            assert rig.mode == mode

        assert failure_of(work, mode=mode).kinds == ["leak"]
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            kept[0].cursor()


def test_a_resource_serves_hardware_mode_and_a_missing_real_side_does_not():
    failure = failure_of(lambda rig: rig.resource("conn").api.create(), mode="hardware")
    assert failure.kinds == ["leak"]
    with pytest.raises(stuntrig.FakeOnly), create_rig(mode="hardware") as rig:
        rig.use(storage.backend)


def test_guards_see_the_real_arguments_and_their_state():
    def guard(call):
        if call.args[0] in call.state:
            return {"kind": "sent-twice", "message": f"{call.args[0]} again", "forward": True}

    def observe(call, outcome):
        call.state.append(call.args[0])

    backend = define_backend("mail", state=list, ops={"send": {"guard": guard, "observe": observe}})
    failure = failure_of(lambda rig: [rig.use(backend).api.send((1, 2)) for _ in range(2)])
    assert "sent-twice: (1, 2) again" in str(failure)


def test_an_async_operation_can_be_held_and_cancelled(rig):
    backend = define_backend(
        "link",
        handles={"link": {}},
        ops={"open": {"opens": "link"}, "send": {"uses": 0, "sync": False}, "close": {"closes": 0}},
    )

    async def main():
        links = rig.use(backend)
        link, hold = links.api.open(), links.hold("send")
        task = asyncio.create_task(links.api.send(link))
        await hold.reached()
        task.cancel()
        await asyncio.wait([task])
        await links.api.send(link)
        links.api.close(link)
        return [call.status for call in links.calls("send")]

    assert asyncio.run(main()) == ["threw", "returned"]


def test_a_built_in_backend_is_reached_by_name(rig):
    transfer = rig.use("transfer")
    api = transfer.api
    first, second = api.createAgent("a"), api.createAgent("b")
    for agent in (first, second):
        api.createBackend(agent, "UCX")
    assert api.loadRemoteMD(first, api.getLocalMD(second)) == "b"
    payload = array.array("B", range(256)) * 1000
    api.genNotif(first, "b", payload)
    assert api.getNotifs(second) == {"a": [payload.tobytes()]}
    assert transfer.in_flight() == []

    with pytest.raises(stuntrig.BackendError) as caught:
        api.loadRemoteMD(first, b"damaged")
    assert (caught.value.name, caught.value.op) == ("TransferError", "loadRemoteMD")

    hold = transfer.hold("destroyAgent")

    def resume():
        hold.reached()
        hold.resume()

    rig.concurrently({"destroy": lambda: api.destroyAgent(first), "resume": resume})
    api.destroyAgent(second)


def test_a_finalizer_may_release_a_handle_in_a_cycle(rig):
    class Owner:
        def __init__(self, api):
            self.api, self.conn, self.me = api, api.create(), self

        def __del__(self):
            self.api.destroy(self.conn)

    conns = rig.resource("conn")
    reference = weakref.ref(Owner(conns.api).conn)
    rig.collect()
    assert [call.status for call in conns.calls("destroy")] == ["returned"]
    stuntrig.assert_collected(reference)


def test_what_keeps_an_object_alive_includes_a_stored_traceback(rig):
    class Client:
        def send(self, tensor):
            raise ValueError

    conns, client, tensor = rig.resource("conn"), Client(), storage.Store("big")
    reference = weakref.ref(tensor)
    try:
        client.send(tensor)
    except ValueError as error:
        client.last_error = error
    del tensor
    with pytest.raises(RigFailure) as caught:
        stuntrig.assert_collected(reference)
    for part in ("client.last_error", "stored traceback of that ValueError", "its variable tensor"):
        assert part in str(caught.value)
    del client.last_error, caught
    stuntrig.assert_collected(reference)

    conns.fail("create")
    with pytest.raises(InjectedFault):
        conns.api.create()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda rig: rig.use("transfers"), "no built-in backend"),
        (lambda rig: rig.resource("conn").fail("close"), 'no operation "close"'),
        (lambda rig: rig.resource("conn").fail("use", time=2), "time"),
        (lambda rig: rig.use(define_backend("x", ops={"a": {"readonly": True}})), "read_only"),
        (lambda rig: rig.use(define_backend("x", fake=storage, ops={"a": {}})), "no such function"),
        (lambda rig: rig.concurrently({"a": None}), "do not call it"),
        (lambda rig: rig.concurrently({"a": lambda: asyncio.sleep(0)}), "nothing awaits"),
        (lambda rig: stuntrig.retainers_of(rig), "weakref.ref"),
    ],
)
def test_a_mistake_is_named(rig, mistake, message):
    with pytest.raises(UsageError, match=message):
        mistake(rig)
