"""What a schema of Zod, Joi, Yup, TypeBox, fluent-json-schema or plain JSON Schema lets through."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, TypeAlias

from scanner.dataflow.patterns import admitted
from scanner.model import ir
from scanner.model.ir import Expr
from scanner.program.code import Code
from scanner.program.routes.callbacks import as_written
from scanner.program.syntax import called_name, last_name, receiver_of, text_of

Leaves = Literal["harmless", "escaped", "text"]
Shape: TypeAlias = "Leaves | dict[str, Shape] | None"  # None lets anything through

ITEMS = "*"  # in a shape: each item of an array
OTHERS = "..."  # in a shape: fields that it does not name are kept

_LIBRARIES = ("zod", "joi", "@hapi.joi", "celebrate.Joi", "yup", "@sinclair.typebox", "typebox", "fluent-json-schema")
_MOST_STEPS = 2_000  # for one schema, since schemas may use each other in exponentially many ways
_DEEPEST = 24
_HARMLESS = frozenset({
    "number", "int", "integer", "bigint", "boolean", "bool", "date", "datetime", "isodate", "enum", "nativeenum",
    "literal", "const", "null", "uuid", "guid", "cuid", "cuid2", "ulid", "nanoid", "valid", "oneof", "alphanum", "hex",
    "token", "ip", "ipv4", "ipv6", "date-time", "time", "hostname",
})  # fmt: skip
_ADDS_FIELDS = frozenset({
    "object", "strictobject", "looseobject", "keys", "shape", "extend", "merge", "append", "concat", "and", "partial",
})  # fmt: skip
_WRAPS = frozenset({"optional", "nullable", "nullish", "pipe", "preprocess"})
_LISTS = frozenset({"array", "items", "of"})
_CHOOSES = frozenset({"or", "union", "discriminatedunion", "alternatives", "try"})
_UNCHECKED = frozenset({"any", "unknown", "record", "mixed", "json", "custom"})
_KEEPS_OTHERS = frozenset({"passthrough", "loose", "looseobject", "catchall", "unknown"})
_REFINES = frozenset({"refine", "test"})
_NAMED_AS_VALIDATOR = re.compile(r"is(?:Valid|Allowed|Safe)(?!Ur|UR|Json|JSON|Email|Pass)")
_SPECIAL_CHARACTERS = frozenset("'\"`<>;|&$(){}/\\")


def is_schema(code: Code, expr: Expr | None) -> bool:
    return code.library(expr).startswith(_LIBRARIES)


def shape_of(code: Code, expr: Expr | None) -> Shape:
    return _Reader().read(code, expr, _DEEPEST)


def leaves_of(shape: Shape, prefix: str = "") -> Iterator[tuple[str, Leaves]]:
    """Each field that is checked, by its dotted name."""
    if isinstance(shape, dict):
        for name, inner in shape.items():
            yield from leaves_of(inner, f"{prefix}.{name}" if prefix else name)
    elif shape and prefix:
        yield prefix, shape


def matching(code: Code, pattern: Expr | None) -> Leaves:
    """What is left of text that matches. A pattern that is out of sight is believed."""
    written = code.written(pattern)[1] if pattern else None
    text = text_of(written.args[0] if isinstance(written, ir.Call) and written.args else written)
    characters = admitted(text, from_start=False, to_end=False) if text else None
    return "harmless" if characters is None or characters.isdisjoint(_SPECIAL_CHARACTERS) else "text"


def entries_of(code: Code, expr: Expr | None, depth: int = 3) -> dict[str, tuple[Code, Expr]]:
    """The entries of an object literal, with those that it spreads."""
    owner, value = as_written(code, expr) if expr else (code, None)
    found: dict[str, tuple[Code, Expr]] = {}
    for key, item in value.entries if isinstance(value, ir.Entries) and depth else ():
        if key is None:
            found |= entries_of(owner, item, depth - 1)
        else:
            found[text_of(key) or last_name(key).lower()] = (owner, item)
    return found


class _Reader:
    def __init__(self) -> None:
        self._steps = 0

    def read(self, code: Code, expr: Expr | None, depth: int) -> Shape:
        """A part that is out of sight is believed to let through no structure of the client's choosing."""
        self._steps += 1
        if expr is None or depth == 0 or self._steps > _MOST_STEPS:
            return "text"
        code, expr = as_written(code, expr)
        if isinstance(expr, ir.Entries):
            return self._literal(code, expr, depth - 1)
        if isinstance(expr, ir.Attribute) and expr.name == "shape":
            return self.read(code, expr.value, depth - 1)
        return self._call(code, expr, depth - 1) if isinstance(expr, ir.Call) else "text"

    def _literal(self, code: Code, literal: ir.Entries, depth: int) -> Shape:
        entries = entries_of(code, literal)
        kind = text_of(entries["type"][1]) if "type" in entries else None
        if "properties" in entries and not is_schema(*entries["properties"]):
            entries = entries_of(*entries["properties"])
        elif kind == "array":
            return _array_of(self.read(*entries["items"], depth)) if "items" in entries else None
        elif kind or ("enum" in entries and not is_schema(*entries["enum"])):
            return _json_scalar(kind, entries)
        return {name: self.read(*item, depth) for name, item in entries.items()}

    def _call(self, code: Code, call: ir.Call, depth: int) -> Shape:
        name, receiver = called_name(call).lower(), receiver_of(call)
        if factory := code.definition(call.callee):
            maker = code.other(factory)
            made = [self.read(maker, result.value, depth) for result in maker.index.returns[-1:]]
            given = [self.read(code, argument, depth) for argument in call.args]
            return _joined([*made, *given]) or next(iter(made), "text")
        if name in _HARMLESS or (name == "format" and call.args and _is_harmless_format(call.args[0])):
            return "harmless"
        if name in ("regex", "pattern", "matches") and call.args and matching(code, call.args[0]) == "harmless":
            return "harmless"
        if name in _REFINES and call.args and _allows_only_some(code, call.args[-1 if name == "test" else 0]):
            return "harmless"
        if name == "string":  # TypeBox takes JSON Schema's options
            return _json_scalar(name, entries_of(code, call.args[0] if call.args else None))
        if name in _WRAPS and call.args:
            return self.read(code, call.args[-1], depth)
        if name in _LISTS:
            return _array_of(self.read(code, call.args[0] if call.args else receiver, depth))
        if name in _CHOOSES:
            listed = [item for given in call.args for item in getattr(given, "items", (given,))]
            choices = [choice for choice in (*listed, *[receiver] * (name == "or")) if not isinstance(choice, ir.Const)]
            return _weakest([self.read(code, choice, depth) for choice in choices])
        before = self.read(code, receiver, depth)
        if name in _ADDS_FIELDS or name == "prop" or (name in _KEEPS_OTHERS and isinstance(before, dict)):
            added = self._added(code, call, depth) if name == "prop" or name in _ADDS_FIELDS else None
            return _joined([before, added, {OTHERS: None} if name in _KEEPS_OTHERS else None]) or None
        return None if name in _UNCHECKED else before

    def _added(self, code: Code, call: ir.Call, depth: int) -> Shape:
        field = text_of(call.args[0]) if len(call.args) > 1 else None
        if field:
            return {field: self.read(code, call.args[1], depth)}
        return self.read(code, call.args[0], depth) if call.args else None


def _allows_only_some(code: Code, test: Expr) -> bool:
    """`(zone) => ZONES.includes(zone)`, or a function that is named as a validator."""
    result = test.body[-1] if isinstance(test, ir.Lambda) and len(test.body) == 1 else None
    if not isinstance(test, ir.Lambda) or not isinstance(result, ir.Return):
        return bool(_NAMED_AS_VALIDATOR.match(last_name(test)))
    call = result.value
    if not isinstance(call, ir.Call) or not test.parameters or not call.args:
        return False
    name, is_on_the_value = called_name(call), ir.dotted_name(call.args[0]) == test.parameters[0].name
    is_strict = name in ("includes", "has") or (name == "test" and matching(code, receiver_of(call)) == "harmless")
    return is_on_the_value and (is_strict or bool(_NAMED_AS_VALIDATOR.match(name)))


def _json_scalar(kind: str | None, entries: dict[str, tuple[Code, Expr]]) -> Shape:
    if "enum" in entries or kind in _HARMLESS or ("format" in entries and _is_harmless_format(entries["format"][1])):
        return "harmless"
    if kind != "string":
        return None
    return matching(*entries["pattern"]) if "pattern" in entries else "text"


def _is_harmless_format(written: Expr) -> bool:
    return (text_of(written) or last_name(written)).lower() in _HARMLESS


def _array_of(item: Shape) -> Shape:
    return {ITEMS: item} if isinstance(item, dict) else item


def _joined(shapes: Iterable[Shape]) -> dict[str, Shape]:
    return {name: field for shape in shapes if isinstance(shape, dict) for name, field in shape.items()}


def _weakest(shapes: list[Shape]) -> Shape:
    objects = [shape for shape in shapes if isinstance(shape, dict)]
    if objects and len(objects) == len(shapes):
        return {name: _weakest([each[name] for each in objects if name in each]) for name in _joined(objects)}
    return None if objects or None in shapes else "text" if "text" in shapes or not shapes else "harmless"
