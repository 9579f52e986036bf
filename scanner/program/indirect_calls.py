"""Calls that run more than the function that they spell: an entry of a table, or an override."""

from collections.abc import Iterator

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.outline import outline_of
from scanner.program.read_sets import ReadSet
from scanner.program.resolver import Resolver
from scanner.program.syntax import arguments_of
from scanner.program.targets import Definition, Instance, Target, Variable


def choice_at(spelt: str, row: int, index: int) -> str:
    """The key of one of the functions that a call may run."""
    return f"{spelt}@{row}#{index}"


def override_of(spelt: str, method: str) -> str:
    """The key of what `self.method` means inside an inherited method that is called as `spelt`."""
    return f"{spelt}>{method}"


def chosen_by(unit: ir.Unit, call: ir.Call) -> tuple[ir.Expr, str]:
    """What picks the function or the object that is called, seen through a variable, and the method's name."""
    method = call.callee.name if isinstance(call.callee, ir.Attribute) else ""
    chosen = call.callee.value if isinstance(call.callee, ir.Attribute) else call.callee
    origins = outline_of(unit).origins.get(chosen.id, ()) if isinstance(chosen, ir.Name) else ()
    written = origins[0].value if len(origins) == 1 else None
    return written if isinstance(written, ir.Index | ir.Call) else chosen, method


def table_entries(resolver: Resolver, unit_id: UnitId, call: ir.Call, reads: ReadSet) -> Iterator[Target | None]:
    """What `TABLE[key](...)` or `TABLE.get(key).method(...)` may run."""
    chosen, method = chosen_by(resolver.unit(unit_id), call)
    table = _table_of(chosen)
    variable = resolver.resolve(unit_id, table, reads) if isinstance(table, ir.Name | ir.Attribute) else None
    if not isinstance(variable, Variable):
        return
    for value, _ in outline_of(resolver.unit(variable.unit_id)).origins.get(variable.name, ())[:1]:
        for _, entry in value.entries if isinstance(value, ir.Entries) else ():
            target = resolver.value(variable.unit_id, entry, reads)
            if isinstance(target, Definition | Instance):
                yield resolver.member(target, method, reads) if method else target


def _table_of(chosen: ir.Expr) -> ir.Expr | None:
    match chosen:
        case ir.Index(value=table) | ir.Call(callee=ir.Attribute(value=table, name="get") | ir.Index(value=table)):
            return table
    return None


def overrides(resolver: Resolver, unit_id: UnitId, call: ir.Call, method: UnitId, reads: ReadSet) -> dict[str, UnitId]:
    """The methods that an inherited `method` calls on itself, as the class of the call's receiver defines them."""
    unit = resolver.unit(method)
    if unit.parent is None or not isinstance(call.callee, ir.Attribute):
        return {}
    receiver = resolver.value(unit_id, call.callee.value, reads)
    base = Instance(UnitId(method.path, unit.parent))
    if not isinstance(receiver, Instance) or receiver.unit_id == base.unit_id:
        return {}
    found, own_name = {}, resolver.scope_of(method.path).language.receivers[0]
    for inner in outline_of(unit).calls:
        match inner.callee:
            case ir.Attribute(value=ir.Name(id=holder), name=name) if holder == own_name and arguments_of(inner):
                own = resolver.member(Instance(receiver.unit_id), name, reads)
                if isinstance(own, Definition) and own != resolver.member(base, name, reads):
                    found[name] = own.unit_id
    return found
