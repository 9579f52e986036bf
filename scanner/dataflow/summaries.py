"""Summaries of functions, worked out bottom-up over the components of the call graph."""

from scanner.dataflow.analysis import Analysis
from scanner.dataflow.frame import TEMPLATE_PREFIX
from scanner.dataflow.summary import Callee, Summary, UnitFlow
from scanner.model.ir import UnitId
from scanner.program.components import settle
from scanner.program.memo import RecursiveQuery
from scanner.program.symbols import Program

_NOT_YET = UnitFlow(Summary())


def callees_of(program: Program, unit_id: UnitId, pending: dict[UnitId, UnitFlow] | None = None) -> dict[str, Callee]:
    """What the unit calls, by the spelling of each call."""
    return {
        spelt: Callee(
            callee, program.unit(callee).symbol, ((pending or {}).get(callee) or flow_of(program, callee)).summary
        )
        for spelt, callee in _called(program, unit_id).items()
    }


def _called(program: Program, unit_id: UnitId) -> dict[str, UnitId]:
    links = program.links(unit_id)
    if not links.templates:
        return links.calls
    return links.calls | {TEMPLATE_PREFIX + name: template for name, template in links.templates.items()}


def _solve(program: Program, members: list[UnitId]) -> dict[UnitId, UnitFlow]:
    flows = dict.fromkeys(members, _NOT_YET)

    def analyse(member: UnitId) -> None:
        flows[member] = Analysis(program, member, callees_of(program, member, flows)).flow()

    settle(members, lambda each: _called(program, each).values(), analyse, lambda each: flows[each].summary.sources())
    return flows


flow_of: RecursiveQuery[UnitFlow] = RecursiveQuery(
    "flow", _solve, UnitFlow, lambda program, unit_id: _called(program, unit_id).values(), is_local=True
)
