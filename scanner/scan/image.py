"""A linked program, stored so that a later scan can take it up and read only the files that it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import msgspec
from msgspec import Raw, Struct

from scanner.dataflow.escaping import files_without_escaping
from scanner.model.hashing import digest
from scanner.model.ir import Module, UnitId
from scanner.program.edited_links import EditedLinkTable
from scanner.program.link_table import LinkTable
from scanner.program.links import Links
from scanner.program.paths import Paths
from scanner.program.routes.heirs import Heirs, heirs_by_class
from scanner.program.routes.index import RegistrationIndex, Registrations, registration_index
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program
from scanner.scan.cache import Cache


class _Edges(Struct, array_like=True, gc=False):
    links: Links
    callers: tuple[UnitId, ...]
    referrers: tuple[UnitId, ...]
    deep_digest: str | None = None  # where it happened to be known


_Lookups = dict[str, set[int]]  # for each name, the numbers of the files in which some unit may look it up


class Image(Struct, frozen=True):
    """All that takes the whole program to work out. The files' IR is not part of it."""

    edges: dict[str, str]  # the key under which the cache holds those of each file's units
    lookups: Raw
    templates: frozenset[str]
    registrations: dict[UnitId, Registrations]
    heirs: Heirs
    unescaped: frozenset[str]


def image_of(program: Program, cache: Cache) -> Image:
    """For an edit of a restored program, only the files that the edit reaches are read."""
    base, table = program.base, program.link_table
    if isinstance(base, RestoredProgram) and isinstance(table, EditedLinkTable):
        ends = (end for each in (base, program) for u in filter(each.has, table.stale) for end in _ends(each, u))
        paths = {unit_id.path for unit_id in (*table.affected, *ends)}
        edges = base.image.edges | {path: _stored_edges(program, path, cache) for path in paths}
        lookups = _with_lookups(program, filter(program.has, table.stale), base.lookups)
    else:
        edges = {path: _stored_edges(program, path, cache) for path in program.modules}
        lookups = _with_lookups(program, program.unit_ids(), {})
    return Image(
        edges=edges,
        lookups=Raw(msgspec.msgpack.encode(lookups)),
        templates=program.paths.templates,
        registrations=program.derived(registration_index).by_unit,
        heirs=program.derived(heirs_by_class),
        unescaped=program.derived(files_without_escaping),
    )


def _ends(program: Program, unit_id: UnitId) -> tuple[UnitId, ...]:
    return program.references(unit_id) + program.callees(unit_id)


def _edges(program: Program, table: LinkTable, path: str) -> dict[str, _Edges]:
    unit_ids = (UnitId(path, key) for key in program.scope(path).units)
    return {u.key: _Edges(table.links(u), table.callers(u), table.referrers(u)) for u in unit_ids}


def _stored_edges(program: Program, path: str, cache: Cache) -> str:
    edges = _edges(program, program.link_table, path)
    for key, each in edges.items():
        each.deep_digest = program.known_deep_digest(UnitId(path, key))
    encoded = msgspec.msgpack.encode(edges)
    cache.put_encoded(key := f"edges:{digest(encoded)}", encoded)
    return key


def _with_lookups(program: Program, unit_ids: Iterable[UnitId], known: _Lookups) -> _Lookups:
    names: dict[str, set[str]] = defaultdict(set)
    for unit_id in unit_ids:
        names[unit_id.path].update(program.links(unit_id).names)
    lookups = defaultdict(set, known)
    for number, path in enumerate(program.modules):
        for name in names.get(path, ()):
            lookups[name].add(number)
    return lookups


class RestoredProgram(Program):
    def __init__(self, image: Image, read: Callable[[str], Module], rules: Rules, cache: Cache) -> None:
        super().__init__((), rules, cache)
        self.image = image
        self.modules = _LazyModules(dict.fromkeys(image.edges), read)
        self.link_table = self._stored_links = _RestoredLinkTable(self, cache)
        self._derived[registration_index] = RegistrationIndex(image.registrations, self.is_test)
        self._derived[heirs_by_class] = image.heirs
        self._derived[files_without_escaping] = image.unescaped

    @cached_property
    def paths(self) -> Paths:
        return self._paths_with(self.image.templates)

    @cached_property
    def lookups(self) -> _Lookups:
        return msgspec.msgpack.decode(self.image.lookups, type=_Lookups)

    def known_deep_digest(self, unit_id: UnitId) -> str | None:
        return self._stored_links.of_file(unit_id.path)[unit_id.key].deep_digest or super().known_deep_digest(unit_id)

    def _references_to_digest(self, unit_id: UnitId) -> Iterable[UnitId]:
        return [other for other in self.references(unit_id) if not self.known_deep_digest(other)]

    def _replaced(self, replacements: dict[str, Module]) -> Mapping[str, Module]:
        return _LazyModules(dict.fromkeys(self.modules) | replacements, self.modules.__getitem__)


class _LazyModules(Mapping[str, Module]):
    def __init__(self, known: dict[str, Module | None], read: Callable[[str], Module]) -> None:
        self._known = known
        self._read = read

    def __getitem__(self, path: str) -> Module:
        module = self._known[path]
        if module is None:
            module = self._known[path] = self._read(path)
        return module

    def __contains__(self, path: object) -> bool:
        return path in self._known

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


class _RestoredLinkTable(LinkTable):
    def __init__(self, program: RestoredProgram, cache: Cache) -> None:
        super().__init__(program, None)
        self._cache = cache
        self._afresh = LinkTable(program, None)  # for what the cache has lost
        self._owner = program
        self._files: dict[str, dict[str, _Edges]] = {}

    def links(self, unit_id: UnitId) -> Links:
        return self.of_file(unit_id.path)[unit_id.key].links

    def callers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        edges = self.of_file(unit_id.path).get(unit_id.key)
        return edges.callers if edges else ()

    def referrers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        edges = self.of_file(unit_id.path).get(unit_id.key)
        return edges.referrers if edges else ()

    def looking_up(self, name: str) -> list[UnitId]:
        paths = (self._paths[number] for number in self._owner.lookups.get(name, ()))
        return [UnitId(path, key) for path in paths for key, it in self.of_file(path).items() if name in it.links.names]

    @cached_property
    def _paths(self) -> list[str]:
        return list(self._owner.modules)

    def of_file(self, path: str) -> dict[str, _Edges]:
        if path not in self._files:
            kept = self._cache.get(self._owner.image.edges[path], dict[str, _Edges])
            self._files[path] = _edges(self._owner, self._afresh, path) if kept is None else kept
        return self._files[path]
