"""The pytest plugin. It replaces nothing unless pytest gets `--stuntrig` or `stuntrig = true`."""

import contextlib
import os
import shlex
import sys
import unittest
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping
from typing import Any

import pytest

from . import current, hookspecs, late_verdicts
from .bridge.link import Link, end_shared_link, settings, shared_link
from .bridge.values import Values
from .errors import BridgeError, FakeOnly, Misuse, RigFailure, TokenError, UsageError
from .explorer import search
from .explorer.shims import shims
from .kept_rigs import KeptRigs
from .nixl import install
from .nixl.stand_in import TransferStandIn
from .plain_rig import PlainRig
from .rig import Rig

_HEADER = pytest.StashKey[list[str]]()
_HAS_ENDED_EARLY = pytest.StashKey[bool]()
_KEPT = pytest.StashKey[KeptRigs]()
_RULES = ("strict", "allow")
#: A test with no other fixtures has nothing left to release once it has returned.
_PASSIVE_FIXTURES = {"request", "tmp_path", "tmp_path_factory", "capsys", "capfd", "caplog"}


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)
    pluginmanager.register(late_verdicts)


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "put stuntrig's stand-ins behind the libraries that it knows, and give each test a rig"
    parser.getgroup("stuntrig").addoption("--stuntrig", action="store_true", help=text)
    parser.addini("stuntrig", text, type="bool", default=False)
    parser.addini("stuntrig_strict", "make every rig and search strict", type="bool", default=False)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    _activate(early_config, getattr(early_config.known_args_namespace, "stuntrig", False))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "stuntrig(strict, allow): the rules of this test's rigs")
    _activate(config, config.getoption("stuntrig"))
    config.add_cleanup(end_shared_link)
    config.stash[_KEPT] = KeptRigs()


def _activate(config: pytest.Config, has_flag: bool) -> None:
    if Link.stderr is None:
        capture: Any = config.pluginmanager.get_plugin("capturemanager")
        with capture.global_and_fixture_disabled() if capture else contextlib.nullcontext():
            Link.stderr = os.dup(2)
    if _HEADER in config.stash or not (has_flag or config.getini("stuntrig")):
        return
    try:
        hello = Values().result(shared_link().exchange({"do": "hello", **settings()}))
    except (UsageError, BridgeError) as error:
        raise pytest.UsageError(f"stuntrig: {error}") from None
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(shims())
    modes = defaultdict(lambda: hello["mode"], hello["modes"])
    sides = ", ".join([hello["mode"], *map("=".join, hello["modes"].items())])
    strict = ", strict" if hello["strict"] or config.getini("stuntrig_strict") else ""
    installed = config.hook.pytest_stuntrig_install(config=config, modes=modes)
    config.stash[_HEADER] = [f"stuntrig: {sides} mode{strict}, on Node {hello['node']}", *installed]


def pytest_stuntrig_install(config: pytest.Config, modes: Mapping[str, str]) -> str:
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    try:
        return stack.enter_context(install.behind_nixl(modes["transfer"]))
    except UsageError as error:
        raise pytest.UsageError(f"stuntrig: {error}") from None


def pytest_report_header(config: pytest.Config) -> list[str]:
    return config.stash.get(_HEADER, ["stuntrig: off, so no library is replaced (see --stuntrig)"])


@pytest.fixture
def rig() -> Rig:
    """This test's rig. It closes after the test, and a failed check then fails the test."""
    return current.current_rig()


@pytest.fixture
def transfer(request: pytest.FixtureRequest) -> TransferStandIn:
    """What stands behind `nixl` in this test: its faults, holds and controls."""
    if _HEADER not in request.config.stash:
        raise UsageError("The transfer fixture stands behind nixl only under `pytest --stuntrig`.")
    stand_in: TransferStandIn = current.current_rig().use("transfer")
    return stand_in


@pytest.fixture
def explore() -> Iterator[Callable[..., search.SearchResult]]:
    """Searches a scenario's schedules and faults. Each run has a rig of its own."""
    outdated: list[TokenError] = []
    searches: list[object] = []

    def explore(scenario: search.Scenario, **options: Any) -> search.SearchResult:
        __tracebackhide__ = True
        searches.append(None)
        try:
            return search.explore(scenario, **options)
        except TokenError as error:
            if error.reason != "outdated":
                raise
            # A test may make several searches, and STUNTRIG_REPLAY belongs to only one of them.
            outdated.append(error)
            return search.SearchResult(1, False, str(error), [])

    yield explore
    if outdated and len(outdated) == len(searches):
        pytest.fail(str(outdated[0]), pytrace=False)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    current.test = None
    rules, kept = (
        _rules_of(item),
        item.config.stash[_KEPT].rig_for(getattr(item, "fixturenames", ())),
    )
    current.test = current.RunningTest(rules, _hint_for(item), kept)
    with _reporting(item):
        yield
        if kept is not None and kept.options != rules:
            raise UsageError(
                "This test shares the rig of a fixture of a wider scope, which has other rules. "
                "Give all of that fixture's tests the same stuntrig mark."
            )


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> Generator[None, object, object]:
    __tracebackhide__ = True
    test = current.test
    if test is None or fixturedef.scope == "function":
        return (yield)
    before = test.opened.count_live() if test.opened else 0
    value = yield
    if test.opened and test.opened.count_live() > before:
        request.config.stash[_KEPT].keep(test.opened, fixturedef, fixturedef.argname)
    return value


def pytest_fixture_post_finalizer(
    fixturedef: pytest.FixtureDef[Any], request: pytest.FixtureRequest
) -> None:
    request.config.stash[_KEPT].let_go(fixturedef)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    with _reporting(item):
        try:
            yield
        except Misuse:
            _judge(item, closes=False)
            raise
        _judge_searches(item)
        _judge(item, closes=_has_nothing_to_tear_down(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    __tracebackhide__ = True
    has_failed = item.stash.get(_HAS_ENDED_EARLY, False)
    with _reporting(item):
        try:
            yield
        finally:
            own = current.test.opened if current.test else None
            try:
                with contextlib.ExitStack() as ends:
                    for each in {own, *item.config.stash[_KEPT].take_unkept()}:
                        if each is not None and not each.is_closed:
                            ends.callback(_end, item, each, has_failed and each is own)
            finally:
                current.test = None
                item.stash[_HAS_ENDED_EARLY] = False


def _end(item: pytest.Item, rig: PlainRig, has_failed: bool) -> None:
    __tracebackhide__ = True
    # pytest still holds the fixtures' values, whose finalizers may release handles.
    getattr(item, "funcargs", {}).clear()
    # It holds what the test has put on `self` too, unless that is a `TestCase`.
    kind = getattr(item, "cls", None)
    if kind is not None and not issubclass(kind, unittest.TestCase):
        getattr(getattr(item, "instance", None), "__dict__", {}).clear()
    end = rig.end_test if item.config.stash[_KEPT].is_kept(rig) else rig.close
    with _as_section(item) if has_failed else contextlib.nullcontext():
        end(is_cut_short=has_failed)


def _judge(item: pytest.Item, *, closes: bool) -> None:
    __tracebackhide__ = True
    rig = current.test.opened if current.test else None
    if rig is None or rig.is_closed:
        return
    end = rig.end_test if item.config.stash[_KEPT].is_kept(rig) else rig.close
    try:
        if closes:
            end()
        else:
            rig.judge()
    except RigFailure:
        # Its findings are reported now, and must not be again.
        with contextlib.suppress(RigFailure):
            end(is_cut_short=True)
        raise


def _judge_searches(item: pytest.Item) -> None:
    __tracebackhide__ = True
    if current.test is None:
        return
    for report in current.test.unread.values():
        advice = "A search failed, and the test never looked at its result. Use explore instead."
        raise RigFailure(f"{advice}\n\n{report}")
    info = getattr(item, "_fixtureinfo", None)
    if info and "explore" in info.argnames and not current.test.has_searched:
        definitions = info.name2fixturedefs.get("explore")
        if definitions and definitions[-1].func.__module__ == __name__:
            raise UsageError("The test asked for explore, and never called it with a scenario.")


@contextlib.contextmanager
def _as_section(item: pytest.Item) -> Iterator[None]:
    """For a test that has failed already, the findings are shown but are no second failure."""
    try:
        yield
    except RigFailure as failure:
        item.add_report_section("teardown", "stuntrig findings", str(failure))
    except (BridgeError, UsageError):
        pass


@contextlib.contextmanager
def _reporting(item: pytest.Item) -> Iterator[None]:
    """Turns the kit's errors into pytest's outcomes."""
    __tracebackhide__ = True
    hint = _hint_for(item)
    try:
        yield
    except BaseException as error:
        item.stash[_HAS_ENDED_EARLY] = True
        if isinstance(error, FakeOnly):
            raise pytest.skip.Exception(str(error), _use_item_location=True) from None
        if isinstance(error, BridgeError):
            item.session.shouldfail = str(error).splitlines()[0]
        if isinstance(error, RigFailure) and not _expects_to_fail(item):
            request = {"do": "trace", "text": str(error), "test": hint, **settings()}
            error.args = (Values().result(shared_link().exchange(request)),)
        raise


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    call: pytest.CallInfo[None],
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A report names the user's lines itself, so the kit's traceback would only bury it."""
    report = yield
    if report.failed and call.excinfo and isinstance(call.excinfo.value, RigFailure):
        report.longrepr = call.excinfo.getrepr(style="value", chain=False, tbfilter=False)
    return report


def _expects_to_fail(item: pytest.Item) -> bool:
    """Such a test gets no trace, which a soak would take for a sign that it failed."""
    return any(
        any(mark.args or [mark.kwargs.get("condition", True)])
        for mark in item.iter_markers("xfail")
    )


def _has_nothing_to_tear_down(item: pytest.Item) -> bool:
    info = getattr(item, "_fixtureinfo", None)
    if info is None or getattr(item, "instance", None) is not None:
        return False
    return all(
        name in _PASSIVE_FIXTURES
        or definitions[-1].scope != "function"
        or definitions[-1].func.__module__.partition(".")[0] == "stuntrig"
        or definitions[-1].func.__name__ == "get_direct_param_fixture_func"
        for name, definitions in info.name2fixturedefs.items()
    )


def _rules_of(item: pytest.Item) -> dict[str, Any]:
    rules: dict[str, Any] = {"strict": True} if item.config.getini("stuntrig_strict") else {}
    for mark in reversed(list(item.iter_markers("stuntrig"))):
        if mark.args or not set(mark.kwargs) <= set(_RULES):
            raise UsageError("The stuntrig mark takes only the keywords `strict` and `allow`.")
        rules.update(mark.kwargs)
    return rules


def _hint_for(item: pytest.Item) -> dict[str, Any]:
    name = item.nodeid.partition("::")[2]
    python = os.path.basename(sys.executable)
    target = f"{os.path.relpath(item.path, item.config.invocation_params.dir)}::{name}"
    flag = ["--stuntrig"] if item.config.getoption("stuntrig") else []
    commands = {
        "test": shlex.join([python, "-m", "pytest", *flag, target]),
        "kit": shlex.join([python, "-m", "stuntrig"]),
    }
    return {"file": str(item.path), "test": name, "id": item.nodeid, "commands": commands}
