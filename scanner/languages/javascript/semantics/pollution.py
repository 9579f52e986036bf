"""Prototype pollution: a chosen key picks an object, perhaps `Object.prototype`, and another is written to it."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import KEYS, OPAQUE, Constraint, Taint
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, Unit, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, receiver_of

_POLLUTION = Danger("prototype", "a computed property")
_NAMES_THE_PROTOTYPE = re.compile(r"""['"`/|(^:]__proto__""")
_WRITES = re.compile(r"\] ?=[^=]")
_COPIES_INTO = frozenset({"Object.assign", "Object.defineProperty"})
_LONGEST_TEST = 12  # rows of a helper or a list that tells which keys are refused
_DEEPEST_HELPER = 2


def note_write(frame: Frame, target: ir.Index, key: Value, value: Value) -> None:
    is_a_step = value.depth and not value.members() and not value.taints  # an empty object, on the way down
    if _chosen(key) and not is_a_step:
        _reach(frame, frame.site(target), _keys_behind(frame, target.value))


def note_call(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """A picked object is handed to a function that writes to it, as a deep merge hands one to itself."""
    if len(node.args) < 2 or not any(value.taints for value in arguments.positional):
        return
    spelt = spelling(node.callee)
    if spelt in _COPIES_INTO and (arguments.at(1) or UNKNOWN).taints:
        _reach(frame, arguments.site, _keys_behind(frame, node.args[0]))
    elif (callee := frame.callees.get(spelt)) and frame.program.has(callee.unit_id):
        for position, argument in enumerate(node.args):
            first = argument.items[0] if isinstance(argument, ir.Items) and argument.items else argument
            if keys := _keys_behind(frame, first):
                sites = list(_writes(frame.program, callee.unit_id, position, _DEEPEST_HELPER))
                own = [site for site in sites if site.unit_id == callee.unit_id]
                for site in own[-1:] or sites[:1]:  # a merge ends with its plain case
                    _reach(frame, site, keys)


def refused_keys(frame: Frame) -> tuple[Constraint, ...]:
    """Whether a test of keys is complete is hard to prove, so a function that has one makes its flows leads."""
    parameters = frame.unit.parameters
    if not parameters or not _tests_keys(frame.program, frame.unit_id, _DEEPEST_HELPER):
        return ()
    step = Step(Site(*frame.unit_id, 0), "its keys are compared with `__proto__`", "guard")
    return tuple(Constraint(parameter.name, (), unproven("prototype"), step) for parameter in parameters)


def without_own_keys(test: Value, owner: Value) -> Value:
    """`has(source, key)` proves nothing of a key that was listed from `source`."""
    roots = {taint.root for taint in owner.taints}
    return replace(test, when_true=tuple(c for c in test.when_true if c.root not in roots or KEYS not in c.path))


def _tests_keys(program: Program, unit_id: UnitId, depth: int) -> bool:
    if any("__proto__" in row and _NAMES_THE_PROTOTYPE.search(row) for row in program.unit(unit_id).text):
        return True
    helpers = (each for each in program.references(unit_id) if _may_be_a_test(program.unit(each)))
    return depth > 0 and any(_tests_keys(program, each, depth - 1) for each in helpers)


def _may_be_a_test(unit: Unit) -> bool:
    return len(unit.text) <= _LONGEST_TEST and not any(map(_WRITES.search, unit.text))


def _reach(frame: Frame, site: Site, keys: list[Taint]) -> None:
    if keys and any(_tests_keys(frame.program, each, _DEEPEST_HELPER) for each in {frame.unit_id, site.unit_id}):
        keys = [taint.knowing(unproven("prototype")) for taint in keys]
    frame.reach(site, _POLLUTION, keys)


def _chosen(key: Value) -> list[Taint]:
    """Text around a key keeps it from being `__proto__`. What an unknown call finds for a request is seldom a key."""
    return [
        taint
        for taint in key.all_taints()
        if taint.built_at is None
        and (taint.exact or OPAQUE not in taint.facts or taint.origin == "parameter" or KEYS in taint.path)
    ]


def _keys_behind(frame: Frame, owner: ir.Expr) -> list[Taint]:
    """The chosen keys that may have picked the object."""
    keys: list[ir.Expr] = []
    for origin in _origins(frame.unit, owner):
        if isinstance(origin, ir.Index) and not _has_no_prototype(frame, origin.value):
            keys.append(origin.key)
        elif isinstance(origin, ir.Call):
            keys += _walked(frame, origin)
    # A loop may pick its next object further down.
    values = (frame.seen.get(id(key)) or frame.state.variables.get(spelling(key), UNKNOWN) for key in keys)
    return [taint for value in values for taint in _chosen(value)]


def _walked(frame: Frame, call: ir.Call) -> Iterable[ir.Expr]:
    """The path that a call follows down an object: by `reduce`, or in a function of the project."""
    if called_name(call) == "reduce" and len(call.args) > 1:
        step = _reducer(call)  # one that is written elsewhere, and starts from a given object, most likely walks it
        results = _results(step) if step else ()
        picks = any(_is_a_pick(frame.unit, each) for each in results) if step else type(call.args[1]) is ir.Name
        return filter(None, [receiver_of(call)]) if picks else ()
    callee = frame.callees.get(spelling(call.callee))
    if callee is None or not frame.program.has(callee.unit_id):
        return ()
    unit = frame.program.unit(callee.unit_id)
    picks = any(_is_a_pick(unit, each) for each in outline_of(unit).returned)
    return call.args[1:] if picks and not _tests_keys(frame.program, callee.unit_id, _DEEPEST_HELPER) else ()


def _is_a_pick(unit: Unit, expr: ir.Expr) -> bool:
    return any(isinstance(each, ir.Index) and not isinstance(each.key, ir.Const) for each in _origins(unit, expr))


def _has_no_prototype(frame: Frame, owner: ir.Expr) -> bool:
    is_walked = any(isinstance(each, ir.Index) for each in _origins(frame.unit, owner))
    return not is_walked and frame.program.library_name(frame.unit_id, owner) == "Object.create()"


def _reducer(call: ir.Call) -> ir.Lambda | None:
    step = call.args[0] if call.args and called_name(call) == "reduce" else None
    return step if isinstance(step, ir.Lambda) and step.parameters else None


def _results(function: ir.Lambda) -> list[ir.Expr]:
    return [node.value for node in ir.walk(function.body) if isinstance(node, ir.Return) and node.value]


def _origins(unit: Unit, expr: ir.Expr, *, with_containers: bool = False) -> list[ir.Expr]:
    """The expressions whose value `expr` may have, anywhere in the unit."""
    outline, found, names = outline_of(unit), [expr], set()
    for each in found:  # grows as it goes
        match each:
            case ir.Name(id=name) if name not in names:
                names.add(name)
                found += (v for v, _ in outline.origins.get(name, ()) if v and not isinstance(v, ir.Import))
                for call in outline.calls:
                    if (step := _reducer(call)) and step.parameters[0].name == name:
                        found += (*_results(step), *call.args[1:])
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
    return found


def _writes(program: Program, function: UnitId, position: int, depth: int) -> Iterator[Site]:
    """Where a function, or one that it passes the object on to, writes a computed key to one of its arguments."""
    unit = program.unit(function)
    parameter = unit.parameters[min(position, len(unit.parameters) - 1)] if unit.parameters else None
    if parameter is None or (position >= len(unit.parameters) and parameter.kind != "rest"):
        return

    def is_given(expr: ir.Expr) -> bool:
        return any(spelling(each) == parameter.name for each in _origins(unit, expr, with_containers=True))

    assignments = [node for node in ir.walk(unit.body) if isinstance(node, ir.Assign | ir.Bind)]
    for node in sorted(assignments, key=lambda node: not isinstance(node.value, ir.Items | ir.Entries)):  # steps first
        for target in node.targets if isinstance(node, ir.Assign) else [node.target]:
            if isinstance(target, ir.Index) and not isinstance(target.key, ir.Const) and is_given(target.value):
                yield Site(*function, target.row)
    for call in outline_of(unit).calls if depth else ():
        callee = program.links(function).calls.get(spelling(call.callee))
        for index, argument in enumerate(call.args):
            if callee and callee != function and program.has(callee) and is_given(argument):
                yield from _writes(program, callee, index, depth - 1)
