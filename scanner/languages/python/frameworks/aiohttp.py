"""aiohttp: routers, route tables, class-based views, sub-applications and middlewares."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.languages.python.frameworks.decorated import (
    DecoratedFramework,
    added_endpoints,
    decorated_endpoints,
    framework_of,
)
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Middleware,
    Mount,
    Registration,
    group,
    layer_of,
    layers_of,
    methods_of,
    proof_of,
    router_key,
    written_path,
)
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import argument, called_name, chain_names, last_name, option, receiver_of

_APP = group("aiohttp")
_KINDS = frozenset({*HTTP_METHODS, "route", "view"})


class Aiohttp(DecoratedFramework):
    name = "aiohttp"
    traits = ("server-side sessions", "query apart from body")
    needles = ("router.add_", ".add_route", "add_subapp", "web.", "Application(", "middlewares")

    def registrations(self, code: Code) -> Iterator[Registration]:
        yield from (endpoint for _, endpoint in decorated_endpoints(code, self.name))
        for call in code.index.calls:
            name, receiver = called_name(call), receiver_of(call)
            if name == "Application" and framework_of(code, call.callee) == self.name:
                yield Middleware(router=_APP, layers=layers_of(code, option(call, "middlewares")))
            elif name in ("append", "insert") and last_name(receiver) == "middlewares" and call.args:
                yield Middleware(router=_APP, layers=(layer_of(code, call.args[-1]),))
            elif name == "add_subapp" and len(call.args) == 2:
                router, child = router_key(code, receiver), router_key(code, call.args[1])
                yield Mount(
                    router=router, child=child, prefix=written_path(code, call.args[0]), proof=proof_of(code, call)
                )
            elif name.removeprefix("add_") in _KINDS and len(call.args) > 1 and _is_routing(code, call):
                yield from _endpoint(code, call, name.removeprefix("add_"))

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        known = {each.name: each for each in super().parameters(handler, path, endpoint)}
        first = [each.name for each in handler.unit.parameters if each.name not in ("self", *known)][:1]
        is_known = any(each.kind == "request" for each in known.values())
        return [*known.values(), *(RequestParameter(name, "request") for name in first if not is_known)]


def _is_routing(code: Code, call: ir.Call) -> bool:
    on_router = called_name(call).startswith("add_") and "router" in chain_names(call)
    return on_router or code.library(call.callee).startswith(("aiohttp.web.", "web."))


def _endpoint(code: Code, call: ir.Call, kind: str) -> Iterator[Endpoint]:
    first, app = int(kind == "route"), receiver_of(call)
    methods = methods_of(code, call.args[0]) if first else (kind.upper(),) if kind in HTTP_METHODS else ()
    router = router_key(code, app.value if isinstance(app, ir.Attribute) and app.name == "router" else app)
    view, path = argument(call, first + 1, "handler"), argument(call, first, "path")
    for endpoint in added_endpoints(code, call, "aiohttp", view, path):
        yield replace(endpoint, router=router, methods=tuple(method for method in methods if method != "*"))
