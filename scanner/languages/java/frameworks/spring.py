"""Java: Spring's controllers and security rules, JAX-RS resources, and servlets."""

import re
from collections.abc import Iterator

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.annotated import ControllerFramework, mark_name
from scanner.program.routes.registration import HTTP_METHODS, Endpoint, Layer, Middleware, Proof, Registration, group
from scanner.program.routes.route import GuardKind
from scanner.program.syntax import called_name, receiver_of, strings_in

_SERVLET_METHODS = {f"do{method.title()}": method.upper() for method in HTTP_METHODS}
_MATCHERS = frozenset({"requestMatchers", "antMatchers", "mvcMatchers", "anyRequest"})
_DECISIONS: dict[str, GuardKind] = {
    "permitAll": "public", "authenticated": "authentication", "fullyAuthenticated": "authentication",
    "hasRole": "authorization", "hasAnyRole": "authorization", "hasAuthority": "authorization",
    "hasAnyAuthority": "authorization",
}  # fmt: skip


class Spring(ControllerFramework):
    name = "spring"
    hint = re.compile(r"@\w*Mapping\b|@(?:GET|POST|PUT|PATCH|DELETE)\b|\bdo[A-Z]\w+\s*\(|Matchers\(|anyRequest\(")
    route_marks = {
        "RequestMapping": (),
        **{mark: (method.upper(),) for method in HTTP_METHODS for mark in (f"{method.title()}Mapping", method.upper())},
    }
    path_marks = ("RequestMapping", "Path")
    parameter_marks = {
        "PathVariable": "path", "PathParam": "path", "RequestParam": "query", "QueryParam": "query",
        "RequestBody": "body", "ModelAttribute": "body", "RequestPart": "body", "FormParam": "body",
        "RequestHeader": "header", "HeaderParam": "header", "CookieValue": "cookie", "CookieParam": "cookie",
    }  # fmt: skip
    identity_marks = ("AuthenticationPrincipal", "Principal", "Authentication")
    request_marks = ("HttpServletRequest", "WebRequest")

    def registrations(self, code: Code) -> Iterator[Registration]:
        yield from super().registrations(code)
        servlet = ir.UnitId(code.unit_id.path, code.unit.parent or "")
        if code.name in _SERVLET_METHODS and code.program.has(servlet) and "HttpServletRequest" in code.text:
            yield self._servlet(code, code.other(servlet))
        for call in code.index.calls:
            matcher = receiver_of(call)
            if called_name(call) in _DECISIONS and isinstance(matcher, ir.Call) and called_name(matcher) in _MATCHERS:
                yield from self._security_rule(code, call, matcher)

    def _servlet(self, code: Code, servlet: Code) -> Endpoint:
        paths = strings_in(tuple(mark for mark in servlet.unit.decorators if mark_name(mark) == "WebServlet"))
        return Endpoint(
            framework=self.name,
            router=self.name,
            methods=(_SERVLET_METHODS[code.name],),
            path=next((path for path in paths if path.startswith("/")), None),
            handler=code.unit_id,
            site=code.head,
            groups=(group(self.name),),
            proof=Proof(units=(servlet.unit_id,)),
        )

    def _security_rule(self, code: Code, call: ir.Call, matcher: ir.Call) -> Iterator[Middleware]:
        layers = (Layer(called_name(call), code.site(call), kind=_DECISIONS[called_name(call)]),)
        proof = Proof(units=(code.unit_id,))
        if not matcher.args:
            yield Middleware(router=group(self.name), layers=layers, proof=proof)
        for pattern in strings_in(matcher.args):
            prefix = re.split(r"[*{]", pattern)[0].rstrip("/")
            # A prefix cannot say "the root alone" or "any path that ends so".
            if prefix or pattern == "/**":
                yield Middleware(router=self.name, layers=layers, prefix=prefix, proof=proof)
