"""What Fastify adds to Express's calls: routes written as objects, plugins and hooks."""

import re
from collections.abc import Iterator

from scanner.languages.javascript.frameworks.express import FASTIFY_HOOKS, hooks_of
from scanner.languages.javascript.frameworks.node import APP, NodeFramework, identity, is_router, router_of
from scanner.languages.javascript.frameworks.validation import validated_fields
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.callbacks import handler_of, layers_in, parameter_key
from scanner.program.routes.registration import (
    Endpoint,
    Middleware,
    Mount,
    Registration,
    methods_of,
    proof_of,
    written_path,
)
from scanner.program.syntax import called_name, option


class Fastify(NodeFramework):
    name = "fastify"
    traits = ("server-side sessions",)
    hint = re.compile(r"\.(?:route|register|addHook)\b")

    def registrations(self, code: Code) -> Iterator[Registration]:
        for call in code.index.calls:
            name = called_name(call)
            if name not in ("route", "register", "addHook") or not call.args or not is_router(code, router_of(call)):
                continue
            router = identity(code, router_of(call))
            if name == "route":
                yield from self._route(code, call, router)
            elif name == "register":
                yield _plugin(code, call, router)
            elif code.string(call.args[0]) in FASTIFY_HOOKS:
                yield Middleware(router=router, layers=layers_in(code, call.args[1:]), proof=proof_of(code, call))

    def _route(self, code: Code, call: ir.Call, router: str) -> Iterator[Endpoint]:
        handler, wrappers = handler_of(code, option(call, "handler"))
        if handler is not None:
            yield Endpoint(
                framework=self.name,
                router=router,
                methods=methods_of(code, option(call, "method")),
                path=written_path(code, option(call, "url", "path")),
                handler=handler,
                site=code.site(call),
                layers=hooks_of(code, call) + wrappers,
                groups=(APP,),
                validated=validated_fields(code, call, (), handler),
                proof=proof_of(code, call),
            )


def _plugin(code: Code, call: ir.Call, router: str) -> Mount | Middleware:
    plugin, _ = handler_of(code, call.args[0])
    if plugin is not None and (child := parameter_key(code, plugin)):
        prefix = written_path(code, option(call, "prefix"))
        return Mount(router=router, child=child, prefix=prefix, proof=proof_of(code, call))
    return Middleware(router=APP, layers=layers_in(code, call.args[:1]), proof=proof_of(code, call))
