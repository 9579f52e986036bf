"""What Node's frameworks share: routers that are passed around, and handlers that are wrapped or made by factories."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.model.ir import Expr, UnitId
from scanner.program.code import Code
from scanner.program.outline import outline_of
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    assigned_key,
    group,
    items_of,
    layer_of,
    router_key,
    variable_key,
)
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import called_name, chain, last_name, option, receiver_of, strings_in, text_of
from scanner.program.targets import Record, Variable

APP = group("node")
VERBS = frozenset({*HTTP_METHODS, "del", "all"})

# By the start of the library's name for a router. Those that route as Express does go by its name.
_LIBRARIES = {
    "express": "express", "express-promise-router": "express", "restify": "express", "polka": "express",
    "connect": "express", "koa": "koa", "koa-router": "koa", "@koa": "koa", "hono": "koa", "fastify": "fastify",
}  # fmt: skip
_ROUTER_NAME = re.compile(r"(?:^app|App|[rR]outer|[rR]outes?|^server|^fastify|^instance|^api)$")
_MOST_HOPS = 8
_ERROR_HANDLER_PARAMETERS = 4


class NodeFramework(Framework):
    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        return [RequestParameter(first.name, "request") for first in handler.unit.parameters[:1]]


def library_of(code: Code, expr: Expr | None) -> str | None:
    name = code.library(expr)
    is_object = "(" in name and not name.startswith("express.static")
    return _LIBRARIES.get(re.split(r"[.(]", name)[0]) if is_object else None


def is_router(code: Code, expr: Expr | None) -> bool:
    """Made by a framework; or out of sight, as a parameter is, and named as routers are."""
    if library_of(code, expr):
        return True
    return "(" not in code.library(expr) and bool(_ROUTER_NAME.search(last_name(expr)))


def router_of(call: ir.Call) -> Expr | None:
    """`router` in `router.route("/a").get(f).post(g)`."""
    receiver = receiver_of(call)
    while isinstance(receiver, ir.Call) and called_name(receiver) in (*VERBS, "use", "route", "register"):
        receiver = receiver_of(receiver)
    return receiver


def chained_path(call: ir.Call) -> Expr | None:
    links = (link for link in chain(call) if isinstance(link, ir.Call) and called_name(link) == "route")
    return next((link.args[0] for link in links if link.args), None)


def identity(code: Code, expr: Expr | None) -> str:
    """A router's key, the same through exports, aliases and the function that returns it."""
    for _ in range(_MOST_HOPS):
        if isinstance(expr, ir.Call) and called_name(expr) in ("routes", "middleware"):
            expr = receiver_of(expr)
        if isinstance(expr, ir.Call):
            maker = code.definition(expr.callee)
            results = code.other(maker).index.returns if maker else []
            if maker is None or not results:
                return assigned_key(code, expr) or router_key(code, expr)
            code, expr = code.other(maker), results[-1].value
            continue
        variable = code.program.resolve(code.unit_id, expr)
        if not isinstance(variable, Variable):
            break
        owner = code.other(variable.unit_id)
        origins = outline_of(owner.unit).origins.get(variable.name, ())
        value = origins[0].value if len(origins) == 1 else None
        if not isinstance(value, ir.Name | ir.Attribute | ir.Call):
            return variable_key(owner, variable.name)
        code, expr = owner, value
    return router_key(code, expr)


def parameter_key(code: Code, function: UnitId, position: int = 0) -> str | None:
    parameters = code.program.unit(function).parameters
    return variable_key(code.other(function), parameters[position].name) if position < len(parameters) else None


def handler_of(code: Code, expr: Expr | None) -> tuple[UnitId | None, tuple[Layer, ...]]:
    """The function in `requireUser(catchErrors(users.list.bind(users)))`, and the layers around it."""
    layers: list[Layer] = []
    for _ in range(_MOST_HOPS):
        if expr is None:
            break
        owner, value = as_written(code, expr)
        if not isinstance(value, ir.Call):
            break
        if called_name(value) == "bind":
            code, expr = owner, receiver_of(value)
        elif wrapped := next((arg for arg in value.args if _may_be_function(owner, arg)), None):
            layers.append(layer_of(owner, value.callee))
            code, expr = owner, wrapped
        else:
            break
    handler = code.definition(expr)
    return (handler, tuple(layers)) if handler and code.program.unit(handler).kind == "function" else (None, ())


def _may_be_function(code: Code, expr: Expr) -> bool:
    found = code.definition(expr)
    return isinstance(expr, ir.Call) or (found is not None and code.program.unit(found).kind == "function")


def layers_in(code: Code, arguments: Iterable[Expr | None]) -> tuple[Layer, ...]:
    listed = (argument.value if isinstance(argument, ir.Spread) else argument for argument in arguments)
    items = (item for argument in listed for item in items_of(code, argument))
    return tuple(layer for owner, item in items for layer in _layers(owner, item))


def _layers(code: Code, expr: Expr) -> Iterator[Layer]:
    """A layer, and those that it wraps: `catchErrors(requireUser)`."""
    if isinstance(expr, ir.Const | ir.Entries) or _lets_strangers_pass(code, expr):
        return
    layer = layer_of(code, expr)
    function = code.definition(expr)
    if function and len(code.program.unit(function).parameters) == _ERROR_HANDLER_PARAMETERS:
        return
    yield replace(layer, name=expr.key) if isinstance(expr, ir.Nested) else layer
    if isinstance(expr, ir.Call) and called_name(expr) == "bind":
        yield from layers_in(code, [receiver_of(expr)])
    elif isinstance(expr, ir.Call):
        yield from (layer_of(code, argument) for argument in expr.args if code.definition(argument))


def _lets_strangers_pass(code: Code, expr: Expr) -> bool:
    _, value = as_written(code, expr)
    if not isinstance(value, ir.Call):
        return False
    required, passes = option(value, "credentialsRequired"), option(value, "passthrough")
    lenient = (isinstance(required, ir.Const) and not required.value) or (isinstance(passes, ir.Const) and passes.value)
    return bool(lenient) or not {"session", "anonymous"}.isdisjoint(strings_in(value.args[:1]))


def as_written(code: Code, expr: Expr) -> tuple[Code, Expr]:
    """As `Code.written`, and into object literals too."""
    code, expr = code.written(expr)
    holder = code.program.follow(code.unit_id, expr.value) if isinstance(expr, ir.Attribute) else None
    if isinstance(holder, Record) and isinstance(expr, ir.Attribute):
        for key, value in holder.literal.entries:
            if text_of(key) == expr.name:
                return code.other(holder.unit_id).written(value)
    return code, expr
