"""Stunt doubles for native accelerator backends: force failures, and explore orderings."""

from .actors import Outcome
from .backends.declaration import Backend, define_backend
from .backends.hooks import Call
from .backends.stand_in import CallRecord, Hold, StandIn
from .current import current_rig
from .errors import (
    BackendError,
    BridgeError,
    FakeOnly,
    InjectedFault,
    Misuse,
    RigFailure,
    StuntrigWarning,
    TokenError,
    UsageError,
)
from .explorer.search import Failure, SearchResult, check, explore, replay
from .nixl.stand_in import TransferStandIn, transfer_backend
from .plain_rig import create_rig
from .retainers import assert_collected, retainers_of
from .rig import Rig

__all__ = [
    "Backend",
    "BackendError",
    "BridgeError",
    "Call",
    "CallRecord",
    "Failure",
    "FakeOnly",
    "Hold",
    "InjectedFault",
    "Misuse",
    "Outcome",
    "Rig",
    "RigFailure",
    "SearchResult",
    "StandIn",
    "StuntrigWarning",
    "TokenError",
    "TransferStandIn",
    "UsageError",
    "assert_collected",
    "check",
    "create_rig",
    "current_rig",
    "define_backend",
    "explore",
    "replay",
    "retainers_of",
    "transfer_backend",
]
