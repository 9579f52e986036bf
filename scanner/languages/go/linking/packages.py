"""A package that is not named as its folder is."""

from scanner.languages.go import intrinsics as go
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.read_sets import ReadSet
from scanner.program.resolver import Resolver
from scanner.program.targets import Namespace, Target

_PREDECLARED = frozenset(
    {"any", "append", "bool", "byte", "cap", "close", "copy", "error", "int", "len", "max", "min", "panic", "rune",
     "string", "_", go.VALIDATED}
)  # fmt: skip


def unbound(resolver: Resolver, at: UnitId, name: str, reads: ReadSet, reach: int) -> Target | None:
    if name in _PREDECLARED or not name.isidentifier():
        return None
    for unit in resolver.scope_of(at.path).children(None):
        for statement in (each for each in unit.body if unit.kind == "import" and isinstance(each, ir.Import)):
            package = resolver.imported(at.path, statement, set(), reach)
            if isinstance(package, Namespace) and resolver.member(package, go.package_clause(name), reads, reach):
                reads.add(UnitId(at.path, unit.key))
                return resolver.imported(at.path, statement, reads, reach)
    return None
