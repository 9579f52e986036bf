"""Go: net/http, and the routers Gin, Echo, Fiber, chi and gorilla/mux."""

import re
from collections.abc import Iterable, Iterator

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.outline import spelling
from scanner.program.routes.callbacks import handler_of, layers_in, parameter_key
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Middleware,
    Mount,
    Registration,
    assigned_key,
    proof_of,
    router_key,
    written_path,
)
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import called_name, chain, last_name, receiver_of, strings_in

_ANY_METHOD = frozenset({"handle", "handlefunc", "any", "all"})
_SUBROUTERS = frozenset({"Group", "Route", "PathPrefix"})


class GoHttp(Framework):
    name = "go"
    hint = re.compile(rf"\.(?:{'|'.join(HTTP_METHODS)}|any|all|handle|handlefunc|use|group|route|pathprefix)\(", re.I)

    def registrations(self, code: Code) -> Iterator[Registration]:
        for call in code.index.calls:
            name = called_name(call)
            if not call.args:
                continue
            if name == "Use":
                yield Middleware(
                    router=_router(code, call), layers=layers_in(code, call.args), proof=proof_of(code, call)
                )
            elif name in _SUBROUTERS:
                yield from _subrouter(code, call)
            elif (name.lower() in HTTP_METHODS or name.lower() in _ANY_METHOD) and len(call.args) > 1:
                yield from self._endpoint(code, call, name.lower())
            elif (function := code.callee(call)) and (child := parameter_key(code, function)):
                yield from _passed_router(code, call, child)

    def _endpoint(self, code: Code, call: ir.Call, verb: str) -> Iterator[Endpoint]:
        method, _, path = written_path(code, call.args[0]).rpartition(" ")
        position = 1 if code.library(receiver_of(call)).startswith("echo.") else len(call.args) - 1
        handler, wrappers = handler_of(code, call.args[position])
        if handler is None or path[:1] not in "/*" or (not path and verb in _ANY_METHOD):
            return
        after = (c for c in code.index.around(call) if isinstance(c, ir.Call) and called_name(c) == "Methods")
        listed = [name for outer in after for arg in outer.args for name in strings_in(arg) or [last_name(arg)[6:]]]
        inline = [
            arg
            for link in chain(call)
            if isinstance(link, ir.Call) and called_name(link) == "With"
            for arg in link.args
        ]
        yield Endpoint(
            framework=self.name,
            router=_router(code, call),
            methods=tuple(name.upper() for name in ([verb] if verb in HTTP_METHODS else listed or [method]) if name),
            path=path,
            handler=handler,
            site=code.site(call),
            layers=layers_in(code, [*inline, *call.args[1:position], *call.args[position + 1 :]]) + wrappers,
            proof=proof_of(code, call),
        )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        requests = (
            each for each in handler.unit.parameters if last_name(each.annotation) in ("Request", "Context", "Ctx")
        )
        return [RequestParameter(parameter.name, "request") for parameter in requests]


def _router(code: Code, call: ir.Call) -> str:
    """chi gives each group a parameter of the same name, so that the callback is what tells them apart."""
    receiver = receiver_of(call)
    while isinstance(receiver, ir.Call) and called_name(receiver) == "With":
        receiver = receiver_of(receiver)
    for outer in code.index.around(call):
        if isinstance(outer, ir.Lambda) and spelling(receiver) in (parameter.name for parameter in outer.parameters):
            return _callback_key(code, outer)
    return router_key(code, receiver)


def _callback_key(code: Code, callback: ir.Lambda) -> str:
    return f"{code.unit_id.path}::{code.unit_id.key}::{callback.row}"


def _subrouter(code: Code, call: ir.Call) -> Iterator[Mount]:
    last = call.args[-1]
    child = _callback_key(code, last) if isinstance(last, ir.Lambda) else assigned_key(code, call)
    if child is not None:
        prefix = "" if call.args[0] is last and isinstance(last, ir.Lambda) else written_path(code, call.args[0])
        layers = layers_in(code, (argument for argument in call.args[1:] if not isinstance(argument, ir.Lambda)))
        yield Mount(router=_router(code, call), child=child, prefix=prefix, layers=layers, proof=proof_of(code, call))


def _passed_router(code: Code, call: ir.Call, child: str) -> Iterator[Mount]:
    """`users.Register(api.Group("/users"))`, and `users.Register(api)`."""
    given = call.args[0]
    if isinstance(given, ir.Call) and called_name(given) == "Group" and given.args:
        prefix, layers = written_path(code, given.args[0]), layers_in(code, given.args[1:])
        yield Mount(router=_router(code, given), child=child, prefix=prefix, layers=layers, proof=proof_of(code, call))
    elif code.library(given).startswith(("gin.", "echo.", "fiber.", "chi.", "mux.", "http.NewServeMux")):
        yield Mount(router=router_key(code, given), child=child, proof=proof_of(code, call))
