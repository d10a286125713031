"""Takes arguments as pybind11 does, and gives them in the form that goes to the server."""

import operator
from array import array
from typing import Any, TypeVar

import numpy as np

from .constants import MEM_TYPES

T = TypeVar("T")


def of_type(value: Any, kind: type[T]) -> T:
    if not isinstance(value, kind):
        wanted, given = kind.__name__, type(value).__name__
        raise TypeError(f"incompatible function arguments: expected {wanted}, but got {given}")
    return value


def as_bytes(value: Any) -> bytes:
    """A C++ string, which may be given as text or as bytes."""
    return bytes(value) if isinstance(value, (bytes, bytearray)) else of_type(value, str).encode()


def as_name(value: Any) -> str:
    return value if type(value) is str else as_bytes(value).decode()


def as_handle(value: Any) -> int:
    handle = operator.index(value)
    if not 0 <= handle < 2**64:
        raise TypeError(f"incompatible function arguments: {handle} is no handle")
    return handle


def as_notif(value: Any) -> dict[str, memoryview]:
    """To NIXL an empty message means none."""
    message = as_bytes(value)
    return {"notif": memoryview(message)} if message else {}


def as_indices(value: Any) -> memoryview:
    if isinstance(value, np.ndarray):
        if value.ndim != 1:
            raise ValueError("indices numpy array must be 1D")
        return memoryview(array("i", value.astype(np.int32).tobytes()))
    try:
        return memoryview(array("i", value))
    except (TypeError, OverflowError) as error:
        raise RuntimeError(f"Unable to cast the indices to C++ integers: {error}") from None


def as_words(descs: Any, width: int) -> "array[int]":
    """The rows of a NumPy array."""
    if of_type(descs, np.ndarray).ndim != 2 or descs.shape[1] != width:
        raise ValueError(f"descs must be a Nx{width} numpy array")
    if descs.dtype not in (np.uint64, np.int64):
        raise ValueError(f"descs must be a Nx{width} numpy array of uint64 or int64")
    if not descs.flags.c_contiguous:
        raise ValueError("descs must be a C-contiguous numpy array")
    words = array("Q")
    words.frombytes(descs.reshape(-1).view(np.uint8).data)
    return words


def as_list(kind: Any, form: str, words: "array[int]", width: int) -> dict[str, Any]:
    """A report shows only its label, since addresses differ from run to run."""
    mem_type, count = MEM_TYPES[kind], len(words) // width
    label = f"{words[1]} bytes" if len(words) == 3 else f"{count} ranges"
    value = {"memType": mem_type, form: memoryview(words)}
    return {"$": "labelled", "label": f"{label} of {mem_type}", "value": value}
