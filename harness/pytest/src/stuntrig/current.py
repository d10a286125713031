"""The test and the search that are running, for code that is not handed its rig."""

import os
from typing import TYPE_CHECKING, Any

from . import real
from .bridge.link import FORKED, Message
from .errors import UsageError
from .explorer.baton import current_strand
from .plain_rig import PlainRig
from .rig import Rig

if TYPE_CHECKING:
    from .explorer.search import Search


class RunningTest:
    """A test under pytest. Its rig opens on first use, so other tests pay nothing."""

    def __init__(self, rules: dict[str, Any], hint: Message, kept: PlainRig | None = None) -> None:
        #: `strict` and `allow`, for the rig and for the test's searches.
        self.rules = rules
        #: How to run this test again.
        self.hint = hint
        self.opened: PlainRig | None = kept
        self.has_searched = False
        #: By the number of its result: the report of each failed search that nothing has read.
        self.unread: dict[int, str] = {}
        self._pid = os.getpid()
        self._opening = real.RLock()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    @property
    def rig(self) -> PlainRig:
        if self.is_forked:
            raise UsageError(FORKED)
        with self._opening:
            if self.opened is None:
                self.opened = PlainRig(**self.rules)
            return self.opened


test: RunningTest | None = None
search: "Search | None" = None


def current_rig() -> Rig:
    """The rig of the explored run that this thread is part of, or else of the running test."""
    if (strand := current_strand()) is not None:
        return strand.run
    if test is None:
        raise UsageError("There is no rig here: no pytest test and no explored run is under way.")
    return test.rig
