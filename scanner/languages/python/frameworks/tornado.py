"""Tornado: handler classes, the pairs that route to them, and the application's settings."""

import re
from collections.abc import Iterator

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import Endpoint, Layer, Middleware, Registration, group, proof_of, written_path
from scanner.program.routes.route import RequestParameter, Trait
from scanner.program.syntax import called_name

_APP = group("tornado")
_GROUP = re.compile(r"\((?:\?P<\w+>|(?!\?))([^()]*+)")


class Tornado(Framework):
    name = "tornado"
    traits: tuple[Trait, ...] = ("user from a cookie",)
    base = re.compile(r"(?:^|\.)(?:Request|WebSocket)Handler$")
    needles = ("Handler", "xsrf_cookies", "Application(", "handlers")
    hint = re.compile(r"""\(\s*r?["']\^?/[^"'\n]*+["']\s*,\s*[\w.]*[A-Z]|^\s*class \w+\(.*Handler|xsrf_cookies""", re.M)
    hooks = ("prepare",)

    def registrations(self, code: Code) -> Iterator[Registration]:
        if code.unit.kind == "class" and self._is_handler(code):
            yield self.unplaced(code, _APP)
        for path in code.index.strings:
            pair = code.index.parent(path)
            parts = pair.items if isinstance(pair, ir.Items) else ()
            parts = pair.args if isinstance(pair, ir.Call) and called_name(pair) in ("url", "URLSpec") else parts
            handler = code.definition(parts[1]) if len(parts) > 1 and parts[0] is path else None
            if pair and handler and self._is_handler(code.other(handler)):
                yield Endpoint(
                    framework=self.name,
                    router="",
                    path=written_path(code, path),
                    handler=handler,
                    site=code.site(pair),
                    groups=(_APP,),
                    proof=proof_of(code, pair),
                )
        for store in code.index.stores:
            if store.name == "xsrf_cookies" and not (isinstance(store.value, ir.Const) and not store.value.value):
                layer = Layer(store.name, code.site(store.row), kind="csrf")
                yield Middleware(router=_APP, layers=(layer,), proof=proof_of(code, store.value))

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        """The groups of the path are passed in order."""
        groups = _GROUP.findall(path[:500])
        for index, parameter in enumerate(handler.unit.parameters[1:]):
            typed = index < len(groups) and groups[index] in (r"\d+", "[0-9]+")
            yield RequestParameter(parameter.name, "typed" if typed else "data", "path")

    def _is_handler(self, code: Code) -> bool:
        return any(map(self.base.search, code.library_bases))


class Jupyter(Tornado):
    """The server checks every request's token against forgery, but leaves signing in to each method."""

    name = "jupyter"
    traits = ("no forgeable requests", "no public handlers")
    base = re.compile(r"\.base\.handlers\.\w+Handler$")
