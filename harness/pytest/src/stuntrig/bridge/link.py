"""One Node process and the two pipes to it. docs/reference/protocol.md describes the frames."""

import atexit
import gc
import json
import os
import signal
import struct
import subprocess
from collections.abc import Callable
from typing import Any, NoReturn

from .. import real
from ..errors import BridgeError, UsageError
from ..sites import Site, marked
from .node import node_command

Message = dict[str, Any]

_HEADER = struct.Struct("<II")
_ALIGNMENT = 8
#: Most replies fit, and Python allocates up to this size from its own pools.
_READ_BYTES = 448
_decode_json = json.JSONDecoder().raw_decode


class Link:
    """The two ends take turns: each frame that is sent gets exactly one back."""

    #: Where the server's own messages go. The plugin points it past pytest's capture.
    stderr: int | None = None

    def __init__(self) -> None:
        if os.name != "posix":
            raise BridgeError("stuntrig for Python needs Linux or macOS. On Windows, use WSL.")
        command = node_command("pytest/server.js")
        their_input, self._output = os.pipe()
        self._input, their_output = os.pipe()
        try:
            # In a session of its own, so that Ctrl-C reaches only Python, which then ends it.
            self.process = subprocess.Popen(
                [*command, str(their_input), str(their_output)],
                pass_fds=(their_input, their_output),
                stdin=subprocess.DEVNULL,
                stdout=self.stderr,
                stderr=self.stderr,
                start_new_session=True,
            )
        except OSError as error:
            raise BridgeError(f"stuntrig could not start {command[0]}: {error}") from error
        finally:
            os.close(their_input)
            os.close(their_output)
        #: By rig: what answers the server's questions.
        self.servants: dict[int, Callable[[Message, bytes], Message]] = {}
        #: Why the link can no longer be used.
        self.ended: Exception | None = None
        self.mutex = real.RLock()
        #: Whether an exchange is under way, within which a hook may be running.
        self.is_busy = False
        self._sites: dict[Site, int] = {}
        self._binary = bytearray()
        # `JSONEncoder.encode` makes one of these for each message, which a call cannot afford.
        make_encoder = vars(json.encoder)["c_make_encoder"]
        quote = json.encoder.encode_basestring_ascii
        self._encode_json = make_encoder(None, self._attach, quote, None, ":", ",", *[False] * 3)

    def exchange(self, request: Message) -> Message:
        """Sends the request and returns the reply, having served what the server asks meanwhile."""
        with self.mutex:
            if self.ended is not None:
                raise type(self.ended)(*self.ended.args)
            if self.is_busy:
                raise UsageError("A hook or a `where` cannot call the rig or one of its backends.")
            # A finalizer that ran here would send its call into the middle of this one.
            collects = gc.isenabled()
            gc.disable()
            self.is_busy = True
            try:
                return self._converse(request)
            except BaseException:
                # As after Ctrl-C: the reply is unread, so the next request would get it.
                self.end(UsageError("This rig was lost when a call to it was interrupted."))
                raise
            finally:
                self.is_busy = False
                if collects:
                    gc.enable()

    def _converse(self, request: Message) -> Message:
        for each in (*request["notes"], request) if "notes" in request else (request,):
            if "site" in each:
                each["site"] = self._number(each["site"], request)
        while True:
            self._write(request)
            reply = self._read()
            if "ask" not in reply:
                return reply
            request = self.servants[reply["ask"]["rig"]](reply["ask"], reply["binary"])

    def _number(self, site: Site, request: Message) -> int:
        number = self._sites.get(site)
        if number is None:
            number = self._sites[site] = len(self._sites)
            request.setdefault("sites", []).append((number, marked(site)))
        return number

    def _attach(self, view: memoryview) -> Message:
        self._binary += bytes(-len(self._binary) % _ALIGNMENT)
        at = len(self._binary)
        self._binary += view
        return {"$": "packed", "format": view.format, "at": at, "bytes": view.nbytes}

    def _write(self, message: Message) -> None:
        text = "".join(self._encode_json(message, 0)).encode()
        frame = _HEADER.pack(len(text), len(self._binary)) + text + self._binary
        self._binary.clear()
        try:
            sent = os.write(self._output, frame)
            while sent < len(frame):
                sent += os.write(self._output, memoryview(frame)[sent:])
        except BrokenPipeError:
            self._died()

    def _read(self) -> Message:
        frame = self._fill(os.read(self._input, _READ_BYTES), _HEADER.size)
        text_bytes, binary_bytes = _HEADER.unpack_from(frame)
        text_end = _HEADER.size + text_bytes
        frame = self._fill(frame, text_end + binary_bytes)
        reply: Message = _decode_json(frame[_HEADER.size : text_end].decode())[0]
        if "fatal" in reply:
            self._died(reply["fatal"])
        reply["binary"] = frame[text_end:]
        return reply

    def _fill(self, start: bytes, size: int) -> bytes:
        if len(start) >= size:
            return start
        frame = bytearray(start)
        while len(frame) < size:
            frame += os.read(self._input, size - len(frame)) or self._died()
        return bytes(frame)

    def _died(self, cause: str = "") -> NoReturn:
        status = self.process.wait()
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by {signal.Signals(-status).name}"
        error = BridgeError(f"stuntrig's server (pid {self.process.pid}) {how}.\n{cause}".strip())
        self.end(BridgeError(*error.args))
        raise error

    def end(self, reason: Exception) -> None:
        """The server has nothing to save, so it is killed, whatever it is doing."""
        if self.ended is None:
            self.process.kill()
            self.process.wait()
            self.disown(reason)

    def disown(self, reason: Exception) -> None:
        if self.ended is None:
            self.ended = reason
            os.close(self._input)
            os.close(self._output)


_shared: Link | None = None
_starting = real.allocate_lock()


def shared_link() -> Link:
    """This process's server, which starts on first use and again if it was lost."""
    global _shared
    with _starting:
        if _shared is None or _shared.ended is not None:
            _shared = Link()
        return _shared


@atexit.register
def end_shared_link() -> None:
    if _shared is not None:
        _shared.end(UsageError("stuntrig's server has been shut down."))


def _after_fork() -> None:
    """A child that kept the pipes would garble them, and hide the parent's death."""
    global _starting
    _starting = real.allocate_lock()
    if _shared is not None:
        _shared.mutex = real.RLock()
        _shared.disown(UsageError(FORKED))
        _shared.process.returncode = 0


FORKED = (
    "A forked process cannot use its parent's rig. Run that code in a thread, "
    "or give the child a rig of its own with stuntrig.create_rig()."
)
if os.name == "posix":
    os.register_at_fork(after_in_child=_after_fork)


def settings() -> Message:
    """What the server needs to read the settings as this process would now."""
    env = {name: text for name, text in os.environ.items() if "stuntrig" in name.lower()}
    return {"env": env, "cwd": os.getcwd()}
