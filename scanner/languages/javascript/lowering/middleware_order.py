"""The one thing that the analysis may know of the order of a file's statements: which `use` calls came first."""

from msgspec.structs import replace

from scanner.model.hashing import digest
from scanner.model.ir import Module, Unit

_MARK = "@turn"


def with_positions(module: Module) -> Module:
    """Put into the key of each top-level statement how many statements, up to itself, add middleware."""
    units, lines, position = [], {}, 0
    for unit in module.units:
        rows = module.lines[unit.key]
        if unit.kind == "statement" and not unit.binds:
            position += any(".use(" in row for row in unit.text)
            if position:
                key = f"{unit.key}{_MARK}{position}"
                unit = replace(unit, key=key, digest=digest(key, unit.text))
        units.append(unit)
        lines[unit.key] = rows
    return replace(module, units=tuple(units), lines=lines) if position else module


def position_of(statement: Unit) -> int:
    return int(statement.key.partition(_MARK)[2] or 0)
