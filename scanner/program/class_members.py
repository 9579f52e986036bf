"""Finds a method, attribute or field in a class and its bases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scanner.model.ir import UnitId
from scanner.program.outline import outline_of
from scanner.program.targets import Definition, Instance, Library, Namespace, Target, Variable
from scanner.program.trails import Trail, members_of

if TYPE_CHECKING:
    from scanner.program.resolver import Resolver


def class_member(
    resolver: Resolver, owner: Definition | Instance, name: str, trail: Trail, reach: int
) -> Target | None:
    class_id, on_instance = owner.unit_id, isinstance(owner, Instance)
    if class_id.key not in resolver.scope_of(class_id.path).units:  # a chunk may hold a method without its class
        return None
    trail.update((class_id, name))
    own = None if isinstance(owner, Instance) and owner.inherited else _own_member(resolver, owner, name, trail, reach)
    if own is not None:
        return own
    library = None
    for base in resolver.bases(class_id, trail, reach):
        if isinstance(base, Library):
            found: Target | None = Library(f"{base.name}{'()' if on_instance else ''}.{name}")
        else:
            found = resolver.member(Instance(base.unit_id) if on_instance else base, name, trail, reach)
        if found is not None and not isinstance(found, Library):
            return found
        if found is not None and (library is None or _is_mixin(library)):
            library = found
    return library


def _own_member(resolver: Resolver, owner: Definition | Instance, name: str, trail: Trail, reach: int) -> Target | None:
    path, key = owner.unit_id
    scope = resolver.scope_of(path)
    unit = scope.units[key]
    if units := scope.binding(key, name):
        return resolver.bound(path, units, name, trail, reach)
    if scope.language.methods_stand_apart:
        package = Namespace(path, scope.module.language)
        if found := resolver.once(resolver.top_level, trail, reach, package, f"{unit.symbol}.{name}"):
            return found
    declared = None
    if unit.kind == "class" and name in outline_of(unit).origins:
        declared = resolver.bound(path, [unit], name, trail, reach, inside=True)
        if resolver.follow(declared, trail, reach) is not None:
            return declared
    trail.add(members_of(owner.unit_id))  # any method may come to assign it
    constructors_first = sorted(scope.children(key), key=lambda m: set(scope.language.constructors).isdisjoint(m.binds))
    for method in (unit, *constructors_first):
        for receiver in scope.language.receivers:
            if (receiver, name) in outline_of(method).fields:
                field = Variable(UnitId(path, method.key), f"{receiver}.{name}")
                if resolver.follow(field, trail, reach) is not None:
                    trail.add(field.unit_id)
                    return field
    return declared


def _is_mixin(member: Library) -> bool:
    base = member.name.rpartition(".")[0].removesuffix("()")
    return base.endswith(("Mixin", "ABC", "Generic", "object"))
