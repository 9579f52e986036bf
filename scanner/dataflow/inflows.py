"""What reaches a unit's parameters: from the request that it serves, and from its callers."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from scanner.dataflow.entries import request_values
from scanner.dataflow.library_inputs import public_values
from scanner.dataflow.narrowing import narrowed
from scanner.dataflow.project_calls import essence
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import checked
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summaries import ever_coarser, flow_of
from scanner.dataflow.taint import Constraint, Taint, most_telling
from scanner.dataflow.values import UNKNOWN, Value, either, record, sequence
from scanner.model.ir import Site, UnitId
from scanner.program.components import settle
from scanner.program.memo import Query, RecursiveQuery
from scanner.program.symbols import Program

_MOST_SORTS = 8
_MOST_IN_AN_OBJECT = 128
_MOST_ORIGINS = 4  # kept for one parameter, beside those that no other stands for


class Inflow(Struct, frozen=True, omit_defaults=True, gc=False):
    values: dict[str, Value] = {}  # by parameter, or by captured variable
    unescaped: bool = False  # a template that is rendered with no auto-escaping
    checks: tuple[Constraint, ...] = ()  # what a handler's route has made sure of

    def sources(self) -> set[object]:
        return set().union(*(value.sources((name,)) for name, value in self.values.items()))


NO_INFLOW = Inflow()


def _feeders(program: Program, unit_id: UnitId) -> list[UnitId]:
    """The units that hand data to this one. A test's calls say nothing of what happens in production."""
    found = [
        caller for caller in program.callers(unit_id) if caller.path == unit_id.path or not program.is_test(caller.path)
    ]
    parent = program.scope(unit_id.path).parent(program.unit(unit_id))
    if parent is not None and parent.kind == "function" and (outer := UnitId(unit_id.path, parent.key)) not in found:
        found.append(outer)
    return found


def _solve(program: Program, members: list[UnitId]) -> dict[UnitId, Inflow]:
    found = dict.fromkeys(members, NO_INFLOW)

    def gather(member: UnitId) -> None:
        found[member] = _gather(program, member, found)

    settle(members, lambda each: feeders(program, each), gather, ever_coarser(lambda each: found[each].sources()))
    return found


feeders: Query[UnitId, list[UnitId]] = Query("feeders", _feeders, list[UnitId])
inflow_of: RecursiveQuery[Inflow] = RecursiveQuery("inflow", _solve, Inflow, feeders)


def _gather(program: Program, unit_id: UnitId, pending: dict[UnitId, Inflow]) -> Inflow:
    semantics = semantics_of(program.language(unit_id.path))
    values, unescaped = semantics.injected_values(program, unit_id) | request_values(program, unit_id), False
    values = public_values(program, unit_id) | values
    for feeder in feeders(program, unit_id):
        theirs = pending.get(feeder) or inflow_of(program, feeder)
        for passing in flow_of(program, feeder).passings:
            if passing.callee == unit_id:
                rules = program.rules_for(feeder.path)
                substitution = Substitution(rules, theirs.values.get, Site(*feeder, 0))
                unescaped = unescaped or passing.unescaped or theirs.unescaped
                for name, passed in passing.arguments.items():
                    given = substitution.value(passed)
                    if theirs.checks:
                        given = narrowed(rules, checked(given, theirs.checks), theirs.checks)
                    if (value := essence(given, rules.source_owners)) is not UNKNOWN:
                        both = either(values.get(name, value), value)
                        values[name] = _capped(_thinned(semantics.widened(both, rules.all_kinds)))
    if not values:
        return NO_INFLOW
    return Inflow(dict(sorted(values.items())), unescaped, semantics.route_checks(program, unit_id))


def _capped(value: Value) -> Value:
    """A very large object keeps, for each field, the least defended piece of each origin."""
    if not value.fields or len(value.sources()) <= _MOST_IN_AN_OBJECT:
        return value

    def weakest(taints: Iterable[Taint]) -> tuple[Taint, ...]:
        return tuple({t.origin: t for t in sorted(taints, key=lambda taint: -len(taint.facts))}.values())

    fields = {name: Value(weakest(field.all_taints()), field.library) for name, field in value.fields.items()}
    return record(fields, weakest(value.taints), value.library)


def _thinned(value: Value) -> Value:
    """One example of each sort of data is enough, so that one more caller seldom changes what is known."""
    taints = _examples(value.taints)
    if value.fields:
        return record({name: _thinned(field) for name, field in value.fields.items()}, taints, value.library)
    if value.items:
        return sequence(map(_thinned, value.items), whole=value.whole, rest=taints)
    return replace(value, taints=taints)


def _examples(taints: Iterable[Taint]) -> tuple[Taint, ...]:
    sorts: dict[object, Taint] = {}
    for taint in taints:
        sorts.setdefault((taint.origin, taint.facts, taint.built_at), taint)
    kept: list[Taint] = []
    seen = set()
    for taint in sorted(sorts.values(), key=lambda taint: (taint.origin, len(taint.facts))):
        sort = (taint.origin, taint.facts, taint.built_at is None)
        if len(kept) < _MOST_ORIGINS or sort not in seen:
            kept.append(taint)
        seen.add(sort)
    return tuple(most_telling(kept, _MOST_SORTS) if len(kept) > _MOST_SORTS else kept)
