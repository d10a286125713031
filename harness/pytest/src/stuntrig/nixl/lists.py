"""NIXL's lists of descriptors. They are plain data, so they belong to no rig."""

import itertools
import operator
import struct
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

from .arguments import as_bytes, as_list, as_words, of_type
from .constants import ERRORS, Mem

_WORDS = 3
#: How everything starts that real NIXL has serialized.
SERIALIZED = b"nixlSerDes|"
_SIZE = struct.Struct("<Q")
_ROW_BYTES = _WORDS * _SIZE.size


def _words(numbers: Iterable[Any]) -> "array[int]":
    try:
        return array("Q", list(numbers))
    except (TypeError, OverflowError) as error:
        raise RuntimeError(f"Unable to cast a descriptor's field to C++: {error}") from None


class _List:
    """Rows of an address, a length and a device id. In a wide list each has a text too."""

    __slots__ = ("__weakref__", "_rows", "_texts", "_type")
    _width: ClassVar[int] = _WORDS + 1

    def __init__(self, type: Any, descs: Any = None, *, init_size: int = 0) -> None:
        self._type = of_type(type, Mem)
        self._texts: list[bytes] = []
        if isinstance(descs, list):
            self._rows = array("Q")
            self._put(slice(0, 0), descs)
            return
        if isinstance(descs, np.ndarray):
            self._rows = as_words(descs, _WORDS)
        else:
            count = operator.index(init_size if descs is None else descs)
            self._rows = array("Q", bytes(_ROW_BYTES * count))
        if self._width > _WORDS:
            self._texts = [b""] * self.descCount()

    def _put(self, place: slice, descs: list[Any]) -> None:
        if not all(issubclass(kind, tuple) for kind in set(map(type, descs))):
            raise TypeError("Each descriptor must be a tuple when provided as a list")
        if set(map(len, descs)) - {self._width}:
            raise ValueError(f"Each descriptor tuple must have exactly {self._width} elements")
        is_wide = self._width > _WORDS
        rows = (desc[:_WORDS] for desc in descs) if is_wide else descs
        words = _words(itertools.chain.from_iterable(rows))
        if is_wide:
            self._texts[place] = [as_bytes(desc[_WORDS]) for desc in descs]
        self._rows[_WORDS * place.start : _WORDS * place.stop] = words

    def _place(self, index: Any) -> slice:
        at = operator.index(index)
        if not 0 <= at < self.descCount():
            raise IndexError("Index is out of range")
        return slice(at, at + 1)

    def _packed(self) -> dict[str, Any]:
        return as_list(self._type, "packed", self._rows, _WORDS)

    def _ranges(self) -> Iterator[tuple[int, int]]:
        return zip(self._rows[0::_WORDS], self._rows[1::_WORDS], strict=True)

    def getType(self) -> Any:
        return self._type

    def descCount(self) -> int:
        return len(self._rows) // _WORDS

    def isEmpty(self) -> bool:
        return not self._rows

    def __eq__(self, other: Any) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return (self._type, self._rows, self._texts) == (other._type, other._rows, other._texts)

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        if operator.index(index) < 0:
            raise TypeError("incompatible function arguments: an index cannot be negative")
        place = self._place(index)
        return (*self._rows[_WORDS * place.start : _WORDS * place.stop], *self._texts[place])

    def __setitem__(self, index: int, desc: tuple[Any, ...]) -> None:
        self._put(self._place(index), [of_type(desc, tuple)[: self._width]])

    def addDesc(self, desc: tuple[Any, ...]) -> None:
        end = self.descCount()
        self._put(slice(end, end), [of_type(desc, tuple)[: self._width]])

    append = addDesc

    def remDesc(self, index: int) -> None:
        self._put(self._place(index), [])

    def clear(self) -> None:
        self._put(slice(0, self.descCount()), [])

    def print(self) -> None:
        print(f"DescList of mem type {self._type.value}")


class _StoredList(_List):
    """It pickles in NIXL's own format: tagged fields, each with its size."""

    __slots__ = ()
    _tag: ClassVar[bytes]

    def index(self, desc: tuple[Any, ...]) -> int:
        for at in range(self.descCount()):
            if self[at][:_WORDS] == desc[:_WORDS]:
                return at
        raise ERRORS["NIXL_ERR_NOT_FOUND"]("NIXL_ERR_NOT_FOUND")

    def __getstate__(self) -> bytes:
        rows = self._rows.tobytes()
        bodies = [rows] if rows else []
        if self._texts:
            bodies = [
                rows[_ROW_BYTES * at : _ROW_BYTES * (at + 1)] + text
                for at, text in enumerate(self._texts)
            ]
        fields = [
            (b"nixlDList", self._tag),
            (b"t", struct.pack("<i", self._type.value)),
            (b"n", _SIZE.pack(self.descCount())),
            *((b"", body) for body in bodies),
        ]
        return SERIALIZED + b"".join(tag + _SIZE.pack(len(it)) + it + b"|" for tag, it in fields)

    def __setstate__(self, state: bytes) -> None:
        fields, at = [], len(SERIALIZED)
        for tag in itertools.chain((b"nixlDList", b"t", b"n"), itertools.repeat(b"")):
            if at >= len(state):
                break
            start = at + len(tag) + _SIZE.size
            end = start + _SIZE.unpack_from(state, start - _SIZE.size)[0]
            fields.append(state[start:end])
            at = end + 1
        _, kind, _, *bodies = fields
        is_wide = self._width > _WORDS
        self._type = Mem(int.from_bytes(kind, "little"))
        self._rows = array("Q", b"".join(it[:_ROW_BYTES] if is_wide else it for it in bodies))
        self._texts = [it[_ROW_BYTES:] for it in bodies] if is_wide else []


class nixlXferDList(_StoredList):
    __slots__ = ()
    _width = _WORDS
    _tag = b"nixlBDList"


class nixlRegDList(_StoredList):
    __slots__ = ()
    _tag = b"nixlSDList"

    def trim(self) -> nixlXferDList:
        trimmed = nixlXferDList(self._type)
        trimmed._rows = self._rows[:]
        return trimmed


class nixlRemoteDList(_List):
    __slots__ = ()

    def __getitem__(self, index: int) -> tuple[Any, ...]:
        *row, agent = super().__getitem__(index)
        return (*row, agent.decode())
