"""`define_backend`: handles, operations and faults over any Python module."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..bridge.values import next_id
from ..errors import UsageError
from ..names import camel

Declared = Mapping[str, Any]

#: Fields that only Python acts on.
_OWN_OP_FIELDS = ("fake", "sync")
_SELECTORS = ("uses", "closes")


@dataclass(frozen=True)
class Hook:
    """A function in a declaration, with the name of the field that holds it."""

    field: str
    function: Callable[..., Any]


@dataclass(eq=False)
class Backend:
    """A declaration, ready for `rig.use`."""

    name: str
    handles: Mapping[str, Declared]
    ops: Mapping[str, Declared]
    fake: Any
    real: Any
    state: Callable[[], Any] | None
    #: Whether its stubs serve hardware mode too, as those of `rig.resource` do.
    is_modeless: bool = False
    id: int = field(default_factory=next_id)
    hooks: dict[int, Hook] = field(default_factory=dict)

    @functools.cached_property
    def json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "hasReal": self.real is not None or self.is_modeless,
            "handles": {
                kind: self._fields(f"handles.{kind}", declared, ("stub",))
                for kind, declared in self.handles.items()
            },
            "ops": {name: self._op(name, declared) for name, declared in self.ops.items()},
        }

    def _op(self, name: str, declared: Declared) -> dict[str, Any]:
        json = self._fields(f"ops.{name}", declared, (*_OWN_OP_FIELDS, "faults", "opens"))
        if isinstance(opens := declared.get("opens"), Mapping):
            json["opens"] = {
                "kind": opens.get("kind"),
                "from": self._hook("from", opens.get("from")),
            }
        elif opens is not None:
            json["opens"] = opens
        if "faults" in declared:
            where = f"ops.{name}.faults"
            json["faults"] = {
                fault: self._fields(f"{where}.{fault}", it)
                for fault, it in self._mapping(where, declared["faults"]).items()
            }
        return json

    def _fields(self, where: str, declared: Any, left_out: tuple[str, ...] = ()) -> dict[str, Any]:
        return {
            camel(name): self._value(f"{where}.{name}", name, value)
            for name, value in self._mapping(where, declared).items()
            if name not in left_out
        }

    def _value(self, where: str, name: str, value: Any) -> Any:
        if name == "error" and not callable(value):
            raise UsageError(f"{self.name}.{where} must be an exception class or a function.")
        if name == "returns" and not callable(value):
            return self._hook(name, lambda *args, **kwargs: value)
        if callable(value):
            return self._hook(name, value)
        if isinstance(value, (list, tuple)):
            return [self._value(where, name, item) for item in value]
        if isinstance(value, Mapping):
            return {key: self._value(where, name, item) for key, item in value.items()}
        if value is None or isinstance(value, (bool, int, str)):
            return "this" if name in _SELECTORS and value == "self" else value
        raise UsageError(f"{self.name}.{where} cannot be a {type(value).__name__}.")

    def _hook(self, name: str, function: Any) -> dict[str, Any]:
        if not callable(function):
            raise UsageError(f"{self.name}: `{name}` must be a function.")
        number = next_id()
        self.hooks[number] = Hook(name, function)
        return {"$": "hook", "id": number}

    def _mapping(self, where: str, value: Any) -> Declared:
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return value
        raise UsageError(f"{self.name}.{where} must be a dict whose keys are names.")


def define_backend(
    name: str,
    *,
    ops: Mapping[str, Declared],
    handles: Mapping[str, Declared] | None = None,
    fake: Any = None,
    real: Any = None,
    state: Callable[[], Any] | None = None,
) -> Backend:
    """Declares a backend. docs/python/own-backend.md lists the fields.

    A side is a module, a module's name, or a function that makes an object for each rig.
    Without a `fake`, each operation is a stub.
    """
    backend = Backend(name, handles or {}, ops, fake, real, state)
    backend._mapping("handles", backend.handles)
    backend._mapping("ops", ops)
    backend.json  # noqa: B018 - a mistake should fail at the declaration's own line
    return backend


@functools.cache
def resource_backend(kind: str) -> Backend:
    return Backend(
        kind,
        fake=None,
        real=None,
        state=None,
        is_modeless=True,
        handles={kind: {}},
        ops={
            "create": {"opens": kind, "faults": {"failed": {}}},
            "use": {"uses": 0, "faults": {"failed": {}}},
            "destroy": {"closes": 0, "faults": {"failed": {}, "refused": {"leaves": "live"}}},
        },
    )
