"""The rig of a plain test. Its threads are real, and take turns only at the pipe."""

import asyncio
import contextvars
import gc
import threading
from collections.abc import Callable, Mapping, Sequence
from types import TracebackType
from typing import Any

from . import real
from .actors import Group, actor_name
from .bridge.link import Message, settings, shared_link
from .bridge.values import Values, next_id
from .errors import UsageError
from .explorer.baton import STRANDS
from .rig import Rig, settle_later
from .sites import caller_site

#: How long a thread waits at a hold, or for one, before the test is told that it never will go on.
WAIT_LIMIT_S = 10.0

_OTHER_RIG = (
    "A scenario used a rig that is not its own. Each run gets a new rig as the scenario's "
    "argument: make stand-ins, and the code under test, inside the scenario."
)


def _refuse_in_a_run() -> None:
    """It ends the search even if the code under test catches the error."""
    if (strand := STRANDS.get(real.get_ident())) is not None:
        strand.run.note_stray("assertion", UsageError(_OTHER_RIG))
        raise UsageError(_OTHER_RIG)


class PlainRig(Rig):
    def __init__(self, **options: Any) -> None:
        _refuse_in_a_run()
        link, values = shared_link(), Values()
        given = values.encode({name: it for name, it in options.items() if it is not None})
        reply = link.exchange({"do": "open", "options": given, **settings()})
        super().__init__(link, values.result(reply))
        #: What it was opened with.
        self.options = options
        #: By strand: the way to give a reply to one that was told to wait.
        self._waiting: dict[int, Callable[[Message], None]] = {}
        self._dropped: list[object] = []

    def _send(self, message: Message, on_later: Callable[[], Callable[[Message], None]]) -> Message:
        if STRANDS:
            _refuse_in_a_run()
        message["rig"] = self.id
        if "site" not in message:
            message["site"] = caller_site()
        if (actor := actor_name.get()) is not None:
            message["actor"] = actor
        with self.link.mutex:
            reply = self.link.exchange(message)
            if "waits" in reply:
                self._waiting[message["strand"]] = on_later()
            for other in reply.get("others", ()):
                if deliver := self._waiting.pop(other["to"], None):
                    deliver({**other, "binary": reply["binary"]})
        return reply

    def request(self, message: Message) -> Message:
        __tracebackhide__ = True
        if self.is_closed:
            raise UsageError("This rig has closed.")
        message["strand"] = real.get_ident()
        waiter = _Waiter()
        reply = self._send(message, waiter.arm)
        if "waits" not in reply:
            return reply
        if waiter.gate.acquire(timeout=WAIT_LIMIT_S):
            return waiter.reply
        self._waiting.pop(message["strand"], None)
        raise UsageError(_waited_in_vain(message))

    def request_later(self, message: Message) -> "asyncio.Future[Message]":
        loop = asyncio.get_running_loop()
        future: asyncio.Future[Message] = loop.create_future()
        message.setdefault("strand", next_id())
        message["awaited"] = True
        reply = self._send(message, lambda: settle_later(loop, future))
        if "waits" not in reply:
            # An awaited call always lets the loop's other tasks run.
            settle_later(loop, future)(reply)
        return future

    def _run_threads(self, group: Group) -> None:
        threads = [
            threading.Thread(
                target=contextvars.copy_context().run,
                args=(group.run, name),
                name=name,
                daemon=True,
            )
            for name in group.actors
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()

    async def _run_tasks(self, group: Group) -> None:
        await asyncio.gather(*map(group.run_async, group.actors))

    def drop(self, target: object) -> None:
        self._dropped.append(target)

    def collect(self) -> None:
        self._dropped.clear()
        while gc.collect():
            pass

    def judge(self) -> None:
        """Raises a `RigFailure` for the findings so far. Leaks are known only to `close`."""
        __tracebackhide__ = True
        self.ask("judge")

    def count_live(self) -> int:
        """Its handles, and its NIXL agents, which the ledger does not count since none can leak."""
        agents = self.use("transfer").live_agents if "transfer" in self._stand_ins else 0
        return int(self.ask("liveHandles") + agents)

    def end_test(self, *, is_cut_short: bool = False) -> None:
        """Judges a test, and ends its faults and holds, while the handles stay for the next."""
        __tracebackhide__ = True
        self._dropped.clear()
        if "transfer" in self._stand_ins:
            self.use("transfer").resume_transfers()
        self.ask("endTest", isCutShort=is_cut_short)

    def close(self, *, is_cut_short: bool = False) -> None:
        """Cleans up, then raises a `RigFailure` if a check failed.

        A test that `is_cut_short` had no chance to release its handles or to fire its faults.
        """
        __tracebackhide__ = True
        if self.is_closed:
            return
        try:
            self._dropped.clear()
            # A finalizer may still release a handle, but a collection is too slow for every test.
            if self.link.ended is None and self.ask("liveHandles"):
                self.collect()
        finally:
            findings = self._clean_up()
        try:
            for message in [*findings, {"do": "close", "isCutShort": is_cut_short}]:
                self.values.result(self._send({**message, "strand": 0}, _Waiter().arm))
        finally:
            error = {"id": 0, "name": "UsageError", "message": "The test ended during this call."}
            for deliver in self._waiting.values():
                deliver({"error": error})
            self._forget()

    def __enter__(self) -> "PlainRig":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        __tracebackhide__ = True
        self.close(is_cut_short=error is not None)


class _Waiter:
    __slots__ = ("gate", "reply")

    def arm(self) -> Callable[[Message], None]:
        self.gate = real.closed_gate()
        return self._deliver

    def _deliver(self, reply: Message) -> None:
        self.reply = reply
        self.gate.release()


def _waited_in_vain(message: Message) -> str:
    if message["do"] == "reached":
        return f"No call reached the hold in {WAIT_LIMIT_S:g} s. Make the call in another thread."
    return (
        f"{message.get('op', 'A call')} was held, or hung by a fault, for {WAIT_LIMIT_S:g} s. "
        "A held call blocks its thread, so another thread must resume it."
    )


def create_rig(
    *,
    mode: str | None = None,
    strict: bool | None = None,
    allow: Sequence[Mapping[str, str]] | None = None,
) -> PlainRig:
    """A rig for one test under any runner. Close it, or use it in a `with` block."""
    return PlainRig(mode=mode, strict=strict, allow=allow)
