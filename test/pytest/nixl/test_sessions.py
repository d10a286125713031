"""What takes a pytest session of its own: imports, scopes and processes."""

import importlib.util
import os
import shutil
import sys

import pytest

CONTRACT = os.path.join(os.path.dirname(__file__), "..", "..", "contract", "python")


@pytest.fixture
def session(pytester):
    shutil.copy(os.path.join(CONTRACT, "peers.py"), pytester.path)

    def run(text, *options):
        pytester.makepyfile(test_it=text)
        return pytester.runpytest_subprocess("--stuntrig", "--show-capture=no", *options)

    return run


def test_a_wide_fixture_serves_many_tests_and_each_is_judged(session):
    result = session("""
        import pytest
        from peers import complete, connected

        @pytest.fixture(scope="module")
        def pair():
            return connected()

        def test_unfired(pair, transfer):
            transfer.fail("postXferReq", always=True)

        def test_apart(transfer):
            assert transfer.calls() == []

        def test_misuse(pair):
            a, b = pair
            handle = a.request(b)
            b.agent.transfer(handle)

        def test_after_those(pair):
            a, b = pair
            complete(a.agent, a.request(b))
            assert b.buffer.any()

        @pytest.mark.stuntrig(strict=True)
        def test_other_rules(pair): ...

        def test_leak(pair):
            a, b = pair
            a.request(b)._released = True
    """)
    result.assert_outcomes(passed=2, failed=3, errors=1)
    result.stdout.fnmatch_lines(["*has other rules*", "unfired: *", "foreign-*", "leak: req#3 *"])


def test_an_agent_in_a_global_is_no_leak_and_is_refused_later(session):
    result = session("""
        import pytest, stuntrig
        from nixl._api import nixl_agent

        with pytest.raises(stuntrig.UsageError, match="outside any test"):
            nixl_agent("at import")
        kept = []

        def test_first():
            kept.append(nixl_agent("a"))

        def test_second():
            with pytest.raises(stuntrig.UsageError, match="'a' has outlived the test"):
                kept.pop().get_agent_metadata()
    """)
    result.assert_outcomes(passed=2)
    side = "real bindings" if os.environ.get("STUNTRIG_MODE") == "hardware" else "WASM fake"
    result.stdout.fnmatch_lines([f"nixl: the {side}, behind the _api.py of nixl_*"])


def test_a_child_process_is_refused(session, rig):
    rig.fake_only("a child may use real NIXL")
    session("""
        import multiprocessing, pytest, stuntrig
        from nixl._api import nixl_agent

        def work():
            nixl_agent("child")

        @pytest.mark.parametrize("how", ["fork", "spawn"])
        def test_it(how):
            parent = nixl_agent("parent")
            with multiprocessing.get_context(how).Pool(1) as pool:
                with pytest.raises(stuntrig.UsageError, match="in a child process"):
                    pool.apply(work)
            assert parent.get_agent_metadata()
    """).assert_outcomes(passed=2)


def test_a_real_peer_may_be_in_another_process(session, rig, monkeypatch):
    rig.hardware_only("the fake has one process")
    monkeypatch.setenv("UCX_TLS", "tcp")
    monkeypatch.setenv("UCX_NET_DEVICES", "lo")
    session("""
        import ctypes, mmap, multiprocessing, pytest
        from peers import Peer, complete

        def map_here_too(addr, size):
            start, fixed_no_replace = addr - addr % mmap.PAGESIZE, 0x100000
            flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | fixed_no_replace
            span = ctypes.c_void_p(start), ctypes.c_size_t(size + mmap.PAGESIZE)
            ctypes.CDLL(None).mmap(*span, mmap.PROT_READ, flags, -1, ctypes.c_long(0))

        def serve(pipe):
            peer = Peer("b", 7)
            pipe.send((peer.agent.get_agent_metadata(), peer.descs()))
            pipe.recv()

        @pytest.mark.stuntrig(strict=True)
        def test_it():
            ours, theirs = multiprocessing.Pipe()
            spawning = multiprocessing.get_context("spawn")
            child = spawning.Process(target=serve, args=(theirs,), daemon=True)
            child.start()
            theirs.close()
            a, (metadata, descs) = Peer("a"), ours.recv()
            a.agent.add_remote_agent(metadata)
            map_here_too(*descs[0][:2])
            complete(a.agent, a.agent.initialize_xfer("READ", a.descs(), descs, "b"))
            ours.send(None)
            child.join()
            assert (a.buffer == 7).all()
    """).assert_outcomes(passed=1)


def test_a_report_names_the_library_between(session, pytester, monkeypatch):
    folder = pytester.mkdir("site-packages")
    (folder / "lib.py").write_text("def leak(a):\n    a.request(a)._released = True\n")
    shutil.move(pytester.path / "peers.py", folder)
    text = "import lib, peers\ndef test_it():\n    lib.leak(peers.Peer('a'))"
    result = session(text, "-o", "pythonpath=site-packages")
    result.stdout.fnmatch_lines(["*opened*_api.py:*from *peers.py:*, from test_it.py:3"])


@pytest.mark.parametrize("flavour", ["nixl_cu13", "nixl_rocm"])
def test_each_flavour(session, pytester, rig, flavour):
    rig.fake_only("it has no native modules")
    source = importlib.util.find_spec("nixl_cu12").submodule_search_locations[0]
    shutil.copytree(source, pytester.path / flavour, ignore=shutil.ignore_patterns("*.so"))
    session(f"""
        from {flavour} import nixl_agent

        def test_it(transfer):
            nixl_agent("a")
            assert transfer.calls("createAgent")
    """).assert_outcomes(passed=1)


def test_no_wheel(session):
    session("""
        import importlib.util, pytest, sys

        def test_it(monkeypatch):
            monkeypatch.setattr(sys, "path", [])
            assert importlib.util.find_spec("nixl") is None
            with pytest.raises(ModuleNotFoundError, match="pip install --no-deps nixl"):
                import nixl
    """).assert_outcomes(passed=1)


def test_nixl_that_was_imported_too_early(pytester):
    early = "import sys, types, pytest\n"
    early += "sys.modules['nixl_cu12._bindings'] = types.ModuleType('real')\n"
    result = pytester.run(sys.executable, "-c", early + "pytest.main(['--stuntrig'])")
    result.stderr.fnmatch_lines(["*nixl_cu12 was imported before*"])


def test_the_fixture_needs_the_flag(pytester):
    pytester.makepyfile("def test_it(transfer): ...")
    pytester.runpytest_subprocess().stdout.fnmatch_lines(["*only under `pytest --stuntrig`*"])
