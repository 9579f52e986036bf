"""Data that has passed a schema of Zod, Joi or Yup: what the schema declares a number or a choice is harmless."""

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.taint import TEXT, Constraint
from scanner.dataflow.values import UNKNOWN, Value, record, taints_of
from scanner.languages.javascript.frameworks.schemas import ITEMS, OTHERS, Shape, is_schema, leaves_of, shape_of
from scanner.languages.javascript.semantics.arrays import array_of
from scanner.model import ir
from scanner.model.findings import Step
from scanner.program.code import code_of
from scanner.program.outline import spelling

_PARSES = frozenset({"parse", "parseAsync", "validate", "validateAsync", "validateSync"})
_PARSES_SAFELY = frozenset({"safeParse", "safeParseAsync"})
_TESTS = frozenset({"isValid", "isValidSync"})
_HOLD_THE_INPUT = frozenset({"query", "body", "params", "data", "value", "input"})
_METHODS = _PARSES | _PARSES_SAFELY | _TESTS


def validated(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    if name not in _METHODS or not isinstance(node.callee, ir.Attribute):
        return None
    code, schema, data = code_of(frame.program, frame.unit_id), node.callee.value, arguments.at(0) or UNKNOWN
    shape: Shape = "harmless"  # a schema that is out of sight is believed, as a function named as a validator is
    if is_read := is_schema(code, schema):
        shape = shape_of(code, schema)
    elif name not in _PARSES_SAFELY and not spelling(schema).lower().endswith("schema"):
        return None
    result, checks = _within(frame, node, shape, data), _proved(frame, node, shape if is_read else "text", data)
    if name in _TESTS:
        return Value(when_true=checks)
    if name in _PARSES_SAFELY:
        return record({"data": result, "success": Value(when_true=checks), "error": Value(when_false=checks)})
    if name == "validate" and not code.library(schema).startswith("yup"):  # Joi's, which throws nothing
        return record({"value": result, "error": Value(when_false=checks)})
    frame.assume(checks)
    return result


def _within(frame: Frame, node: ir.Call, shape: Shape, data: Value) -> Value:
    if shape == "harmless":
        return UNKNOWN
    if shape is None:
        return data
    if not isinstance(shape, dict):
        step = Step(frame.site(node), "validated as text", "sanitiser")
        return Value(tuple(taint.knowing(frozenset({TEXT}), step) for taint in taints_of([data])))
    fields = {name: _within(frame, node, field, frame.member(data, name, node)) for name, field in shape.items()}
    if ITEMS in fields:
        return array_of([fields[ITEMS]])
    return record(fields, data.taints if fields.pop(OTHERS, None) else ())


def _proved(frame: Frame, node: ir.Call, shape: Shape, data: Value) -> tuple[Constraint, ...]:
    """What is known of the data itself, for code that goes on to use that and not the schema's result."""
    checks: tuple[Constraint, ...] = ()
    for name, leaves in leaves_of(shape, "data") if data.taints or data.depth else ():
        field = data
        for part in name.split(".")[1:]:
            field = frame.member(field, part, node)
        facts = frame.rules.all_kinds if leaves == "harmless" else frozenset({TEXT})
        checks += checks_on(field, facts, frame.site(node), "validated by a schema")
    return checks


def attempted(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    """`Joi.attempt(data, schema)` and `Joi.assert(data, schema)`."""
    if len(node.args) < 2:
        return None
    shape, data = shape_of(code_of(frame.program, frame.unit_id), node.args[1]), arguments.at(0) or UNKNOWN
    frame.assume(_proved(frame, node, shape, data))
    return _within(frame, node, shape, data)


def tested_by_ajv(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    owner, compiled = code_of(frame.program, frame.unit_id).written(node.callee)
    if not isinstance(compiled, ir.Call) or not compiled.args:
        return None
    return Value(when_true=_proved(frame, node, shape_of(owner, compiled.args[0]), arguments.at(0) or UNKNOWN))


def through_schema(frame: Frame, node: ir.Call, result: Value) -> Value:
    """For a helper that is given a schema. Its own summary also holds the raw data of its failures."""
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
