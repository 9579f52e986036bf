"""The route table, with the guards of each route."""

from collections.abc import Iterator

from msgspec.structs import replace

from scanner.checks.guards.layers import guards_in_body, guards_of_delegates, recognise
from scanner.dataflow.traced_code import traced_handler
from scanner.model.ir import Site, UnitId
from scanner.program.memo import Query
from scanner.program.routes.registration import Proof
from scanner.program.routes.route import Guard, Route
from scanner.program.routes.table import Applied, route_table
from scanner.program.symbols import Program


class GuardedRoutes:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._table = route_table(program)

    @property
    def routes(self) -> tuple[Route, ...]:
        handlers = dict.fromkeys(route.handler for route in self._table.routes)
        return tuple(route for handler in handlers for route in self.serving(handler))

    def serving(self, unit_id: UnitId) -> tuple[Route, ...]:
        """The routes whose handler is the unit."""
        return _serving(self._program, unit_id) if self._table.serving(unit_id) else ()

    def evidence(self, unit_id: UnitId) -> tuple[Site | UnitId, ...]:
        """The rows (as sites) and the whole units that say how the unit is served."""
        evidence: list[Site | UnitId] = []
        for route in self.serving(unit_id):
            evidence += route.rows
            evidence += route.units
        return tuple(dict.fromkeys(evidence))

    def guarded(self, route: Route, applied: tuple[Applied, ...]) -> Route:
        found = [each for middleware in applied for each in self._among(middleware, route)]
        proof = sum((proof for _, proof in found), Proof(route.rows, route.units))
        return replace(
            route,
            protections=_effective([*(guard for guard, _ in found), *self._in_handler(route)]),
            rows=tuple(sorted(set(proof.rows))),
            units=tuple(sorted(set(proof.units) - {route.handler})),
        )

    def _among(self, applied: Applied, route: Route) -> Iterator[tuple[Guard, Proof]]:
        handler = self._program.unit(route.handler).symbol.rpartition(".")[2]
        for layer in applied.middleware.layers:
            for found in recognise(self._program, layer, app_wide=applied.scope == "app"):
                if found.condition is None or found.condition.covers(route.path, handler):
                    proof = applied.middleware.proof + layer.proof + Proof(units=found.units)
                    yield Guard(found.kind, layer.name, layer.site, applied.scope), proof

    def _in_handler(self, route: Route) -> tuple[Guard, ...]:
        if self._program.unit(route.handler).kind != "function":
            return ()
        code = traced_handler(self._program, route.handler, route.parameters)
        return (*guards_in_body(code), *guards_of_delegates(code))


def _effective(guards: list[Guard]) -> tuple[Guard, ...]:
    """A mark on the route lifts the guards of its kind that the whole app has."""
    kinds = {guard.kind for guard in guards}
    lifted = {"csrf"} if "csrf_exempt" in kinds else set()
    lifted |= {"authentication"} if any(guard.kind == "public" and guard.scope != "app" for guard in guards) else set()
    kept = (guard for guard in guards if guard.scope != "app" or guard.kind not in lifted)
    return tuple({(guard.kind, guard.name): guard for guard in kept}.values())


def guarded_routes(program: Program) -> GuardedRoutes:
    return GuardedRoutes(program)


def _routes_of(program: Program, unit_id: UnitId) -> tuple[Route, ...]:
    return tuple(
        dict.fromkeys(guarded_routes(program).guarded(*each) for each in route_table(program).layered(unit_id))
    )


_serving = Query("guarded routes", _routes_of, tuple[Route, ...])
