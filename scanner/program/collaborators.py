"""The methods that a function calls on objects which it was handed, or which its own object was made with.

Inference gives all the classes that such an object ever has. A caller that puts the objects together knows which one.
"""

from collections.abc import Iterator
from typing import NamedTuple

from scanner.model import ir
from scanner.model.ir import Unit, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.read_sets import ReadSet
from scanner.program.resolver import Resolver
from scanner.program.targets import Definition, Instance, Variable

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
    resolver: Resolver, at: UnitId, call: ir.Call, function: UnitId, reads: ReadSet
) -> Iterator[tuple[str, UnitId]]:
    """Each method that `call` runs in this way, by its spelling in `function`."""
    unit = resolver.unit(function)
    for holder, methods in _uses(unit).items():
        if "." not in holder:
            given = _argument(unit, _Written(at, call), holder)
        else:
            owner = call.callee.value if isinstance(call.callee, ir.Attribute) else None
            given = _field(resolver, _Written(at, owner), holder, reads) if owner else None
        if isinstance(held := given and resolver.value(*given, reads), Instance):
            for name, written in methods.items():
                method = resolver.member(held, name, reads)
                if isinstance(method, Definition) and method != resolver.value(function, written, reads):
                    yield f"{holder}.{name}", method.unit_id


def _uses(unit: Unit) -> dict[str, dict[str, ir.Attribute]]:
    outline = outline_of(unit)
    if outline.collaborators is None:
        uses: dict[str, dict[str, ir.Attribute]] = {}
        for call in outline.calls if unit.kind == "function" else ():
            if isinstance(call.callee, ir.Attribute) and (holder := collaborator_of(unit, call)):
                uses.setdefault(holder, {})[call.callee.name] = call.callee
        outline.collaborators = uses
    return outline.collaborators


def _field(resolver: Resolver, owner: _Written, field: str, reads: ReadSet) -> _Written | None:
    """What was passed for the parameter that the constructor keeps as `field`."""
    made = _construction(resolver, owner, reads)
    if made is None:
        return None
    call, class_ = made
    receiver, _, name = field.partition(".")
    for method in resolver.scope_of(class_.unit_id.path).language.constructors:
        if isinstance(found := resolver.member(class_, method, reads), Definition):
            constructor = resolver.unit(found.unit_id)
            kept = next((value for value, _ in outline_of(constructor).fields.get((receiver, name), ())), None)
            return _argument(constructor, call, kept.id) if isinstance(kept, ir.Name) else None
    return None


def _construction(resolver: Resolver, written: _Written, reads: ReadSet) -> tuple[_Written, Definition] | None:
    """The call that makes an object, and its class."""
    at, expr = written
    for _ in range(_MOST_HOPS):
        values: list[object] = []
        if isinstance(expr, ir.Call):
            called = resolver.value(at, expr.callee, reads)
            if not isinstance(called, Definition):
                return None
            if resolver.unit(called.unit_id).kind == "class":
                return (_Written(at, expr), called) if expr.args or expr.keywords else None
            at = called.unit_id
            values += outline_of(resolver.unit(at)).returned
        elif isinstance(variable := resolver.resolve(at, expr, reads), Variable):
            at = variable.unit_id
            values += (origin.value for origin in resolver.origins(variable) if origin.value is not None)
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
