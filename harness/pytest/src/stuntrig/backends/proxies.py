"""Puts the seam in front of a handle's methods. A native object's own cannot be replaced."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any

#: The special methods that a proxy must not pass on to its handle.
_OWN = {
    *("__class__", "__del__", "__dict__", "__init__", "__new__", "__weakref__", "__doc__"),
    *("__getattr__", "__getattribute__", "__setattr__", "__delattr__", "__module__"),
    *("__init_subclass__", "__subclasshook__", "__class_getitem__", "__slots__"),
}


class HandleProxy:
    """Passes for its handle, to `isinstance` too. `methods` are called with the proxy first."""

    __slots__ = ("__weakref__", "_stuntrig_handle", "_stuntrig_methods")

    def __init__(self, handle: Any, methods: Mapping[str, Callable[..., Any]]) -> None:
        object.__setattr__(self, "_stuntrig_handle", handle)
        object.__setattr__(self, "_stuntrig_methods", methods)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._stuntrig_handle)

    def __getattr__(self, name: str) -> Any:
        handle = self._stuntrig_handle
        if name in self._stuntrig_methods:
            return functools.partial(self._stuntrig_methods[name], self)
        member = getattr(handle, name)
        if inspect.ismethod(member) and member.__self__ is handle:
            # So that an `__exit__` which calls `self.close()` goes through the seam.
            if inspect.isfunction(member.__func__):
                return member.__func__.__get__(self)
        return member

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._stuntrig_handle, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._stuntrig_handle, name)


def _special(name: str) -> Callable[..., Any]:
    def method(self: HandleProxy, *args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        given = map(unwrap, args) if name in ("__eq__", "__ne__") else args
        result = self.__getattr__(name)(*given, **kwargs)
        return self if result is self._stuntrig_handle else result

    return method


@functools.lru_cache(maxsize=256)
def _proxy_class(kind: type, declared: tuple[str, ...]) -> type[HandleProxy]:
    """Python looks for special methods on the class, so each kind of handle needs its own."""
    names = [name for name in dir(kind) if callable(getattr(kind, name, None))]
    specials = {it for it in (*names, *declared) if it.startswith("__") and it not in _OWN}
    members = {name: _special(name) for name in specials}
    return type(kind.__name__, (HandleProxy,), {"__slots__": (), **members})


def proxy_for(handle: Any, methods: Mapping[str, Callable[..., Any]]) -> HandleProxy:
    return _proxy_class(type(handle), tuple(methods))(handle, methods)  # type: ignore[arg-type]


def unwrap(value: Any) -> Any:
    """The value as the binding knows it."""
    kind = type(value)
    if issubclass(kind, HandleProxy):
        return value._stuntrig_handle
    if kind in (list, tuple) and any(issubclass(type(item), HandleProxy) for item in value):
        return kind(map(unwrap, value))
    return value
