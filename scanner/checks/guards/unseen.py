"""Signs of a guard that was not recognised. That one is missing is likely only where there is none."""

import re
from collections.abc import Iterator

from scanner.checks.guards.layers import kind_by_name, recognise
from scanner.checks.guards.table import guarded_routes
from scanner.dataflow.traced_code import TracedCode, reach, traced
from scanner.model.ir import UnitId
from scanner.program.memo import Query
from scanner.program.name_hints import Words
from scanner.program.routes.registration import Layer
from scanner.program.routes.route import READING_METHODS, Route
from scanner.program.routes.table import route_table
from scanner.program.shipping import count_views, is_named_aside
from scanner.program.symbols import Program
from scanner.program.syntax import called_name
from scanner.secrets.names import words_of

_REFUSES = re.compile(r"\b40[13]\b|(?i:unauthori[sz]ed|forbidden|denied)|Auth\(")
_STOPS = re.compile(rf"{_REFUSES.pattern}|(?i:redirect)|abort\(|raise |throw |next\(\w")
_ASKS_WHO = re.compile(r"user|token|session|auth|access|secret|api.?key|cookie|permission|role|jwt")
_ASKING = Words("check ensure assert require verify validate has is must enforce")
_ASKED_ABOUT = Words(
    "access allowed admin auth authenticated authorized login logged owner permission permissions perm perms rights "
    "role session token"
)
_CHECKS = Words("can cannot authorize authorise")
_FINDS_THE_USER = re.compile(r"(?i)auth|get_?(?:server_?)?session|(?:get_?)?(?:current|logged_?in|auth\w*)_?user")
# A base class from the application that a plug-in is written for, which mostly brings its own guards.
_FOREIGN_VIEW = re.compile(r"(?!django|rest_framework|flask|aiohttp|tornado)\w+\..*View(?:Set)?")
_MANY_VIEWS = 40
_FEWEST_OPEN = 15  # handlers that take changes, before it is likelier that their guard went unseen


def may_be_guarded(handler: TracedCode) -> bool:
    """Whether anything on the way, or anything that it calls, could be turning strangers away."""
    return (
        _has_unexplained_layer(handler, "route", "app")
        or calls_a_check(handler)
        or any(_FINDS_THE_USER.fullmatch(called_name(call)) for code in reach(handler) for call in code.index.calls)
        or _is_mostly_open(handler.program, "")
    )


def calls_a_check(handler: TracedCode) -> bool:
    """One that is out of sight, as `access.can("edit")` is in a service that was handed `access`."""
    calls = ((code, call) for code in reach(handler) for call in code.index.calls)
    return any(_is_named_as_a_check(called_name(call)) and not code.entering(call) for code, call in calls)


def may_ask_for_more(handler: TracedCode, route: Route) -> bool:
    """Whether a role or an owner could be checked, beside signing in."""
    own = (layer.name for layer, _ in _layers(handler, "route") if layer.definition and layer.name in route.guards)
    kinds = set(map(kind_by_name, own))
    is_a_second_guard = None in kinds and len(route.guards) > 1
    return "authorization" in kinds or is_a_second_guard or _has_unexplained_layer(handler, "route")


def layers_of_route(handler: TracedCode) -> list[TracedCode]:
    """The code of the project's own, without those that the whole app has."""
    own = [layer.definition for layer, _ in _layers(handler, "route") if layer.definition]
    return [handler.other(each) for each in handler.program.with_descendants(own)]


def is_read_by_a_guard(handler: TracedCode, parameter: str) -> bool:
    """Whether a layer that can refuse takes this parameter of the path, as `require_member(team_id)` does."""
    named = re.compile(rf"\b{re.escape(parameter)}\b")
    if len(words := words_of(parameter)) < 2 or "user" in words:  # a guard has an `id` and a `user_id` of its own
        return False
    reading = (each for each in layers_of_route(handler) if named.search(each.text))
    return any(_STOPS.search(code.text) for each in reading for code in reach(each))


def is_given_by_a_guard(handler: TracedCode, parameter: str) -> bool:
    """Whether a layer that can refuse adds this argument to the handler's: `kwargs["team"] = team`."""
    name = re.escape(parameter)
    adds = re.compile(rf"kw\w*(?:\[.{name}.\] ?= |\.update\(\W*{name}\b)|\b{name}=\w+, \*\*kw")
    return any(adds.search(each.text) and _STOPS.search(each.text) for each in layers_of_route(handler))


def _has_unexplained_layer(handler: TracedCode, *scopes: str) -> bool:
    return any(
        _may_refuse(handler, layer, is_app_wide=is_app_wide)
        and layer.name not in _not_relied_on(handler.program, handler.unit_id.path)
        and not recognise(handler.program, layer, app_wide=is_app_wide)
        for layer, is_app_wide in _layers(handler, *scopes)
    )


def _layers(handler: TracedCode, *scopes: str) -> Iterator[tuple[Layer, bool]]:
    """Each with whether the whole app has it."""
    for _, applied in route_table(handler.program).layered(handler.unit_id):
        yield from (
            (layer, it.scope == "app") for it in applied if it.scope in scopes for layer in it.middleware.layers
        )


def _layers_beside_guards(program: Program, path: str) -> list[str]:
    """The layers that all of a file's routes have, where some add a guard of their own. So they are not the guard."""
    handlers = [
        traced(program, UnitId(path, key))
        for key in program.scope(path).units
        if route_table(program).serving(UnitId(path, key))
    ]
    names = [{layer.name for layer, _ in _layers(each, "route", "app")} for each in handlers]
    shared = set.intersection(*names) if names else set()
    guards = (
        guard
        for each in handlers
        for route in guarded_routes(program).serving(each.unit_id)
        for guard in route.protections
    )
    adds_one = any(it.kind == "authentication" and it.scope == "route" and it.name not in shared for it in guards)
    return sorted(shared) if adds_one else []


_not_relied_on = Query("layers beside guards", _layers_beside_guards, list[str])


def _may_refuse(handler: TracedCode, layer: Layer, *, is_app_wide: bool) -> bool:
    if layer.definition is None:  # a library's is known by its name
        return not (layer.library or is_app_wide) or bool(_FOREIGN_VIEW.fullmatch(layer.library))
    parts = [handler.other(each) for each in handler.program.with_descendants([layer.definition])]
    text = "\n".join(code.text for part in parts for code in reach(part) if code.depth < 2)
    return bool((_REFUSES if is_app_wide else _STOPS).search(text) and _ASKS_WHO.search(text.lower()))


def _is_named_as_a_check(name: str) -> bool:
    verb, *rest = words_of(name) or ("",)
    return verb in _CHECKS or (verb in _ASKING and not _ASKED_ABOUT.isdisjoint(rest))


def _shows_few_guards(program: Program, _: str) -> bool:
    """No application that is in use leaves most of its changes open. So its guards are of a kind that is not known."""
    routes = (route for route in guarded_routes(program).routes if not is_named_aside(program, route.handler.path))
    guarded = {it.handler: bool(it.guards) for it in routes if not READING_METHODS.issuperset(it.methods)}
    unguarded = len(guarded) - sum(guarded.values())
    return unguarded >= _FEWEST_OPEN and unguarded * 2 > len(guarded)


_is_mostly_open = Query("is mostly open", _shows_few_guards, bool)


def _counts_many_views(program: Program, _: str) -> bool:
    """Among so many, what none of them checks is left open on purpose, or is checked out of sight."""
    return count_views(program) >= _MANY_VIEWS


has_many_views = Query("has many views", _counts_many_views, bool)
