"""What Python's libraries run though no call names it: a method by name, a dependency, a field's validator."""

from collections.abc import Iterable

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.indirect_calls import chosen_by, table_entries
from scanner.program.links import SERIALISERS, Linking, code_run, fields_validated
from scanner.program.outline import outline_of
from scanner.program.read_sets import ReadSet, members_of
from scanner.program.resolver import Resolver
from scanner.program.targets import Definition, Instance, Library, Target

_BY_NAME = Library("getattr()")


class PythonLinking(Linking):
    def choices(
        self, resolver: Resolver, at: UnitId, call: ir.Call, target: Target | None, reads: ReadSet
    ) -> Iterable[Target | None]:
        if target is not None and target != _BY_NAME:
            return ()
        match chosen_by(resolver.unit(at), call):
            case ir.Call(callee=ir.Name(id="getattr"), args=(owner, name, *_)), "" if call.args:
                return _methods_named(resolver, at, owner, name, len(call.args), reads)
        return table_entries(resolver, at, call, reads)

    def implied(
        self, resolver: Resolver, at: UnitId, mentioned: dict[str, Target | None], reads: ReadSet
    ) -> dict[str, UnitId]:
        for target in mentioned.values() if "Depends" in mentioned or "fastapi.Depends" in mentioned else ():
            code_run(resolver, target, reads)  # FastAPI calls the constructor of a class that is a dependency
        if resolver.unit(at).kind == "class":
            reads.update(_hooks(resolver, at, reads))
        return {}

    def templates_filled(self, unit: ir.Unit) -> list[ir.Expr]:
        is_context = unit.symbol.endswith(".get_context_data")
        return [ir.Attribute(0, ir.Name(0, "self"), "template_name")] if is_context else []


def _methods_named(
    resolver: Resolver, unit_id: UnitId, owner: ir.Expr, name: ir.Expr, passed: int, reads: ReadSet
) -> list[Definition]:
    """The methods that begin as `name` does, and take that many arguments."""
    held = resolver.value(unit_id, owner, reads)
    if not isinstance(held, Instance):
        return []
    reads.add(members_of(held.unit_id))
    origins = outline_of(resolver.unit(unit_id)).origins.get(name.id, ()) if isinstance(name, ir.Name) else ()
    start = _start_of(origins[0].value if len(origins) == 1 else name)
    found = []
    for unit in resolver.scope_of(held.unit_id.path).children(held.unit_id.key):
        method = UnitId(held.unit_id.path, unit.key)
        is_named = any(each.startswith(start) and bool(start or each[0] != "_") for each in unit.binds)
        if is_named and method != unit_id and unit.kind == "function":
            reads.add(method)
            found += [Definition(method)] if len(unit.parameters) > passed else []
    return found


def _start_of(text: object) -> str:
    match text:
        case ir.Const(value=str(written)):
            return written.partition("%")[0].partition("{")[0]
        case ir.Concat(parts=(first, *_)) | ir.Binary(left=first) | ir.Call(callee=ir.Attribute(value=first)):
            return _start_of(first)
    return ""


def _hooks(resolver: Resolver, class_id: UnitId, reads: ReadSet) -> list[UnitId]:
    """The methods that say what a class's fields may hold, and which of an account's fields are given out."""
    fields = outline_of(resolver.unit(class_id)).origins
    if not fields:
        return []
    reads.add(members_of(class_id))
    is_account = any("pass" in name for name in fields)
    return [
        UnitId(class_id.path, method.key)
        for method in resolver.scope_of(class_id.path).children(class_id.key)
        if fields_validated(method) or (is_account and not SERIALISERS.isdisjoint(method.binds))
    ]


LINKING = PythonLinking()
