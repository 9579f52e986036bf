"""NestJS: controllers, their parameter decorators and pipes, and guards for the whole app."""

import re
from collections.abc import Iterator

from scanner.languages.javascript.frameworks.dtos import VALIDATING_PIPE
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.annotated import ControllerFramework, mark_name
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Middleware,
    Registration,
    Router,
    group,
    layer_of,
    proof_of,
    written_path,
)
from scanner.program.routes.route import Channel, RequestParameter
from scanner.program.syntax import called_name, last_name

GLOBAL_PIPES = group("nest pipes")  # those that validate
_NAMES_THE_USER = re.compile(r"User|Account|Principal|Session|Auth|Claims|Jwt|^Me$")
CONVERTING_PIPE = re.compile(
    r"Parse(?:Int|Float|Bool|UUID|Enum|Date|ObjectId)Pipe|\w*By(?:Id|Uuid|Slug)Pipe"
)  # or finds a record


class Nest(ControllerFramework):
    name = "nest"
    hint = re.compile(
        r"@(?:Get|Post|Put|Patch|Delete|Head|Options|All)\(|APP_(?:GUARD|PIPE)|useGlobal(?:Guards|Pipes)|setGlobalPrefix"
    )
    route_marks = {"All": (), **{method.title(): (method.upper(),) for method in HTTP_METHODS}}
    path_marks = ("Controller", "JsonController")
    parameter_marks = {
        "Param": "path", "Query": "query", "Body": "body", "Headers": "header", "Cookies": "cookie",
        "UploadedFile": "body", "UploadedFiles": "body",
    }  # fmt: skip
    identity_marks = ("User", "CurrentUser", "GetUser", "AuthUser", "Auth", "UserId", "Session")
    request_marks = ("Req", "Request")

    def registrations(self, code: Code) -> Iterator[Registration]:
        yield from super().registrations(code)
        for call in code.index.calls:
            if called_name(call) == "useGlobalGuards":
                layers = tuple(layer_of(code, guard) for guard in call.args)
                yield Middleware(router=group(self.name), layers=layers, proof=proof_of(code, call))
            elif called_name(call) == "useGlobalPipes":
                yield from _global_pipes(code, call.args)
            elif called_name(call) == "setGlobalPrefix" and call.args:
                yield Router(router=self.name, prefix=written_path(code, call.args[0]), proof=proof_of(code, call))
        for store in code.index.stores:
            if store.name in ("useClass", "useValue", "useFactory") and _provides(store.holder, "APP_PIPE"):
                yield from _global_pipes(code, (store.value,))
            elif store.name in ("useClass", "useExisting") and _provides(store.holder, "APP_GUARD"):
                layers = (layer_of(code, store.value),)
                yield Middleware(
                    router=group(self.name), layers=layers, proof=proof_of(code, store.holder or store.value)
                )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        """A decorator of the project's own that is named for the user hands over who is asking."""
        found = list(super().parameters(handler, path, endpoint))
        yield from found
        for parameter in handler.unit.parameters:
            is_known = any(each.name == parameter.name for each in found)
            if not is_known and any(_NAMES_THE_USER.search(mark_name(mark)) for mark in parameter.decorators):
                yield RequestParameter(parameter.name, "identity")

    def from_request(self, parameter: ir.Parameter, channel: Channel) -> RequestParameter:
        """A TypeScript type converts nothing. Only a pipe does."""
        given = [argument for mark in parameter.decorators if isinstance(mark, ir.Call) for argument in mark.args]
        if any(CONVERTING_PIPE.fullmatch(mark_name(argument)) for argument in given):
            return RequestParameter(parameter.name, "typed", channel)
        if any(isinstance(argument, ir.Const) for argument in given):
            return RequestParameter(parameter.name, "data", channel)
        is_declared = mark_name(parameter.annotation) not in ("", "any", "object", "unknown", "Record")
        return RequestParameter(parameter.name, "data", channel, "schema" if is_declared else "all")


def _global_pipes(code: Code, pipes: tuple[ir.Expr, ...]) -> Iterator[Middleware]:
    """A pipe may be made by a function of the project."""
    for pipe in pipes:
        owner, written = code.written(pipe)
        maker = owner.definition(written.callee if isinstance(written, ir.Call) else written)
        if VALIDATING_PIPE.search(mark_name(written)) or (maker and VALIDATING_PIPE.search(code.other(maker).text)):
            yield Middleware(router=GLOBAL_PIPES, layers=(layer_of(code, pipe),))


def _provides(provider: ir.Expr | None, token: str) -> bool:
    return isinstance(provider, ir.Entries) and any(last_name(value) == token for _, value in provider.entries)
