"""The units of one file, by key and by the names that they bind."""

from functools import cached_property

from scanner.model.hashing import digest
from scanner.model.ir import Module, Unit
from scanner.program.language import Filters, Language
from scanner.program.outline import outline_of

_NOTHING: dict[str, list[Unit]] = {}


class FileScope:
    def __init__(self, module: Module, language: Language) -> None:
        self.module = module
        self.language = language
        # Sorted by key, so that the order in which units are shown decides nothing.
        self.units = {unit.key: unit for unit in sorted(module.units, key=lambda unit: unit.key)}
        self._bound: dict[str | None, dict[str, list[Unit]]] = {}
        self._children: dict[str | None, list[Unit]] = {}
        for unit in self.units.values():
            self._children.setdefault(unit.parent, []).append(unit)
            for name in unit.binds:
                self._bound.setdefault(unit.parent, {}).setdefault(name, []).append(unit)

    def binding(self, scope: str | None, name: str) -> list[Unit]:
        """The units that bind `name` directly inside the unit `scope`, or at the top level."""
        return self._bound.get(scope, _NOTHING).get(name, [])

    def children(self, scope: str | None) -> list[Unit]:
        return self._children.get(scope, [])

    def parent(self, unit: Unit) -> Unit | None:
        return None if unit.parent is None else self.units.get(unit.parent)

    @cached_property
    def star_importers(self) -> list[Unit]:
        starred = (unit for unit in self.children(None) if unit.kind in ("import", "statement"))
        return [unit for unit in starred if any("*" in row for row in unit.text) and outline_of(unit).stars]

    @cached_property
    def filters(self) -> Filters:
        return self.language.template_filters(self.units.values())

    @cached_property
    def digest(self) -> str:
        return digest(self.module.path, self.module.language, [unit.digest for unit in self.units.values()])

    @cached_property
    def shape(self) -> str:
        """A hash of everything but what its functions say."""
        parts = [unit.key if unit.kind == "function" else unit.digest for unit in self.units.values()]
        return digest(self.module.path, parts, list(self.filters.items()))
