"""The definitions without which a unit cannot be judged: the way to each sink, and the checks on the way in."""

from collections.abc import Iterator

from scanner.checks.guards.layers import ENTRY_METHODS
from scanner.dataflow.facts import is_analysed, is_telling
from scanner.dataflow.summaries import KnownSummaries, flow_of
from scanner.model.ir import UnitId
from scanner.program.name_hints import Words
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import called_name
from scanner.program.targets import Definition
from scanner.program.usages import defining, units_with

DEFENCES = Words(
    "password passwd auth authenticate authenticated authorize authorise authorized permission permissions "
    "verify allow allowed validate valid sanitize sanitise escape safe clean signature csrf throttle"
)
_VALIDATING = ("clean", "validate")
_GUARDING_METHODS = (*ENTRY_METHODS, "test_func", "get_queryset", "get_object", "get_permissions", "setup", "prepare")


def essentials(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    if is_analysed(program, unit_id):
        yield from _inherited_guards(program, unit_id)
        yield from _validators(program, unit_id)
        yield from _unlinked_defences(program, unit_id)
        yield from _ways_to_sinks(program, unit_id)


def _inherited_guards(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    """A framework runs these before a view's own method, so no call names them."""
    unit = program.unit(unit_id)
    owner = unit_id if unit.kind == "class" else UnitId(unit_id.path, unit.parent or "")
    if program.has(owner) and program.unit(owner).kind == "class":
        for ancestor in program.ancestors(owner):
            methods = program.children(ancestor.unit_id) if isinstance(ancestor, Definition) else ()
            yield from (each for each in methods if program.unit(each).symbol.rpartition(".")[2] in _GUARDING_METHODS)


def _validators(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    """The methods by which a form or a schema that the unit makes checks its fields."""
    for call in outline_of(program.unit(unit_id)).calls:
        made = program.definition(unit_id, call.callee) if called_name(call)[:1].isupper() else None
        for ancestor in program.ancestors(made) if made and program.unit(made).kind == "class" else ():
            methods = program.children(ancestor.unit_id) if isinstance(ancestor, Definition) else ()
            yield from (m for m in methods if program.unit(m).symbol.rpartition(".")[2].startswith(_VALIDATING))


def _unlinked_defences(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    """`user.check_password(...)` on an object of unknown type, where the project has one method of that name."""
    for name in sorted({called_name(call) for call in outline_of(program.unit(unit_id)).calls}):
        defined = units_with.get(program, defining(name)) or [] if DEFENCES.within(name) else []
        if len(defined) == 1 and program.unit(defined[0]).parent:
            yield defined[0]


def _ways_to_sinks(program: Program, unit_id: UnitId) -> Iterator[UnitId]:
    for callee in KnownSummaries(program).callees(unit_id).values():
        for hit in callee.summary.hits:
            if is_telling(hit) or hit.danger.precondition == "returned":
                yield from (callee.unit_id, *(step.site.unit_id for step in hit.taint.steps), hit.site.unit_id)
        for taint in callee.summary.returned.all_taints():
            if taint.origin == "request":
                yield from (callee.unit_id, *(step.site.unit_id for step in taint.steps))
    yield from (passing.callee for passing in flow_of(program, unit_id).passings if passing.unescaped)
    if (links := program.links(unit_id)).inferred:  # only the code that made an object shows that it is a sink's
        yield from (each for each in links.references if program.unit(each).kind in ("function", "statement"))
