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
from scanner.program.syntax import own_name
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
    node = _statements_of(program, at).first_naming.get((guard.site.row, guard.name.rpartition(".")[2]))
    if node is None:
        return []
    applied, callee = (_with_literals(node), node.callee) if isinstance(node, ir.Call) else (node, node)
    return [Defence(at, applied), *_inside(program, at, callee, MAX_DEPTH)]


class _Statements:
    """A unit's statements, indexed so that a backward slice visits only those that may belong to it."""

    def __init__(self, unit: ir.Unit) -> None:
        self.all = [node for node in ir.walk(unit.body) if isinstance(node, ir.Stmt)]
        self.first_naming: dict[tuple[int, str], ir.Expr] = {}  # by row and name
        for node in ir.walk(unit.decorators, unit.parameters, unit.bases, unit.body):
            if isinstance(node, ir.Call | ir.Name | ir.Attribute):
                name = own_name(node.callee if isinstance(node, ir.Call) else node)
                self.first_naming.setdefault((node.row, name), node)
        self.first_bound = {parameter.name: -1 for parameter in unit.parameters}  # the row, by name
        # By each row that they hold, each name that they may change or test, and under None if they may leave early.
        self.bearing_on: dict[int | str | None, list[int]] = {}
        for index, statement in enumerate(self.all):
            keys: set[int | str | None] = {statement.row, *_bound_by(statement)}
            for name in _bound_by(statement):
                self.first_bound[name] = min(self.first_bound.get(name, statement.row), statement.row)
            if isinstance(statement, ir.Evaluate) and isinstance(statement.value, ir.Call):
                keys.update(_names(statement.value.args))
            for node in ir.walk(statement.then, statement.otherwise) if isinstance(statement, ir.If) else ():
                keys.update((node.row, None) if _leaves(node) else (node.row,))
                keys.update(_names(node.targets) if isinstance(node, ir.Assign) else ())
            for key in keys:
                self.bearing_on.setdefault(key, []).append(index)

    def locals_in(self, code: tuple[object, ...], last: int) -> set[str]:
        """The names that are bound by the row `last`."""
        return {name for name in _names(code) if self.first_bound.get(name, last + 1) <= last}


def _indexed(_: Program) -> dict[ir.UnitId, _Statements]:
    return {}


def _statements_of(program: Program, at: ir.UnitId) -> _Statements:
    indexed = program.derived(_indexed)
    return indexed.get(at) or indexed.setdefault(at, _Statements(program.unit(at)))


def _bound_by(statement: ir.Stmt) -> set[str]:
    if isinstance(statement, ir.Loop):
        return _names(statement.target)
    return _names(statement.targets) if isinstance(statement, ir.Assign) else set()


def _leading_to(
    program: Program, at: ir.UnitId, rows: Collection[int], depth: int, onward: Collection[ir.UnitId] = ()
) -> Iterator[Defence]:
    """Walk back from the last of `rows`, keeping the names whose values get there."""
    statements, last = _statements_of(program, at), max(rows)
    pending = sorted({index for key in (*rows, None) for index in statements.bearing_on.get(key, ())})
    carried: set[str] = set()
    while pending:
        statement = statements.all[index := pending.pop()]
        sources: tuple[ir.Node | tuple[object, ...], ...] = ()
        if statement.row > last:
            continue
        if isinstance(statement, ir.If):
            yield from _condition(program, at, statement.test, depth)
        elif isinstance(statement, ir.Loop | ir.With):
            sources = (statement.over,) if isinstance(statement, ir.Loop) else statement.items
        elif isinstance(statement, ir.Evaluate) and statement.row not in rows and isinstance(statement.value, ir.Call):
            yield from _inside(program, at, statement.value.callee, depth, refusals_only=True)
        elif isinstance(statement, ir.Assign | ir.Evaluate | ir.Return) and (value := statement.value):
            sources = passed = _passed_on(program, at, value, onward) or (value,)
            yield from _calls(program, at, passed, statements.locals_in(passed, last), depth)
        if fresh := statements.locals_in(sources, last) - carried:
            carried |= fresh
            earlier = (each for name in fresh for each in statements.bearing_on.get(name, ()) if each < index)
            pending = sorted({*pending, *earlier})


def _passed_on(program: Program, at: ir.UnitId, value: ir.Expr, onward: Collection[ir.UnitId]) -> tuple[ir.Node, ...]:
    """The arguments with which the flow goes on to another function. What becomes of its result is past the sink."""
    calls = (node for node in ir.walk(value) if onward and isinstance(node, ir.Call))
    return tuple(
        operand
        for call in calls
        if program.definition(at, call.callee) in onward
        for operand in (*call.args, *call.keywords)
    )


def _leaves(node: ir.Node) -> bool:
    return isinstance(node, ir.Return | ir.Jump) or _refuses(node)


def _refuses(node: ir.Node) -> bool:
    return isinstance(node, ir.Raise) or (isinstance(node, ir.Call) and own_name(node.callee) in _EXITS)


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
        elif isinstance(node, ir.Call) and own_name(node.callee) not in _BUILDERS and _takes_a_value(node, local):
            yield Defence(at, _with_literals(node))
            yield from _inside(program, at, node.callee, depth)


def _takes_a_value(call: ir.Call, local: set[str]) -> bool:
    """A local variable, or what is read in place, as in `tidy(request.args["q"])`."""
    read = any(isinstance(node, ir.Index | ir.Call) for node in ir.walk(call.callee, call.args))
    return read or bool(local & _names(call))


def _inside(
    program: Program, at: ir.UnitId, callee: ir.Expr, depth: int, refusals_only: bool = False
) -> Iterable[Defence]:
    """What decides the result of a function of the project, or of the wrapper that a decorator makes."""
    defined = program.definition(at, callee) if depth else None
    if defined is None or program.unit(defined).kind != "function":
        return ()
    name = f"defences {depth} {refusals_only} {defined}"
    return program.memo.shared(name, lambda: list(_deciding(program, defined, depth, refusals_only)))


def _deciding(program: Program, function: ir.UnitId, depth: int, refusals_only: bool) -> Iterator[Defence]:
    pending = [function]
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
