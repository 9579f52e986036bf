"""How the code under review is served: its routes, their guards, and the guards of the routes beside them."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from scanner.checks.guards.table import guarded_routes
from scanner.model.ir import UnitId
from scanner.program.memo import Query
from scanner.program.name_hints import OPEN_TO_ALL
from scanner.program.routes.registration import path_parameters
from scanner.program.routes.route import ACCESS_KINDS, READING_METHODS, GuardKind, RequestParameter, Route
from scanner.program.routes.table import merged_parameters
from scanner.program.symbols import Program

MAX_ROUTES = 6  # that are kept for one handler, those without a guard first
MAX_SIBLING_GUARDS = 3
_USUAL = 3  # handlers that have a guard for each that has not, before it is the rule

_TITLES: dict[GuardKind, str] = {
    "authentication": "signing in is required by",
    "authorization": "access is checked by",
    "ownership": "the user is compared with the record by",
    "csrf": "cross-site requests are checked by",
    "csrf_exempt": "the CSRF check is lifted by",
    "throttle": "the rate is limited by",
    "public": "it is declared public by",
}


class AccessFacts(Struct, frozen=True):
    routes: tuple[Route, ...] = ()
    # What other routes of the same file are guarded by. It is told only beside a route that has no guard, and holds
    # no count, so that a new route seldom changes another's prompt.
    sibling_guards: tuple[str, ...] = ()
    exceptions: tuple[UnitId, ...] = ()  # the handlers that ask for less than nearly all others of their file

    def serving(self, unit_id: UnitId) -> tuple[Route, ...]:
        return tuple(route for route in self.routes if route.handler == unit_id)

    def request_parameters(self, unit_id: UnitId) -> tuple[RequestParameter, ...]:
        return merged_parameters(self.serving(unit_id))

    def describe(self) -> list[str]:
        lines = [_described(route) for route in self.routes]
        if self.sibling_guards:
            lines.append(f"Guards on other routes of this file: {', '.join(self.sibling_guards)}")
        odd = (route for route in self.routes if route.handler in self.exceptions)
        lines += (f"Nearly all other routes of this file ask for more than {route.label} does" for route in odd)
        return list(dict.fromkeys(lines))


def _described(route: Route) -> str:
    parts = [
        f"Serves {route.label} ({route.framework})",
        *(() if route.guards else ("guards on the way: none recognised",)),
    ]
    for kind, title in _TITLES.items():
        guards = [guard for guard in route.protections if guard.kind == kind]
        # A test in the handler's body may choose a branch and turn nobody away.
        if layers := [g for g in guards if g.scope != "handler"]:
            parts.append(f"{title} {', '.join(g.name + ' (app-wide)' * (g.scope == 'app') for g in layers)}")
    if own := dict.fromkeys(guard.name for guard in route.protections if guard.scope == "handler"):
        parts.append(f"its own code has {', '.join(own)}")
    is_forgeable = "no forgeable requests" not in route.traits and not READING_METHODS.issuperset(route.methods)
    if is_forgeable and not route.has("csrf", "csrf_exempt"):
        parts.append("no CSRF defence recognised, here or app-wide")
    if filled := [parameter.name for parameter in route.parameters if parameter.channel]:
        parts.append(f"filled in from the request: {', '.join(filled)}")
    return "; ".join(parts)


def access_facts(program: Program, reviewed: tuple[UnitId, ...]) -> AccessFacts:
    table = guarded_routes(program)
    routes = [
        replace(route, rows=(), units=())
        for unit_id in reviewed
        for route in sorted(table.serving(unit_id), key=lambda route: bool(route.guards))[:MAX_ROUTES]
    ]
    open_routes = [route for route in routes if not route.guards]
    names = {name for route in open_routes for name in _guards_in_file(program, route.handler.path)}
    siblings = tuple(sorted(names, key=lambda name: (" " in name, name)))[:MAX_SIBLING_GUARDS]
    handlers = dict.fromkeys(route.handler for route in routes)
    return AccessFacts(tuple(routes), siblings, tuple(it for it in handlers if it.key in _exceptions(program, it.path)))


def _guard_names(program: Program, path: str) -> list[str]:
    table = guarded_routes(program)
    routes = (route for key in program.scope(path).units for route in table.serving(UnitId(path, key)))
    guards = (guard for route in routes for guard in route.protections if guard.kind in ACCESS_KINDS)
    return sorted({"a check in the handler" if guard.scope == "handler" else guard.name for guard in guards})


_guards_in_file = Query("guards in a file", _guard_names, list[str])


def _find_exceptions(program: Program, path: str) -> list[str]:
    """Those with no guard among the guarded routes to one record, and changes with no right among those with one."""
    kinds: defaultdict[str, dict[str, bool]] = defaultdict(dict)  # whether each handler of a kind asks
    for key in program.scope(path).units:
        for route in guarded_routes(program).serving(UnitId(path, key)):
            if OPEN_TO_ALL.within(key, route.path):
                continue
            changes = not route.methods or not READING_METHODS.issuperset(route.methods)
            is_marked = any(guard.kind in ACCESS_KINDS and guard.scope != "handler" for guard in route.protections)
            for name in path_parameters(route.path) if is_marked or not route.guards else ():
                kinds[f"{changes} {name}"][key] = is_marked
            if changes and route.guards:
                kinds["changes"][key] = route.has("authorization", "ownership")
    rules = (it for it in kinds.values() if sum(it.values()) >= _USUAL * (len(it) - sum(it.values())))
    return sorted({key for asks in rules for key in asks if not asks[key]})


_exceptions = Query("exceptions in a file", _find_exceptions, list[str])


def _has_mostly_roles(program: Program, path: str) -> bool:
    served = (guarded_routes(program).serving(UnitId(path, key)) for key in program.scope(path).units)
    asks = [all(route.has("authorization") for route in routes) for routes in served if routes]
    return sum(asks) * 2 > len(asks)


mostly_asks_for_roles = Query("mostly asks for roles", _has_mostly_roles, bool)
