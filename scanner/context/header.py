"""The symbol-graph header: who calls the code under review, through which guards, and with what data.

It states facts about the program and never hints at a verdict.
"""

from msgspec import Struct

from scanner.checks.guards.facts import AccessFacts, access_facts
from scanner.checks.guards.reachability import Reach
from scanner.checks.guards.table import guarded_routes
from scanner.dataflow.facts import FlowFacts, flow_facts
from scanner.model.ir import UnitId
from scanner.program.symbols import Program

MAX_CALLERS = 8
MAX_ENTRY_POINTS = 5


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

    def describe(self) -> list[str]:
        lines = []
        for caller in self.callers[:MAX_CALLERS]:
            lines.append(f"Called by {caller.symbol} in {caller.path}" + ", an entry point" * caller.is_entry_point)
        if len(self.callers) > MAX_CALLERS:
            lines.append("Called from further places too")
        for entry in self.entry_points:
            lines.append(f"Reached from {entry.label}; guards on the way: {', '.join(entry.guards) or 'none'}")
        return [*lines, *self.access.describe(), *self.flow.describe()]


def build_header(program: Program, reviewed: tuple[UnitId, ...]) -> Header:
    routes = guarded_routes(program)
    # A new test changes nothing about the code that it calls, so it must not change that code's prompt.
    callers = {
        Caller(caller.path, program.unit(caller).symbol, bool(routes.serving(caller)))
        for unit_id in reviewed
        for caller in program.callers(unit_id)
        if caller not in reviewed and not program.is_test(caller.path)
    }
    reach = program.derived(Reach)
    reaching = reach.routes(frozenset().union(*map(reach.handlers, reviewed)).difference(reviewed)) if callers else []
    entry_points = dict.fromkeys(EntryPoint(route.label, route.guards) for route in reaching)
    return Header(
        tuple(sorted(callers)[: MAX_CALLERS + 1]),
        tuple(entry_points)[:MAX_ENTRY_POINTS],
        flow_facts(program, reviewed),
        access_facts(program, reviewed),
    )
