"""The methods of strings and regular expressions, where JavaScript's differ from those of other languages."""

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.regex_calls import call_regex, note_cost, pattern_of
from scanner.dataflow.taint import ADDRESS, TEXT
from scanner.dataflow.values import (
    UNKNOWN,
    Value,
    constant,
    made_from,
    record,
)
from scanner.languages.javascript.semantics.conditions import beginning_tested
from scanner.languages.javascript.semantics.replacements import replaced
from scanner.model import ir
from scanner.program.syntax import text_of
from scanner.program.targets import Record

# Anything but a string either becomes one, or has no such method.
_MAKES_TEXT = frozenset({"toString", "toLowerCase", "toUpperCase", "trim"})
_CUTS = frozenset({"slice", "substring", "substr"})
TEXT_METHODS = _MAKES_TEXT | _CUTS | {"test", "exec", "match", "search", "startsWith", "split", "replace", "replaceAll"}


def call_on_text(frame: Frame, node: ir.Call, name: str, receiver: Value, arguments: Arguments) -> Value | None:
    first = arguments.at(0) or UNKNOWN
    if name in ("test", "startsWith") and (result := beginning_tested(frame, name, receiver, arguments)):
        return result
    if name in ("test", "exec") and isinstance(node.callee, ir.Attribute) and first.taints:
        arguments.receiver = _with_its_pattern(frame, node.callee.value, receiver)
    if name in ("match", "search") and first.library == "RegExp()":
        swapped = Arguments(frame.rules, arguments.site, _with_its_pattern(frame, node.args[0], first))
        swapped.positional = [receiver]
        return call_regex(frame, "RegExp().exec", swapped)
    if name == "split" and first.library == "RegExp()":
        note_cost(frame, pattern_of(first), receiver, arguments, name)
    if any(ADDRESS in taint.facts for taint in receiver.taints) and _cuts_the_slash(name, arguments):
        return receiver.mapped(lambda taint: replace(taint.piece(name), facts=taint.facts - {ADDRESS}))
    if name in ("replace", "replaceAll") and (result := replaced(frame, node, receiver, arguments)):
        return result
    if name in _CUTS and not receiver.depth and [each.constant for each in arguments.positional] == [0, 1]:
        return made_from(receiver).mapped(lambda taint: taint.knowing(frozenset({"html"})))  # an initial
    if name == "toString" and first.text in ("base64", "base64url", "hex"):
        return UNKNOWN
    if name in _MAKES_TEXT and receiver.taints:
        return Value(_as_text(receiver).taints, start=receiver.start)
    return None


def _cuts_the_slash(name: str, arguments: Arguments) -> bool:
    """What a proxy finds after its own prefix is a whole address."""
    first, second = arguments.at(0) or UNKNOWN, arguments.at(1)
    if name in _CUTS:
        return first.constant == 1 and second is None
    sought = (pattern_of(first).text if first.library == "RegExp()" else first.text) or ""
    is_a_prefix = sought.startswith(("^", "/")) and sought.endswith("/")
    return name == "replace" and is_a_prefix and second is not None and second.text == ""


def _with_its_pattern(frame: Frame, written: ir.Expr, value: Value) -> Value:
    """A regular expression that is kept in an object, as a lexer keeps its rules."""
    if value.library != "RegExp()" or value.fields or not isinstance(written, ir.Attribute):
        return value
    table = frame.program.follow(frame.unit_id, written.value)
    entries = table.literal.entries if isinstance(table, Record) else ()
    made = next((entry for key, entry in entries if text_of(key) == written.name), None)
    pattern = text_of(made.args[0]) if isinstance(made, ir.Call) and made.args else None
    return record({"<first>": constant(pattern)}, library=value.library) if pattern else value


def _as_text(value: Value) -> Value:
    return made_from(value).mapped(lambda taint: taint.knowing(frozenset({TEXT})))
