"""Which views and guards a piece of code is part of. A class takes in all that its bases define."""

from collections import defaultdict
from collections.abc import Iterator

from scanner.model.ir import UnitId
from scanner.program.edited_links import EditedLinkTable
from scanner.program.routes.index import registration_index
from scanner.program.symbols import Program
from scanner.program.targets import Definition

Subclasses = dict[UnitId, list[UnitId]]


def registered_subclasses(program: Program) -> Subclasses:
    """For each class, the registered views and guards that it is, or is a base of."""
    index, base = program.derived(registration_index), program.base
    if base is not None and index is base.derived(registration_index) and not _has_stale_classes(program, base):
        return base.derived(registered_subclasses)
    subclasses = defaultdict(list)
    for registered in sorted({*index.views, *index.guards}):
        if program.has(registered) and program.unit(registered).kind == "class":
            for ancestor in _lineage(program, registered):
                subclasses[ancestor].append(registered)
    return dict(subclasses)


def holders(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    """The unit, those that it is defined inside, and their subclasses."""
    subclasses, scope = program.derived(registered_subclasses), program.scope(unit_id.path)
    unit = scope.units.get(unit_id.key)
    while unit is not None:
        holder = UnitId(unit_id.path, unit.key)
        yield from (holder, *subclasses.get(holder, ()))
        unit = scope.parent(unit)


def parts(program: Program, unit_id: UnitId) -> list[UnitId]:
    """The unit, a class's bases, and all that is defined inside them."""
    is_class = program.unit(unit_id).kind == "class"
    return program.with_descendants(_lineage(program, unit_id) if is_class else [unit_id])


def _lineage(program: Program, class_id: UnitId) -> list[UnitId]:
    return [each.unit_id for each in program.ancestors(class_id) if isinstance(each, Definition)]


def _has_stale_classes(program: Program, base: Program) -> bool:
    stale = program.link_table.stale if isinstance(program.link_table, EditedLinkTable) else ()
    return not base.derived(registered_subclasses).keys().isdisjoint(stale)
