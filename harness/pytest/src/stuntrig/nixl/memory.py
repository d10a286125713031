"""Moves bytes between bare addresses and files.

Every byte goes through a system call, so a bad address gives an error where `memmove` would crash.
"""

import ctypes
import errno
import functools
import hashlib
import mmap
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

#: `memType`, and `rows` of an address, a length and a device id.
Descs = Mapping[str, Any]
#: Why a copy failed, and the list and the row that are at fault.
Failure = tuple[str, str, int]

_CHUNK_BYTES = 2**20
_MS_ASYNC = 1


@functools.cache
def _libc() -> ctypes.CDLL:
    libc = ctypes.CDLL(None, use_errno=True)
    for function in (libc.pread, libc.pwrite):
        function.argtypes = (ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64)
        function.restype = ctypes.c_ssize_t
    libc.msync.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    return libc


@functools.cache
def _scratch_of(pid: int) -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("stuntrig")
    fd, path = tempfile.mkstemp()
    os.unlink(path)
    return fd


def _move(function: Any, fd: int, addr: int, size: int, offset: int) -> str | None:
    """Returns why it failed, if it did."""
    while size > 0:
        moved = function(fd, addr, size, offset)
        if moved <= 0:
            return "unmapped" if moved < 0 and ctypes.get_errno() == errno.EFAULT else "io"
        addr, size, offset = addr + moved, size - moved, offset + moved
    return None


def is_mapped(addr: int, size: int) -> bool:
    skew = addr % mmap.PAGESIZE
    return bool(_libc().msync(addr - skew, size + skew, _MS_ASYNC) == 0)


def is_readable(addr: int) -> bool:
    return _move(_libc().pwrite, _scratch_of(os.getpid()), addr, 1, 0) is None


def rows_of(descs: Descs) -> Iterator[tuple[int, int, int]]:
    words = map(int, descs["rows"])
    return zip(words, words, words, strict=True)


def _first_lost(descs: Descs, lost: Sequence[tuple[int, int]]) -> int | None:
    if lost and descs["memType"] != "FILE":
        for row, (addr, size, _) in enumerate(rows_of(descs)):
            if any(addr < start + length and start < addr + size for start, length in lost):
                return row
    return None


def _chunks(size: int) -> Iterator[tuple[int, int]]:
    return ((at, min(_CHUNK_BYTES, size - at)) for at in range(0, size, _CHUNK_BYTES))


def copy(source: Descs, target: Descs, lost: Sequence[tuple[int, int]]) -> Failure | None:
    """The ranges in `lost` are freed, and may be another object's by now. None is touched."""
    for side, descs in (("source", source), ("target", target)):
        if (row := _first_lost(descs, lost)) is not None:
            return "unmapped", side, row
    libc, scratch = _libc(), _scratch_of(os.getpid())
    pairs = enumerate(zip(rows_of(source), rows_of(target), strict=True))
    for row, ((start, size, source_fd), (end, _, target_fd)) in pairs:
        if source["memType"] == "FILE":
            if why := _move(libc.pread, source_fd, end, size, start):
                return why, "target", row
        elif target["memType"] == "FILE":
            if why := _move(libc.pwrite, target_fd, start, size, end):
                return why, "source", row
        else:
            for at, length in _chunks(size):
                if why := _move(libc.pwrite, scratch, start + at, length, 0):
                    return why, "source", row
                if why := _move(libc.pread, scratch, end + at, length, 0):
                    return why, "target", row
    return None


def digest(descs: Descs, lost: Sequence[tuple[int, int]]) -> str | None:
    if _first_lost(descs, lost) is not None:
        return None
    hashed, scratch = hashlib.sha256(), _scratch_of(os.getpid())
    for addr, size, _ in rows_of(descs):
        for at, length in _chunks(size):
            if _move(_libc().pwrite, scratch, addr + at, length, 0):
                return None
            hashed.update(os.pread(scratch, length, 0))
    return hashed.hexdigest()
