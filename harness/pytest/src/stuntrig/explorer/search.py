"""`check`, `explore` and `replay`. The server searches, and Python starts and ends each run."""

import contextlib
import gc
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from .. import current
from ..bridge.link import Message, settings, shared_link
from ..bridge.values import Values, next_id
from ..errors import RigFailure, RunOver, StuntrigWarning, UsageError
from ..names import camel_keys, in_python_words, with_python_advice
from ..patches import Patches
from ..rig import Rig
from .baton import Baton, current_strand
from .lasting_locks import shared_warnings, uncontrolled_warnings
from .outside import patch_imports
from .run import Run
from .shims import shims
from .watchdog import abandon, await_driver_turn

Scenario = Callable[[Rig], Any]

_PATIENCE_MS = 2000


@dataclass(frozen=True)
class Failure:
    #: Of the shrunk run; sorted, each kind once.
    kinds: list[str]
    #: The run that first failed, from 1.
    run: int
    token: str
    steps: int
    #: The faults that the explorer injected in the shrunk run, as `op:fault`.
    faults: list[str]
    report: str


@dataclass(frozen=True)
class SearchResult:
    runs: int
    #: Whether every schedule within the bounds was covered.
    exhausted: bool
    summary: str
    #: With `keep_going`, one for each distinct finding. Otherwise at most one.
    failures: list[Failure]
    _number: int = field(default_factory=next_id, init=False, repr=False, compare=False)

    @property
    def failure(self) -> Failure | None:
        return self.failures[0] if self.failures else None

    def __getattribute__(self, name: str) -> Any:
        if current.test is not None and not name.startswith("_"):
            current.test.unread.pop(object.__getattribute__(self, "_number"), None)
        return object.__getattribute__(self, name)


def check(scenario: Scenario, **options: Any) -> SearchResult:
    """Searches the scenario's schedules and faults, and returns what it found."""
    __tracebackhide__ = True
    return _search(scenario, options, {})[0]


def explore(scenario: Scenario, **options: Any) -> SearchResult:
    """Like `check`, but raises a `RigFailure` if a run fails, or else prints the summary."""
    __tracebackhide__ = True
    result, report = _search(scenario, options, {})
    if result.failures:
        failure = RigFailure(report)
        failure.kinds = sorted({kind for it in result.failures for kind in it.kinds})
        raise failure
    print(result.summary)
    return result


def replay(scenario: Scenario, token: str) -> SearchResult:
    """Makes the one run that the token describes, or raises a `TokenError`."""
    __tracebackhide__ = True
    return _search(scenario, {}, {"token": str(token)})[0]


def _search(scenario: Scenario, options: Message, fields: Message) -> tuple[SearchResult, str]:
    __tracebackhide__ = True
    if not callable(scenario):
        raise UsageError(
            "A scenario is a function that takes the rig. Pass it, and do not call it."
        )
    if current.search is not None:
        raise UsageError("A search cannot be started while another is running.")
    if current.test is not None:
        current.test.has_searched = True
    options = {**(current.test.rules if current.test else {}), **options}
    patience_ms = options.pop("patience_ms", _PATIENCE_MS)
    if not isinstance(patience_ms, (int, float)) or patience_ms <= 0:
        raise UsageError(f"patience_ms is {patience_ms!r}, but must be a number above 0.")
    values = Values()
    request = {
        "do": "search",
        "options": values.encode(camel_keys(options)),
        **fields,
        **settings(),
    }
    if current.test is not None:
        request["test"] = current.test.hint
    with shims() as are_late, _repeatable():
        doubts = uncontrolled_warnings() if are_late else []
        search = Search(scenario, patience_ms / 1000)
        reply = search.drive(request)
    if "error" in reply and search.run is not None and search.run.stopper is not None:
        raise search.run.stopper
    found = values.result(reply)
    doubts += shared_warnings(search.baton.lasting_locks)
    is_pass = not found["failures"] and "token" not in fields
    for warning in [*map(in_python_words, found["warnings"]), *(doubts if is_pass else ())]:
        warnings.warn(warning, StuntrigWarning, stacklevel=3)
    failures = [
        Failure(**{**it, "report": with_python_advice(it["report"])}) for it in found["failures"]
    ]
    summary = in_python_words(found["summary"])
    result = SearchResult(found["runs"], found["exhausted"], summary, failures)
    report = with_python_advice(found["report"])
    if failures and current.test is not None:
        current.test.unread[result._number] = report
    return result, report


class Search:
    def __init__(self, scenario: Scenario, patience_s: float) -> None:
        self.run: Run | None = None
        self._scenario = scenario
        self._patience_s = patience_s
        self.baton = Baton(shared_link())

    def drive(self, request: Message) -> Message:
        __tracebackhide__ = True
        current.search = self
        try:
            return self._serve(request)
        except BaseException:
            self.baton.link.end(UsageError("This rig was lost when a search was interrupted."))
            if self.baton.holder is not None:
                abandon(self.baton.holder)
            if self.run is not None:
                self.run.close()
            raise
        finally:
            current.search = None
            if self.run is not None:
                self.run.forget()

    def _serve(self, request: Message) -> Message:
        baton = self.baton
        baton.hand_over(request, None)
        while True:
            await_driver_turn(baton, self._patience_s)
            reply = baton.driver_reply
            if isinstance(reply, BaseException):
                raise reply
            if "startRun" in reply:
                self._begin(reply["startRun"])
            elif "closeRun" in reply and self.run is not None:
                self.run.close()
                gc.collect()
                baton.hand_over({"do": "pass", "strand": 0}, None)
            else:
                return reply

    def _begin(self, start: Message) -> None:
        if self.run is not None:
            self.run.forget()
        random.seed(0)
        self.run = Run(self.baton, start)
        self.run.begin(self._scenario)


@contextlib.contextmanager
def _repeatable() -> Iterator[None]:
    """Garbage is collected only where a run says so, and what is older than the search never."""
    collects, seed, hook = gc.isenabled(), random.getstate(), sys.unraisablehook

    def on_unraisable(unraisable: Any) -> None:
        strand, error = current_strand(), unraisable.exc_value
        if strand is not None and not strand.run.is_closed:
            strand.run.note_stray("assertion", error)
        elif not isinstance(error, RunOver) and not _is_between_runs():
            hook(unraisable)

    was_frozen = gc.get_freeze_count() > 0
    patches = Patches()
    patch_imports(patches)
    gc.disable()
    gc.freeze()
    sys.unraisablehook = on_unraisable
    try:
        yield
    finally:
        patches.restore()
        sys.unraisablehook = hook
        random.setstate(seed)
        if not was_frozen:
            gc.unfreeze()
        if collects:
            gc.enable()


def _is_between_runs() -> bool:
    """What a dead run has left behind fails to clean up, which is no news."""
    run = current.search.run if current.search else None
    return run is not None and run.is_closed
