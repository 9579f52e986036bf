"""Summaries of functions, worked out bottom-up over the components of the call graph."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from scanner.dataflow.analysis import Analysis
from scanner.dataflow.frame import TEMPLATE_PREFIX
from scanner.dataflow.summary import Callee, Summary, UnitFlow
from scanner.model.ir import UnitId
from scanner.program.components import settle
from scanner.program.memo import RecursiveQuery
from scanner.program.symbols import Program

_DETAILED_ROUNDS = 2
_LARGE_CYCLE = 10  # functions. In a parser or an interpreter each feeds all the others, and detail multiplies.
_NOT_YET = UnitFlow(Summary())


class KnownSummaries:
    """`pending` holds those of the cycle that is being solved."""

    def __init__(self, program: Program, pending: dict[UnitId, UnitFlow] | None = None) -> None:
        self._program, self._pending = program, pending or {}

    def callee(self, unit_id: UnitId) -> Callee:
        flow = self._pending.get(unit_id) or flow_of(self._program, unit_id)
        return Callee(unit_id, self._program.unit(unit_id).symbol, flow.summary)

    def callees(self, unit_id: UnitId) -> dict[str, Callee]:
        """What the unit calls, by the spelling of each call."""
        return {spelt: self.callee(callee) for spelt, callee in _called(self._program, unit_id).items()}


def _called(program: Program, unit_id: UnitId) -> dict[str, UnitId]:
    links = program.links(unit_id)
    if not links.templates:
        return links.calls
    return links.calls | {TEMPLATE_PREFIX + name: template for name, template in links.templates.items()}


def ever_coarser(sources: Callable[[UnitId], set[object]]) -> Callable[[UnitId], set[object]]:
    """After a few rounds of a cycle only further data is news, and not each further form of the same."""
    rounds: Counter[UnitId] = Counter()

    def knowledge(member: UnitId) -> set[object]:
        rounds[member] += 1
        found = sources(member)
        roots: set[object] = {(each[0][:1], each[1]) for each in found if isinstance(each, tuple)}
        return roots if rounds[member] > _DETAILED_ROUNDS else found | roots

    return knowledge


def _solve(program: Program, members: list[UnitId]) -> dict[UnitId, UnitFlow]:
    flows = dict.fromkeys(members, _NOT_YET)
    summaries = KnownSummaries(program, flows)

    def analyse(member: UnitId) -> None:
        flow = Analysis(program, member, summaries.callees(member), summaries).flow()
        flows[member] = replace(flow, summary=flow.summary.coarse()) if len(members) > _LARGE_CYCLE else flow

    knowledge = ever_coarser(lambda each: flows[each].summary.sources())
    settle(members, lambda each: _called(program, each).values(), analyse, knowledge)
    return flows


flow_of: RecursiveQuery[UnitFlow] = RecursiveQuery(
    "flow", _solve, UnitFlow, lambda program, unit_id: _called(program, unit_id).values(), is_local=True
)
