"""Finds a class by its qualified name: in the project, whatever folder holds it, or else in a library."""

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.outline import outline_of
from scanner.program.paths import nearest
from scanner.program.read_sets import ReadSet
from scanner.program.resolver import Resolver
from scanner.program.targets import Definition, Library, Target


def imported(resolver: Resolver, path: str, statement: ir.Import, reads: ReadSet, reach: int) -> Target | None:
    if statement.name == "*":
        return Library(statement.module)  # `unbound` looks into it
    return resolver.once(_qualified, reads, reach, resolver, path, f"{statement.module}.{statement.name}")


def unbound(resolver: Resolver, at: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
    if "." in name:
        return resolver.once(_qualified, reads, reach, resolver, at.path, name)
    return resolver.once(_on_demand, reads, reach, resolver, at.path, name)


def package_of(resolver: Resolver, path: str, reads: ReadSet) -> str:
    for unit in resolver.scope_of(path).binding(None, "*"):
        if unit.text[0].startswith("package "):
            reads.add(UnitId(path, unit.key))
            return outline_of(unit).stars[0].module
    return ""


def _on_demand(resolver: Resolver, path: str, name: str, reads: ReadSet, reach: int) -> Target | None:
    """In the file's own package, or in one that it imports with a star."""
    scope = resolver.scope_of(path)
    is_class = name[:1].isupper()
    if found := _class_in(resolver, path, package_of(resolver, path, reads), name, reads):
        return found
    pages = [unit for unit in scope.children(None) if unit.kind == "template"] if scope.language.script_language else []
    for unit in (*scope.star_importers, *pages):
        for star in outline_of(unit).stars:
            if is_class or not star.module.islower():
                found = _qualified(resolver, path, f"{star.module}.{name}", reads, reach)
                if found and (not isinstance(found, Library) or resolver.rules.knows(scope.language, found.name)):
                    reads.add(UnitId(path, unit.key))
                    return found
    return None


def _qualified(resolver: Resolver, path: str, name: str, reads: ReadSet, reach: int) -> Target | None:
    parts = name.split(".")
    first = next((index for index, part in enumerate(parts) if part[:1].isupper()), len(parts) - 1)
    found = _class_in(resolver, path, ".".join(parts[:first]), parts[first], reads)
    if found is None:  # a package may have a capital too
        found = _class_in(resolver, path, ".".join(parts[:-1]), parts[-1], reads) if first < len(parts) - 1 else None
        return found or Library(resolver.scope_of(path).language.library_name(name, None))
    for member in parts[first + 1 :]:
        found = found and resolver.member(found, member, reads, reach)
    return found


def _class_in(resolver: Resolver, user: str, package: str, name: str, reads: ReadSet) -> Target | None:
    """Modules may repeat a class, and tests may stand in for one. The nearest counts."""
    reads.add(name)
    classes = [each for each in resolver.classes_binding(name) or () if each.key == name]
    is_test = resolver.languages.is_test_path
    paths = [each.path for each in classes if package_of(resolver, each.path, set()) == package]
    paths = [path for path in paths if is_test(user) or not is_test(path)] or paths
    if not paths:
        return None
    path = nearest(user, paths) or paths[0]
    package_of(resolver, path, reads)
    reads.add(UnitId(path, name))
    return Definition(UnitId(path, name))
