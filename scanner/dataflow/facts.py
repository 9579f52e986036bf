"""What the rest of the program does to the data of the code under review: facts for the header, never a verdict."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from scanner.dataflow.conditions import LOOKED_UP
from scanner.dataflow.entries import request_values
from scanner.dataflow.idle import is_idle_test
from scanner.dataflow.inflows import NO_INFLOW, Inflow, feeders, inflow_of
from scanner.dataflow.semantics import semantics_of
from scanner.dataflow.summaries import KnownSummaries, flow_of
from scanner.dataflow.summary import Callee, Hit
from scanner.dataflow.taint import OPAQUE, Taint
from scanner.dataflow.templates import SCRIPT_OUTPUT
from scanner.model.ir import TOP_LEVEL, Site, UnitId
from scanner.program.outline import outline_of
from scanner.program.requirements import is_required
from scanner.program.routes.table import route_table
from scanner.program.shipping import is_an_application
from scanner.program.symbols import Program

MOST_LINES = 12  # about flows, in one header
_IN_A_SCRIPT = "a script, link or unquoted attribute of a page, where escaping HTML may not be enough"
_HTML_SANITISERS = ("bleach", "nh3", "django-bleach", "django-nh3", "html-sanitizer", "sanitize-html")
_FIXED_START = re.compile(r"/$|/?:?[\w.-]++(?![(*])")
_VARIABLE_PATH = re.compile(r"[<{(*:\[+]")


class UnitFacts(Struct, frozen=True):
    unit_id: UnitId
    symbol: str = ""
    callees: dict[str, Callee] = {}
    inflow: Inflow = NO_INFLOW
    called: bool = False
    served: bool = False  # it is a route's handler
    fixed_path: bool = False  # and no part of its address varies
    fixed_start: bool = False  # its address cannot start with `//`
    returns_page: bool = False
    sealed: bool = False  # no outside data comes into it, or none goes on from it to a library
    shared_sinks: tuple[Site, ...] = ()  # in helpers that run the statements which several callers build
    required: tuple[str, ...] = ()  # releases that made one of its sinks safe, and that the project asks for
    in_an_application: bool = False  # which is written to be run, so that its functions have no callers outside it
    published: bool = False  # it is in a published package, and has a sink that counts only there
    cleans_html: bool = False  # it is or renders a template, in a project that depends on a sanitiser of HTML


class FlowFacts(Struct, frozen=True, omit_defaults=True):
    units: tuple[UnitFacts, ...] = ()
    targets: dict[str, str] = {}  # what each kind of sink that is mentioned does with data
    protections: tuple[str, ...] = ()

    def describe(self) -> list[str]:
        lines = list(dict.fromkeys(line for unit in self.units for line in self._describe_unit(unit)))
        more = ["Further flows are not listed"] if len(lines) > MOST_LINES else []
        return [*lines[:MOST_LINES], *more, *(f"By default: {protection}" for protection in self.protections)]

    def _describe_unit(self, facts: UnitFacts) -> Iterator[str]:
        where = f" in {facts.symbol}" * (facts.symbol != TOP_LEVEL)
        for name, value in facts.inflow.values.items():
            for taint in value.all_taints():
                start = taint.steps[0].site if taint.steps else None
                place = f", read in {start.path}" if start and start.unit_id != facts.unit_id else ""
                yield f"Flow: `{name}`{where} can hold {_data(taint)}{place}{self._treatment(taint)}"
        yield from (f"Flow: {check.step.note} before {facts.symbol} runs" for check in facts.inflow.checks)
        if facts.inflow.unescaped:
            yield "Flow: this template is rendered with auto-escaping off"
        for callee in facts.callees.values():
            summary = callee.summary
            name = callee.unit_id.path if summary.sort == "template" else f"{callee.symbol} ({callee.unit_id.path})"
            for hit in (hit for hit in summary.hits if is_telling(hit) and OPAQUE not in hit.taint.facts):
                action = f"builds `{hit.taint.root}` into" if hit.taint.built_at else f"passes `{hit.taint.root}` to"
                yield f"Flow: {name} {action} {self._target(hit)}{self._treatment(hit.taint)}"
            for taint in summary.returned.all_taints():
                if taint.origin != "parameter" or any(step.role == "sanitiser" for step in taint.steps):
                    yield f"Flow: {name} returns {_data(taint)}{self._treatment(taint)}"
            for check in (*summary.ensures, *summary.returned.when_true):
                if check.step.note != LOOKED_UP and check.root != summary.receiver:
                    yield f"Flow: {name} tests `{check.root}`"

    def _target(self, hit: Hit) -> str:
        return _IN_A_SCRIPT if hit.danger == SCRIPT_OUTPUT else self.targets[hit.danger.kind]

    def _treatment(self, taint: Taint) -> str:
        notes = dict.fromkeys(step.note for step in taint.steps if step.role in ("sanitiser", "guard"))
        notes.pop(LOOKED_UP, None)
        return f" ({'; '.join(notes)})" if notes else ""


def _data(taint: Taint) -> str:
    data = f"data from `{taint.root}`" if taint.origin == "parameter" else taint.source
    return f"what an unknown call made of {data}" if OPAQUE in taint.facts else data


def is_telling(hit: Hit) -> bool:
    """Whether the sink does its harm whoever calls it. A template's ordinary output is escaped, and does none."""
    return not hit.danger.precondition


def flow_facts(program: Program, reviewed: tuple[UnitId, ...]) -> FlowFacts:
    units = tuple(unit_facts(program, unit_id) for unit_id in reviewed if is_analysed(program, unit_id))
    kinds = {hit.danger.kind for unit in units for callee in unit.callees.values() for hit in callee.summary.hits}
    return FlowFacts(
        units,
        {kind: program.rules.kinds[kind].target for kind in sorted(kinds)},
        tuple(sorted({protection for unit in units for protection in _protections(program, unit.unit_id)})),
    )


def is_analysed(program: Program, unit_id: UnitId) -> bool:
    return program.unit(unit_id).kind not in ("import", "text")


def local_facts(program: Program, unit_id: UnitId) -> UnitFacts:
    """The facts that need no other function: how the unit is served, and what the framework passes to it."""
    routes = route_table(program).serving(unit_id)
    unit = program.unit(unit_id)
    semantics = semantics_of(program.language(unit_id.path))
    values = request_values(program, unit_id)
    return UnitFacts(
        unit_id,
        unit.symbol,
        inflow=Inflow(values, checks=semantics.route_checks(program, unit_id)) if values else NO_INFLOW,
        served=bool(routes),
        fixed_path=bool(routes) and not any(_VARIABLE_PATH.search(route.path) for route in routes),
        fixed_start=bool(routes) and all(_FIXED_START.match(route.path) for route in routes),
        returns_page=semantics.returns_page(program, unit_id, routes),
    )


def unit_facts(program: Program, unit_id: UnitId) -> UnitFacts:
    inflow, callees = inflow_of(program, unit_id), KnownSummaries(program).callees(unit_id)
    facts = replace(
        local_facts(program, unit_id),
        callees=callees,
        inflow=inflow,
        called=any(feeder in program.callers(unit_id) for feeder in feeders(program, unit_id)[:1]),
        shared_sinks=_shared_sinks(program, unit_id, callees),
        required=_required(program, unit_id, callees),
        in_an_application=is_an_application(program, "")
        and not semantics_of(program.language(unit_id.path)).is_in_a_library(program, unit_id.path),
        published="published" in flow_of(program, unit_id).preconditions
        and semantics_of(program.language(unit_id.path)).is_published(program, unit_id.path),
        cleans_html=(program.unit(unit_id).kind == "template" or bool(program.links(unit_id).templates))
        and has_an_html_sanitiser(program, unit_id.path),
    )
    is_open = (
        not is_idle_test(program, unit_id) and _can_hold_outside_data(program, facts) and _has_an_outlet(program, facts)
    )
    return facts if is_open or facts.published else replace(facts, sealed=True)


def has_an_html_sanitiser(program: Program, path: str) -> bool:
    return any(is_required(program, path, f"{library} 0") for library in _HTML_SANITISERS)


def _shared_sinks(program: Program, unit_id: UnitId, callees: dict[str, Callee]) -> tuple[Site, ...]:
    """A helper that runs whatever statement it is given is not at fault: each caller that builds one is."""
    summaries = [callee.summary for callee in callees.values()]
    if inflow_of(program, unit_id).values and program.callers(unit_id):
        summaries.append(flow_of(program, unit_id).summary)
    sites = {hit.site for s in summaries for hit in s.hits if program.rules.kinds[hit.danger.kind].untraced == "built"}
    shared = []
    for site in sorted(sites):
        arriving = (taint for value in inflow_of(program, site.unit_id).values.values() for taint in value.all_taints())
        if len({taint.built_at for taint in arriving if taint.origin == "request"} - {None}) > 1:
            shared.append(site)
    return tuple(shared)


def _required(program: Program, unit_id: UnitId, callees: dict[str, Callee]) -> tuple[str, ...]:
    sinks = program.rules_for(unit_id.path).sinks
    releases = {sink.before for name in program.links(unit_id).libraries for sink in sinks.get(name, ())}
    releases.update(hit.danger.before for callee in callees.values() for hit in callee.summary.hits)
    return tuple(release for release in sorted(releases) if release and is_required(program, unit_id.path, release))


def _protections(program: Program, unit_id: UnitId) -> Iterator[str]:
    protections = program.rules_for(unit_id.path).protections
    return (protections[name] for name in program.links(unit_id).libraries if name in protections)


def _has_an_outlet(program: Program, facts: UnitFacts) -> bool:
    preconditions = set(flow_of(program, facts.unit_id).preconditions) - {"published"}
    if not facts.returns_page and (facts.called or facts.served):
        preconditions -= {"returned", "markup"}
    if not facts.inflow.unescaped:
        preconditions.discard("output")
    return bool(preconditions if facts.returns_page else preconditions - {"returned"})


def _can_hold_outside_data(program: Program, facts: UnitFacts) -> bool:
    """Whether anything but constants and the results of harmless calls can be in the unit's variables."""
    unit, rules = program.unit(facts.unit_id), program.rules_for(facts.unit_id.path)
    libraries = program.links(facts.unit_id).libraries
    if facts.inflow.values or facts.served or not rules.request_names.isdisjoint(libraries):
        return True
    if any(hit.taint.origin in ("request", "argument") for hit in flow_of(program, facts.unit_id).hits):
        return True
    if not facts.called and any(p.name not in program.language(facts.unit_id.path).receivers for p in unit.parameters):
        return True
    summaries = [callee.summary for callee in facts.callees.values()]
    results = (value for summary in summaries for value in (summary.returned, *summary.changes.values()))
    if any(value.from_request or value.library in rules.source_owners for value in results):
        return True
    # What was stored matters only for some kinds of sink.
    kinds = {hit.danger.kind for summary in summaries for hit in summary.hits}
    kinds.update(sink.kind for name in libraries for sink in rules.sinks.get(name, ()))
    return (
        unit.kind == "template"
        or any(rules.kinds[kind].stored for kind in kinds)
        or (any("<" in row for row in unit.text) and bool(outline_of(unit).returned))
        or (bool(rules.own_names) and bool(summaries))
    )
