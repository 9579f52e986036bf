"""The rules of a Spring Security filter chain, for servlets and for WebFlux."""

import re
from collections.abc import Iterator

from scanner.languages.java.frameworks.parameters import APP
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import HTTP_METHODS, Layer, Middleware, Proof, Registration, group, items_of
from scanner.program.routes.route import GuardKind
from scanner.program.syntax import called_name, own_name, receiver_of, strings_in

_MATCHER = re.compile(r"anyRequest|anyExchange|\w+Matchers")
_LIMIT_THE_CHAIN = ("securityMatcher", "antMatcher")
_DECISIONS: dict[str, GuardKind] = {
    "permitAll": "public", "anonymous": "public",
    "authenticated": "authentication", "fullyAuthenticated": "authentication",
    "hasRole": "authorization", "hasAnyRole": "authorization", "hasAuthority": "authorization",
    "hasAnyAuthority": "authorization", "access": "authorization", "denyAll": "authorization",
}  # fmt: skip


class SpringSecurity(Framework):
    name = "spring-security"
    needles = ("Matchers(", "anyRequest(", "anyExchange(")

    def registrations(self, code: Code) -> Iterator[Registration]:
        proof, calls = Proof(units=(code.unit_id,)), code.index.calls
        limits = [
            each for call in calls if called_name(call) in _LIMIT_THE_CHAIN for each in _patterns(code, call.args)
        ]
        prefix = re.split(r"[*{]", limits[0])[0].rstrip("/") if len(limits) == 1 else ""
        for _, call in sorted(enumerate(calls), key=lambda each: (each[1].row, -each[0])):  # a chain starts innermost
            matcher, name = receiver_of(call), called_name(call)
            if (
                name not in _DECISIONS
                or not isinstance(matcher, ir.Call)
                or not _MATCHER.fullmatch(called_name(matcher))
            ):
                continue
            methods = tuple(own_name(first) for first in matcher.args[:1] if own_name(first).lower() in HTTP_METHODS)
            given = matcher.args[len(methods) :]
            for pattern in _patterns(code, given) if given else ["/**"]:
                # Opening everything says nothing of any one route.
                is_blanket = name == "permitAll" and pattern == "/**"
                layers = () if is_blanket else (Layer(name, code.site(call), kind=_DECISIONS[name]),)
                yield Middleware(
                    router=group(APP),
                    layers=layers,
                    prefix=prefix,
                    pattern=_as_regex(pattern),
                    methods=methods,
                    proof=proof,
                )


def _patterns(code: Code, given: tuple[ir.Expr, ...]) -> list[str]:
    items = (item for argument in given for item in items_of(code, argument))
    return [
        pattern
        for owner, item in items
        for pattern in strings_in(owner.written(item)[1])[:1]
        if pattern.startswith("/")
    ]


def _as_regex(pattern: str) -> str:
    """Only the first `**` is kept apart, so that matching stays linear."""
    start, deep, _ = pattern.partition("/**")
    segments = (
        "[^/]*" if "*" in segment or "{" in segment else re.escape(segment) for segment in start.rstrip("/").split("/")
    )
    return "/".join(segments) + ("(?:/.*)?" if deep else "/?")
