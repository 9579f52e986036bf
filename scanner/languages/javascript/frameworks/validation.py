"""Fields that are validated before a Node handler runs: by express-validator, or by a schema on the route."""

import re
from collections.abc import Iterable, Iterator, Sequence

from scanner.languages.javascript.frameworks.schemas import (
    Leaves,
    Shape,
    entries_of,
    is_schema,
    leaves_of,
    matching,
    shape_of,
)
from scanner.model import ir
from scanner.model.ir import Expr, UnitId
from scanner.program.code import Code
from scanner.program.outline import spelling
from scanner.program.routes.callbacks import as_written
from scanner.program.routes.registration import items_of
from scanner.program.routes.route import Channel, ValidatedField
from scanner.program.syntax import called_name, chain, receiver_of, strings_in

MATCHED: Channel = ""  # what `matchedData` returns, which holds only the fields that passed

_EVERYWHERE: tuple[Channel, ...] = ("body", "path", "query", "cookie")
_PARTS: dict[str, Channel] = {
    "body": "body", "json": "body", "form": "body", "params": "path", "param": "path", "querystring": "query",
    "query": "query", "cookies": "cookie", "cookie": "cookie", "headers": "header",
}  # fmt: skip
_CHAINS = frozenset({"body", "param", "query", "cookie", "check"})
_CONVERTS = frozenset({"toInt", "toFloat", "toBoolean", "toDate"})
_HARMLESS = frozenset({
    "isInt", "isFloat", "isNumeric", "isDecimal", "isBoolean", "isUUID", "isMongoId", "isAlpha", "isAlphanumeric",
    "isHexadecimal", "isISO8601", "isDate", "isIP", "isFQDN", "isIn", "equals",
})  # fmt: skip
_MAKES_TEXT = frozenset({"trim", "normalizeEmail"})
_APPLIES_A_SCHEMA = re.compile(r"\.(?:(?:safeP|p)arse|validate)(?:Async|Sync)?\(")
_NAMED_PART = re.compile(r"body|query|params")
_READ_PART = re.compile(r"\.(body|query|params)\b")


def validated_fields(
    code: Code, call: ir.Call, middleware: Sequence[tuple[Code, Expr]], handler: UnitId
) -> tuple[ValidatedField, ...]:
    site = code.site(call)
    items = [item for owner, each in middleware for item in _listed(owner, each)]
    chains = [(owner, item) for owner, item in items if owner.library(item).startswith("express-validator.")]
    # A chain only notes what is wrong. Something has to ask for the result.
    askers = [handler, *filter(None, (_function_of(*item) for item in items))] if chains else []
    enforced = any("validationResult" in _text_of(code.other(asker)) for asker in askers)
    is_matched = bool(chains) and "matchedData" in code.other(handler).text
    found = []
    for channels, field, steps in (rule for item in chains for rule in _rules_of(*item)):
        for channel in (*channels, *[MATCHED] * is_matched):
            if leaves := _left_by(steps, enforced or channel == MATCHED):
                found.append(ValidatedField(channel, field.removesuffix(".*"), leaves, site))
    shapes = [part for item in middleware for part in _by_middleware(*as_written(*item))]
    for options in (entries_of(code, argument) for argument in call.args[-2:] if not isinstance(argument, ir.Nested)):
        shapes += _by_part(entries_of(*options["schema"]).items()) if "schema" in options else ()
    found += (ValidatedField(channel, *field, site) for channel, shape in shapes for field in leaves_of(shape))
    return tuple(found)


def _listed(code: Code, expr: Expr) -> list[tuple[Code, Expr]]:
    """The chains in `rules`, in `rules()` and in `validate([...])`, with the expression itself."""
    owner, value = as_written(code, expr)
    if isinstance(value, ir.Items):
        return items_of(owner, value)
    found: list[tuple[Code, Expr]] = [(owner, value)]
    if isinstance(value, ir.Call) and (factory := owner.definition(value.callee)):
        maker = owner.other(factory)
        found += [item for argument in value.args for item in items_of(owner, argument)]
        found += [item for result in maker.index.returns for item in items_of(maker, result.value)]
    return found


def _function_of(code: Code, expr: Expr) -> UnitId | None:
    return code.definition(expr.callee if isinstance(expr, ir.Call) else expr)


def _text_of(code: Code) -> str:
    return "\n".join([code.text, *(code.other(child).text for child in code.program.children(code.unit_id))])


def _rules_of(code: Code, expr: Expr) -> Iterator[tuple[tuple[Channel, ...], str, set[str]]]:
    """Where each field is looked for, its name, and the names of what is done to it."""
    code, expr = code.written(expr)
    calls = [link for link in chain(expr) if isinstance(link, ir.Call)]
    start = calls[-1] if calls and calls[-1].args else None
    if start and called_name(start) == "checkSchema":
        for field, described in entries_of(code, start.args[0]).items():
            steps = entries_of(*described)
            places = strings_in(steps["in"][1] if "in" in steps else start.args[1:])
            negated = {"not"} if any("negated" in entries_of(*step) for step in steps.values()) else set()
            yield _channels(places), field, {*steps, *negated}
    elif start and called_name(start) in _CHAINS:
        patterns = (call.args[0] for call in calls if called_name(call) == "matches" and call.args)
        strict = {"equals" for pattern in patterns if matching(code, pattern) == "harmless"}
        for field in strings_in(start.args[:1]):
            yield _channels([called_name(start)]), field, {*map(called_name, calls), *strict}


def _channels(places: Iterable[str]) -> tuple[Channel, ...]:
    return tuple(_PARTS[place] for place in places if place in _PARTS) or _EVERYWHERE


def _left_by(steps: set[str], enforced: bool) -> Leaves | None:
    tests = steps if enforced and "not" not in steps else set()
    if "if" in steps:
        return None
    if steps & _CONVERTS or tests & _HARMLESS:
        return "harmless"
    if "escape" in steps:
        return "escaped"
    return "text" if steps & _MAKES_TEXT or tests & {"isString", "isEmail"} else None


def _by_part(parts: Iterable[tuple[str, tuple[Code, Expr]]]) -> list[tuple[Channel, Shape]]:
    return [(_PARTS[name], shape_of(*schema)) for name, schema in parts if name in _PARTS]


def _by_middleware(code: Code, expr: Expr) -> list[tuple[Channel, Shape]]:
    """`validate(schema)`, `celebrate({ body: schema })`, or a function that applies a schema of its own."""
    function = _function_of(code, expr)
    text = _text_of(code.other(function)) if function else ""
    if function and not _APPLIES_A_SCHEMA.search(text):
        return []
    if not isinstance(expr, ir.Call):
        return list(_applied_in(code.other(function))) if function else []
    for argument in expr.args:
        parts = entries_of(code, argument)
        if any(is_schema(*part) or any(is_schema(*f) for f in entries_of(*part).values()) for part in parts.values()):
            return _by_part(parts.items())
        if is_schema(code, argument):
            shape = shape_of(code, argument)
            if isinstance(shape, dict) and all(name in _PARTS and isinstance(shape[name], dict) for name in shape):
                return [(_PARTS[name], part) for name, part in shape.items()]
            named = (*strings_in(tuple(each for each in expr.args if isinstance(each, ir.Const))),)
            named += (*_NAMED_PART.findall(spelling(expr.callee).lower()), *_READ_PART.findall(text), "body")
            return [(_channels(named)[0], shape)]
    return []


def _applied_in(middleware: Code) -> Iterator[tuple[Channel, Shape]]:
    for call in middleware.index.calls:
        part = _READ_PART.search(spelling(call.args[0])) if call.args else None
        if part and part.end() == len(part.string) and is_schema(middleware, receiver_of(call)):
            yield _PARTS[part[1]], shape_of(middleware, receiver_of(call))
