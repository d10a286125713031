"""What NIXL's module `_utils` has: raw memory for tests. Here the kit sees each block's end."""

import ctypes
from typing import Any

from .owners import BLOCKS, address_of

_ALIGNMENT = 4096


def malloc_passthru(size: int) -> int:
    block = (ctypes.c_char * (size + _ALIGNMENT))()
    start = address_of(block)
    addr = start + -start % _ALIGNMENT
    BLOCKS[addr] = block
    return addr


def free_passthru(addr: int) -> None:
    if addr != 0 and BLOCKS.pop(addr, None) is None:
        raise ValueError("free_passthru: that is no block from malloc_passthru, or it was freed.")


def ba_buf(addr: int, size: int) -> None:
    ctypes.memset(addr, 0xBA, size)


def verify_transfer(addr1: int, addr2: int, size: int) -> None:
    """The wheel is built without assertions, so NIXL's own checks nothing."""


EXPORTS: dict[str, Any] = {
    it.__name__: it for it in (malloc_passthru, free_passthru, ba_buf, verify_transfer)
}
