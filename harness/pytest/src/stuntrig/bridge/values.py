"""Converts values and errors to and from JSON, for one rig. A dict with `$` stands for more."""

import itertools
import math
import operator
import re
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import BY_NAME, BackendError, UsageError
from ..names import in_python_words, snake
from ..sites import site_of_error
from .link import Message

_SAFE_INTEGER = 2**53
_LONGEST_TEXT = 200
#: By `struct`'s letter: the formats that arrive as a typed array. Any other goes as bytes.
_PACKED = {"i": "i", "d": "d", "Q": "Q", "L": "Q"}
_ADDRESS = re.compile(r"\bat 0x[0-9a-f]+")
_TAG = "_stuntrig_error"

next_id = itertools.count(2).__next__


@dataclass(frozen=True)
class ServerObject:
    """An object that lives in the server, such as a built-in backend's handle."""

    id: int
    type: str


class Values:
    def __init__(self, rig_id: int = 0) -> None:
        self._rig_id = rig_id
        #: The objects that the server may name, each only while the call that has it lasts.
        self.lent: dict[int, Any] = {}
        self._errors: dict[int, BaseException] = {}
        #: By address: each handle's number, its type, and the way to get it back.
        self._handles: dict[int, tuple[int, type, Callable[[], Any]]] = {}
        self._recall: dict[int, Callable[[], Any]] = {}

    def encode(self, value: Any) -> Any:
        """A copy of plain data, for the kit or a built-in backend."""
        if value is None or isinstance(value, (bool, str)):
            return value
        if isinstance(value, int):
            return value if abs(value) < _SAFE_INTEGER else {"$": "integer", "text": str(value)}
        if isinstance(value, float):
            text = "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
            return value if math.isfinite(value) else {"$": "float", "text": text}
        if isinstance(value, (list, tuple)):
            return list(map(self.encode, value))
        if isinstance(value, Mapping):
            if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self.encode(item) for key, item in value.items()}
            return {"$": "map", "entries": self.encode(list(value.items()))}
        if isinstance(value, ServerObject):
            return {"$": "object", "id": value.id}
        if hasattr(value, "__index__") and not hasattr(value, "__len__"):
            return self.encode(operator.index(value))
        return _packed(value)

    def describe(self, value: Any, loans: list[int]) -> Any:
        """A name for a value that stays in Python. The caller ends the `loans` after its call."""
        kind = type(value)
        if (
            value is None
            or kind in (bool, int, float)
            or (kind is str and len(value) < _LONGEST_TEXT)
        ):
            return self.encode(value)
        number = self._handle_number(value) or next_id()
        self.lent[number] = value
        loans.append(number)
        return {"$": "object", "id": number, "type": value.__class__.__name__}

    def end_loans(self, loans: list[int]) -> None:
        for number in loans:
            self.lent.pop(number, None)

    def _handle_number(self, value: Any) -> int | None:
        known = self._handles.get(id(value))
        if known is None or known[1] is not type(value):
            return None
        # The collector clears weak references before it runs the finalizer that releases a handle.
        recalled = known[2]()
        return known[0] if recalled is value or recalled is None else None

    def adopt(self, handle: Any, methods: list[str], loans: list[int]) -> Any:
        """Like `describe`, for a handle that has just been opened."""
        if handle is None or type(handle) in (int, str):
            return self.encode(handle)
        known = self._handles.get(id(handle))
        if known is None or known[2]() is not handle:
            number, recall = next_id(), _recall_of(handle)
            self._handles[id(handle)] = (number, type(handle), recall)
            self._recall[number] = recall
        return {**self.describe(handle, loans), "methods": methods}

    def decode(self, json: Any, binary: bytes = b"") -> Any:
        if type(json) is list:
            return [self.decode(item, binary) for item in json]
        if type(json) is not dict:
            return json
        match json.get("$"):
            case "packed":
                data = binary[json["at"] : json["at"] + json["bytes"]]
                return data if json["format"] == "B" else memoryview(data).cast(json["format"])
            case "integer":
                return int(json["text"])
            case "float":
                return float(json["text"])
            case "map":
                return dict(self.decode(json["entries"], binary))
            case "object":
                return self._object(json)
            case "error":
                return self._errors.get(json["id"]) or self._remake(json)
        return {key: self.decode(item, binary) for key, item in json.items()}

    def _object(self, json: Message) -> Any:
        number = json["id"]
        if number < 0:
            return ServerObject(number, json["type"])
        return self.lent[number] if number in self.lent else self._recall.get(number, _nothing)()

    def result(self, reply: Message) -> Any:
        """The reply's value. If it has an error instead, that is raised."""
        __tracebackhide__ = True
        if "error" in reply:
            # With no variable for it, the error's traceback does not lead back to the error.
            raise self._take_error(reply["error"])
        return self.decode(reply.get("value"), reply["binary"])

    def describe_error(self, error: BaseException, *, lend: bool = False) -> Message:
        """With `lend` the server may hand the error back, once."""
        rig_id, number, _ = getattr(error, _TAG, (None, 0, False))
        if rig_id != self._rig_id:
            number = next_id()
            vars(error)[_TAG] = (self._rig_id, number, False)
        if lend:
            self._errors[number] = error
        name = "UsageError" if isinstance(error, UsageError) else type(error).__name__
        # Addresses differ from run to run, and a search must see that two failures are the same.
        message = _ADDRESS.sub("at 0x…", _text_of(error))
        return {"id": number, "name": name, "message": message, "frames": site_of_error(error)}

    def _take_error(self, json: Message) -> BaseException:
        error = self._errors.pop(json["id"], None) or self._remake(json)
        vars(error)[_TAG] = (self._rig_id, json["id"], json.get("injected", False))
        return error

    def _remake(self, json: Message) -> Exception:
        kind = BY_NAME.get(json["name"], BackendError)
        message = json["message"]
        error = kind(in_python_words(message) if issubclass(kind, UsageError) else message)
        fields = {"name": json["name"], **json.get("fields", {})}
        vars(error).update({snake(name): value for name, value in fields.items()})
        return error

    def clear(self) -> None:
        for table in (self.lent, self._errors, self._handles, self._recall):
            table.clear()


def is_injected(error: BaseException) -> bool:
    return getattr(error, _TAG, (0, 0, False))[2]


def _text_of(error: BaseException) -> str:
    try:
        return str(error)
    except Exception:
        return "(its text could not be made)"


def _packed(value: Any) -> memoryview:
    try:
        view = memoryview(value)
    except TypeError:
        raise UsageError(f"The kit takes plain data here, not a {type(value).__name__}.") from None
    flat = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    packed: Any = _PACKED.get(view.format)
    return flat.cast(packed) if packed and view.nbytes else flat


def _nothing() -> None:
    return None


def _recall_of(handle: Any) -> Callable[[], Any]:
    try:
        return weakref.ref(handle)
    except TypeError:
        # Unless it is held, its address could become another object's.
        return lambda: handle
