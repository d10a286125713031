"""Finds the user's line, and a library's, in a stack."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from inspect import CO_ASYNC_GENERATOR, CO_COROUTINE
from types import FrameType

Frame = tuple[str, int, str]
#: The line that made a call and, if that is in a library, the project's line that led there.
Site = tuple[Frame, ...]

KIT, STANDARD, IMPORT, LIBRARY, PROJECT = range(1, 6)
_KIT_FOLDER = os.path.dirname(__file__) + os.sep
_STANDARD_FOLDER = sysconfig.get_path("stdlib") + os.sep
_TOOLING = {"_pytest", "pluggy", "pytest", "xdist", "execnet", "pytest_asyncio"}
#: What a thread, a pool or a loop runs. It says nothing of what the thread is doing.
_THREAD_BODIES = {"run", "_worker", "_run", "_run_once", "_bootstrap_inner"}
_owners: dict[str, int] = {}
#: The files that only wrap a binding. Behind one, the library that called it is named as well.
_wrappers: set[str] = set()


def note_wrapper(file: str) -> None:
    _wrappers.add(file)
    _owners[file] = LIBRARY


def marked(site: Site) -> list[tuple[str, int, str, bool]]:
    return [(*frame, frame[0] in _wrappers) for frame in site]


def owner_of(file: str) -> int:
    owner = _owners.get(file)
    if owner is None:
        owner = _owners[file] = _classify(file)
    return owner


def _classify(file: str) -> int:
    parts = file.split(os.sep)
    if file.startswith(_KIT_FOLDER) or parts[-2:] in (["bin", "pytest"], ["bin", "py.test"]):
        return KIT
    if file.startswith("<frozen importlib"):
        return IMPORT
    if "site-packages" in parts or "dist-packages" in parts:
        return KIT if _TOOLING.intersection(parts) else LIBRARY
    return STANDARD if file.startswith((_STANDARD_FOLDER, "<frozen ")) else PROJECT


def caller_site() -> Site:
    frame: FrameType | None = sys._getframe(1)
    site: Site = ()
    while frame is not None:
        code = frame.f_code
        owner = _owners.get(code.co_filename) or owner_of(code.co_filename)
        if owner == PROJECT or (
            owner == LIBRARY
            and (not site or (site[-1][0] in _wrappers and code.co_filename not in _wrappers))
        ):
            site += ((code.co_filename, frame.f_lineno, code.co_name),)
            if owner == PROJECT:
                break
        frame = frame.f_back
    return site


def site_of_error(error: BaseException) -> Site:
    frames: list[Frame] = []
    entry = error.__traceback__
    while entry is not None:
        code = entry.tb_frame.f_code
        frames.insert(0, (code.co_filename, entry.tb_lineno, code.co_name))
        entry = entry.tb_next
    users = [frame for frame in frames if owner_of(frame[0]) >= LIBRARY]
    if users and owner_of(users[0][0]) == LIBRARY:
        return (users[0], *[frame for frame in users if owner_of(frame[0]) == PROJECT][:1])
    return tuple(users[:1])


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def is_importing(frames: Iterable[FrameType]) -> bool:
    return any(owner_of(frame.f_code.co_filename) == IMPORT for frame in frames)


def standard_entry() -> Frame | None:
    """The standard library's function through which the caller came, such as `Queue.get`."""
    entry = None
    for frame in outwards(sys._getframe(1)):
        code = frame.f_code
        owner = owner_of(code.co_filename)
        if owner >= LIBRARY or (owner == STANDARD and code.co_name in _THREAD_BODIES):
            break
        if owner == STANDARD:
            entry = (code.co_filename, frame.f_lineno, getattr(code, "co_qualname", code.co_name))
    return entry


def is_standard_caller() -> bool:
    """Whether it was the standard library that called the kit."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and owner_of(frame.f_code.co_filename) == KIT:
        frame = frame.f_back
    return frame is None or owner_of(frame.f_code.co_filename) < LIBRARY


def is_called_from_coroutine() -> bool:
    """Asked by a method of the kit's, about its own caller."""
    return bool(sys._getframe(2).f_code.co_flags & (CO_COROUTINE | CO_ASYNC_GENERATOR))
