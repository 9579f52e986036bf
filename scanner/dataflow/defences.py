"""The code that stands between a flow's source and its sink: what someone who dismisses the finding relies on.

The analysis lists only defences that it knows to work, and then reports nothing. Those on a reported flow are the
ones that it did not recognise, so they are found by their place: a call that the value passes through, a condition
that can keep it from the sink, and the same inside the project's functions that those call.
"""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from scanner.model import ir
from scanner.program.routes.route import Guard
from scanner.program.symbols import Program
from scanner.program.targets import Variable

MAX_DEPTH = 2  # of calls followed
_BUILDERS = frozenset({"format", "join", "concat"})  # they put a value into a string, and leave it as it is
_EXITS = frozenset({"abort", "exit"})


class Defence(NamedTuple):
    unit_id: ir.UnitId
    code: ir.Node | tuple[ir.Node, ...]


def defences_on(program: Program, sites: Iterable[ir.Site]) -> list[Defence]:
    """`sites` are the steps of a flow in their order, each on the first row of its statement."""
    rows: dict[ir.UnitId, set[int]] = {}
    for site in sites:
        rows.setdefault(site.unit_id, set()).add(site.row)
    units = list(rows)
    return [
        defence
        for index, unit_id in enumerate(units)
        for defence in _leading_to(program, unit_id, rows[unit_id], MAX_DEPTH, units[index + 1 :])
    ]


def defences_of(program: Program, guard: Guard) -> list[Defence]:
    """The guard as it is applied, and what it tests if the project defines it."""
    at = guard.site.unit_id
    unit, name = program.unit(at), guard.name.rpartition(".")[2]
    for node in ir.walk(unit.decorators, unit.parameters, unit.bases, unit.body):
        if node.row == guard.site.row and isinstance(node, ir.Call | ir.Name | ir.Attribute):
            callee = node.callee if isinstance(node, ir.Call) else node
            if _last_name(callee) == name:
                applied = _with_literals(node) if isinstance(node, ir.Call) else node
                return [Defence(at, applied), *_inside(program, at, callee, MAX_DEPTH)]
    return []


def _leading_to(
    program: Program, at: ir.UnitId, rows: Collection[int], depth: int, onward: Collection[ir.UnitId] = ()
) -> Iterator[Defence]:
    """Walk back from the last of `rows`, keeping the names whose values get there."""
    unit, last = program.unit(at), max(rows)
    statements = [node for node in ir.walk(unit.body) if isinstance(node, ir.Stmt) and node.row <= last]
    local = {parameter.name for parameter in unit.parameters}
    local.update(*(_names(each.targets) for each in statements if isinstance(each, ir.Assign)))
    local.update(*(_names(each.target) for each in statements if isinstance(each, ir.Loop)))
    carried: set[str] = set()
    for statement in reversed(statements):
        if isinstance(statement, ir.If):
            if statement.row in rows or _decides(statement, rows, carried):
                yield from _condition(program, at, statement.test, depth)
        elif isinstance(statement, ir.Loop):
            if statement.row in rows or carried & _names(statement.target):
                carried |= local & _names(statement.over)
        elif isinstance(statement, ir.With) and statement.row in rows:
            carried |= local & _names(statement.items)
        elif isinstance(statement, ir.Assign | ir.Evaluate | ir.Return) and (value := statement.value):
            assigned = _names(statement.targets) if isinstance(statement, ir.Assign) else set()
            if statement.row in rows or carried & assigned:
                passed = _passed_on(program, at, value, onward) or (value,)
                carried |= local & _names(passed)
                yield from _calls(program, at, passed, local, depth)
            elif isinstance(statement, ir.Evaluate) and isinstance(value, ir.Call) and carried & _names(value.args):
                yield from _inside(program, at, value.callee, depth, refusals_only=True)


def _passed_on(program: Program, at: ir.UnitId, value: ir.Expr, onward: Collection[ir.UnitId]) -> tuple[ir.Node, ...]:
    """The arguments with which the flow goes on to another function. What becomes of its result is past the sink."""
    calls = (node for node in ir.walk(value) if onward and isinstance(node, ir.Call))
    return tuple(
        operand
        for call in calls
        if program.definition(at, call.callee) in onward
        for operand in (*call.args, *call.keywords)
    )


def _decides(branch: ir.If, rows: Collection[int], carried: set[str]) -> bool:
    """Whether the flow is inside it, or it may leave early or replace the value."""
    return any(
        node.row in rows or _leaves(node) or (isinstance(node, ir.Assign) and carried & _names(node.targets))
        for node in ir.walk(branch.then, branch.otherwise)
    )


def _leaves(node: ir.Node) -> bool:
    return isinstance(node, ir.Return | ir.Jump) or _refuses(node)


def _refuses(node: ir.Node) -> bool:
    return isinstance(node, ir.Raise) or (isinstance(node, ir.Call) and _last_name(node.callee) in _EXITS)


def _condition(program: Program, at: ir.UnitId, test: ir.Expr, depth: int) -> Iterator[Defence]:
    yield Defence(at, test)
    for node in ir.walk(test):
        if isinstance(node, ir.Call):
            yield from _inside(program, at, node.callee, depth)
        elif isinstance(node, ir.Name | ir.Attribute):
            yield from _constant(program, at, node)


def _calls(
    program: Program, at: ir.UnitId, values: tuple[ir.Node, ...], local: set[str], depth: int
) -> Iterator[Defence]:
    for node in ir.walk(values):
        if isinstance(node, ir.Conditional):
            yield from _condition(program, at, node.test, depth)
        elif isinstance(node, ir.Call) and _last_name(node.callee) not in _BUILDERS and _takes_a_value(node, local):
            yield Defence(at, _with_literals(node))
            yield from _inside(program, at, node.callee, depth)


def _takes_a_value(call: ir.Call, local: set[str]) -> bool:
    """A local variable, or what is read in place, as in `tidy(request.args["q"])`."""
    read = any(isinstance(node, ir.Index | ir.Call) for node in ir.walk(call.callee, call.args))
    return read or bool(local & _names(call))


def _inside(
    program: Program, at: ir.UnitId, callee: ir.Expr, depth: int, refusals_only: bool = False
) -> Iterator[Defence]:
    """What decides the result of a function of the project, or of the wrapper that a decorator makes."""
    defined = program.definition(at, callee) if depth else None
    pending = [defined] if defined and program.unit(defined).kind == "function" else []
    while pending:
        unit_id = pending.pop()
        pending += program.children(unit_id)
        for statement in ir.walk(program.unit(unit_id).body):
            if isinstance(statement, ir.If) and any(map(_refuses, ir.walk(statement.then, statement.otherwise))):
                yield from _condition(program, unit_id, statement.test, depth - 1)
        results = [node for node in ir.walk(program.unit(unit_id).body) if isinstance(node, ir.Return)]
        if results and not refusals_only:
            yield from _leading_to(program, unit_id, {node.row for node in results}, depth - 1)
            for node in results:
                if isinstance(node.value, ir.Binary) and node.value.op not in ("+", "%"):  # the result is a test
                    yield from _condition(program, unit_id, node.value, depth - 1)


def _constant(program: Program, at: ir.UnitId, name: ir.Expr) -> Iterator[Defence]:
    """An allow-list or a pattern that a condition names."""
    target = program.resolve(at, name)
    if isinstance(target, Variable) and (unit := program.unit(target.unit_id)).kind == "statement":
        values = (each.value for each in unit.body if isinstance(each, ir.Assign) and each.value)
        yield Defence(target.unit_id, tuple(values))


def _with_literals(call: ir.Call) -> ir.Call:
    """The call alone, with no operand but its literals: the others are the value, or are calls in their own right."""
    callee = call.callee
    if isinstance(callee, ir.Attribute) and ir.dotted_name(callee) is None:
        callee = ir.Attribute(callee.row, ir.Unknown(callee.row), callee.name)
    operands = (*call.args, *(keyword.value for keyword in call.keywords))
    return ir.Call(call.row, callee, tuple(operand for operand in operands if isinstance(operand, ir.Const)))


def _names(root: ir.Node | tuple[object, ...] | None) -> set[str]:
    return {node.id for node in ir.walk(root) if isinstance(node, ir.Name)}


def _last_name(expr: ir.Expr) -> str:
    return expr.id if isinstance(expr, ir.Name) else expr.name if isinstance(expr, ir.Attribute) else ""
