"""The links of every unit: found on demand, and kept in the memo."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Protocol

from msgspec import Struct

from scanner.model.hashing import digest
from scanner.model.ir import Module, Unit, UnitId
from scanner.program.links import Links, link
from scanner.program.memo import Memo
from scanner.program.resolver import Resolver
from scanner.program.scopes import FileScope
from scanner.rules.index import RuleIndex

Inverse = dict[UnitId | str, list[UnitId]]


class Symbols(Protocol):
    """What linking asks of a program."""

    modules: Mapping[str, Module]
    link_table: LinkTable

    @property
    def resolver(self) -> Resolver: ...
    @property
    def shape(self) -> str: ...
    def scope(self, path: str) -> FileScope: ...
    def rules_for(self, path: str) -> RuleIndex: ...
    def has(self, unit_id: UnitId) -> bool: ...
    def unit(self, unit_id: UnitId) -> Unit: ...
    def unit_ids(self) -> Iterable[UnitId]: ...
    def children(self, unit_id: UnitId) -> list[UnitId]: ...
    def with_descendants(self, unit_ids: Iterable[UnitId]) -> list[UnitId]: ...


class _FileLinks(Struct, frozen=True, array_like=True):
    links: dict[str, Links]
    read: tuple[UnitId, ...]  # the functions of other files that they may rest on
    read_digest: str


class LinkTable:
    def __init__(self, program: Symbols, memo: Memo | None) -> None:
        self._program = program
        self._memo = memo
        self._links: dict[UnitId, Links] = {}
        self._linked: set[str] = set()

    def links(self, unit_id: UnitId) -> Links:
        links = self._links.get(unit_id)
        if links is None:
            if self._memo is None:
                links = self._links[unit_id] = self._link(unit_id)
            else:
                if not self._load(unit_id.path):
                    self.link_file(unit_id.path)
                links = self._links[unit_id]
        return links

    def _link(self, unit_id: UnitId) -> Links:
        return link(self._program.resolver, self._program.rules_for(unit_id.path), unit_id)

    def callers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        return tuple(self._callers.get(unit_id, ()))

    def referrers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        return tuple(self._referrers.get(unit_id, ()))

    def index_callers(self) -> None:
        self.callers(UnitId("", ""))

    def looking_up(self, name: str) -> list[UnitId]:
        """The units whose links may change when `name` is defined or removed."""
        return self._lookups.get(name, [])

    @cached_property
    def _lookups(self) -> Inverse:
        return self._inverted("names", self._program.unit_ids())

    @cached_property
    def _referrers(self) -> Inverse:
        return self._inverted("references", self._program.unit_ids())

    @cached_property
    def _callers(self) -> Inverse:
        return self._inverted("callees", self._program.unit_ids())

    def _inverted(self, field: str, unit_ids: Iterable[UnitId]) -> Inverse:
        index: Inverse = {}
        for unit_id in unit_ids:
            for entry in getattr(self.links(unit_id), field):
                index.setdefault(entry, []).append(unit_id)
        return index

    def unlinked_paths(self) -> list[str]:
        """The files whose links the memo lacks. The links of the others are loaded."""
        return [path for path in self._program.modules if not self._load(path)]

    def link_file(self, path: str) -> None:
        """Work out the links of a file's units, and put them in the memo."""
        links = {name: self._link(UnitId(path, name)) for name in self._program.scope(path).units}
        self._keep(path, links)
        if self._memo is not None:
            read = self._functions_read(path, links.values())
            self._memo.put(self._key(path), _FileLinks(links, read, self._digest_of(read)))

    def _load(self, path: str) -> bool:
        if path not in self._linked and self._memo is not None:
            kept = self._memo.get(self._key(path), _FileLinks)
            if kept is not None and kept.read_digest == self._digest_of(kept.read):
                self._keep(path, kept.links)
        return path in self._linked

    def _keep(self, path: str, links: dict[str, Links]) -> None:
        self._links.update({UnitId(path, name): each for name, each in links.items()})
        self._linked.add(path)

    def _key(self, path: str) -> str:
        return digest("links", self._program.scope(path).digest, self._program.shape)

    def _functions_read(self, path: str, links: Iterable[Links]) -> tuple[UnitId, ...]:
        read: set[UnitId] = set()
        classes: set[str] = set()
        for each in links:
            read.update(each.references)
            classes.update(name for name in each.names if "\n" in name)
        for name in classes:
            read.update(self._program.children(UnitId(*name.rsplit("\n", 1))))
        return tuple(sorted(u for u in read if u.path != path and self._program.unit(u).kind == "function"))

    def _digest_of(self, unit_ids: tuple[UnitId, ...]) -> str:
        return digest([self._program.unit(unit_id).digest for unit_id in unit_ids])
