"""The classes of the whole program by the names that they bind, for languages in which no path leads to a class."""

from typing import Any

from scanner.model.ir import UnitId
from scanner.program.memo import Index, Query


def deriving_from(base: str) -> str:
    """The name that a class binds, beside its own, for each class or interface that it extends or implements."""
    return f"<implements {base}>"


def _classes(program: Any, path: str) -> list[tuple[str, str]]:
    units = program.scope(path).module.units
    return sorted((name, unit.key) for unit in units if unit.kind == "class" for name in unit.binds)


def _by_name(program: Any) -> dict[str, list[UnitId]]:
    found: dict[str, list[UnitId]] = {}
    for path in program.modules:
        for name, key in _classes_in(program, path) if program.language(path).declares_types else ():
            found.setdefault(name, []).append(UnitId(path, key))
    return found


_classes_in = Query("classes", _classes, list[tuple[str, str]], is_local=True)
classes_binding: Index[str, list[UnitId]] = Index("classes by name", _by_name, dict[str, list[UnitId]])
