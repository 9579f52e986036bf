"""Who writes the fields that the code under review hands to a sink. Only the field's name ties the two."""

from collections import defaultdict
from collections.abc import Iterator

from scanner.dataflow.facts import is_analysed, is_telling
from scanner.dataflow.inflows import inflow_of
from scanner.dataflow.summaries import flow_of
from scanner.dataflow.traced_code import traced_handler
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, receiver_of

MAX_FIELDS = 4
_MAKE_A_RECORD = ("create", "update", "insert", "save", "add")


def writers_of_fields(program: Program, reviewed: tuple[UnitId, ...]) -> tuple[tuple[str, str], ...]:
    """Each field's name, with one handler that sets a field of that name from the request."""
    names = sorted({name for unit_id in reviewed for name in _fields_at_sinks(program, unit_id)})
    writers = program.derived(_writers) if names else {}
    others = ((name, [each for each in writers.get(name, ()) if each not in reviewed]) for name in names)
    found = ((name, f"{program.unit(by[0]).symbol} ({by[0].path})") for name, by in others if by)
    return tuple(found)[:MAX_FIELDS]


def _fields_at_sinks(program: Program, unit_id: UnitId) -> Iterator[str]:
    if not is_analysed(program, unit_id) or program.is_test(unit_id.path):
        return
    for hit in flow_of(program, unit_id).summary.hits:
        if (is_telling(hit) or inflow_of(program, unit_id).unescaped) and hit.site.unit_id == unit_id:
            yield from hit.taint.path[-1:]
    code, rules = code_of(program, unit_id), program.rules_for(unit_id.path)
    for call in code.index.calls:
        sinks = rules.sinks.get(rules.canonical(code.library(call.callee)), ())
        if any(rules.kinds[sink.kind].stored for sink in sinks):
            yield from (node.name for node in ir.walk(tuple(arguments_of(call))) if isinstance(node, ir.Attribute))


def _writers(program: Program) -> dict[str, list[UnitId]]:
    table, found = route_table(program), defaultdict(list)
    for handler in sorted({route.handler for route in table.routes if not program.is_test(route.handler.path)}):
        code = traced_handler(program, handler, table.request_parameters(handler))
        for store in code.index.stores:
            is_kept = store.how == "field" or (store.how == "keyword" and _makes_a_record(store.holder))
            if is_kept and code.chosen(store.value):
                found[store.name].append(handler)
        for call in filter(_makes_a_record, code.index.calls):
            for name, value in code.passed(call, callee) if (callee := code.callee(call)) else ():
                found[name] += [handler] * bool(code.chosen(value))
    return found


def _makes_a_record(call: ir.Expr | None) -> bool:
    name = called_name(call) if isinstance(call, ir.Call) else ""
    is_a_class = name[:1].isupper() and not name.endswith(("Form", "Response", "Error", "Exception"))
    return is_a_class or (isinstance(call, ir.Call) and name.startswith(_MAKE_A_RECORD) and bool(receiver_of(call)))
