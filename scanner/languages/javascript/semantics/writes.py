"""Read from a function's code: which objects it writes computed keys to, and whether it tests those keys."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from scanner.model import ir
from scanner.model.ir import Site, Unit, UnitId
from scanner.program.outline import outline_of, per_unit, spelling
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, receiver_of, text_of
from scanner.program.unit_index import index_of

_NAMES_THE_PROTOTYPE = re.compile(r"""['"`/|(^:]__proto__""")
_NAMES_THE_CONSTRUCTOR = re.compile(r"""['"`/|(^:](?:constructor|prototype)\b""")
_ASKS_ANOTHER_WAY = re.compile(r"[hH]as(?:Own|\()|instanceof|\.constructor\b|create\(null")
_WRITES = re.compile(r"\] ?=[^=]")
_STRICTLY_TESTED = re.compile(r"""(?<![\w$\]\[])([\w$\]\[]+)(?: [!=]== ?['"]__proto__|(?<=[\w\]])\))""")
_TYPE_TESTED = re.compile(r"""typeof ?\(?([\w$\]\[]+)\)? [!=]==? ['"]string['"](?! ?\?)""")
_MAKES_TEXT = re.compile(
    r"""\bString\b|toString\(\)|toKey|\+ ?(?:''|"")|(?:''|"") ?\+|`\$\{\w+\}`|\.test\("""
    r"""|[^=!][=!]= ?['"]__p|[hH]asOwn"""
)
COPIES_INTO = frozenset({"Object.assign", "Object.defineProperty"})
_LONGEST_TEST = 12  # rows of a helper or a list that tells which keys are refused
_DEEPEST_HELPER = 2
_MOST_ORIGINS = 64  # the nearest. In a minified script, every name is assigned from every other

Write = tuple[Site, bool]  # and whether it is only a step: an empty object is put there, on the way down


def origins_of(unit: Unit, expr: ir.Expr, *, with_containers: bool = False) -> list[ir.Expr]:
    """The expressions whose value `expr` may have, anywhere in the unit."""
    outline, found, names = outline_of(unit), [expr], set()
    for each in islice(found, _MOST_ORIGINS):  # grows as it goes
        match each:
            case ir.Name(id=name) if name not in names:
                names.add(name)
                found += (v for v, _ in outline.origins.get(name, ()) if v and not isinstance(v, ir.Import))
                found += _accumulated(unit).get(name, ())
            case ir.Attribute(value=ir.Name(id="this"), name=field) if f".{field}" not in names:
                names.add(f".{field}")
                found += (v for v, _ in outline.fields.get(("this", field), ()) if v and not isinstance(v, ir.Import))
            case (
                ir.Index(value=ir.Name(id=stack))
                | ir.Call(callee=ir.Attribute(value=ir.Name(id=stack), name="pop" | "at" | "shift"))
            ) if stack in _pushed(unit) and not with_containers:
                found += _pushed(unit)[stack] if f"{stack}[]" not in names else ()
                names.add(f"{stack}[]")
            case ir.Binary(op="or" | "and", left=one, right=other) | ir.Conditional(then=one, otherwise=other):
                found += (one, other)
            case ir.Call(callee=ir.Name(id="Object"), args=(boxed,)):
                found.append(boxed)
            case ir.Bind(target=target, value=value):
                found += (value,) if isinstance(value, ir.Entries) else (target, value)
            case (
                ir.Index(value=whole)
                | ir.Spread(value=whole)
                | ir.Call(callee=ir.Attribute(value=whole, name="shift" | "slice"))
            ):
                found += (whole,) if with_containers else ()
            case ir.Items(items=items) if with_containers:
                found += items
    return found[:_MOST_ORIGINS]


@per_unit
def _accumulated(unit: Unit) -> dict[str, list[ir.Expr]]:
    """What the first parameter of each function that is given to `reduce` may hold."""
    found: dict[str, list[ir.Expr]] = {}
    for call in outline_of(unit).calls:
        if step := reducer_of(call):
            found.setdefault(step.parameters[0].name, []).extend((*results_of(step), *call.args[1:]))
    return found


@per_unit
def _pushed(unit: Unit) -> dict[str, list[ir.Expr]]:
    """What each stack holds, where a walk keeps its place in one and does not call itself."""
    found: dict[str, list[ir.Expr]] = {}
    for call in outline_of(unit).calls:
        if called_name(call) in ("push", "unshift") and isinstance(stack := receiver_of(call), ir.Name):
            found.setdefault(stack.id, []).extend(call.args)
    return found


def is_a_pick(unit: Unit, expr: ir.Expr) -> bool:
    return any(isinstance(each, ir.Index) and not isinstance(each.key, ir.Const) for each in origins_of(unit, expr))


def reducer_of(call: ir.Call) -> ir.Lambda | None:
    step = call.args[0] if call.args and called_name(call) == "reduce" else None
    return step if isinstance(step, ir.Lambda) and step.parameters else None


def results_of(function: ir.Lambda) -> list[ir.Expr]:
    return [node.value for node in ir.walk(function.body) if isinstance(node, ir.Return) and node.value]


def own_writes(function: UnitId, unit: Unit, is_the_owner: Callable[[ir.Expr], bool]) -> Iterator[Write]:
    outline = outline_of(unit)
    for target, value in outline.stores:
        if isinstance(target, ir.Index) and not isinstance(target.key, ir.Const) and is_the_owner(target.value):
            yield Site(*function, target.row), _is_empty(value)
    for call in outline.calls:
        if len(call.args) > 1 and spelling(call.callee) in COPIES_INTO and is_the_owner(call.args[0]):
            entries = call.args[1].entries if isinstance(call.args[1], ir.Entries) else [(call.args[1], call)]
            yield from ((Site(*function, call.row), _is_empty(v)) for k, v in entries if not isinstance(k, ir.Const))


def _is_empty(value: ir.Expr) -> bool:
    """`{}`, `[]`, or what is there already if anything is."""
    value = value.right if isinstance(value, ir.Binary) and value.op == "or" else value
    return value in (ir.Entries(value.row, ()), ir.Items(value.row, ()))


def nearest_writes(program: Program, function: UnitId, position: int) -> list[Write]:
    """The function's own, or else those of the first helper that has any."""
    found = list(_writes(program, function, position, _DEEPEST_HELPER))
    nearest = next((site.unit_id for site, is_a_step in found if not is_a_step), function)
    return [write for write in found if write[0].unit_id == nearest]


def _writes(program: Program, function: UnitId, position: int, depth: int) -> Iterator[Write]:
    """Where a function, or one that it passes the object on to, writes a computed key to one of its arguments."""
    unit = program.unit(function)
    parameter = unit.parameters[min(position, len(unit.parameters) - 1)] if unit.parameters else None
    if parameter is None or (position >= len(unit.parameters) and parameter.kind != "rest"):
        return

    def is_given(expr: ir.Expr) -> bool:
        return any(spelling(each) == parameter.name for each in origins_of(unit, expr, with_containers=True))

    yield from own_writes(function, unit, is_given)
    for call in outline_of(unit).calls if depth else ():
        callee = program.links(function).calls.get(spelling(call.callee))
        for index, argument in enumerate(call.args):
            if callee and callee != function and program.has(callee) and is_given(argument):
                yield from _writes(program, callee, index, depth - 1)


def tests_keys(program: Program, unit_id: UnitId) -> bool:
    """`constructor.prototype` gets past a test for `__proto__` alone, unless only objects are entered."""
    rows = list(_rows_of_tests(program, unit_id, _DEEPEST_HELPER))
    if not any("__proto__" in row and _NAMES_THE_PROTOTYPE.search(row) for row in rows):
        return False
    if _tests_one_end(program.unit(unit_id), sum("__proto__" in row for row in rows)):
        return False
    return any(map(_NAMES_THE_CONSTRUCTOR.search, rows)) or not _enters_anything(program.unit(unit_id))


def _tests_one_end(unit: Unit, mentions: int) -> bool:
    """Whether a loop walks a path, of which only the first or the last key is tested, or only the whole."""
    tests = [each for each in index_of(unit).comparisons if text_of(each.right) == "__proto__"]
    if len(tests) < mentions or any(called_name(call) in unit.binds for call in outline_of(unit).calls):
        return False
    split = {spelling(receiver_of(call)) for call in outline_of(unit).calls if called_name(call) == "split"}
    is_repeated = any(isinstance(node, ir.Loop | ir.Lambda) for test in tests for node in index_of(unit).around(test))
    walks = any(isinstance(node, ir.Loop | ir.Lambda) for node in ir.walk(unit.body))
    return walks and not is_repeated and bool(split)


def compares_strictly(program: Program, unit_id: UnitId) -> bool:
    """Whether keys are tested as they come, with nothing to make text of them or to refuse what is none."""
    rows = list(_rows_of_tests(program, unit_id, _DEEPEST_HELPER))
    tested = {name for row in rows for name in _STRICTLY_TESTED.findall(row)}
    typed = {name for row in rows for name in _TYPE_TESTED.findall(row)}
    return tested.isdisjoint(typed) and not any(map(_MAKES_TEXT.search, rows))


def _rows_of_tests(program: Program, unit_id: UnitId, depth: int) -> Iterator[str]:
    yield from program.unit(unit_id).text
    for helper in program.references(unit_id) if depth else ():
        if _may_be_a_test(program.unit(helper)):
            yield from _rows_of_tests(program, helper, depth - 1)


def _enters_anything(unit: Unit) -> bool:
    """Whether it writes to an object, and asks nothing about the members of that object that it goes down into."""
    outline = outline_of(unit)
    owners = {spelling(target.value) for target, _ in outline.stores if isinstance(target, ir.Index)}
    others = (call for call in outline.calls if called_name(call) != unit.symbol.rpartition(".")[2])
    asked = (origin for call in others for given in call.args for origin in origins_of(unit, given))
    is_asked = any(isinstance(each, ir.Index) and spelling(each.value) in owners for each in asked)
    return bool(owners) and not is_asked and not any(map(_ASKS_ANOTHER_WAY.search, unit.text))


def _may_be_a_test(unit: Unit) -> bool:
    return len(unit.text) <= _LONGEST_TEST and not any(map(_WRITES.search, unit.text))
