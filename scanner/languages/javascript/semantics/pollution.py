"""Prototype pollution: a chosen key picks an object, perhaps `Object.prototype`, and another is written to it."""

import re
from collections.abc import Iterable
from itertools import count, takewhile

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger, Summary
from scanner.dataflow.taint import ANY, KEYS, OPAQUE, Constraint, Taint
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.javascript.semantics.exports import is_public
from scanner.languages.javascript.semantics.writes import (
    COPIES_INTO,
    Write,
    compares_strictly,
    is_a_pick,
    nearest_writes,
    origins_of,
    own_writes,
    reducer_of,
    results_of,
    tests_keys,
)
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, UnitId
from scanner.program.indirect_calls import choice_at
from scanner.program.links import call_at
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, own_name, receiver_of, text_of
from scanner.program.unit_index import index_of

_POLLUTION = Danger("prototype", "a computed property")
_LEAD = replace(_POLLUTION, lead=True)
_MERGES = re.compile(r"(?i)merge|extend|mix|assign|defaults|combine|^arguments\.callee$")


def note_write(frame: Frame, target: ir.Index, key: Value, value: Value) -> None:
    is_a_step = value.depth and not value.members() and not value.taints
    if _chosen(key):
        _reach(frame, frame.site(target), _keys_behind(frame, target.value), is_lead=bool(is_a_step))


def note_removal(frame: Frame, target: ir.Index, key: Value) -> None:
    """Where the function also writes to that object, the write is the graver half of one flaw."""
    if _chosen(key):
        writes = own_writes(frame.unit_id, frame.unit, lambda owner: spelling(owner) == spelling(target.value))
        is_written = any(not is_a_step and site.row > target.row for site, is_a_step in writes)
        _reach(frame, frame.site(target), _keys_behind(frame, target.value), is_lead=is_written)


def cursor_keys(frame: Frame, field: ir.Attribute) -> list[Taint]:
    """Those by which a parser steps down, in `this.table = this.table[name]`."""
    return (
        _keys_behind(frame, field) if any(is_a_pick(frame.unit, each) for each in origins_of(frame.unit, field)) else []
    )


def note_cursor(frame: Frame, field: ir.Attribute, keys: list[Taint]) -> None:
    """Its other methods write to where it stands."""
    for method in frame.program.scope(frame.unit_id.path).children(frame.unit.parent) if frame.unit.parent else ():
        at = UnitId(frame.unit_id.path, method.key)
        for site, is_a_step in own_writes(at, method, lambda owner: spelling(owner) == spelling(field)):
            _reach(frame, site, keys, is_lead=is_a_step)


def note_call(frame: Frame, node: ir.Call, arguments: Arguments) -> None:
    """A picked object is handed to a function that writes to it, as a deep merge hands one to itself."""
    if max(len(node.args), len(arguments.positional)) < 2 or not any(value.taints for value in arguments.positional):
        return
    if spelling(node.callee) in COPIES_INTO:
        if (arguments.at(1) or UNKNOWN).all_taints():
            _reach(frame, arguments.site, _keys_behind(frame, node.args[0]))
        return
    callees = _run_by(frame, node)
    if callee := frame.callees.get(spelling(node.callee)):
        _note_copies(frame, callee.summary, arguments)
    if not callees and (not outline_of(frame.unit).stores or _fills_a_new_object(node)):
        return
    for position, argument in enumerate(each for written in node.args for each in _unpacked(written)):
        first = argument.items[0] if isinstance(argument, ir.Items) and argument.items else argument
        if keys := _keys_behind(frame, first):
            writes = [each for callee in callees for each in nearest_writes(frame.program, callee, position)]
            for site, is_a_step in writes or _writes_beside(frame, argument):
                _reach(frame, site, keys, is_lead=is_a_step or not (writes or _may_be_itself(frame, node, callees)))


def _note_copies(frame: Frame, summary: Summary, arguments: Arguments) -> None:
    for hit in summary.hits:
        if hit.danger.kind == "prototype" and KEYS in hit.taint.path and hit.taint.root in summary.positional:
            given = arguments.at(summary.positional.index(hit.taint.root)) or UNKNOWN
            frame.reach(hit.site, hit.danger, [key.knowing(hit.taint.facts) for key in keys_of_copies(frame, given)])


def keys_of_copies(frame: Frame, owner: Value) -> tuple[Taint, ...]:
    """A copy of a parameter has its keys too, which matters where they are written back."""
    copied = (t for t in owner.taints if t.origin == "parameter" and not t.exact and t.built_at is None)
    return tuple(taint.member(KEYS).knowing(frame.rules.all_kinds - {"prototype"}) for taint in copied)


def _run_by(frame: Frame, call: ir.Call) -> list[UnitId]:
    spelt = spelling(call.callee)
    choices = takewhile(frame.callees.__contains__, (choice_at(spelt, call.row, index) for index in count()))
    found = (frame.callees.get(key) for key in (spelt, call_at(spelt, call.row), *choices))
    return [callee.unit_id for callee in found if callee and frame.program.has(callee.unit_id)]


def _unpacked(argument: ir.Expr) -> tuple[ir.Expr, ...]:
    listed = argument.value if isinstance(argument, ir.Spread) else None
    return listed.items if isinstance(listed, ir.Items) else (argument,)


def _fills_a_new_object(call: ir.Call) -> bool:
    return called_name(call) == "deepmerge" or any(isinstance(each, ir.Entries) for each in call.args[:2])


def _may_be_itself(frame: Frame, call: ir.Call, callees: list[UnitId]) -> bool:
    """Whether the call may be how a merge goes one level down, with the object as its first argument."""
    if callees:
        is_a_cycle = any(frame.unit_id in (each, *frame.program.references(each)) for each in callees)
        return is_a_cycle and any(spelling(target.value) == "this" for target, _ in outline_of(frame.unit).stores)
    spelt = spelling(call.callee).removesuffix(".call")
    return bool(_MERGES.search(spelt)) or any(f"function {spelt}(" in row for row in frame.unit.text)


def _writes_beside(frame: Frame, picked: ir.Expr) -> list[Write]:
    """Where the unit writes to the object that `picked` was taken from. A merge that returns a copy does not."""
    owners = {spelling(each.value) for each in origins_of(frame.unit, picked) if isinstance(each, ir.Index)}
    return list(own_writes(frame.unit_id, frame.unit, lambda owner: spelling(owner) in owners))


def refused_keys(frame: Frame) -> tuple[Constraint, ...]:
    """Whether a test of keys is complete is hard to prove, so a function that has one makes its flows leads."""
    parameters = frame.unit.parameters
    if not parameters or not tests_keys(frame.program, frame.unit_id) or _tests_only_the_top(frame):
        return ()
    step = Step(Site(*frame.unit_id, 0), "its keys are compared with `__proto__`", "guard")
    return tuple(Constraint(parameter.name, (), unproven("prototype"), step) for parameter in parameters)


def _tests_only_the_top(frame: Frame) -> bool:
    """It leaves the levels below to a function that calls itself, and that tests nothing."""
    program = frame.program
    if not outline_of(frame.unit).stores:
        return False
    helpers = (each.unit_id for each in frame.callees.values() if program.has(each.unit_id))
    return any(_merges_deeply(program.unit(each)) and not tests_keys(program, each) for each in helpers)


def _merges_deeply(unit: ir.Unit) -> bool:
    calls = (call for call in outline_of(unit).calls if called_name(call) in unit.binds)
    return any(len(call.args) > 1 and all(isinstance(each, ir.Index) for each in call.args[:2]) for call in calls)


def without_own_keys(test: Value, owner: Value) -> Value:
    """`has(source, key)` proves nothing of a key that was listed from `source`."""
    roots = {taint.root for taint in owner.taints}
    return replace(test, when_true=tuple(c for c in test.when_true if c.root not in roots or KEYS not in c.path))


def _reach(frame: Frame, site: Site, keys: list[Taint], *, is_lead: bool = False) -> None:
    if keys and any(tests_keys(frame.program, each) for each in {frame.unit_id, site.unit_id}):
        doubt, is_open = unproven("prototype"), _lets_arrays_pass(frame)
        keys = [replace(t, facts=t.facts - doubt) if is_open and _is_an_item(t) else t.knowing(doubt) for t in keys]
    frame.reach(site, _LEAD if is_lead else _POLLUTION, keys)


def _lets_arrays_pass(frame: Frame) -> bool:
    """`["__proto__"]` is not strictly equal to the name, yet it picks the same member."""
    program, at = frame.program, frame.unit_id
    return compares_strictly(program, at) and is_public(program, at)


def _is_an_item(key: Taint) -> bool:
    """Of an array that a caller passes."""
    return key.origin == "parameter" and key.exact and key.path in ((ANY,), ("0",))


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
    for origin in origins_of(frame.unit, owner):
        if isinstance(origin, ir.Index) and _may_be_inherited(frame, origin):
            keys.append(origin.key)
        elif isinstance(origin, ir.Call):
            keys += _walked(frame, origin)
        elif isinstance(part := outline_of(frame.unit).parts.get(spelling(origin)), ir.Index) and isinstance(
            part.value, ir.Call
        ):
            keys += _walked(frame, part.value, text_of(part.key) or ANY)
        elif isinstance(origin, ir.Attribute):  # of the `{ parent, key }` that a helper found
            calls = (each for each in origins_of(frame.unit, origin.value) if isinstance(each, ir.Call))
            keys += (key for call in calls for key in _walked(frame, call, origin.name))
    # A loop may pick its next object further down.
    values = (frame.seen.get(id(key)) or frame.state.variables.get(spelling(key), UNKNOWN) for key in keys)
    return [taint for value in values for taint in _chosen(value)]


def _walked(frame: Frame, call: ir.Call, field: str = "") -> Iterable[ir.Expr]:
    """The path that a call follows down an object: by `reduce`, or in a function of the project."""
    if called_name(call) == "reduce" and len(call.args) > 1 and not field:
        step = reducer_of(call)  # one that is written elsewhere, and starts from a given object, most likely walks it
        results = results_of(step) if step else ()
        picks = any(is_a_pick(frame.unit, each) for each in results) if step else type(call.args[1]) is ir.Name
        return filter(None, [receiver_of(call)]) if picks else ()
    callee = next(iter(_run_by(frame, call)), None)
    if callee is None:
        return call.args[1:2] if spelling(call.callee) in ("_.get", "lodash.get") and not field else ()
    unit = frame.program.unit(callee)
    results = outline_of(unit).returned
    if field:
        entries = (entry for each in results if isinstance(each, ir.Entries) for entry in each.entries)
        items = (item for each in results if isinstance(each, ir.Items) for item in enumerate(each.items))
        results = [*(v for key, v in entries if text_of(key) == field), *(v for at, v in items if str(at) == field)]
    picks = any(is_a_pick(unit, each) for each in results)
    return call.args[len(call.args) > 1 :] if picks and not tests_keys(frame.program, callee) else ()


def _may_be_inherited(frame: Frame, pick: ir.Index) -> bool:
    return not (_has_no_prototype(frame, pick.value) or _is_listed(frame, pick) or _is_fresh(frame, pick))


def _is_listed(frame: Frame, pick: ir.Index) -> bool:
    """Whether the key is one of that very object's own, as in a deep copy. That picks nothing that is inherited."""
    owner, key = (frame.seen.get(id(each), UNKNOWN).taints for each in (pick.value, pick.key))
    if len(owner) != 1 or not owner[0].exact or ANY in owner[0].path or not key:
        return False
    return all(
        each.root == owner[0].root and each.path[: len(owner[0].path) + 1] == (*owner[0].path, KEYS) for each in key
    )


def _is_fresh(frame: Frame, pick: ir.Index) -> bool:
    """Whether the member was replaced by a new object on every way here, as by `out[key] = {}`."""
    if not frame.seen.get(id(pick.key), UNKNOWN).taints:
        return False
    holders = list(index_of(frame.unit).around(pick))
    parts = (getattr(each, name, ()) for each in (*holders, frame.unit) for name in ("body", "then", "otherwise"))
    blocks = (part for part in parts if isinstance(part, tuple))  # the arms of `?:` are none
    inside = set(map(id, holders))
    earlier = (each for block in blocks for at, held in enumerate(block) if id(held) in inside for each in block[:at])
    made = (each for each in earlier if isinstance(each, ir.Assign) and isinstance(each.value, ir.Entries | ir.Items))
    return any(_words(target) == _words(pick) for each in made for target in each.targets)


def _words(expr: ir.Expr) -> list[object]:
    """Equal for one expression that is written twice."""
    return [node.value if isinstance(node, ir.Const) else (type(node), own_name(node)) for node in ir.walk(expr)]


def _has_no_prototype(frame: Frame, owner: ir.Expr) -> bool:
    is_walked = any(isinstance(each, ir.Index) for each in origins_of(frame.unit, owner))
    return not is_walked and frame.program.library_name(frame.unit_id, owner) == "Object.create()"
