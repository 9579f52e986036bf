"""Handlers and middleware that are passed to a router as values: wrapped, bound, or made by factories."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.model.ir import Expr, UnitId
from scanner.program.code import Code
from scanner.program.routes.framework import frameworks_of
from scanner.program.routes.registration import Layer, items_of, layer_of, variable_key
from scanner.program.syntax import called_name, receiver_of, text_of
from scanner.program.targets import Record

_MOST_HOPS = 8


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
    if isinstance(expr, ir.Const | ir.Entries) or any(
        framework.is_inert(code, expr) for framework in frameworks_of(code.program.language(code.unit_id.path))
    ):
        return
    layer = layer_of(code, expr)
    yield replace(layer, name=expr.key) if isinstance(expr, ir.Nested) else layer
    if isinstance(expr, ir.Call) and called_name(expr) == "bind":
        yield from layers_in(code, [receiver_of(expr)])
    elif isinstance(expr, ir.Call):
        yield from (layer_of(code, argument) for argument in expr.args if code.definition(argument))


def as_written(code: Code, expr: Expr) -> tuple[Code, Expr]:
    """As `Code.written`, and into object literals too."""
    code, expr = code.written(expr)
    holder = code.program.follow(code.unit_id, expr.value) if isinstance(expr, ir.Attribute) else None
    if isinstance(holder, Record) and isinstance(expr, ir.Attribute):
        for key, value in holder.literal.entries:
            if text_of(key) == expr.name:
                return code.other(holder.unit_id).written(value)
    return code, expr
