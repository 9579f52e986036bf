"""The units whose chunks an edit can have changed.

A chunk looks down (at what the unit refers to), up (at the callers that feed it) and aside (at how routes are served).
A unit may count as touched though its chunk comes out the same. It must never be left out when its chunk changes.
"""

import re
from collections.abc import Iterator

from scanner.dataflow.escaping import files_without_escaping
from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.edited_links import EditedLinkTable
from scanner.program.routes.guards import ENTRY_METHODS, may_check
from scanner.program.routes.heirs import holders, parts
from scanner.program.routes.index import Registrations, registration_index, registrations_anew
from scanner.program.symbols import Program


def touched_units(program: Program) -> set[UnitId] | None:
    """Those of the program and of its base. None where the edit bears on every chunk, as one to a guard does."""
    base, table = program.base, program.link_table
    if base is None or not isinstance(table, EditedLinkTable) or _changes_the_whole(program, base):
        return None
    index, both = program.derived(registration_index), (base, program)
    affected = _affected(program, base, table)
    holding = {holder for each in both for unit_id in affected for holder in holders(each, unit_id)}
    if not holding.isdisjoint(index.guards):
        return None
    views = holding.intersection(index.endpoints)
    served = {part for each in both for view in filter(each.has, views) for part in parts(each, view)}
    called = {callee for each in both for unit_id in filter(each.has, table.stale) for callee in _fed_by(each, unit_id)}
    touched = affected | served | called
    pending = list(touched)
    while pending:
        if program.has(unit_id := pending.pop()):
            fresh = set(_fed_by(program, unit_id)) - touched
            touched |= fresh
            pending += fresh
    # A route with no guard is told of the guards on the others in its file.
    neighbours = (UnitId(path, key) for path in {part.path for part in served} for key in program.scope(path).units)
    return touched.union(each for each in neighbours if any(view in index.endpoints for view in holders(program, each)))


def _fed_by(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    is_test = program.is_test(unit_id.path)
    yield from (callee for callee in program.callees(unit_id) if not is_test or callee.path == unit_id.path)
    if program.unit(unit_id).kind == "function":
        yield from program.children(unit_id)


def _affected(program: Program, base: Program, table: EditedLinkTable) -> set[UnitId]:
    """Also the users of a class that may be a guard. It does not refer to the methods by which it is one."""
    outer = {holder for each in (base, program) for unit_id in table.stale for holder in holders(each, unit_id)}
    kept = (unit_id for unit_id in outer - table.affected if base.has(unit_id) and program.has(unit_id))
    flipped = (each for each in kept if may_check(code_of(base, each)) != may_check(code_of(program, each)))
    affected: set[UnitId] = set()
    fresh = table.affected | table.reaching(flipped)
    while fresh:
        affected |= fresh
        entries = (unit_id for unit_id in fresh if any(name in ENTRY_METHODS for name in re.split("[.#]", unit_id.key)))
        classes = {holder for unit_id in entries for each in (base, program) for holder in holders(each, unit_id)}
        fresh = table.reaching(classes - affected) - affected
    return affected


def _changes_the_whole(program: Program, base: Program) -> bool:
    is_reshaped = any(program.scope(path).shape != base.scope(path).shape for path in program.edited)
    registered = registrations_anew(program) if is_reshaped else program.derived(registration_index).by_unit
    return (
        _not_empty(registered) != _not_empty(base.derived(registration_index).by_unit)
        or program.derived(files_without_escaping) != base.derived(files_without_escaping)
        or any(_statements(program, base, path) != _statements(base, program, path) for path in program.edited)
    )


def _not_empty(by_unit: dict[UnitId, Registrations]) -> dict[UnitId, Registrations]:
    return {unit_id: found for unit_id, found in by_unit.items() if found}


def _statements(program: Program, other: Program, path: str) -> list[str]:
    """The order in which the top-level statements run that both programs have."""
    shared = other.scope(path).units
    return [unit.key for unit in program.modules[path].units if unit.kind == "statement" and unit.key in shared]
