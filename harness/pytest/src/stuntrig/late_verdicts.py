"""Makes a finding that is known only after a test's teardown a failure of the test itself.

A fixture may release a handle, so a leak must wait for the teardown. pytest would by then have
reported the test as passed, and so its reports are held back until the end.
"""

import pytest
from _pytest.runner import runtestprotocol

from .errors import RigFailure

_LATE_FAILURE = pytest.StashKey[RigFailure | None]()


def pytest_runtest_protocol(item: pytest.Item, nextitem: pytest.Item | None) -> bool | None:
    is_on = item.config.getoption("stuntrig") or item.config.getini("stuntrig")
    if not is_on and "rig" not in getattr(item, "fixturenames", ()):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    item.stash[_LATE_FAILURE] = None
    reports = runtestprotocol(item, log=False, nextitem=nextitem)
    failure, item.stash[_LATE_FAILURE] = item.stash[_LATE_FAILURE], None
    if failure is not None and [it.when for it in reports] == ["setup", "call", "teardown"]:
        reports[1:] = _blame_the_call(item, failure, *reports[1:])
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    if call.when == "teardown" and call.excinfo and isinstance(call.excinfo.value, RigFailure):
        item.stash[_LATE_FAILURE] = call.excinfo.value


def _blame_the_call(
    item: pytest.Item, failure: RigFailure, call: pytest.TestReport, teardown: pytest.TestReport
) -> list[pytest.TestReport]:
    def fail() -> None:
        raise failure

    # The hook applies the test's marks, such as xfail.
    remake = item.ihook.pytest_runtest_makereport
    failed = remake(item=item, call=pytest.CallInfo.from_call(fail, "call"))
    clean = remake(item=item, call=pytest.CallInfo.from_call(lambda: None, "teardown"))
    for new, old in ((failed, call), (clean, teardown)):
        new.duration, new.start, new.stop = old.duration, old.start, old.stop
    return [failed, clean]
