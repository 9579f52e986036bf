"""What a framework passes to the functions that it calls."""

from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.taint import OPAQUE, TEXT, Taint
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, UnitId
from scanner.program.outline import spelling
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program

_PLACES = {
    "path": "the address",
    "query": "the query string",
    "body": "the request's body",
    "cookie": "a cookie",
    "header": "a request header",
    "form": "a form field",
    "graphql": "a GraphQL argument",
    "message": "a WebSocket message",
}
_UNCHECKED_TYPES = frozenset({"?", "dict", "Dict", "Any", "any", "object"})


def request_values(program: Program, unit_id: UnitId) -> dict[str, Value]:
    parameters = program.unit(unit_id).parameters
    if not parameters:
        return {}
    filled = {each.name: each for each in route_table(program).request_parameters(unit_id)}
    request = Value(library=program.rules_for(unit_id.path).parameters.get("request", ""))
    values = {name: request for name, each in filled.items() if each.kind == "request"}
    for parameter in parameters:
        if (each := filled.get(parameter.name)) and each.kind == "data":
            values[parameter.name] = sent(unit_id, parameter, each.channel)
    return semantics_of(program.language(unit_id.path)).entry_values(program, unit_id, values)


def sent(unit_id: UnitId, parameter: ir.Parameter, channel: str) -> Value:
    annotation = parameter.annotation
    declared = spelling(annotation.value if isinstance(annotation, ir.Index) else annotation)
    facts = {TEXT}
    if channel in ("body", "message") and declared != "str":
        facts = {OPAQUE} if declared in _UNCHECKED_TYPES else {OPAQUE, TEXT}
    if declared == "bytes":  # a file's content, not its name
        facts.add("path")
    note = f"`{parameter.name}` comes from {_PLACES.get(channel, 'the request')}"
    step = Step(Site(*unit_id, parameter.row), note, "source")
    return Value((Taint("request", f"parameter {parameter.name}", facts=frozenset(facts), steps=(step,)),))
