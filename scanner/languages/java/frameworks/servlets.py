"""Servlets, and the filters and interceptors that run before any handler."""

import re
from collections.abc import Iterator

from scanner.languages.java.declarations import mark_named, type_name
from scanner.languages.java.frameworks.parameters import APP
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import HTTP_METHODS, Endpoint, Layer, Middleware, Proof, Registration, group
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import strings_in

_METHODS = {"service": (), **{f"do{method.title()}": (method.upper(),) for method in HTTP_METHODS}}
_FILTERS = {
    "doFilter": "ServletRequest",
    "doFilterInternal": "ServletRequest",
    "preHandle": "ServletRequest",
    "filter": "RequestContext",
}


class Servlets(Framework):
    name = "servlet"
    needles = ("ServletRequest", "ContainerRequestContext")
    hint = re.compile(r"\b(?:do[A-Z]\w+|service|preHandle|filter)\s*\(")

    def registrations(self, code: Code) -> Iterator[Registration]:
        owner = code.parent
        if owner is None or code.unit.kind != "function" or not code.unit.parameters:
            return
        first, proof = type_name(code.unit.parameters[0].annotation), Proof(units=(owner.unit_id,))
        paths = _patterns(mark_named(owner.unit.decorators, "WebServlet", "WebFilter"))
        if code.name in _METHODS and first.endswith("ServletRequest"):
            for path in paths or (None,):
                yield Endpoint(
                    framework=self.name, router=APP, methods=_METHODS[code.name], path=path, handler=code.unit_id,
                    site=code.head, groups=(group(APP),), proof=proof,
                )  # fmt: skip
        elif code.name in _FILTERS and first.endswith(_FILTERS[code.name]):
            layer = Layer(owner.name, code.head, definition=code.unit_id)
            for path in paths or [""]:
                yield Middleware(router=group(APP), layers=(layer,), prefix=path.rstrip("*/"), proof=proof)

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        yield RequestParameter(handler.unit.parameters[0].name, "request")


def _patterns(mark: ir.Expr | None) -> list[str]:
    return [path for path in strings_in(mark) if path.startswith("/")]
