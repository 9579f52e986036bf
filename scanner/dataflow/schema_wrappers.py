"""A JavaScript helper that is given a request and a schema, and hands back what the schema lets through."""

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.values import Value, record
from scanner.languages.javascript.frameworks.schemas import is_schema
from scanner.languages.javascript.semantics.schemas import validated
from scanner.model import ir
from scanner.program.code import code_of
from scanner.program.outline import spelling

_HOLD_THE_INPUT = frozenset({"query", "body", "params", "data", "value", "input"})


def through_schema(frame: Frame, node: ir.Call, result: Value) -> Value:
    """The helper's own summary also holds the raw data of its failures, and of calls that give it no schema."""
    written = (argument for argument in node.args if spelling(argument).lower().endswith(("schema", "object()")))
    schema = next(written, None)
    if schema is None or not result.from_request or not is_schema(code_of(frame.program, frame.unit_id), schema):
        return result
    if not result.fields or _HOLD_THE_INPUT.isdisjoint(result.fields):
        return _parsed(frame, node, schema, result)
    inputs = {name: _parsed(frame, node, schema, v) for name, v in result.fields.items() if name in _HOLD_THE_INPUT}
    return record(result.fields | inputs, result.taints)


def _parsed(frame: Frame, node: ir.Call, schema: ir.Expr, data: Value) -> Value:
    arguments = Arguments(frame.rules, frame.site(node))
    arguments.positional = [data]
    outcome = validated(frame, ir.Call(node.row, ir.Attribute(node.row, schema, "safeParse")), "safeParse", arguments)
    return outcome.fields["data"] if outcome and outcome.fields else data
