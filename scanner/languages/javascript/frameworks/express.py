"""Express, and the calls that Koa's router and Fastify write the same way."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from scanner.languages.javascript.frameworks.node import (
    APP,
    VERBS,
    NodeFramework,
    chained_path,
    identity,
    is_router,
    library_of,
    router_of,
)
from scanner.languages.javascript.frameworks.schemas import entries_of
from scanner.languages.javascript.frameworks.validation import validated_fields
from scanner.languages.javascript.lowering.middleware_order import position_of
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.import_aliases import parameter_names
from scanner.program.routes.callbacks import as_written, handler_of, layers_in, parameter_key
from scanner.program.routes.framework import same_site_cookies
from scanner.program.routes.registration import (
    Endpoint,
    Layer,
    Middleware,
    Mount,
    Position,
    Registration,
    items_of,
    proof_of,
    written_path,
)
from scanner.program.routes.route import Trait
from scanner.program.syntax import called_name, last_name, option, receiver_of, strings_in

FASTIFY_HOOKS = ("onRequest", "preParsing", "preValidation", "preHandler")
_ERROR_HANDLER_PARAMETERS = 4
_APPS = frozenset({"express()", "express.Application()", "express.Express()", "koa()", "restify.createServer()"})


class Express(NodeFramework):
    name = "express"
    traits: tuple[Trait, ...] = ("server-side sessions", "query apart from body")
    hint = re.compile(
        rf"sameSite|\.(?:{'|'.join(sorted(VERBS))}|use)\b[^(\n]{{0,99}}\(|\(\s*(?:app|router|server|fastify)\s*[,)]"
    )

    def registrations(self, code: Code) -> Iterator[Registration]:
        """Middleware reaches only what is registered after it."""
        yield from same_site_cookies(code, APP, "sameSite")
        served: set[str] = set()
        late: defaultdict[str, tuple[Layer, ...]] = defaultdict(tuple)
        for call in sorted(code.index.calls, key=_place_in_source):
            for found in _registered_by(code, call):
                if code.unit.kind == "statement" and not code.unit.binds:
                    found = replace(
                        found, position=Position(f"{code.unit_id.path} {found.router}", position_of(code.unit))
                    )
                if not isinstance(found, Middleware):
                    served.add(found.router)
                    yield replace(found, layers=late[found.router] + found.layers)
                elif found.router in served and not found.prefix:
                    late[found.router] += found.layers
                else:
                    yield replace(found, router=APP) if code.library(router_of(call)) in _APPS else found

    def is_inert(self, code: Code, middleware: ir.Expr) -> bool:
        """An error handler, or authentication that lets strangers pass."""
        function, (_, value) = code.definition(middleware), as_written(code, middleware)
        if function and len(code.program.unit(function).parameters) == _ERROR_HANDLER_PARAMETERS:
            return True
        if not isinstance(value, ir.Call):
            return False
        match option(value, "credentialsRequired"), option(value, "passthrough"):
            case (ir.Const(value=False), _) | (_, ir.Const(value=True)):
                return True
        return not {"session", "anonymous"}.isdisjoint(strings_in(value.args[:1]))


def _place_in_source(call: ir.Call) -> tuple[int, int]:
    """The calls of a chain all start on one row, and the innermost runs first."""
    depth, receiver = 0, receiver_of(call)
    while isinstance(receiver, ir.Call):
        depth, receiver = depth + 1, receiver_of(receiver)
    return call.row, depth


def _registered_by(code: Code, call: ir.Call) -> Iterator[Endpoint | Mount | Middleware]:
    name = called_name(call)
    if call.args and (name in VERBS or name == "use") and is_router(code, router_of(call)):
        router = identity(code, router_of(call))
        chained = chained_path(call)
        paths = _paths(code, chained or call.args[0])
        rest = call.args if chained or not paths else call.args[1:]
        for path in paths or [""]:
            if name == "use":
                yield from _used(code, call, router, path.removesuffix("*"), rest)
            elif paths and rest:
                yield from _endpoint(code, call, router, path, rest)
    elif call.args and is_router(code, call.args[0]):  # `addRoutes(app)`
        function = code.definition(call.callee)
        if function and (child := parameter_key(code, function)):
            yield Mount(router=identity(code, call.args[0]), child=child, proof=proof_of(code, call))


def _paths(code: Code, expr: ir.Expr) -> list[str]:
    owner, value = code.written(expr)
    if isinstance(value, ir.Call) and called_name(value) == "RegExp" and value.args:
        return [written_path(owner, value.args[0]).replace("\\", "")]
    listed = items_of(owner, value) if isinstance(value, ir.Items) else [(owner, value)]
    return [written_path(*item) for item in listed if isinstance(item[1], ir.Const | ir.Concat | ir.Binary)]


def _endpoint(
    code: Code, call: ir.Call, router: str, path: str, rest: tuple[ir.Expr, ...]
) -> Iterator[Endpoint | Middleware]:
    verb = called_name(call).upper().replace("DELETE", "DEL").replace("DEL", "DELETE")
    listed = (argument.value if isinstance(argument, ir.Spread) else argument for argument in rest)
    *before, (owner, last) = [item for argument in listed for item in items_of(code, argument)] or [(code, rest[-1])]
    handler, wrappers = handler_of(owner, option(call, "handler") or last)
    if verb == "ALL" and (path.endswith("*") or chained_path(call)) and _passes_on(code, handler):
        prefix = path.removesuffix("*")
        yield Middleware(router=router, layers=layers_in(code, rest), prefix=prefix, proof=proof_of(code, call))
    elif handler is not None:
        layers = tuple(layer for holder, item in before for layer in layers_in(holder, [item]))
        yield Endpoint(
            framework=library_of(code, router_of(call)) or _by_form(code, call, code.program.unit(handler)),
            router=router,
            methods=() if verb == "ALL" else (verb,),
            path=path,
            handler=handler,
            site=code.site(call.args[0]),
            layers=layers + hooks_of(code, call) + wrappers,
            groups=(APP,),
            validated=validated_fields(code, call, before, handler),
            proof=proof_of(code, call),
        )


def hooks_of(code: Code, call: ir.Call) -> tuple[Layer, ...]:
    """Those among the options of a Fastify route, wherever the options are written."""
    options = [entries_of(code, given) for given in call.args[-2:] if not isinstance(given, ir.Nested | ir.Const)]
    hooks = (entries[name] for entries in options for name in FASTIFY_HOOKS if name in entries)
    return tuple(layer for owner, hook in hooks for layer in layers_in(owner, [hook]))


def _passes_on(code: Code, handler: ir.UnitId | None) -> bool:
    return handler is None or "next(" in code.other(handler).text


def _by_form(code: Code, call: ir.Call, handler: ir.Unit) -> str:
    names = {last_name(router_of(call)), *parameter_names(handler)}
    names.update(entries_of(code, call.args[1]) if len(call.args) > 2 else ())
    return (
        "koa" if "ctx" in names else "fastify" if names & {"reply", "fastify", "schema", *FASTIFY_HOOKS} else "express"
    )


def _used(
    code: Code, call: ir.Call, router: str, prefix: str, arguments: tuple[ir.Expr, ...]
) -> Iterator[Mount | Middleware]:
    children = [argument for argument in arguments if _is_mountable(code, argument)]
    layers = layers_in(code, (argument for argument in arguments if argument not in children))
    for child in children:
        yield Mount(
            router=router, child=identity(code, child), prefix=prefix, layers=layers, proof=proof_of(code, call)
        )
    if layers and not children:
        yield Middleware(router=router, layers=layers, prefix=prefix.rstrip("/"), proof=proof_of(code, call))


def _is_mountable(code: Code, expr: ir.Expr) -> bool:
    if isinstance(expr, ir.Call) and called_name(expr) in ("routes", "allowedMethods"):
        return True
    return bool(library_of(code, expr) and "Router" in code.library(expr)) or _is_app_or_routes(code, expr)


def _is_app_or_routes(code: Code, expr: ir.Expr) -> bool:
    return code.library(expr) in _APPS or last_name(expr).lower().endswith(("router", "routes", "route"))
