"""The class behind a TypeScript interface or abstract class, where a project has just one.

Only files that are named for the interface are read, so that no name's meaning rests on the whole program.
"""

import re

from scanner.model import ir
from scanner.program.class_index import deriving_from
from scanner.program.read_sets import ReadSet
from scanner.program.resolver import Resolver
from scanner.program.targets import Definition, Instance, Target, Variable

_ROLE = re.compile(r"(?:I(?=[A-Z]))?(\w*?(Repository|Repo|Service|Dao|DAO|Store|Gateway|UseCase))(?:Interface|Port)?")
_STAND_IN = re.compile(r"(?i)mock|fake|stub|memory")


def may_be_injected(type_name: str) -> bool:
    return _ROLE.fullmatch(type_name) is not None


def implementation(
    resolver: Resolver, declared: Variable | Definition, name: str, reads: ReadSet, reach: int
) -> Target | None:
    home = resolver.scope_of(declared.unit_id.path)
    head = home.units[declared.unit_id.key]
    role = _ROLE.fullmatch(name)
    if role is None or not any("interface " in row or "abstract class " in row for row in head.text[:3]):
        return None
    reads.add(mark := deriving_from(name))
    named = [path for stem, path in resolver.paths.named_for(role[2].lower(), ".ts") if role[1].lower() in stem]
    found = []
    for path in dict.fromkeys([declared.unit_id.path, *named]):
        for unit in () if resolver.languages.is_test_path(path) else resolver.scope_of(path).binding(None, mark):
            reads.add(unit_id := ir.UnitId(path, unit.key))
            if (
                not _STAND_IN.search(unit.symbol)
                and resolver.resolve(unit_id, ir.Name(0, name), reads, reach) == declared
            ):
                found.append(Instance(unit_id))
    return found[0] if len(found) == 1 else None
