"""Summaries of functions, worked out bottom-up over the components of the call graph."""

from scanner.dataflow.analysis import Analysis
from scanner.dataflow.frame import TEMPLATE_PREFIX
from scanner.dataflow.summary import Callee, Summary, UnitFlow
from scanner.model.ir import UnitId
from scanner.program.components import components
from scanner.program.symbols import Program

_KIND = "flow"
_RECURSIVE_ROUNDS = 3
_NOT_YET = UnitFlow(Summary())


class _Known:
    def __init__(self, program: Program) -> None:
        self._program = program

    def __contains__(self, unit_id: object) -> bool:
        return isinstance(unit_id, UnitId) and self._program.recall(_KIND, unit_id, UnitFlow) is not None


def flow_of(program: Program, unit_id: UnitId) -> UnitFlow:
    flow = program.recall(_KIND, unit_id, UnitFlow)
    if flow is None:
        for members in components(unit_id, lambda unit: _called(program, unit).values(), _Known(program)):
            for member, result in _solve(program, members).items():
                program.remember(_KIND, member, result)
        flow = program.recall(_KIND, unit_id, UnitFlow)
    return flow or _NOT_YET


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
    recursive = len(members) > 1 or members[0] in _called(program, members[0]).values()
    for _ in range(_RECURSIVE_ROUNDS if recursive else 1):
        before = dict(flows)
        for member in members:
            flows[member] = Analysis(program, member, callees_of(program, member, flows)).flow()
        if flows == before:
            break
    return flows
