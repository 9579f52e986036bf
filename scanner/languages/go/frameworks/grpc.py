"""The methods of a gRPC, Connect or Twirp service, known by their form, since the code that calls them is generated."""

import re
from collections.abc import Iterable, Iterator

from scanner.languages.go import intrinsics as go
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import Endpoint, Registration
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import own_name
from scanner.program.targets import Instance

_GENERATED_BASE = re.compile(r"Un(?:implemented|safe)\w+(?:Server|Handler)")
_STREAM = re.compile(r"\w+_\w+Server|\w+StreamingServer")
_GENERATED_PACKAGE = re.compile(r".*(?:pb|proto|rpc|v\d+)|connect")


class Grpc(Framework):
    name = "grpc"
    traits = ("no forgeable requests",)
    needles = ("func (",)
    hint = re.compile(r"\Afunc \([^)]*\) [A-Z]\w*\((?:[^)]*context\.Context,[^)]*\*\w+\.|[^)]*\.\w+Server\b)")

    def registrations(self, code: Code) -> Iterator[Registration]:
        parameters = _written(code)
        if 1 < len(parameters) < 4 and parameters[0].name == go.RECEIVER and _is_served(code):
            yield self.unplaced(code, self.name)

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        given = (each for each in _written(handler)[1:] if own_name(each.annotation) != "Context")
        return [RequestParameter(each.name, "data", "body", "schema") for each in given]


def _written(code: Code) -> list[ir.Parameter]:
    return [each for each in code.unit.parameters if each.kind == "plain"]


def _is_served(code: Code) -> bool:
    receiver, *_, last = _written(code)
    program, message = code.program, last.annotation
    if not isinstance(message, ir.Attribute) or code.definition(message):
        return False
    owner = program.resolver.annotated(code.unit_id, receiver.annotation, set())
    bases = program.unit(owner.unit_id).bases if isinstance(owner, Instance) else ()
    is_generated = _GENERATED_PACKAGE.fullmatch(own_name(message.value)) or not code.library(message)
    if any(_GENERATED_BASE.fullmatch(own_name(base)) for base in bases):
        return bool(is_generated or _STREAM.fullmatch(message.name) or message.name.endswith("Request"))
    is_a_client = "client" in own_name(receiver.annotation).lower()
    return bool(is_generated) and message.name.endswith("Request") and not is_a_client
