"""Apps that an OpenAPI file routes, as Connexion does: each operation names its handler."""

from collections.abc import Iterator

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import Code
from scanner.program.paths import nearest
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import Endpoint, Layer, Proof, Registration, group
from scanner.program.routes.route import Channel, RequestParameter
from scanner.program.syntax import option, strings_in

_CHANNELS: dict[str, Channel] = {"path": "path", "query": "query", "header": "header", "cookie": "cookie"}


class Connexion(Framework):
    name = "openapi"
    traits = ("no forgeable requests",)

    def registrations(self, code: Code) -> Iterator[Registration]:
        for call in code.index.calls:
            described = strings_in(call.args)
            if len(described) == 3 and (handler := _handler(code, described[2])):
                parameters = option(call, "parameters")
                schemes = strings_in(option(call, "security"))
                yield Endpoint(
                    framework=self.name,
                    router="",
                    methods=(described[0].upper(),),
                    path=described[1],
                    handler=handler,
                    site=code.site(call),
                    layers=tuple(Layer(scheme, code.site(call), kind="authentication") for scheme in schemes),
                    groups=(group("flask"),),
                    details=tuple(tuple(strings_in(each)) for each in parameters.items)
                    if isinstance(parameters, ir.Items)
                    else (),
                    proof=Proof(units=(code.unit_id,)),
                )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterator[RequestParameter]:
        described = {each[0]: each for each in endpoint.details if len(each) == 3}
        for name in (parameter.name for parameter in handler.unit.parameters):
            if name in described:
                _, place, kind = described[name]
                typed = kind in ("integer", "number", "boolean")
                yield RequestParameter(name, "typed" if typed else "data", _CHANNELS.get(place, "body"))
            elif name in ("user", "token_info"):
                yield RequestParameter(name, "identity")
            elif name not in ("self", "cls"):
                yield RequestParameter(name, "data", *(("path", "field") if f"{{{name}}}" in path else ("body", "all")))


def _handler(code: Code, dotted: str) -> UnitId | None:
    """The function that `package.module.function` names, or `package.module.Class.method`."""
    parts = dotted.split(".")
    for cut in (len(parts) - 1, len(parts) - 2):
        stem, key = "/".join(parts[:cut]), ".".join(parts[cut:])
        paths = (
            path for ending in (f"{stem}.py", f"{stem}/__init__.py") for path in code.program.paths.ending_with(ending)
        )
        found = [path for path in paths if code.program.has(UnitId(path, key))] if cut > 0 else []
        if found:
            return UnitId(nearest(code.unit_id.path, found) or found[0], key)
    return None


FRAMEWORKS = (Connexion(),)
