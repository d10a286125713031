"""The kit's errors, under the names that they have in TypeScript."""

from collections.abc import Sequence


class RigFailure(AssertionError):
    """One or more checks failed. The message is the report."""

    kinds: Sequence[str] = ()


class UsageError(Exception):
    """The kit itself was called wrongly. It is never a verdict on the code under test."""


class TokenError(UsageError):
    """A token cannot be replayed."""

    reason: str = ""


class FakeOnly(UsageError):
    """The test cannot run in this mode. Under pytest it is skipped."""


class BridgeError(Exception):
    """The kit's Node process could not be started, or has died."""


class Misuse(Exception):
    """The seam refused a call. The finding is in the ledger, so catching this hides nothing."""

    kind: str = ""


class InjectedFault(Exception):
    """What a fault raises unless it declares its own error."""

    op: str = ""
    fault: str = ""
    leaves: str | None = None


class BackendError(Exception):
    """A built-in backend's call failed. It has the fields of the TypeScript error."""

    name: str = ""


class RunOver(BaseException):
    """Unwinds a thread that is left when its run or its test ends."""


BY_NAME: dict[str, type[Exception]] = {
    kind.__name__: kind
    for kind in (RigFailure, UsageError, TokenError, FakeOnly, Misuse, InjectedFault)
}


class StuntrigWarning(UserWarning):
    """A pass says less than the test asked for."""
