"""Functions that a rule marks as a way in: by a decorator, as a base's method, or in a call that takes them."""

from collections.abc import Iterator

from scanner.dataflow.taint import OPAQUE, TEXT, Taint
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, UnitId
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, last_name, own_name
from scanner.program.targets import Library
from scanner.rules.schema import Entry


def entry_rule(program: Program, unit_id: UnitId) -> Entry | None:
    rules, own = program.rules_for(unit_id.path), program.unit(unit_id).symbol.rpartition(".")[2]
    for name, on in _marks(program, unit_id, own) if rules.entries else ():
        rule = rules.entries.get((name, on))
        if rule and own.startswith(rule.prefix):
            return None if rule.origin == "stored" and program.callers(unit_id) else rule
    return None


def given_by(rule: Entry, unit_id: UnitId, parameter: ir.Parameter) -> Value:
    step = Step(Site(*unit_id, parameter.row), f"`{parameter.name}` comes from {rule.label}", "source")
    is_text = not rule.structured or last_name(parameter.annotation) == "str"
    facts = frozenset({TEXT if is_text else OPAQUE})
    return Value((Taint(rule.origin, f"parameter {parameter.name}", facts=facts, steps=(step,)),))


def _marks(program: Program, unit_id: UnitId, own: str) -> Iterator[tuple[str, str]]:
    unit, rules = program.unit(unit_id), program.rules_for(unit_id.path)
    for mark in unit.decorators:
        yield from _names(program, unit_id, mark.callee if isinstance(mark, ir.Call) else mark, "decorator")
    parent = program.scope(unit_id.path).parent(unit)
    for base in program.ancestors(UnitId(unit_id.path, parent.key)) if parent and parent.bases else ():
        if isinstance(base, Library) and (owner := rules.canonical(f"{base.name}()")):
            yield f"{owner}.{own}", "method"
            if not own.startswith("_"):
                yield f"{owner}.*", "method"
    for user in program.referrers(unit_id):
        for call in outline_of(program.unit(user)).calls if unit_id not in program.callees(user) else ():
            taker = call.callee.callee if isinstance(call.callee, ir.Call) else call.callee  # `server.tool()(read)`
            given = arguments_of(call) if own_name(taker) in rules.entry_words else ()
            listed = (item for each in given for item in (each.items if isinstance(each, ir.Items) else (each,)))
            if any(own_name(each) == own and program.definition(user, each) == unit_id for each in listed):
                yield from _names(program, user, taker, "argument")


def _names(program: Program, at: UnitId, written: ir.Expr, on: str) -> Iterator[tuple[str, str]]:
    library = program.library_name(at, written) or ""
    yield program.rules_for(at.path).canonical(library), on
    yield f"*.{library.rpartition('.')[2] or last_name(written)}", on
