"""The standard library's `http.server`, where a `do_METHOD` serves every path."""

from collections.abc import Iterator

from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import Endpoint, Registration


class HttpServer(Framework):
    name = "http.server"
    needles = ("def do_",)

    def registrations(self, code: Code) -> Iterator[Registration]:
        bases = code.parent.library_bases if code.parent else []
        if code.name.startswith("do_") and any(base.endswith("HTTPRequestHandler") for base in bases):
            methods = (code.name.removeprefix("do_"),)
            yield Endpoint(
                framework=self.name, router="", methods=methods, path="/*", handler=code.unit_id, site=code.head
            )
