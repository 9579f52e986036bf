"""The units of one file, by key and by the names that they bind."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from scanner.model.ir import Module, Unit
from scanner.program.language import Filters, Language
from scanner.program.memo import Memo, Tables
from scanner.program.outline import outline_of


def unshadowed(exported: str) -> str:
    """A second name for an exported function, which no variable can have."""
    return f"<exports {exported}>"


class FileScope:
    def __init__(self, module: Module, language: Language, memo: Memo) -> None:
        self.language = language
        self._module, self._memo, self._path = module, memo, module.path
        # Sorted by key, so that the order in which units are shown decides nothing.
        self._units = {unit.key: unit for unit in sorted(module.units, key=lambda unit: unit.key)}
        self._bound: dict[tuple[str | None, str], list[Unit]] = {}
        self._children: dict[str | None, list[Unit]] = {}
        self._assigning: dict[str | None, dict[str, list[Unit]]] = {}
        for unit in self._units.values():
            self._children.setdefault(unit.parent, []).append(unit)
            for name in unit.binds:
                self._bound.setdefault((unit.parent, name), []).append(unit)
        self.units: Mapping[str, Unit] = memo.watched(f"units {self._path}", self._units)
        self.lines = memo.watched(f"lines {self._path}", module.lines)
        self._bindings = memo.watched(f"bindings {self._path}", self._bound)

    def tables(self) -> Tables:
        """All that a query can read of the file."""
        tables: dict[str, Mapping[Any, object]] = {
            "units": self._units,
            "lines": self._module.lines,
            "bindings": self._bound,
            "children": self._children,
            "keys": {scope: [unit.key for unit in units] for scope, units in self._children.items()},
            "fields": {(scope, name): by for scope in self._children for name, by in self._fields(scope).items()},
            "file": {"module": self._module, "stars": self._star_importers, "filters": self._filters},
        }
        return {f"{name} {self._path}": table for name, table in tables.items()}

    def binding(self, scope: str | None, name: str) -> list[Unit]:
        """The units that bind `name` directly inside the unit `scope`, or at the top level."""
        return self._bindings.get((scope, name)) or []

    def children(self, scope: str | None) -> list[Unit]:
        self._memo.note(f"children {self._path}", scope)
        return self._children.get(scope, [])

    def child_keys(self, scope: str) -> list[str]:
        self._memo.note(f"keys {self._path}", scope)
        return [unit.key for unit in self._children.get(scope, ())]

    def is_constructor(self, function: Unit) -> bool:
        """Whether it is given methods, and is none itself."""
        return not function.is_member and any(child.is_member for child in self.children(function.key))

    def assigning(self, scope: str, field: str) -> list[Unit]:
        """The units directly inside `scope` that assign to an attribute of this name."""
        self._memo.note(f"fields {self._path}", (scope, field))
        return self._fields(scope).get(field, [])

    def parent(self, unit: Unit) -> Unit | None:
        return None if unit.parent is None else self.units.get(unit.parent)

    @property
    def module(self) -> Module:
        self._memo.note(f"file {self._path}", "module")
        return self._module

    @property
    def star_importers(self) -> list[Unit]:
        self._memo.note(f"file {self._path}", "stars")
        return self._star_importers

    @property
    def filters(self) -> Filters:
        self._memo.note(f"file {self._path}", "filters")
        return self._filters

    def _fields(self, scope: str | None) -> dict[str, list[Unit]]:
        if scope not in self._assigning:
            fields: dict[str, list[Unit]] = {}
            for unit in self._children.get(scope, ()):
                for name in {name for _, name in outline_of(unit).fields}:
                    fields.setdefault(name, []).append(unit)
            self._assigning[scope] = fields
        return self._assigning[scope]

    @cached_property
    def _star_importers(self) -> list[Unit]:
        starred = (unit for unit in self._children.get(None, ()) if unit.kind in ("import", "statement"))
        return [unit for unit in starred if any("*" in row for row in unit.text) and outline_of(unit).stars]

    @cached_property
    def _filters(self) -> Filters:
        return self.language.template_filters(self._units.values())
