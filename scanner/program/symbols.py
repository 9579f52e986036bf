"""A program: its units, what their names mean, and which of them need which."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar, cast

from scanner.model.hashing import digest
from scanner.model.ir import Expr, Module, Unit, UnitId
from scanner.program.aliases import Aliases
from scanner.program.components import components
from scanner.program.edited_links import EditedLinkTable
from scanner.program.language import Language
from scanner.program.link_table import LinkTable
from scanner.program.links import Links
from scanner.program.memo import DictMemo, Memo
from scanner.program.paths import Paths
from scanner.program.resolver import Resolver
from scanner.program.rulebook import Rules
from scanner.program.scopes import FileScope
from scanner.program.targets import Definition, Library, Target
from scanner.rules.index import RuleIndex

__all__ = ["DictMemo", "Memo", "Program"]

T = TypeVar("T")


class Program:
    """Everything is worked out on demand. A program never changes; `with_modules` makes another."""

    def __init__(self, modules: Iterable[Module], rules: Rules, memo: Memo | None = None) -> None:
        self.modules: Mapping[str, Module] = {each.path: each for each in sorted(modules, key=lambda each: each.path)}
        self.rules = rules
        self.languages = rules.languages
        self.is_test = rules.languages.is_test_path
        self.base: Program | None = None  # the program that this one is a small edit of
        self.edited: frozenset[str] = frozenset()  # the paths at which it differs from `base`
        self.link_table = LinkTable(self, memo)
        self._memo = memo
        self._scopes: dict[str, FileScope] = {}
        self._deep_digests: dict[UnitId, str] = {}
        self._results: dict[tuple[str, UnitId], Any] = {}
        self._derived: dict[object, Any] = {}

    def with_modules(self, changed: Iterable[Module], removed: Iterable[str] = ()) -> Program:
        """This program with files replaced, added or removed. What is still valid is kept."""
        replacements = {module.path: module for module in changed}
        gone = {path for path in removed if path in self.modules}
        modules = self._replaced(replacements)
        if gone or any(not self._has_alike(module) for module in replacements.values()):
            return Program((module for path, module in modules.items() if path not in gone), self.rules, self._memo)
        edit = Program((), self.rules)
        edit.modules = modules
        edit.base = self.base or self
        edit.edited = self.edited.union(replacements)
        edit.link_table = EditedLinkTable(edit, edit.base, edit.edited)
        return edit

    def _replaced(self, replacements: dict[str, Module]) -> Mapping[str, Module]:
        return {**self.modules, **replacements}

    def _has_alike(self, module: Module) -> bool:
        old = self.modules.get(module.path)
        if self.languages.is_manifest(module.path):  # an alias can change what any import means
            return old is not None and old.units == module.units
        return old is not None and (old.language, _is_template(old)) == (module.language, _is_template(module))

    @cached_property
    def paths(self) -> Paths:
        if self.base is not None:
            return self.base.paths
        return self._paths_with(path for path, module in self.modules.items() if _is_template(module))

    def _paths_with(self, templates: Iterable[str]) -> Paths:
        return Paths(
            self.modules,
            templates,
            self.rules.libraries,
            Aliases(self.modules, self.languages.is_manifest, self.modules.__getitem__),
        )

    @cached_property
    def shape(self) -> str:
        """A hash of the rules, and of everything in the files but what their functions say."""
        return digest(self.rules.digest, [self.scope(path).shape for path in self.modules])

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self.paths, self.languages, self.scope)

    def scope(self, path: str) -> FileScope:
        scope = self._scopes.get(path)
        if scope is None:
            shared = self.base is not None and path not in self.edited
            scope = self._scopes[path] = self.base.scope(path) if self.base and shared else self._own_scope(path)
        return scope

    def _own_scope(self, path: str) -> FileScope:
        return FileScope(self.modules[path], self.languages[self.modules[path].language])

    def language(self, path: str) -> Language:
        return self.scope(path).language

    def rules_for(self, path: str) -> RuleIndex:
        return self.rules.of(self.language(path).rules)

    def has(self, unit_id: UnitId) -> bool:
        return unit_id.path in self.modules and unit_id.key in self.scope(unit_id.path).units

    def unit(self, unit_id: UnitId) -> Unit:
        return self.scope(unit_id.path).units[unit_id.key]

    def unit_ids(self) -> Iterator[UnitId]:
        """Every unit, sorted."""
        return (UnitId(path, key) for path in self.modules for key in self.scope(path).units)

    def children(self, unit_id: UnitId) -> list[UnitId]:
        return [UnitId(unit_id.path, unit.key) for unit in self.scope(unit_id.path).children(unit_id.key)]

    def with_descendants(self, unit_ids: Iterable[UnitId]) -> list[UnitId]:
        found = list(unit_ids)
        for unit_id in found:  # grows as it goes
            found += self.children(unit_id)
        return found

    def resolve(self, at: UnitId, expr: Expr | None) -> Target | None:
        """What `expr`, written in the unit `at`, names. It stops at a variable, so two variables are told apart."""
        return self.resolver.resolve(at, expr, set())

    def follow(self, at: UnitId, expr: Expr | None) -> Target | None:
        """As `resolve`, but seen through variables."""
        return self.resolver.value(at, expr, set())

    def library_name(self, at: UnitId, expr: Expr | None) -> str | None:
        """`flask.Flask().route` for `app.route`. A name that nothing binds stands for itself."""
        target = self.follow(at, expr)
        return target.name if isinstance(target, Library) else None

    def definition(self, at: UnitId, expr: Expr | None) -> UnitId | None:
        """The function or class of the project that `expr` names."""
        target = self.follow(at, expr)
        return target.unit_id if isinstance(target, Definition) else None

    def member(self, owner: Target, name: str) -> Target | None:
        return self.resolver.member(owner, name, set())

    def ancestors(self, class_id: UnitId) -> list[Definition | Library]:
        """The class, then its bases, nearest first. None for a method's class that its chunk does not hold."""
        found: list[Definition | Library] = [Definition(class_id)] if self.has(class_id) else []
        for ancestor in found:
            if isinstance(ancestor, Definition):
                found += [base for base in self.resolver.bases(ancestor.unit_id, set()) if base not in found]
        return found

    def links(self, unit_id: UnitId) -> Links:
        return self.link_table.links(unit_id)

    def references(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        """What is needed to understand the unit: imports, constants, callees, classes, its parent, its templates."""
        return self.link_table.links(unit_id).references

    def callees(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        """The functions that it calls and the templates that it renders."""
        return self.link_table.links(unit_id).callees

    def callers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        return self.link_table.callers(unit_id)

    def referrers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        return self.link_table.referrers(unit_id)

    def is_as_in_base(self, unit_id: UnitId) -> bool:
        """Whether the unit, and all that it reaches through its references, are the same in `base`."""
        return isinstance(self.link_table, EditedLinkTable) and unit_id not in self.link_table.affected

    def deep_digest(self, unit_id: UnitId) -> str:
        """A hash of the rules, the unit and all that it reaches through its references."""
        if found := self.known_deep_digest(unit_id):
            return found
        if self.base is not None and self.is_as_in_base(unit_id):
            return self.base.deep_digest(unit_id)
        known = self._deep_digests
        for members in components(unit_id, self._references_to_digest, known):
            inside = set(members)
            parts: list[object] = [self.rules.digest]
            for member in members:
                references = self.references(member)
                below = [known.get(other) or self.deep_digest(other) for other in references if other not in inside]
                parts += member, self.unit(member).digest, references, below
            whole = digest(parts)
            for member in members:
                known[member] = digest(whole, member) if len(members) > 1 else whole
        return known[unit_id]

    def known_deep_digest(self, unit_id: UnitId) -> str | None:
        """The same, if it takes no work."""
        if self.base is not None and self.is_as_in_base(unit_id):
            return self.base.known_deep_digest(unit_id)
        return self._deep_digests.get(unit_id)

    def _references_to_digest(self, unit_id: UnitId) -> Iterable[UnitId]:
        references = self.references(unit_id)
        return references if self.base is None else [other for other in references if not self.is_as_in_base(other)]

    def memo(self, kind: str, unit_id: UnitId, type: type[T], compute: Callable[[], T]) -> T:
        """The result of `compute`, which may depend only on the unit and on what its references reach."""
        result = self.recall(kind, unit_id, type)
        if result is None:
            result = compute()
            self.remember(kind, unit_id, result)
        return result

    def file_memo(self, kind: str, path: str, type: type[T], compute: Callable[[], T]) -> T:
        """The result of `compute`, which may depend only on the file's own units."""
        if self._memo is None:
            return compute()
        key = f"{kind}:{self.scope(path).digest}"
        result = self._memo.get(key, type)
        if result is None:
            result = compute()
            self._memo.put(key, result)
        return result

    def recall(self, kind: str, unit_id: UnitId, type: type[T]) -> T | None:
        if self.base is not None and self.is_as_in_base(unit_id):
            return self.base.recall(kind, unit_id, type)
        result = self._results.get((kind, unit_id))
        if result is None and self._memo is not None:
            result = self._results[kind, unit_id] = self._memo.get(f"{kind}:{self.deep_digest(unit_id)}", type)
        return cast("T | None", result)

    def remember(self, kind: str, unit_id: UnitId, result: object) -> None:
        if self.base is not None and self.is_as_in_base(unit_id):
            return self.base.remember(kind, unit_id, result)
        self._results[kind, unit_id] = result
        if self._memo is not None:
            self._memo.put(f"{kind}:{self.deep_digest(unit_id)}", result)
        return None

    def derived(self, build: Callable[[Program], T]) -> T:
        """`build(self)`, built once for this program."""
        if build not in self._derived:
            self._derived[build] = build(self)
        return cast("T", self._derived[build])


def _is_template(module: Module) -> bool:
    return bool(module.units) and module.units[0].kind == "template"
