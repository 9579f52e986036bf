"""The symbol-graph header: who calls the code under review, through which guards, and with what data.

It states facts about the program and never hints at a verdict.
"""

from msgspec import Struct

from scanner.checks.guards.facts import AccessFacts, access_facts
from scanner.checks.guards.reachability import Reach
from scanner.checks.guards.table import guarded_routes
from scanner.context.stored_fields import writers_of_fields
from scanner.dataflow.facts import FlowFacts, flow_facts
from scanner.model.ir import TOP_LEVEL, UnitId
from scanner.program.symbols import Program

MAX_CALLERS = 4
MAX_ENTRY_POINTS = 3


class Caller(Struct, frozen=True, order=True):
    path: str
    symbol: str
    is_entry_point: bool


class EntryPoint(Struct, frozen=True):
    label: str
    guards: tuple[str, ...]


class Header(Struct, frozen=True):
    callers: tuple[Caller, ...]
    entry_points: tuple[EntryPoint, ...]  # that reach the code through its callers
    flow: FlowFacts
    access: AccessFacts
    writers: tuple[tuple[str, str], ...] = ()  # a field's name, and a handler that sets one of that name

    def describe(self) -> list[str]:
        lines = []
        for caller in self.callers[:MAX_CALLERS]:
            name = caller.path if caller.symbol == TOP_LEVEL else f"{caller.symbol} in {caller.path}"
            lines.append(f"Called by {name}" + ", an entry point" * caller.is_entry_point)
        if len(self.callers) > MAX_CALLERS:
            lines.append("Called from further places too")
        for entry in self.entry_points:
            lines.append(
                f"Reached from {entry.label}; guards on the way: {', '.join(entry.guards) or 'none recognised'}"
            )
        lines += (f"A field named `{name}` is set from the request by {writer}" for name, writer in self.writers)
        return [*lines, *self.access.describe(), *self.flow.describe()]


def build_header(program: Program, reviewed: tuple[UnitId, ...]) -> Header:
    routes = guarded_routes(program)
    # A new test changes nothing about the code that it calls, so it must not change that code's prompt.
    callers = {
        Caller(caller.path, program.unit(caller).symbol, bool(routes.serving(caller)))
        for unit_id in reviewed
        for caller in program.callers(unit_id)
        if caller not in reviewed and not program.is_test(caller.path) and _surely_runs(program, caller, unit_id)
    }
    handlers = {handler for unit_id in reviewed if callers for handler in _handlers(program, unit_id)}
    reaching = program.derived(Reach).routes(handlers.difference(reviewed))
    entry_points = dict.fromkeys(EntryPoint(route.label, route.guards) for route in reaching)
    return Header(
        tuple(sorted(callers)[: MAX_CALLERS + 1]),
        tuple(entry_points)[:MAX_ENTRY_POINTS],
        flow_facts(program, reviewed),
        access_facts(program, reviewed),
        writers_of_fields(program, reviewed),
    )


def _surely_runs(program: Program, caller: UnitId, callee: UnitId) -> bool:
    """A template's links are wider than the truth: one that is chosen at run time is linked with all that it may be."""
    if program.unit(callee).kind != "template":
        return True
    names = (name for name, template in program.links(caller).templates.items() if template == callee)
    return any(name in row for name in names for row in program.unit(caller).text)


def _handlers(program: Program, unit_id: UnitId) -> frozenset[UnitId]:
    """For a template, those that name it themselves. A helper that renders it for one caller may not for another."""
    if program.unit(unit_id).kind != "template":
        return program.derived(Reach).handlers(unit_id)
    return frozenset(caller for caller in program.callers(unit_id) if _surely_runs(program, caller, unit_id))
