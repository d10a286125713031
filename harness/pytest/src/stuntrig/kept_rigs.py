"""A fixture of a wider scope that opens handles keeps its rig open, for the tests that use it."""

from collections.abc import Collection

from .plain_rig import PlainRig


class KeptRigs:
    def __init__(self) -> None:
        #: By rig: its fixtures that have not been torn down, and the name of each.
        self._keepers: dict[PlainRig, dict[object, str]] = {}

    def keep(self, rig: PlainRig, fixture: object, name: str) -> None:
        self._keepers.setdefault(rig, {})[fixture] = name

    def let_go(self, fixture: object) -> None:
        for keepers in self._keepers.values():
            keepers.pop(fixture, None)

    def is_kept(self, rig: PlainRig) -> bool:
        return bool(self._keepers.get(rig))

    def rig_for(self, names: Collection[str]) -> PlainRig | None:
        """The rig of one of those fixtures."""
        for rig, keepers in self._keepers.items():
            if not rig.is_closed and any(name in names for name in keepers.values()):
                return rig
        return None

    def take_unkept(self) -> list[PlainRig]:
        unkept = [rig for rig, keepers in self._keepers.items() if not keepers]
        for rig in unkept:
            del self._keepers[rig]
        return unkept
