"""The names that matter to a program's data and that no rule describes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from scanner.checks.guards.layers import recognise
from scanner.dataflow.analysis import Analysis
from scanner.dataflow.container_methods import CONTAINER_METHODS
from scanner.dataflow.facts import is_analysed, unit_facts
from scanner.dataflow.semantics import by_name, semantics_of
from scanner.dataflow.string_methods import STRING_METHODS
from scanner.dataflow.substitution import Substitution
from scanner.dataflow.summaries import KnownSummaries, flow_of
from scanner.dataflow.values import UNKNOWN
from scanner.model import ir
from scanner.model.ir import Site, UnitId
from scanner.program.code import code_of
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, receiver_of
from scanner.program.targets import Library

# How a name is used, which decides what a rule may say of it.
Use = Literal["call", "value", "layer", "decorator", "method"]

# Names come from the scanned code and end up in a rules file, so they hold nothing that it would read as syntax.
_PLAIN_NAME = re.compile(r"(\*\.)?[\w$@/:-]+(\(\))*(\.[\w$@/:-]+(\(\))*)*(?<!\))", re.ASCII)
_LONGEST_NAME = 200
_LONGEST_CHAIN = 2  # of calls in a name
_COMMON_METHODS = by_name(CONTAINER_METHODS, STRING_METHODS)


@dataclass
class Unknown:
    language: str
    name: str  # as a rule would spell it
    definition: UnitId | None = None  # if it is the project's own
    uses: set[Use] = field(default_factory=set)
    sites: dict[Site, list[str]] = field(default_factory=dict)  # with what the analysis knows at each


def unknowns_of(program: Program) -> list[Unknown]:
    """Libraries first, then the project's functions."""
    found = _Unknowns(program)
    for unit_id in program.unit_ids():
        is_code = program.language(unit_id.path).analysed and program.unit(unit_id).kind != "template"
        if is_code and is_analysed(program, unit_id) and not program.is_test(unit_id.path):
            with suppress(Exception):  # a scan meets the same fault, and reports it
                _Reader(found, unit_id).read()
    return sorted(found.by_name.values(), key=lambda each: (each.language, bool(each.definition), each.name))


class _Unknowns:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.by_name: dict[tuple[str, str], Unknown] = {}

    def add(self, name: str, definition: UnitId | None, use: Use, site: Site, fact: str) -> None:
        if len(name) > _LONGEST_NAME or not _PLAIN_NAME.fullmatch(name):
            return
        language = self.program.language((definition or site).path).rules
        unknown = self.by_name.setdefault((language, name), Unknown(language, name, definition))
        unknown.uses.add(use)
        if fact not in (facts := unknown.sites.setdefault(site, [])):
            facts.append(fact)


class _Reader:
    """Of one unit."""

    def __init__(self, found: _Unknowns, unit_id: UnitId) -> None:
        self._add, self._program = found.add, found.program
        self._code = code_of(found.program, unit_id)
        self._facts = unit_facts(found.program, unit_id)
        self._frame = Analysis(found.program, unit_id, self._facts.callees, KnownSummaries(found.program)).frame

    def read(self) -> None:
        for call in self._code.index.calls:
            if data := list(self._data_given(call)):
                self._note(call, "call", "; ".join(data))
            if target := self._sink_behind(call):
                for origin in self._origins(call):
                    use: Use = "call" if isinstance(origin, ir.Call) else "value"
                    self._note(origin, use, f"its value may go on to {target}")
        self._read_layers()
        if self._code.unit.kind == "function" and not (self._facts.called or self._facts.served):
            self._read_marks()

    def _data_given(self, call: ir.Call) -> Iterator[str]:
        given = {f"argument {index}": each for index, each in enumerate(call.args)}
        given |= {f"argument {keyword.name or '**'}": keyword.value for keyword in call.keywords}
        if (receiver := receiver_of(call)) and self._code.library(call.callee):
            given["its object"] = receiver
        for place, written in given.items():
            if origin := next(self._sources(written), None):
                yield f"{place} holds {origin}"

    def _sources(self, written: ir.Expr) -> Iterator[str]:
        facts, frame = self._facts, self._frame
        inflow = Substitution(frame.rules, facts.inflow.values.get, Site(*facts.unit_id, 0))
        held = frame.seen.get(id(written), UNKNOWN).all_taints()
        taints = [each for taint in held for each in inflow.taints(taint) if not frame.rules.all_kinds <= each.facts]
        yield from (taint.source for taint in sorted(taints, key=lambda taint: taint.origin != "request"))
        own = {parameter.name for parameter in frame.unit.parameters} - set(frame.language.receivers)
        for taint in () if facts.called or facts.served else held:
            if taint.origin == "parameter" and taint.root in own:
                yield f"`{taint.root}`, a parameter of a function with no known caller"

    def _sink_behind(self, call: ir.Call) -> str:
        """What the call does with its arguments, if that is known to be dangerous."""
        rules = self._frame.rules
        if callee := self._code.callee(call):
            kinds = [hit.danger.kind for hit in flow_of(self._program, callee).summary.hits]
        else:
            sinks = rules.sinks.get(self._rule_name(call.callee)) or rules.sinks.get(f"*.{called_name(call)}") or []
            kinds = [sink.kind for sink in sinks]
        return next((rules.kinds[kind].target for kind in kinds if kind not in ("log", "session")), "")

    def _origins(self, call: ir.Call) -> Iterator[ir.Call | ir.Attribute]:
        """The calls and members that the arguments are made from, where no source is known."""
        pending, seen = [each for each in arguments_of(call) if not any(self._sources(each))], set()
        for written in pending:
            inner: set[int] = set()
            for node in ir.walk(written):
                if isinstance(node, ir.Name):
                    values = (each.value for each in self._code.index.reaching(node) if id(each.value) not in seen)
                    for value in filter(None, values):
                        seen.add(id(value))
                        pending.append(value)
                elif isinstance(node, ir.Call | ir.Attribute):
                    if id(node) not in inner:
                        yield node
                    inner.add(id(node.callee if isinstance(node, ir.Call) else node.value))

    def _note(self, node: ir.Call | ir.Attribute, use: Use, fact: str) -> None:
        definition = self._code.callee(node) if isinstance(node, ir.Call) else None
        name = self._own_name(definition) if definition else self._outside_name(node)
        self._add(name, definition, use, self._code.site(node), fact)

    def _rule_name(self, written: ir.Expr) -> str:
        known = self._frame.seen.get(id(written), UNKNOWN).library
        return known or self._frame.rules.canonical(self._code.library(written))

    def _outside_name(self, node: ir.Call | ir.Attribute) -> str:
        """Empty for what a rule describes, and for what is part of the language."""
        written = node.callee if isinstance(node, ir.Call) else node
        library, rules = self._code.library(written), self._frame.rules
        member = written.name if isinstance(written, ir.Attribute) else ""
        is_new_library = library and library.partition(".")[0] not in rules.modules  # `*.fetch` is a guess about it
        if self._rule_name(written) in rules.described or (f"*.{member}" in rules.described and not is_new_library):
            return ""
        if library.count("()") > _LONGEST_CHAIN or "._" in f"{library}.{member}":
            return ""
        is_built_in = member in _COMMON_METHODS or member in semantics_of(self._frame.language).methods
        if library and not (is_built_in and "()" in library and not is_new_library):
            is_read_from_a_source = any(owner in rules.sources for owner in rules.along(library))
            return library if self._is_imported(library) and not is_read_from_a_source else ""
        is_own = self._program.follow(self._code.unit_id, written) is not None
        return f"*.{member}" if member and isinstance(node, ir.Call) and not (is_built_in or is_own) else ""

    def _is_imported(self, library: str) -> bool:
        """A name that nothing binds, if it is bare or starts with a class, is the language's own."""
        root = re.split(r"[.(]", library)[0]
        units = self._program.scope(self._code.unit_id.path).units.values()
        is_named = any(root in row for unit in units if unit.kind == "import" for row in unit.text)
        return is_named or ("." in library and not root[:1].isupper())

    def _own_name(self, definition: UnitId) -> str:
        language, symbol = self._program.language(definition.path), self._program.unit(definition).symbol
        owner, _, last = symbol.rpartition(".")
        module = language.module_name(definition.path).split("/")
        parts = [*module[-3:], *(owner if owner and last in language.constructors else symbol).split(".")]
        start = max((index + 1 for index, part in enumerate(parts) if not re.fullmatch(r"[\w$-]+", part)), default=0)
        endings = {".".join(parts[index:]) for index in range(len(parts))}
        is_described = not endings.isdisjoint(self._program.rules_for(definition.path).own_names)
        return "" if is_described or self._program.is_test(definition.path) else ".".join(parts[start:])

    def _read_layers(self) -> None:
        for route, applied in route_table(self._program).layered(self._code.unit_id) if self._facts.served else ():
            for each in applied:
                for layer in each.middleware.layers:
                    name = self._own_name(layer.definition) if layer.definition else layer.library
                    is_known = name in self._program.rules.guards or self._program.rules.knows(
                        self._code.language, name
                    )
                    if not is_known and not recognise(self._program, layer, app_wide=each.scope == "app"):
                        served = "every route" if each.scope == "app" else route.label
                        self._add(name, layer.definition, "layer", layer.site, f"runs before {served}")

    def _read_marks(self) -> None:
        """A decorator or a base class may be how a library hands a function its input."""
        code, rules = self._code, self._program.rules
        if self._facts.inflow.values or not {each.name for each in code.unit.parameters} - {*code.language.receivers}:
            return
        for mark in code.unit.decorators:
            name = code.library(mark.callee if isinstance(mark, ir.Call) else mark)
            if "." in name and not rules.knows(code.language, name):
                self._add(name, None, "decorator", code.site(mark), f"decorates {code.name}, which has no known caller")
        owner = code.parent
        if owner and owner.unit.kind == "class" and flow_of(self._program, code.unit_id).summary.hits:
            for base in self._program.ancestors(owner.unit_id):
                if isinstance(base, Library) and "." in base.name:
                    fact = "is defined here by a subclass, has no known caller, and passes a parameter to a sink"
                    self._add(f"{base.name}().{code.name}", None, "method", code.head, fact)
