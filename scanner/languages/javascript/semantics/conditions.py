"""What JavaScript's usual tests prove about the data that they look at."""

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on, comparison, negated, starts_with, without_dots
from scanner.dataflow.frame import Frame
from scanner.dataflow.regex_calls import pattern_of
from scanner.dataflow.taint import ADDRESS, TEXT
from scanner.dataflow.values import UNKNOWN, Value, constant
from scanner.model import ir
from scanner.program.outline import spelling


def compared(frame: Frame, node: ir.Binary, left: Value, right: Value) -> Value | None:
    if node.op in ("in", "not in") and left.taints and right.taints:
        return _key_tested(frame, node, left, right)
    if node.op not in ("==", "!="):
        return None
    if right.text and (pieces := _pieces_of_the_address(left)):
        return comparison(node, pieces, right, frame.rules.all_kinds, frame.site(node))
    if left.taints and right.taints:
        return _name_tested(frame, node, left, right) or _name_tested(frame, node, right, left)
    return _segment_tested(frame, node, left) if right.text == ".." else _type_tested(frame, node, right.text)


def beginning_tested(frame: Frame, name: str, receiver: Value, arguments: Arguments) -> Value | None:
    first = arguments.at(0) or UNKNOWN
    if name == "test" and (pattern_of(receiver).text or "").replace("(", "").startswith(r"^\.\."):
        return starts_with(first, constant(".."), arguments.site)
    # Node sends `/\host` as it is, and a browser reads that as `//host`.
    is_half_a_test = name == "startsWith" and first.text == "//" and not any("\\\\" in row for row in frame.unit.text)
    return UNKNOWN if is_half_a_test else None


def _pieces_of_the_address(route: Value) -> Value | None:
    """A router compares the address with its query cut off, if it has one. That says nothing of the query."""
    pieces = tuple(taint for taint in route.taints if ADDRESS in taint.facts and "split" in taint.path)
    return Value(pieces) if 0 < len(pieces) < len(route.taints) else None


def _name_tested(frame: Frame, node: ir.Binary, name: Value, whole: Value) -> Value | None:
    """`path.basename(name) === name`."""
    roots = {taint.root for taint in whole.taints}
    if any(taint.path[-1:] != ("basename",) or taint.root not in roots for taint in name.taints):
        return None
    result = Value(when_true=checks_on(whole, frozenset({"path"}), frame.site(node), "checked to name no folder"))
    return result if node.op == "==" else negated(result)


def _type_tested(frame: Frame, node: ir.Binary, type_name: str | None) -> Value | None:
    """What `typeof x === "string"` proves."""
    test = node.left
    if not isinstance(test, ir.Call) or spelling(test.callee) != "typeof" or type_name is None:
        return None
    facts = frame.rules.all_kinds if type_name in ("number", "boolean", "undefined") else frozenset({TEXT})
    checks = checks_on(frame.seen.get(id(test.args[0]), UNKNOWN), facts, frame.site(node), "checked for its type")
    result = Value(when_false=checks) if type_name == "object" else Value(when_true=checks)
    return result if node.op == "==" else negated(result)


def _segment_tested(frame: Frame, node: ir.Binary, segment: Value) -> Value | None:
    """What `segment === ".."` proves of the path that it was split from."""
    if not segment.taints or any("split" not in taint.path for taint in segment.taints):
        return None
    result = Value(when_false=without_dots(segment, frame.site(node)))
    return result if node.op == "==" else negated(result)


def _key_tested(frame: Frame, node: ir.Binary, key: Value, table: Value) -> Value:
    """`__proto__` is in every object."""
    return comparison(node, key, table, frame.rules.all_kinds - {"prototype"}, frame.site(node))


def is_not_a_number(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    return negated(is_a_number(frame, node, arguments))


def is_a_number(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """`Number(x)` is a number only if all of `x` is one, which `parseInt(x)` does not show."""
    tested = arguments.at(0) or UNKNOWN
    match node.args:
        case (ir.Call(callee=ir.Name(id="Number"), args=(converted,)),):
            tested = frame.seen.get(id(converted), UNKNOWN)
        case _ if spelling(node.callee) == "Number.isNaN":  # false of any string
            tested = UNKNOWN
    return Value(when_true=checks_on(tested, frame.rules.all_kinds, arguments.site, "checked to be a number"))


def has_own(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    if len(node.args) != 2 or len(arguments.positional) != 2:
        return None
    table, key = arguments.positional
    return comparison(ir.Binary(node.row, "in", *node.args[::-1]), key, table, frame.rules.all_kinds, arguments.site)
