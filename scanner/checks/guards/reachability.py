"""Which entry points lead to a piece of code."""

from collections.abc import Iterable

from scanner.checks.guards.table import guarded_routes
from scanner.model.ir import UnitId
from scanner.program.components import components
from scanner.program.routes.route import Route
from scanner.program.symbols import Program


class Reach:
    """Worked out from the callers down, once for each unit that is asked about or leads to one."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._table = guarded_routes(program)
        self._known: dict[UnitId, frozenset[UnitId]] = {}

    def handlers(self, unit_id: UnitId) -> frozenset[UnitId]:
        known = self._known
        if unit_id not in known:
            for members in components(unit_id, self._callers, known):
                above = [known[caller] for member in members for caller in self._callers(member) if caller in known]
                own = frozenset(filter(self._table.serving, members))
                known.update(dict.fromkeys(members, above[0] if len(above) == 1 and not own else own.union(*above)))
        return known[unit_id]

    def routes(self, handlers: Iterable[UnitId]) -> list[Route]:
        """Those without a guard first."""
        routes = (route for handler in handlers for route in self._table.serving(handler))
        return sorted(routes, key=lambda route: (bool(route.guards), route.label, route.handler))

    def _callers(self, unit_id: UnitId) -> list[UnitId]:
        return [caller for caller in self._program.callers(unit_id) if not self._program.is_test(caller.path)]
