"""Which views and guards a piece of code is part of. A class takes in all that its bases define."""

from collections import defaultdict

from scanner.model.ir import UnitId
from scanner.program.edited_links import EditedLinkTable
from scanner.program.memo import Index, Query, shared
from scanner.program.routes.index import registration_index
from scanner.program.symbols import Program
from scanner.program.targets import Definition

Subclasses = dict[UnitId, list[UnitId]]


@shared
def registered_subclasses(program: Program) -> Subclasses:
    """For each class, the registered views and guards that it is, or is a base of."""
    index, base = program.derived(registration_index), program.base
    if base is not None and index is base.derived(registration_index) and not _has_stale_classes(program, base):
        return base.derived(registered_subclasses)
    subclasses = defaultdict(list)
    for registered in sorted({*index.views, *index.guards}):
        for ancestor in _lineage_of(program, registered):
            subclasses[ancestor].append(registered)
    return dict(subclasses)


def _lineage(program: Program, class_id: UnitId) -> list[UnitId]:
    is_class = program.has(class_id) and program.unit(class_id).kind == "class"
    return [each.unit_id for each in (program.ancestors(class_id) if is_class else ()) if isinstance(each, Definition)]


def _has_stale_classes(program: Program, base: Program) -> bool:
    stale = program.link_table.stale if isinstance(program.link_table, EditedLinkTable) else ()
    return not base.derived(registered_subclasses).keys().isdisjoint(stale)


_lineage_of = Query("lineage", _lineage, list[UnitId], is_local=True)
subclasses_of: Index[UnitId, list[UnitId]] = Index("subclasses", registered_subclasses, Subclasses)
