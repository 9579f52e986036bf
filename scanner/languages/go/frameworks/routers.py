"""net/http, and the routers Gin, Echo, Fiber, chi, gorilla/mux and httprouter, which all register alike."""

import re
from collections.abc import Iterable, Iterator

from scanner.languages.go import intrinsics as go
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import Code
from scanner.program.routes.callbacks import layers_in, parameter_key
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Middleware,
    Mount,
    Position,
    Registration,
    layer_of,
    proof_of,
    router_key,
    variable_key,
    written_path,
)
from scanner.program.routes.route import RequestParameter
from scanner.program.routes.table import joined_path
from scanner.program.syntax import called_name, chain, last_name, own_name, receiver_of, strings_in
from scanner.program.targets import Instance

_ANY_METHOD = frozenset({"handle", "handlefunc", "any", "all"})
_METHOD_FIRST = frozenset({"handle", "handler", "handlerfunc", "method", "methodfunc", "add"})
_BRANCHES = frozenset({"Group", "Route", "PathPrefix", "Path", "With", "Subrouter", "NewRoute", "Methods", "Use"})
_ROUTER = re.compile(
    r"(?:gin\.(?:Default|New|Engine|RouterGroup|IRouter|IRoutes)|echo\.(?:New|Echo|Group)|fiber\.(?:New|App|Router)"
    r"|chi\.(?:NewRouter|NewMux|Router|Mux)|mux\.(?:NewRouter|Router)|httprouter\.(?:New|Router)"
    r"|http\.(?:NewServeMux|ServeMux))\(\)(?:\.(?:Group|Route|PathPrefix|Subrouter|NewRoute|With|Use|StrictSlash)\(\))*"
)
_MOST_WRAPPERS = 8


class Routers(Framework):
    name = "go"
    traits = ("query apart from body", "no CSRF check to add")
    hint = re.compile(
        rf"\.(?:{'|'.join(HTTP_METHODS)}|any|all|handler?|handler?func|method|use|group|route|mount|pathprefix)\("
        r"|Router|ServeMux|ListenAndServe|\b(?:gin|echo|fiber)\.(?:New|Default|Engine|Echo|App|Group)",
        re.IGNORECASE,
    )

    def registrations(self, code: Code) -> Iterator[Registration]:
        for call in code.index.calls:
            name = called_name(call)
            if name == "Use":
                yield _middleware(code, call)
            if name in _BRANCHES and any(_is_router(code, link) for link in chain(call)):
                yield from _branch(code, call)
            elif name == "Mount" or name.lower() in (*HTTP_METHODS, *_ANY_METHOD, *_METHOD_FIRST):
                yield from self._served(code, call, name.lower())
            elif name.startswith("ListenAndServe") and call.args:
                yield from _wrapped_router(code, call, call.args[-1], "", "")
            elif function := call.args and code.callee(call):
                yield from _passed_routers(code, call, function)
        for store in code.index.stores:
            if store.name == "Handler":
                yield from _wrapped_router(code, store.value, store.value, "", "")
            elif store.how == "keyword" and isinstance(store.holder, ir.Call) and _is_router(code, store.value):
                field = ir.Attribute(store.row, store.holder.callee, store.name)
                yield Mount(router=_key(code, store.value), child=router_key(code, field))
        for result in code.index.returns:
            if isinstance(result.value, ir.Call | ir.Name):
                yield from _wrapped_router(code, result.value, result.value, _result_key(code.unit_id), "")

    def _served(self, code: Code, call: ir.Call, verb: str) -> Iterator[Registration]:
        receiver, given = receiver_of(call), list(call.args)
        methods = [verb] if verb in HTTP_METHODS else _methods_around(code, call)
        if verb in _METHOD_FIRST and len(given) > 2 and (named := _method_names(given[0])):
            methods, given = named, given[1:]
        if receiver is None or (len(given) < 2 and not _ends_a_route(receiver)):
            return
        method, _, path = _path(code, given.pop(0) if given[1:] else None).rpartition(" ")
        is_known = any(_is_router(code, link) for link in chain(receiver))
        if not given or not (is_known or path[:1] == "/" or (not path and verb in HTTP_METHODS)):
            return
        last = given.pop(0 if code.library(receiver).startswith("echo.") else -1)
        router = _key(code, receiver)
        if mounts := list(_wrapped_router(code, call, last, router, path if verb == "mount" else "")):
            yield from mounts
            return
        inner, wrappers = _unwrapped(code, last)
        if handler := _function(*inner):
            yield Endpoint(
                framework=self.name,
                router=router,
                methods=tuple(name.upper() for name in methods or [method] if name),
                path=path,
                handler=handler,
                site=code.site(call),
                layers=layers_in(code, given) + wrappers,
                position=_position(code, router, call),
                proof=proof_of(code, call),
            )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        """Their types tell the rules what they are."""
        return ()


def _path(code: Code, expr: ir.Expr | None) -> str:
    if isinstance(expr, ir.Call) and code.library(expr.callee) == "path.Join":
        return joined_path(*(written_path(code, each) for each in expr.args))
    return written_path(code, expr)


def _is_router(code: Code, expr: ir.Expr | None) -> bool:
    return isinstance(expr, ir.Name | ir.Attribute | ir.Call) and _ROUTER.fullmatch(code.library(expr)) is not None


def _ends_a_route(receiver: ir.Expr) -> bool:
    return isinstance(receiver, ir.Call) and called_name(receiver) in _BRANCHES


def _key(code: Code, router: ir.Expr | None) -> str:
    """That of a variable, or of the call that made a branch of another router."""
    if isinstance(router, ir.Call) and called_name(router) in _BRANCHES:
        return f"{code.unit_id.path}::{code.unit_id.key}::{code.index.calls.index(router)}"
    function = code.callee(router) if isinstance(router, ir.Call) else None
    return _result_key(function) if function else router_key(code, router)


def _result_key(function: UnitId) -> str:
    return f"{function.path}::{function.key}::returned"


def _position(code: Code, router: str, call: ir.Call) -> Position | None:
    """In Gin and Fiber, middleware misses what the same function registered before it."""
    is_ordered = code.library(receiver_of(call)).startswith(("gin.", "fiber."))
    return Position(f"{router} in {code.unit_id}", call.row) if is_ordered else None


def _middleware(code: Code, call: ir.Call) -> Middleware:
    router, prefix = _key(code, receiver_of(call)), code.string(call.args[0]) if call.args else None
    return Middleware(
        router=router,
        layers=layers_in(code, call.args),
        prefix=prefix or "",
        position=_position(code, router, call),
        proof=proof_of(code, call),
    )


def _branch(code: Code, call: ir.Call) -> Iterator[Mount]:
    """`r.Group("/admin", guard)`, and each variable, callback or function that it is handed to."""
    name, given, parent, key = called_name(call), list(call.args), _key(code, receiver_of(call)), _key(code, call)
    children = []
    if given and name in ("Group", "Route"):
        if isinstance(last := given[-1], ir.Lambda) and last.parameters:
            children.append(variable_key(code, last.parameters[0].name))
        elif (function := code.definition(last)) and (child := _router_parameter(code, function)):
            children.append(child)
        del given[len(given) - len(children) :]
    prefix = _path(code, given.pop(0)) if given and name in ("Group", "Route", "PathPrefix", "Path") else ""
    layers = layers_in(code, given if name != "Methods" else ())
    position = _position(code, parent, call)
    yield Mount(router=parent, child=key, prefix=prefix, layers=layers, position=position, proof=proof_of(code, call))
    if isinstance(assignment := code.index.parent(call), ir.Assign):
        children.append(router_key(code, assignment.targets[0]))
    yield from (Mount(router=key, child=child) for child in children)


def _router_parameter(code: Code, function: UnitId) -> str | None:
    other = code.other(function)
    names = (each.name for each in other.unit.parameters if _is_router(other, ir.Name(0, each.name)))
    return next((variable_key(other, name) for name in names), None)


def _passed_routers(code: Code, call: ir.Call, function: UnitId) -> Iterator[Mount]:
    """`users.Register(api.Group("/users"), db)`."""
    skipped = any(each.name == go.RECEIVER for each in code.program.unit(function).parameters[:1])
    for position, given in enumerate(call.args, skipped):
        if _is_router(code, given) and (child := parameter_key(code, function, position)):
            router = _key(code, given)
            at = Position(f"{router} in {code.unit_id}", call.row) if code.library(given).startswith("gin.") else None
            yield Mount(router=router, child=child, position=at, proof=proof_of(code, call))


def _wrapped_router(code: Code, at: ir.Node, served: ir.Expr, router: str, prefix: str) -> Iterator[Mount]:
    """`requireUser(http.StripPrefix("/api", mux))`, where a handler may stand."""
    if not isinstance(served, ir.Name | ir.Attribute | ir.Call):
        return
    (owner, inner), layers = _unwrapped(code, served)
    if _is_router(owner, inner):
        calls = (node for node in ir.walk(served) if isinstance(node, ir.Call) and called_name(node) == "StripPrefix")
        prefix = prefix or next((written_path(code, each.args[0]) for each in calls if each.args), "")
        yield Mount(router=router, child=_key(owner, inner), prefix=prefix, layers=layers, proof=proof_of(code, at))


def _unwrapped(code: Code, expr: ir.Expr) -> tuple[tuple[Code, ir.Expr], tuple[Layer, ...]]:
    """The handler or router in `logged(requireRole("admin")(h.show))`, and the layers around it."""
    layers: list[Layer] = []
    for _ in range(_MOST_WRAPPERS):
        owner, value = code.written(expr)
        if not isinstance(value, ir.Call) or (value is not expr and _is_router(code, expr) and not value.args):
            break
        inner = next((each for each in value.args if _is_wrapped(owner, each)), None)
        if inner is None or called_name(value) in _BRANCHES:
            break
        others = [each for each in value.args if each is not inner and _function(owner, each)]
        chained = [each for link in chain(owner.written(receiver_of(value) or inner)[1]) for each in _chained(link)]
        layers += (layer_of(*owner.written(value.callee)), *layers_in(owner, others + chained))
        code, expr = owner, inner
    return (code, expr), tuple(layers)


def _chained(link: ir.Expr) -> tuple[ir.Expr, ...]:
    """`alice.New(logged, requireUser).Then(handler)`."""
    return link.args if isinstance(link, ir.Call) and called_name(link) in ("New", "Append", "Chain") else ()


def _is_wrapped(code: Code, expr: ir.Expr, depth: int = _MOST_WRAPPERS) -> bool:
    if isinstance(expr, ir.Call) and depth and any(_is_wrapped(code, each, depth - 1) for each in expr.args):
        return True
    function = _function(code, expr)
    return _is_router(code, expr) or (function is not None and _takes_a_request(code.program.unit(function)))


def _takes_a_request(function: ir.Unit) -> bool:
    return any(own_name(each.annotation) in ("Request", "Context", "Ctx") for each in function.parameters)


def _function(code: Code, expr: ir.Expr) -> UnitId | None:
    """The function itself, or an object's `ServeHTTP`."""
    if not isinstance(expr, ir.Name | ir.Attribute | ir.Call | ir.Nested):
        return None
    held = code.program.follow(code.unit_id, expr)
    found = code.other(held.unit_id).method("ServeHTTP") if isinstance(held, Instance) else code.definition(expr)
    if found and not code.program.unit(found).body and isinstance(expr, ir.Attribute):  # a method of an interface
        return code.callee(ir.Call(expr.row, expr))
    return found if found and code.program.unit(found).kind == "function" else None


def _method_names(expr: ir.Expr) -> list[str]:
    names = strings_in(expr) or [last_name(expr).removeprefix("Method")]
    return [name for name in names if name.lower() in HTTP_METHODS]


def _methods_around(code: Code, call: ir.Call) -> list[str]:
    """gorilla's `.Methods("GET")`, before or after the handler."""
    links = (*code.index.around(call), *chain(call))
    listing = (each for each in links if isinstance(each, ir.Call) and called_name(each) == "Methods")
    return [name for each in listing for given in each.args for name in _method_names(given)]
