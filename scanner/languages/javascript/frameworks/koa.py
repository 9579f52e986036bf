"""What Koa's router adds to Express's calls: a prefix of its own."""

import re
from collections.abc import Iterator

from scanner.languages.javascript.frameworks.node import NodeFramework, identity, library_of
from scanner.program.code import Code
from scanner.program.routes.registration import Registration, Router, proof_of, written_path
from scanner.program.syntax import called_name, option, receiver_of


class Koa(NodeFramework):
    name = "koa"
    traits = ("server-side sessions",)
    hint = re.compile(r"\bprefix\b")

    def registrations(self, code: Code) -> Iterator[Registration]:
        for call in code.index.calls:
            is_setter = called_name(call) == "prefix" and bool(call.args)
            router, prefix = (receiver_of(call), call.args[0]) if is_setter else (call, option(call, "prefix"))
            if prefix is not None and library_of(code, router) == self.name:
                yield Router(
                    router=identity(code, router), prefix=written_path(code, prefix), proof=proof_of(code, call)
                )
