"""The links of every unit: found on demand, and kept in the memo."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Protocol

from scanner.model.ir import Module, Unit, UnitId
from scanner.program.links import Links, is_plain_import, link
from scanner.program.memo import HasMemo, Index, Query
from scanner.program.resolver import Resolver
from scanner.program.scopes import FileScope
from scanner.rules.index import RuleIndex

Inverse = dict[UnitId | str, list[UnitId]]


class Symbols(HasMemo, Protocol):
    """What linking asks of a program."""

    modules: Mapping[str, Module]
    link_table: LinkTable

    @property
    def resolver(self) -> Resolver: ...
    def scope(self, path: str) -> FileScope: ...
    def rules_for(self, path: str) -> RuleIndex: ...
    def has(self, unit_id: UnitId) -> bool: ...
    def unit(self, unit_id: UnitId) -> Unit: ...
    def unit_ids(self) -> Iterable[UnitId]: ...
    def with_descendants(self, unit_ids: Iterable[UnitId]) -> list[UnitId]: ...


def _link(program: Symbols, unit_id: UnitId) -> Links:
    return link(program.resolver, program.rules_for(unit_id.path), unit_id)


def _calls(program: Symbols, path: str) -> dict[str, tuple[UnitId, ...]]:
    units = (unit for unit in program.scope(path).units.values() if not is_plain_import(unit))
    return {unit.key: callees for unit in units if (callees := _links(program, UnitId(path, unit.key)).callees)}


def _call_graph(program: Symbols) -> dict[UnitId, list[UnitId]]:
    callers: dict[UnitId, list[UnitId]] = {}
    for path in program.modules:
        for key, callees in calls_in(program, path).items():
            for callee in callees:
                callers.setdefault(callee, []).append(UnitId(path, key))
    return callers


_links = Query("links", _link, Links)
calls_in = Query("calls", _calls, dict[str, tuple[UnitId, ...]])
_callers = Index("callers", _call_graph, dict[UnitId, list[UnitId]])


class LinkTable:
    def __init__(self, program: Symbols) -> None:
        self._program = program

    def links(self, unit_id: UnitId) -> Links:
        return _links(self._program, unit_id)

    def callers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        return tuple(_callers.get(self._program, unit_id) or ())

    def referrers(self, unit_id: UnitId) -> tuple[UnitId, ...]:
        """For prompts and trials. It keeps no record of reads, so no query may ask it."""
        return tuple(self._referrers.get(unit_id, ()))

    def looking_up(self, name: str) -> list[UnitId]:
        """The units whose links may change when `name` is defined or removed."""
        return self._lookups.get(name, [])

    @cached_property
    def _lookups(self) -> Inverse:
        return self._inverted("names", self._program.unit_ids())

    @cached_property
    def _referrers(self) -> Inverse:
        return self._inverted("references", self._program.unit_ids())

    def _inverted(self, field: str, unit_ids: Iterable[UnitId]) -> Inverse:
        index: Inverse = {}
        for unit_id in unit_ids:
            for entry in getattr(self.links(unit_id), field):
                index.setdefault(entry, []).append(unit_id)
        return index
