"""The value of each sort of expression."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from scanner.dataflow import folding, operators, text
from scanner.dataflow.calls import call
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import key_of, library_value
from scanner.dataflow.names import PROJECT, outer_value, static_value
from scanner.dataflow.outer_variables import is_own_class, read_class_variable
from scanner.dataflow.project_calls import read_property
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import checked
from scanner.dataflow.tables import as_found
from scanner.dataflow.taint import KEYS, TEXT
from scanner.dataflow.values import UNKNOWN, Value, constant, made_from, overlaid, record, sequence, taints_of
from scanner.model import ir

_NONE = constant(None)
_LITERAL_OPERATORS = frozenset(
    {"$eq", "$ne", "$in", "$nin", "$gt", "$gte", "$lt", "$lte", "$regex", "$search"}
)  # MongoDB reads no further


def _name(frame: Frame, node: ir.Name) -> Value:
    return frame.state.variables.get(node.id) or outer_value(frame, node)


def attribute(frame: Frame, node: ir.Attribute, owner: Value | None = None) -> Value:
    is_called = owner is not None
    owner = owner or frame.evaluate(node.value)
    name, rules = node.name, frame.rules
    if owner.fields and name in owner.fields:
        return owner.fields[name]
    if value := semantics_of(frame.language).attribute(frame, owner, name, is_called=is_called):
        return value
    if frame.callees and not is_called and (value := read_property(frame, node, owner)):
        return value
    if owner is PROJECT or (not is_called and is_own_class(frame, node.value)):
        declared = static_value(frame, frame.program.resolve(frame.unit_id, node), node)
        return declared if is_called else read_class_variable(frame, node, declared)
    value = frame.member(owner, name, node)
    if value.library:
        return semantics_of(frame.language).library_member(frame, node, value)
    on_receiver = isinstance(node.value, ir.Name) and node.value.id in frame.language.receivers
    if on_receiver and name in rules.parameters and not frame.language.declares_types:
        return Value(library=rules.parameters[name])
    if not owner.library and (on_receiver or name in rules.words) and frame.unit.kind != "template":
        known = static_value(frame, frame.program.resolve(frame.unit_id, node), node)
        if known.library and known is not PROJECT:
            return known if known.taints else replace(known, taints=value.taints)
        if known.is_constant:
            return known
    if (
        not is_called
        and not value.from_request
        and f"*.{name}" in rules.sources
        and rules.sources[f"*.{name}"].origin == "request"
    ):
        return library_value(rules, f"*.{name}", frame.site(node))
    return frame.as_declared(node.value, name, value) if value.taints and not is_called else value


def _index(frame: Frame, node: ir.Index) -> Value:
    owner, key = frame.evaluate(node.value), frame.evaluate(node.key)
    if owner.text is not None:
        return folding.folded_index(owner.text, key) or UNKNOWN
    value = semantics_of(frame.language).index(frame, node, owner, key) or frame.member(owner, key_of(key), node)
    if key.taints:
        return as_found(frame, node, node.value, owner, key, value)
    return frame.as_declared(node.value, key.text, value) if value.taints and key.text else value


def _slice(frame: Frame, node: ir.Slice) -> Value:
    value = frame.evaluate(node.value)
    bounds = [frame.evaluate(bound) if bound else _NONE for bound in (node.lower, node.upper, node.step)]
    return folding.folded_slice(value, bounds) or Value(tuple(taint.piece(":") for taint in value.all_taints()))


def _items(frame: Frame, node: ir.Items) -> Value:
    items: list[Value] = []
    later: list[Value] | None = None  # those at positions that are not known
    for written in node.items:
        value = frame.evaluate(written)
        if later is not None:
            later.append(value)
        elif not isinstance(written, ir.Spread):
            items.append(value)
        elif value.whole:
            items += value.items or ()
        else:
            later = [value]
            if not items and len(node.items) > 1 and value.items != ():  # what follows is not the first
                items.append(frame.member(value, "0", node))
    return sequence(items, whole=later is None, rest=taints_of(later or ()))


def _entries(frame: Frame, node: ir.Entries) -> Value:
    made = record({})
    fields: dict[str, Value] = {}  # since the last spread
    for written, entry in node.entries:
        key = frame.evaluate(written) if written else None
        value = frame.evaluate(entry)
        if key is None:
            made, fields = overlaid(overlaid(made, record(fields)), value), {}
        elif key.text in _LITERAL_OPERATORS:
            fields[key_of(key)] = value.mapped(lambda taint: taint.knowing(frozenset({TEXT})))
        elif key.is_constant:
            fields[key_of(key)] = value
        else:
            made = made.with_entry(key, value)
    return overlaid(made, record(fields)) if made.fields or made.taints else record(fields)


def _comprehension(frame: Frame, node: ir.Comprehension) -> Value:
    outside = frame.state
    frame.state = outside.assuming()
    for target, iterable in node.loops:
        frame.assign(target, frame.item_of(frame.evaluate(iterable), node))
    for condition in node.conditions:
        kept, dropped = operators.branches(frame, condition)
        frame.state = kept or frame.state
    element = checked(frame.evaluate(node.element), frame.state.checks)  # a key, by the call that makes its value
    frame.state, frame.ended = outside, False
    if element.fields and KEYS in element.fields:  # `{key: value for ...}`
        return element
    if element.depth:
        return sequence([element], whole=False)
    if len(node.conditions) == len(node.loops) == 1 and dropped and _is_its_item(node):  # if empty, all were dropped
        proved = tuple(check for check in dropped.checks if check not in outside.checks)
        return Value(taints_of([element]), when_false=proved)
    # For `any(...)` and `all(...)`.
    return Value(taints_of([element]), when_true=element.when_true, when_false=element.when_false)


def _is_its_item(node: ir.Comprehension) -> bool:
    target = node.loops[0][0]
    return isinstance(target, ir.Name) and isinstance(node.element, ir.Name) and target.id == node.element.id


def _interpolated(frame: Frame, node: ir.Concat) -> Value:
    parts = [frame.evaluate(part) for part in node.parts]
    return text.concatenated(parts, frame.site(node), [part.row for part in node.parts])


def _bind(frame: Frame, node: ir.Bind) -> Value:
    value = frame.evaluate(node.value)
    frame.assign(node.target, value)
    return value


def _call(frame: Frame, node: ir.Call) -> Value:
    callee = node.callee
    if not isinstance(callee, ir.Attribute):
        return call(frame, node, None, frame.evaluate(callee))
    wrapped = callee.value
    if isinstance(wrapped, ir.Call) and callee.name in semantics_of(frame.language).unwrapping_methods:
        return made_from(*map(frame.evaluate, wrapped.args))
    receiver = frame.evaluate(callee.value)
    return call(frame, node, receiver, attribute(frame, callee, receiver))


EVALUATORS: dict[type, Callable[[Frame, Any], Value]] = {
    ir.Const: lambda frame, node: Value((), "", True, node.value),
    ir.Name: _name,
    ir.Attribute: attribute,
    ir.Index: _index,
    ir.Slice: _slice,
    ir.Call: _call,
    ir.Spread: lambda frame, node: frame.evaluate(node.value),
    ir.Concat: _interpolated,
    ir.Binary: operators.binary,
    ir.Unary: operators.unary,
    ir.Conditional: operators.conditional,
    ir.Items: _items,
    ir.Entries: _entries,
    ir.Comprehension: _comprehension,
    ir.Bind: _bind,
    ir.Lambda: lambda frame, node: Value(function=frame.index_of(node)),
    ir.Nested: lambda frame, node: UNKNOWN,
    ir.Unknown: lambda frame, node: made_from(*[frame.evaluate(operand) for operand in node.operands]),
}
