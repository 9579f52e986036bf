"""Calls that run more than the function that they spell: an entry of a table, a method by name, or an override."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.outline import outline_of
from scanner.program.targets import Definition, Instance, Target, Variable
from scanner.program.trails import Trail, members_of

if TYPE_CHECKING:
    from scanner.program.symbols import Program

MOST_CHOICES = 12


def choice_at(spelt: str, row: int, index: int) -> str:
    """The key of one of the functions that a call may run."""
    return f"{spelt}@{row}#{index}"


def override_of(spelt: str, method: str) -> str:
    """The key of what `self.method` means inside an inherited method that is called as `spelt`."""
    return f"{spelt}>{method}"


def choices(program: Program, unit_id: UnitId, call: ir.Call, trail: Trail) -> Iterator[Target | None]:
    """What `TABLE[key](...)`, `TABLE.get(key).method(...)` or `getattr(x, key)(...)` may run, also by a variable."""
    method = call.callee.name if isinstance(call.callee, ir.Attribute) else ""
    chosen = call.callee.value if isinstance(call.callee, ir.Attribute) else call.callee
    if isinstance(chosen, ir.Name):
        origins = outline_of(program.unit(unit_id)).origins.get(chosen.id, ())
        written = origins[0].value if len(origins) == 1 else None
        chosen = written if isinstance(written, ir.Index | ir.Call) else chosen
    match chosen:
        case ir.Call(callee=ir.Name(id="getattr"), args=(owner, name, *_)) if not method and call.args:
            yield from _methods_named(program, unit_id, owner, name, len(call.args), trail)
    table = _table_of(chosen)
    variable = program.resolver.resolve(unit_id, table, trail) if isinstance(table, ir.Name | ir.Attribute) else None
    if not isinstance(variable, Variable):
        return
    for value, _ in outline_of(program.unit(variable.unit_id)).origins.get(variable.name, ())[:1]:
        for _, entry in value.entries[:MOST_CHOICES] if isinstance(value, ir.Entries) else ():
            target = program.resolver.value(variable.unit_id, entry, trail)
            if isinstance(target, Definition | Instance):
                yield program.resolver.member(target, method, trail) if method else target


def _methods_named(
    program: Program, unit_id: UnitId, owner: ir.Expr, name: ir.Expr, passed: int, trail: Trail
) -> list[Definition]:
    """The methods that begin as `name` does, and take that many arguments."""
    held = program.resolver.value(unit_id, owner, trail)
    if not isinstance(held, Instance):
        return []
    trail.add(members_of(held.unit_id))
    origins = outline_of(program.unit(unit_id)).origins.get(name.id, ()) if isinstance(name, ir.Name) else ()
    start = _start_of(origins[0].value if len(origins) == 1 else name)
    found = []
    for method in program.children(held.unit_id):
        unit = program.unit(method)
        is_named = any(each.startswith(start) and bool(start or each[0] != "_") for each in unit.binds)
        if is_named and method != unit_id and unit.kind == "function":
            trail.add(method)
            found += [Definition(method)] if len(unit.parameters) > passed else []
    return found[:MOST_CHOICES]


def _start_of(text: object) -> str:
    match text:
        case ir.Const(value=str(written)):
            return written.partition("%")[0].partition("{")[0]
        case ir.Concat(parts=(first, *_)) | ir.Binary(left=first) | ir.Call(callee=ir.Attribute(value=first)):
            return _start_of(first)
    return ""


def _table_of(chosen: ir.Expr) -> ir.Expr | None:
    match chosen:
        case ir.Index(value=table) | ir.Call(callee=ir.Attribute(value=table, name="get") | ir.Index(value=table)):
            return table
    return None


def overrides(program: Program, unit_id: UnitId, call: ir.Call, method: UnitId, trail: Trail) -> dict[str, UnitId]:
    """The methods that an inherited `method` calls on itself, as the class of the call's receiver defines them."""
    unit = program.unit(method)
    if unit.parent is None or not isinstance(call.callee, ir.Attribute):
        return {}
    receiver = program.resolver.value(unit_id, call.callee.value, trail)
    base = Instance(UnitId(method.path, unit.parent))
    if not isinstance(receiver, Instance) or receiver.unit_id == base.unit_id:
        return {}
    found = {}
    for inner in outline_of(unit).calls:
        match inner.callee:
            case ir.Attribute(value=ir.Name(id="self"), name=name) if inner.args or inner.keywords:
                own = program.resolver.member(Instance(receiver.unit_id), name, trail)
                if isinstance(own, Definition) and own != program.resolver.member(base, name, trail):
                    found[name] = own.unit_id
    return found
