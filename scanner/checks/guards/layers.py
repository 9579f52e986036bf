"""Which layers are guards: by what the project's code does, by the rules, and only then by name."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from scanner.checks.guards.conditions import GuardCondition, conditions_in
from scanner.dataflow.traced_code import TracedCode, traced
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.name_hints import ACCESS_RULE, CSRF, THROTTLE, Words
from scanner.program.routes.framework import decorator_layers, injected_layers
from scanner.program.routes.registration import Layer, layer_of
from scanner.program.routes.route import ACCESS_KINDS, Guard, GuardKind
from scanner.program.symbols import Program

_MOST_NESTED = 3
ENTRY_METHODS = (
    "__call__", "process_request", "process_view", "dispatch", "has_permission", "has_object_permission",
    "authenticate", "allow_request", "canActivate", "use", "handle", "doFilter", "doFilterInternal", "preHandle",
    "ServeHTTP",
)  # fmt: skip
_SIGNING_IN = Words(
    "auth authenticated authenticate authentication authorized authorised jwt protected protect secured loggedin "
    "signedin loginrequired requirelogin requireslogin tokenrequired requiretoken verifytoken apikey currentuser "
    "activeuser requireuser userrequired sudo"
)
_LIFTING = Words("exempt skip optional public anonymous")
_LIMITS = Words("limit limits")


class Recognised(NamedTuple):
    kind: GuardKind
    condition: GuardCondition | None = None  # the check that was found, which may be limited to some paths
    units: tuple[UnitId, ...] = ()  # the code that shows it


def recognise(program: Program, layer: Layer, *, app_wide: bool = False, depth: int = 0) -> list[Recognised]:
    found = _recognise(program, layer, app_wide=app_wide, depth=depth)
    if layer.names_a_right and layer.kind is None:
        found += [it._replace(kind="authorization") for it in found if it.kind == "authentication"]
    return found


def _recognise(program: Program, layer: Layer, *, app_wide: bool, depth: int) -> list[Recognised]:
    if layer.kind is not None:
        return [Recognised(layer.kind)]
    listed = next(filter(None, map(program.rules.guards.get, _rule_names(program, layer))), None)
    if listed is not None:
        return [] if listed == "method" else [Recognised(listed)]
    if layer.definition is None:
        kind = kind_by_name(layer.name)
        # A library's `AuthenticationMiddleware` finds out who is asking, and turns nobody away.
        only_identifies = app_wide and "." in layer.library and "required" not in layer.name.lower()
        return [Recognised(kind)] if kind and not (only_identifies and kind in ACCESS_KINDS) else []
    found = program.memo.shared(
        f"guard {depth} {layer.definition}", partial(_by_definition, program, layer.definition, depth)
    )
    return [*found] or ([] if app_wide else _named_and_plausible(traced(program, layer.definition), layer.name))


def _by_definition(program: Program, definition: UnitId, depth: int) -> list[Recognised]:
    found = _by_its_code(traced(program, definition), depth) if depth < _MOST_NESTED else ()
    return [each._replace(units=(definition, *each.units)) for each in found]


def guards_in_body(handler: TracedCode) -> Iterator[Guard]:
    """A handler's own checks."""
    return (
        Guard(condition.kind, f"a check in {condition.name}", condition.site, "handler")
        for condition in conditions_in(handler)
    )


def guards_of_delegates(handler: TracedCode) -> Iterator[Guard]:
    """The decorators of the views that a handler hands the request to."""
    for result in handler.index.returns:
        if isinstance(result.value, ir.Call) and (callee := handler.callee(result.value)):
            view = handler.other(callee)
            for layer in (layer for mark in view.unit.decorators for layer in decorator_layers(view, mark)):
                kinds = (found.kind for found in recognise(handler.program, layer) if found.kind in ACCESS_KINDS)
                yield from (Guard(kind, layer.name, handler.site(result), "handler") for kind in kinds)


def _rule_names(program: Program, layer: Layer) -> list[str]:
    """A library's name, or each ending of the dotted path of a definition."""
    if layer.definition is None:
        return [layer.library, layer.name]
    module = program.language(layer.definition.path).module_name(layer.definition.path)
    parts = [*module.split("/"), *program.unit(layer.definition).symbol.split(".")]
    return [".".join(parts[start:]) for start in range(len(parts))]


def _by_its_code(code: TracedCode, depth: int) -> Iterator[Recognised]:
    inner: list[Layer] = []
    if code.unit.kind == "class":
        parts = [code.other(method) for name in ENTRY_METHODS if (method := code.method(name))]
        inner += [Layer("", code.head, library=base) for base in code.library_bases]
    else:
        parts = [code]
    for part in parts:
        parts += [code.other(child) for child in code.program.children(part.unit_id)][: 20 - len(parts)]
        yield from (Recognised(condition.kind, condition, (part.unit_id,)) for condition in conditions_in(part))
        inner += [*injected_layers(part), *_wrapped_layers(part)]
        inner += [
            layer for mark in part.unit.decorators for layer in decorator_layers(part, mark) if layer.name[-1:] != ")"
        ]
    for layer in inner:
        if all(layer.definition != part.unit_id for part in parts):
            yield from recognise(code.program, layer, app_wide=True, depth=depth + 1)


def _wrapped_layers(code: TracedCode) -> Iterator[Layer]:
    """A decorator made of others: `return login_required(view)`."""
    if any(parameter.name in ("request", "req") for parameter in code.unit.parameters):
        return
    for result in code.index.returns:
        value = result.value and code.written(result.value)
        while value and value[0] is code and isinstance(call := value[1], ir.Call) and (call.args or call.keywords):
            layer = layer_of(code, call.callee)
            if "." in layer.library or layer.definition:
                yield layer
            value = (code, call.args[0]) if call.args else None


def _named_and_plausible(code: TracedCode, name: str) -> list[Recognised]:
    """A layer that is named as a guard is believed if its body is out of sight, or tests or raises something."""
    kind = kind_by_name(name.rpartition(".")[2])
    return [Recognised(kind, None, (code.unit_id,))] if kind and may_check(code) else []


def may_check(code: TracedCode) -> bool:
    parts = [code]
    for part in parts:
        parts += [code.other(child) for child in code.program.children(part.unit_id)][: 20 - len(parts)]
    acts = any(part.index.branches or part.index.catches or part.returned or _runs_checks(part) for part in parts)
    return acts or (len(parts) == 1 and len(code.unit.text) <= code.unit.signature_rows)


def _runs_checks(code: TracedCode) -> bool:
    """`for permission in self.permissions: permission(request)`, where the checks are handed in and raise."""
    named = (call.callee for call in code.index.calls if isinstance(call.callee, ir.Name))
    return any(isinstance(each.node, ir.Loop) for name in named for each in code.index.reaching(name))


def kind_by_name(name: str) -> GuardKind | None:
    if _LIFTING.within(name):
        return "csrf_exempt" if CSRF.within(name) else None
    if CSRF.within(name):
        return "csrf"
    if THROTTLE.within(name) or _LIMITS.ends(name):
        return "throttle"
    if name.endswith((".route", ".get", ".post", ".put", ".patch", ".delete", "request", ".register", ".middleware")):
        return None
    if ACCESS_RULE.within(name.rpartition(".")[2]) or name.endswith((".require", ".requires")):
        return "authorization"
    return "authentication" if _SIGNING_IN.within(name.rpartition(".")[2]) else None
