"""The code that stands between a flow's source and its sink: what someone who dismisses the finding relies on.

The analysis lists only defences that it knows to work, and then reports nothing. Those on a reported flow are the
ones that it did not recognise, so they are found by their place: a call that the value passes through, a condition
that can keep it from the sink, and the same inside the project's functions that those call.
It traces nothing itself: the flow's steps come from the analysis, and each variable's assignments from `UnitIndex`.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

from scanner.model import ir
from scanner.program.outline import per_unit
from scanner.program.routes.route import Guard
from scanner.program.symbols import Program
from scanner.program.syntax import own_name
from scanner.program.targets import Variable
from scanner.program.unit_index import Binding, UnitIndex, index_of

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
    return [each for index, at in enumerate(units) for each in _within(program, at, rows[at], units[index + 1 :])]


def _within(program: Program, at: ir.UnitId, rows: set[int], onward: list[ir.UnitId]) -> list[Defence]:
    """Many flows share a stretch."""
    name = f"defences {at} {sorted(rows)} {sorted(onward)}"
    return program.memo.shared(name, lambda: list(dict.fromkeys(_leading_to(program, at, rows, MAX_DEPTH, onward))))


def defences_of(program: Program, guard: Guard) -> list[Defence]:
    """The guard as it is applied, and what it tests if the project defines it."""
    at = guard.site.unit_id
    node = _rows_of(program.unit(at)).first_naming.get((guard.site.row, guard.name.rpartition(".")[2]))
    if node is None:
        return []
    applied, callee = (_with_literals(node), node.callee) if isinstance(node, ir.Call) else (node, node)
    return [Defence(at, applied), *_inside(program, at, callee, MAX_DEPTH)]


class _Rows:
    """What stands on each row of a unit."""

    def __init__(self, unit: ir.Unit) -> None:
        self.statements: dict[int, list[ir.Stmt]] = {}
        self.first_naming: dict[tuple[int, str], ir.Expr] = {}  # by row and name
        for node in ir.walk(unit.decorators, unit.parameters, unit.bases, unit.body):
            if isinstance(node, ir.Stmt):
                self.statements.setdefault(node.row, []).append(node)
            elif isinstance(node, ir.Call | ir.Name | ir.Attribute):
                name = own_name(node.callee if isinstance(node, ir.Call) else node)
                self.first_naming.setdefault((node.row, name), node)
        branches = (branch.node for branch in index_of(unit).branches)
        self.early_exits = [node for node in branches if any(map(_leaves, ir.walk(node.then, node.otherwise)))]
        self._index = index_of(unit)
        self._changing: dict[int, list[ir.Stmt]] = {}

    def changing(self, binding: Binding) -> list[ir.Stmt]:
        """Later calls of one function add nothing. Two are kept, since the first may be a step of the flow."""
        if id(binding) not in self._changing:
            alike: dict[object, list[ir.Stmt]] = {}
            for each in filter(None, (_changing(self._index, use) for use in binding.uses)):
                call = each.value if isinstance(each, ir.Evaluate) else None
                callee = ir.dotted_name(call.callee) if isinstance(call, ir.Call) else None
                alike.setdefault(callee or id(each), []).append(each)
            self._changing[id(binding)] = [each for statements in alike.values() for each in statements[:2]]
        return self._changing[id(binding)]


_rows_of = per_unit(_Rows)


def _leading_to(
    program: Program, at: ir.UnitId, rows: Collection[int], depth: int, onward: Collection[ir.UnitId] = ()
) -> Iterator[Defence]:
    """Go back from the statements on `rows` to those that make, change or test the values that get there."""
    index, unit_rows, last = index_of(program.unit(at)), _rows_of(program.unit(at)), max(rows)
    pending: list[ir.Node] = [statement for row in sorted(rows) for statement in unit_rows.statements.get(row, ())]
    pending += takewhile(lambda branch: branch.row <= last, unit_rows.early_exits)
    seen: set[int] = set()
    for statement in pending:  # grows as it goes
        if statement.row > last or id(statement) in seen:
            continue
        seen.add(id(statement))
        if isinstance(statement, ir.Assign) or statement.row in rows:
            pending += (each for each in index.around(statement) if isinstance(each, ir.If))
        sources: tuple[ir.Node | tuple[object, ...], ...] = ()
        if isinstance(statement, ir.If):
            yield from _condition(program, at, statement.test, depth)
        elif isinstance(statement, ir.Loop | ir.With):
            sources = (statement.over,) if isinstance(statement, ir.Loop) else statement.items
        elif isinstance(statement, ir.Evaluate) and statement.row not in rows and isinstance(statement.value, ir.Call):
            yield from _inside(program, at, statement.value.callee, depth, refusals_only=True)
        elif isinstance(statement, ir.Assign | ir.Evaluate | ir.Return) and (value := statement.value):
            sources = passed = _passed_on(program, at, value, onward) or (value,)
            yield from _calls(program, at, passed, depth)
        for binding in _bindings_in(index, sources):
            if id(binding) not in seen:
                seen.add(id(binding))
                pending += (binding.node, *unit_rows.changing(binding))


def _bindings_in(index: UnitIndex, code: ir.Node | tuple[object, ...]) -> Iterator[Binding]:
    """Of the unit's own variables, and not those of a lambda or a comprehension."""
    found = (binding for node in ir.walk(code) if isinstance(node, ir.Name) for binding in index.reaching(node))
    return (binding for binding in found if isinstance(binding.node, ir.Assign | ir.Loop | ir.Parameter))


def _changing(index: UnitIndex, use: ir.Name) -> ir.Stmt | None:
    """The statement that stores something in a variable's object, or passes it to what may refuse it."""
    way: list[ir.Node] = [use]
    for holder in index.around(use):
        if isinstance(holder, ir.Assign):
            return None if way[-1] is holder.value else holder
        if isinstance(holder, ir.Stmt):
            call = holder.value if isinstance(holder, ir.Evaluate) else None
            return holder if isinstance(call, ir.Call) and way[-2] is not call.callee else None
        way.append(holder)
    return None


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


def _calls(program: Program, at: ir.UnitId, values: tuple[ir.Node, ...], depth: int) -> Iterator[Defence]:
    index = index_of(program.unit(at))
    for node in ir.walk(values):
        if isinstance(node, ir.Conditional):
            yield from _condition(program, at, node.test, depth)
        elif isinstance(node, ir.Call) and own_name(node.callee) not in _BUILDERS and _takes_a_value(index, node):
            yield Defence(at, _with_literals(node))
            yield from _inside(program, at, node.callee, depth)


def _takes_a_value(index: UnitIndex, call: ir.Call) -> bool:
    """A local variable, or what is read in place, as in `tidy(request.args["q"])`."""
    read = any(isinstance(node, ir.Index | ir.Call) for node in ir.walk(call.callee, call.args))
    return read or any(_bindings_in(index, call))


def _inside(
    program: Program, at: ir.UnitId, callee: ir.Expr, depth: int, refusals_only: bool = False
) -> Iterable[Defence]:
    """What decides the result of a function of the project, or of the wrapper that a decorator makes."""
    defined = program.definition(at, callee) if depth else None
    if defined is None or program.unit(defined).kind != "function":
        return ()
    name = f"defences {depth} {refusals_only} {defined}"
    return program.memo.shared(name, lambda: list(dict.fromkeys(_deciding(program, defined, depth, refusals_only))))


def _deciding(program: Program, function: ir.UnitId, depth: int, refusals_only: bool) -> Iterator[Defence]:
    pending = [function]
    while pending:
        unit_id = pending.pop()
        pending += program.children(unit_id)
        for branch in _rows_of(program.unit(unit_id)).early_exits:
            if any(map(_refuses, ir.walk(branch.then, branch.otherwise))):
                yield from _condition(program, unit_id, branch.test, depth - 1)
        results = index_of(program.unit(unit_id)).returns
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
