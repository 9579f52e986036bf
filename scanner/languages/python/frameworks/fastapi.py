"""FastAPI, with routers, dependencies and middleware; also Starlette's routes and Django Ninja."""

from collections.abc import Iterator

from msgspec.structs import replace

from scanner.languages.python.frameworks.decorated import (
    DecoratedFramework,
    added_endpoints,
    applied_endpoints,
    decorated_endpoints,
    framework_of,
)
from scanner.languages.python.frameworks.dependencies import (
    class_layers,
    injected_layers,
    is_injection,
    listed_layers,
    markers_of,
)
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.name_hints import ACCOUNT, Words
from scanner.program.routes.registration import (
    Endpoint,
    Layer,
    Middleware,
    Mount,
    Proof,
    Registration,
    Router,
    assigned_key,
    group,
    layer_of,
    path_parameters,
    proof_of,
    router_key,
    written_path,
)
from scanner.program.routes.route import Channel, RequestParameter
from scanner.program.syntax import argument, called_name, last_name, option, receiver_of, words_in
from scanner.program.targets import Instance

_APP = group("fastapi")
_CHANNELS: dict[str, Channel] = {
    "Query": "query", "Path": "path", "Body": "body", "Form": "body", "File": "body", "Header": "header",
    "Cookie": "cookie",
}  # fmt: skip
_CONVERTED = Words("int float bool UUID UUID4 date datetime time timedelta Decimal Literal PositiveInt conint")
_WRAPPERS = frozenset({"Optional", "Union", "List", "list", "Set", "set", "typing", "uuid"})
_SUPPLIED = frozenset({"Response", "BackgroundTasks", "SecurityScopes", "Session", "AsyncSession", "HttpResponse"})
_WHO = Words("current me principal identity claims auth authenticated token credentials jwt actor caller")


class FastApi(DecoratedFramework):
    name = "fastapi"
    traits = ("query apart from body", "lax cookies", "encodes any object")
    needles = ("API(", "Router(", "Route(", "middleware(", "_router(", "add_api_route")
    injected_layers = staticmethod(injected_layers)

    def registrations(self, code: Code) -> Iterator[Registration]:
        for mark, endpoint in decorated_endpoints(code, self.name):
            yield replace(endpoint, layers=_layers(code, mark))
        for call in code.index.calls:
            name = called_name(call)
            if isinstance(call.callee, ir.Call):
                applied = applied_endpoints(code, call, self.name)
                yield from (replace(each, layers=each.layers + _layers(code, call.callee)) for each in applied)
            elif name.endswith(("FastAPI", "NinjaAPI", "Router")):
                yield from _made(code, call)
            elif name in ("include_router", "add_router"):
                yield _mount(code, call, router_first=name == "include_router")
            elif name == "add_middleware" and call.args:
                yield Middleware(router=_APP, layers=(layer_of(code, option(call, "dispatch") or call.args[0]),))
            elif name == "middleware" and call in code.unit.decorators:
                yield Middleware(router=_APP, layers=(Layer(code.name, code.head, definition=code.unit_id),))
            elif name == "add_api_route" or (name == "Route" and framework_of(code, call.callee) == self.name):
                added = added_endpoints(code, call, self.name, argument(call, 1, "endpoint"), argument(call, 0, "path"))
                yield from (replace(each, layers=each.layers + _layers(code, call)) for each in added)

    def handlers(self, view: Code, endpoint: Endpoint) -> Iterator[Endpoint]:
        for each in super().handlers(view, endpoint):
            handler = view.other(each.handler)
            yield replace(each, layers=each.layers + class_layers(handler) + injected_layers(handler))

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        for parameter in handler.unit.parameters:
            if parameter.name != "self" and (found := _parameter(handler, parameter, path)):
                yield found


def _layers(code: Code, call: ir.Call) -> tuple[Layer, ...]:
    auth = option(call, "auth")  # Django Ninja's
    if auth is None:
        return listed_layers(code, call)
    return (layer_of(code, auth, "public" if isinstance(auth, ir.Const) else "authentication"),)


def _made(code: Code, call: ir.Call) -> Iterator[Registration]:
    key, proof = assigned_key(code, call), proof_of(code, call)
    if called_name(call) == "FastAPI":
        yield Middleware(router=_APP, layers=_layers(code, call), proof=proof)
    elif key and (called_name(call).endswith("APIRouter") or framework_of(code, call.callee) == "fastapi"):
        if constructor := code.callee(call):  # a subclass that passes its own dependencies on
            made = code.other(constructor)
            layers = tuple(layer for inner in made.index.calls for layer in listed_layers(made, inner))
            yield Middleware(router=key, layers=layers, proof=proof + Proof(units=(constructor,)))
        yield Router(router=key, prefix=written_path(code, option(call, "prefix")), proof=proof)
        yield Middleware(router=key, layers=_layers(code, call), proof=proof)


def _mount(code: Code, call: ir.Call, *, router_first: bool) -> Mount:
    return Mount(
        router=router_key(code, receiver_of(call)),
        child=router_key(code, argument(call, 0 if router_first else 1, "router")),
        prefix=written_path(code, option(call, "prefix") if router_first else argument(call, 0, "prefix")),
        layers=_layers(code, call),
        proof=proof_of(code, call),
    )


def _parameter(code: Code, parameter: ir.Parameter, path: str) -> RequestParameter | None:
    name, markers = parameter.name, [marker for _, marker in markers_of(code, parameter)]
    types = _type_names(code, parameter.annotation)
    if injection := next(filter(is_injection, markers), None):
        if not injection.args and not _has_a_constructor(code, parameter):  # its fields are filled in from the request
            return RequestParameter(name, "data", "body", "schema")
        by_id = not set(path_parameters(path)).isdisjoint(f"{name}{suffix}" for suffix in ("_id", "name"))
        who = _WHO.within(*words_in(injection), name) or (
            not by_id and (ACCOUNT.ends(name) or _takes_credentials(code, parameter))
        )
        return RequestParameter(name, "identity") if who else None
    if not {"Request", "WebSocket", "HttpRequest"}.isdisjoint(types) or (name == "request" and not types):
        return RequestParameter(name, "request")
    if not _SUPPLIED.isdisjoint(types):
        return None
    marked = next((_CHANNELS[called] for marker in markers if (called := called_name(marker)) in _CHANNELS), None)
    channel: Channel = marked or ("path" if name in path_parameters(path) else "query")
    if types and all(each in _CONVERTED or each == "Enum" for each in types):
        return RequestParameter(name, "typed", channel)
    if not {"dict", "Dict"}.isdisjoint(types):
        return RequestParameter(name, "data", "body", "all")
    if channel != "path" and any(each[0].isupper() and not each.endswith(("Str", "Url", "File")) for each in types):
        return RequestParameter(name, "data", marked or "body", "schema")
    return RequestParameter(name, "data", channel)


def _takes_credentials(code: Code, parameter: ir.Parameter, depth: int = 3) -> bool:
    """Whether its dependency rests on a security scheme."""
    for owner, marker in markers_of(code, parameter):
        dependency = marker.args[0] if is_injection(marker) and marker.args else None
        inner = owner.other(definition) if depth and (definition := owner.definition(dependency)) else None
        if owner.library(dependency).startswith("fastapi.security.") or (
            inner and any(_takes_credentials(inner, each, depth - 1) for each in inner.unit.parameters)
        ):
            return True
    return False


def _has_a_constructor(code: Code, parameter: ir.Parameter) -> bool:
    declared = code.program.resolver.annotated(code.unit_id, parameter.annotation, set())
    return isinstance(declared, Instance) and code.other(declared.unit_id).method("__init__") is not None


def _type_names(code: Code, annotation: ir.Expr | None) -> list[str]:
    """`["int"]` for `Annotated[Optional[int], Query()]`; `Enum` stands for any of the project's enumerations."""
    if isinstance(annotation, ir.Index):
        inner = annotation.key.items if isinstance(annotation.key, ir.Items) else (annotation.key,)
        outer = last_name(annotation.value)
        if outer != "Annotated" and outer not in _WRAPPERS:
            return [outer]
        return [name for each in (inner[:1] if outer == "Annotated" else inner) for name in _type_names(code, each)]
    if isinstance(annotation, ir.Binary):
        return _type_names(code, annotation.left) + _type_names(code, annotation.right)
    definition = code.definition(annotation)
    if definition and any(base.endswith("Enum") for base in code.other(definition).library_bases):
        return ["Enum"]
    return [name] if (name := last_name(annotation)) else []
