"""Operators, and the states in which a test is true and false."""

from msgspec.structs import replace

from scanner.dataflow import conditions, folding, text
from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.state import State, join
from scanner.dataflow.tables import is_a_store
from scanner.dataflow.taint import Constraint, common
from scanner.dataflow.values import UNKNOWN, Value, any_of, constant, either, sequence
from scanner.model import ir


def branches(frame: Frame, test: ir.Expr) -> tuple[State | None, State | None]:
    """The states in which `test` is true and false. None is an outcome that cannot happen."""
    value = frame.evaluate(test)
    if value.is_constant:
        return (frame.state, None) if value.constant else (None, frame.state)
    when_true, when_false = conditions.truthiness(value, frame.site(test))
    return frame.state.assuming(when_true), frame.state.assuming(when_false)


def binary(frame: Frame, node: ir.Binary) -> Value:
    op = node.op
    if op in ("and", "or"):
        return _logical(frame, node)
    left, right = frame.evaluate(node.left), frame.evaluate(node.right)
    if op in ("in", "not in") and left.from_request and is_a_store(frame, node.right):
        return UNKNOWN
    if folded := folding.folded_operation(op, left, right):
        return folded
    site = frame.site(node)
    if result := semantics_of(frame.language).binary(frame, node, left, right):
        return result
    if op in folding.COMPARISONS:
        return conditions.comparison(node, left, right, frame.rules.all_kinds, site)
    return text.concatenated((left, right), site) if op == "+" else UNKNOWN


def _logical(frame: Frame, node: ir.Binary) -> Value:
    """`a and b` goes on to `b` when `a` is true, and `a or b` when it is false."""
    goes_on = node.op == "and"
    left = frame.evaluate(node.left)
    if left.is_constant:
        return frame.evaluate(node.right) if bool(left.constant) == goes_on else left
    site = frame.site(node)
    left_stops, left_goes = _by_outcome(conditions.truthiness(left, site), goes_on)
    before = frame.state
    frame.state = before.assuming(left_goes)
    right = frame.evaluate(node.right)
    if frame.ended:  # `valid(x) or abort()`
        frame.ended, frame.state = False, before.assuming(left_stops)
        return left
    before.absorb(frame.state)
    frame.state = before
    right_stops, right_goes = _by_outcome(conditions.truthiness(right, site), goes_on)
    if right.is_constant and bool(right.constant) != goes_on and not left.taints and not right.text:
        return right
    left_stops += _true_of_nothing(frame, node, right_stops, goes_on)
    stops, goes = common(left_stops, left_goes + right_stops), left_goes + right_goes
    value = either(UNKNOWN if goes_on else left, right)
    return replace(value, when_true=goes if goes_on else stops, when_false=stops if goes_on else goes)


def _true_of_nothing(
    frame: Frame, node: ir.Binary, checks: tuple[Constraint, ...], goes_on: bool
) -> tuple[Constraint, ...]:
    """`x and not safe(x)` skips the check only where `x` is empty, which is safe too."""
    is_negated = isinstance(node.left, ir.Unary) and node.left.op == "not"
    if not checks or is_negated == goes_on:
        return ()
    tested = frame.seen.get(id(node.left.operand if isinstance(node.left, ir.Unary) else node.left), UNKNOWN)
    whole = {(taint.root, taint.path) for taint in tested.taints if taint.exact}
    return tuple(check for check in checks if (check.root, check.path) in whole)


def _by_outcome(
    proved: tuple[tuple[Constraint, ...], tuple[Constraint, ...]], goes_on: bool
) -> tuple[tuple[Constraint, ...], ...]:
    return proved[::-1] if goes_on else proved


def unary(frame: Frame, node: ir.Unary) -> Value:
    value = frame.evaluate(node.operand)
    if node.op in ("del", "delete"):
        return _delete(frame, node.operand, shifts=node.op == "del")
    if node.op == "not":
        if value.is_constant:
            return constant(not value.constant)
        when_true, when_false = conditions.truthiness(value, frame.site(node))
        return Value(when_true=when_false, when_false=when_true)
    return constant(-value.constant) if node.op == "-" and isinstance(value.constant, int | float) else UNKNOWN


def _delete(frame: Frame, target: ir.Expr, *, shifts: bool) -> Value:
    """`del` closes the gap that it makes in a list, and `delete` leaves it."""
    if not isinstance(target, ir.Attribute | ir.Index | ir.Slice):
        return UNKNOWN
    owner = frame.seen[id(target.value)]
    if isinstance(target, ir.Slice):
        bounds = [
            frame.seen[id(each)] if each else constant(None) for each in (target.lower, target.upper, target.step)
        ]
        gone = folding.folded_slice(sequence(map(constant, range(len(owner.items or ())))), bounds)
        keys = sorted(gone.items or (), key=lambda key: -int(key.constant or 0)) if gone and owner.whole else [UNKNOWN]
    else:
        keys = [constant(target.name) if isinstance(target, ir.Attribute) else frame.seen[id(target.key)]]
    if isinstance(target, ir.Index):
        semantics_of(frame.language).delete(frame, target, keys[0])
    rest = owner
    for key in keys:
        rest = rest.without(key, shifts=shifts)
    if rest is not owner:
        frame.mutate(target.value, rest)
    return UNKNOWN


def conditional(frame: Frame, node: ir.Conditional) -> Value:
    values, states = [], []
    for state, expr in zip(branches(frame, node.test), (node.then, node.otherwise), strict=True):
        if state is not None:
            frame.state = state
            values.append(frame.evaluate(expr))
            states.append(frame.state)
            frame.ended = False
    frame.state = join(states) or frame.state
    return any_of(values)
