"""The methods that a function calls on objects which it was handed, or which its own object was made with.

Their classes are known where the objects are put together, so they are linked from the call and not from the function.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from scanner.model import ir
from scanner.model.ir import Unit, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.targets import Definition, Instance, Variable
from scanner.program.trails import Trail

if TYPE_CHECKING:
    from scanner.program.symbols import Program

_MOST_LAYERS = 3
_MOST_HOPS = 6  # variables and factories between an object and the call that makes it
_RECEIVERS = ("self", "this")
_OF_BUILTINS = frozenset({"append", "extend", "split", "replace", "startswith", "endswith", "push", "includes"})


class _Written(NamedTuple):
    at: UnitId
    expr: ir.Expr


def collaborator_of(unit: Unit, call: ir.Call) -> str:
    """`self.repo` for `self.repo.find(x)`, and `repo` for `repo.find(x)` where that is a parameter with no type."""
    method = call.callee
    if type(method) is not ir.Attribute or method.name in _OF_BUILTINS or not (call.args or call.keywords):
        return ""
    holder = method.value
    if type(holder) is ir.Attribute:
        return spelling(holder) if type(holder.value) is ir.Name and holder.value.id in _RECEIVERS else ""
    if type(holder) is ir.Name and holder.id not in _RECEIVERS:
        return next((each.name for each in unit.parameters if each.name == holder.id and not each.annotation), "")
    return ""


def collaborators(
    program: Program, at: UnitId, call: ir.Call, function: UnitId, trail: Trail
) -> Iterator[tuple[str, UnitId]]:
    """Each method that `call` runs in this way, by the spellings of the calls that lead from `function` to it."""
    receiver = _Written(at, call.callee.value) if isinstance(call.callee, ir.Attribute) else None
    return _reached(program, function, receiver, _Written(at, call), trail, _MOST_LAYERS)


def _reached(
    program: Program, function: UnitId, receiver: _Written | None, call: _Written | None, trail: Trail, layers: int
) -> Iterator[tuple[str, UnitId]]:
    for holder, methods in _uses(program, function).items():
        if "." not in holder:
            given = call and _argument(program.unit(function), call, holder)
        else:
            given = receiver and _field(program, receiver, holder, trail)
        held = given and program.resolver.value(*given, trail)
        if not isinstance(held, Instance):
            continue
        for name, written in methods.items():
            method = program.resolver.member(held, name, trail)
            if isinstance(method, Definition) and method != program.resolver.value(function, written, trail):
                yield f"{holder}.{name}", method.unit_id
                deeper = _reached(program, method.unit_id, given, None, trail, layers - 1) if layers > 1 else ()
                yield from ((f"{holder}.{name}>{key}", inner) for key, inner in deeper)


def _known_uses(_: Program) -> dict[UnitId, dict[str, dict[str, ir.Attribute]]]:
    return {}


def _uses(program: Program, function: UnitId) -> dict[str, dict[str, ir.Attribute]]:
    known = program.derived(_known_uses)
    if function not in known:
        unit, known[function] = program.unit(function), {}
        for call in outline_of(unit).calls if unit.kind == "function" else ():
            if isinstance(call.callee, ir.Attribute) and (holder := collaborator_of(unit, call)):
                known[function].setdefault(holder, {})[call.callee.name] = call.callee
    return known[function]


def _field(program: Program, owner: _Written, field: str, trail: Trail) -> _Written | None:
    """What was passed for the parameter that the constructor keeps as `field`."""
    made = _construction(program, owner, trail)
    if made is None:
        return None
    call, class_ = made
    receiver, _, name = field.partition(".")
    for method in program.language(class_.unit_id.path).constructors:
        if isinstance(found := program.resolver.member(class_, method, trail), Definition):
            constructor = program.unit(found.unit_id)
            kept = next((value for value, _ in outline_of(constructor).fields.get((receiver, name), ())), None)
            return _argument(constructor, call, kept.id) if isinstance(kept, ir.Name) else None
    return None


def _construction(program: Program, written: _Written, trail: Trail) -> tuple[_Written, Definition] | None:
    """The call that makes an object, and its class."""
    at, expr = written
    for _ in range(_MOST_HOPS):
        values: list[object] = []
        if isinstance(expr, ir.Call):
            called = program.resolver.value(at, expr.callee, trail)
            if not isinstance(called, Definition):
                return None
            if program.unit(called.unit_id).kind == "class":
                return (_Written(at, expr), called) if expr.args or expr.keywords else None
            at = called.unit_id
            values += outline_of(program.unit(at)).returned
        elif isinstance(variable := program.resolver.resolve(at, expr, trail), Variable):
            at, (holder, _dot, name) = variable.unit_id, variable.name.rpartition(".")
            outline = outline_of(program.unit(at))
            origins = outline.fields.get((holder, name)) or outline.origins.get(variable.name) or []
            values += (value for value, _annotation in origins if value is not None)
        if len(values) != 1 or not isinstance(values[0], ir.Call | ir.Name | ir.Attribute):
            return None
        expr = values[0]
    return None


def _argument(function: Unit, call: _Written, parameter: str) -> _Written | None:
    if not isinstance(call.expr, ir.Call):
        return None
    names = [each.name for each in function.parameters if each.kind == "plain" and each.name not in ("self", "cls")]
    passed = dict(zip(names, call.expr.args, strict=False)) | {k.name: k.value for k in call.expr.keywords if k.name}
    given = passed.get(parameter)
    return _Written(call.at, given) if isinstance(given, ir.Call | ir.Name | ir.Attribute) else None
