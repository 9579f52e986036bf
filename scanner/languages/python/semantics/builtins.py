"""Python's built-in functions and operators."""

from msgspec.structs import replace

from scanner.dataflow import text
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import TYPE_CHECKED, checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.members import key_of
from scanner.dataflow.semantics import Method
from scanner.dataflow.string_methods import to_text
from scanner.dataflow.taint import JOINED, TEXT
from scanner.dataflow.values import (
    MOST_ITEMS,
    UNKNOWN,
    Value,
    constant,
    made_from,
    overlaid,
    record,
    sequence,
    taints_of,
)
from scanner.model import ir
from scanner.program.outline import spelling


def _isinstance(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value | None:
    if len(node.args) != 2:
        return None
    wanted = spelling(node.args[1])
    facts = (
        frame.rules.all_kinds if wanted in ("int", "float", "bool") else frozenset({TEXT} if wanted == "str" else ())
    )
    return Value(when_true=checks_on(Value(first.taints), facts, arguments.site, TYPE_CHECKED))


def _len(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value:
    size = len(first.text) if first.text is not None else len(first.items or ()) if first.whole else None
    return UNKNOWN if size is None else constant(size)


def _dict(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value:
    return record((first.fields or {}) | arguments.named, first.taints if first.items is None else first.all_taints())


def _getattr(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value | None:
    if len(arguments.positional) < 2:
        return None
    is_by_method = first.library == "web.Request" and spelling(node.args[-1]).endswith(".method")
    return frame.member(first, "POST" if is_by_method else key_of(arguments.positional[1]), node)


def _setattr(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value | None:
    if len(node.args) != 3 or len(arguments.positional) != 3:
        return None
    _, name, value = arguments.positional
    if name.text is not None:
        frame.assign(ir.Attribute(node.row, node.args[0], name.text), value)
    elif spelling(node.args[0]) == "self" and frame.unit.symbol.endswith(".__init__"):  # an object of options
        frame.assign(node.args[0], first.with_entry(UNKNOWN, value))
    return UNKNOWN


def _range(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value:
    """Whether it is empty is all that a loop needs."""
    size = first.constant if len(arguments.all()) == 1 else None
    return sequence([UNKNOWN] * min(size, MOST_ITEMS + 1)) if isinstance(size, int) else UNKNOWN


def _map(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """A function of the project's own is run afterwards, on what this returns."""
    if len(arguments.positional) != 2:
        return None
    item = Arguments(frame.rules, arguments.site)
    item.positional = [frame.item_of(arguments.positional[1], node)]
    if function.library in frame.rules.described:
        return call_by_rule(frame, ir.Call(node.row, node.args[0]), function.library, function, item)
    is_read = function.function >= 0 or spelling(node.args[0]) in ("str", *frame.callees)
    return made_from(*item.positional) if is_read else None


def _zip(frame: Frame, node: ir.Call, first: Value, arguments: Arguments) -> Value:
    """`zip(*pairs)` parts the keys from the values."""
    pair = arguments.more
    if arguments.positional or pair is None or not pair.items:
        return made_from(*arguments.all())
    return sequence(sequence([column], whole=False) for column in pair.items)


FUNCTIONS: dict[str, Method] = {
    "str": to_text,
    "_ gettext ugettext gettext_lazy ugettext_lazy": lambda frame, node, first, arguments: (
        first if first.text and len(arguments.all()) == 1 else None
    ),
    "isinstance": _isinstance,
    "len": _len,
    "dict": _dict,
    "getattr": _getattr,
    "setattr": _setattr,
    "range": _range,
    "staticmethod": lambda frame, node, first, arguments: first,
    "map": _map,
    "zip": _zip,
    "list tuple": lambda frame, node, first, arguments: replace(first) if arguments.positional else sequence(()),
    "all": lambda frame, node, first, arguments: Value(when_true=first.when_true),
    "any bool": lambda frame, node, first, arguments: Value(when_true=first.when_true, when_false=first.when_false),
    "locals": lambda frame, node, first, arguments: record(dict(frame.state.variables)),
    "RequestContext": lambda frame, node, first, arguments: arguments.at(1),
    "Context": lambda frame, node, first, arguments: None if first.fields is None else first,  # Django's
}


def operate(frame: Frame, node: ir.Binary, left: Value, right: Value) -> Value | None:
    """Operators also join lists, paths and mappings, and format text."""
    op, is_by_a_number = node.op, isinstance(right.constant, int | float)
    if op in ("+", "%") and left.library == "markupsafe.Markup()":  # which escapes what is put into it
        return Value(tuple(taint.knowing(frozenset({"html"})) for taint in taints_of([right])), left.library)
    if op == "+" and left.items is not None:
        if left.whole and right.items is not None:
            return sequence(left.items + right.items, whole=right.whole, rest=right.taints)
        return left.holding(right)
    if op == "+" and right.items is not None:  # after a list that is not known, whose first item stays the first
        return sequence([frame.member(left, "0", node)], whole=False, rest=taints_of((left, right)))
    if op == "-" and left.items is not None:  # of two sets
        return made_from(left)
    if op == "%" and not (is_by_a_number and left.text is None):
        return text.percent_formatted(left, right, lambda owner, key: frame.member(owner, key, node), frame.site(node))
    if op == "/" and not is_by_a_number:
        facts = text.below(left) | (set() if right.start else {JOINED})
        joined = right.mapped(lambda taint: taint.knowing(facts))
        return Value(taints_of((left.mapped(text.as_a_folder), joined)), frame.rules.canonical("pathlib.Path()"))
    if op == "|" and left.fields is not None and right.fields is not None:
        return overlaid(left, right)
    return made_from(left, right) if op in ("|", "&", "@", "??") else None
