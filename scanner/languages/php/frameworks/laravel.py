"""PHP: Laravel's route files, Slim's calls, and Symfony's attributes."""

import re
from collections.abc import Iterator

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.annotated import ControllerFramework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Proof,
    Registration,
    layer_of,
    proof_of,
    written_path,
)
from scanner.program.routes.route import GuardKind
from scanner.program.syntax import called_name, chain, chain_names, option, strings_in

_ROUTERS = frozenset({"Route", "$router", "$app", "$group"})
_RESOURCE_ACTIONS = (
    ("index", "GET", ""), ("create", "GET", "/create"), ("store", "POST", ""), ("show", "GET", "/{id}"),
    ("edit", "GET", "/{id}/edit"), ("update", "PUT", "/{id}"), ("destroy", "DELETE", "/{id}"),
)  # fmt: skip
_MIDDLEWARE: dict[str, GuardKind] = {"auth": "authentication", "can": "authorization", "throttle": "throttle"}


class Laravel(ControllerFramework):
    name = "php"
    hint = re.compile(r"Route::|\$(?:router|app|group)->|#\[Route\b")
    route_marks = {"Route": ()}
    path_marks = ("Route",)
    identity_marks = ("CurrentUser",)
    request_marks = ("Request", "ServerRequestInterface")

    def registrations(self, code: Code) -> Iterator[Registration]:
        yield from super().registrations(code)
        for call in code.index.calls:
            if len(call.args) > 1 and not _ROUTERS.isdisjoint(chain_names(call)[:1]):
                yield from self._endpoints(code, call)

    def _endpoints(self, code: Code, call: ir.Call) -> Iterator[Endpoint]:
        # What is chained before and after the call, and after that the same for each group around it.
        outer = [node for node in (call, *code.index.around(call)) if isinstance(node, ir.Call)]
        settings = list(
            {id(link): link for node in outer for link in chain(node) if isinstance(link, ir.Call)}.values()
        )
        prefixes = [prefix for setting in reversed(settings) for prefix in _setting(setting, "prefix")]
        layers = tuple(layer for setting in settings for layer in _layers(code, setting))
        controllers = [setting.args[0] for setting in settings if called_name(setting) == "controller" and setting.args]
        rows = tuple(code.site(setting) for setting in settings)
        for methods, path, handler in _actions(code, call, controllers[0] if controllers else None):
            if handler is not None and code.program.unit(handler).kind == "function":
                yield Endpoint(
                    framework=self.name,
                    router=self.name,
                    methods=methods,
                    path="/".join(part.strip("/") for part in (*prefixes, path) if part.strip("/")),
                    handler=handler,
                    site=code.site(call),
                    layers=layers,
                    proof=proof_of(code, call) + Proof(rows),
                )


def _actions(
    code: Code, call: ir.Call, controller: ir.Expr | None
) -> Iterator[tuple[tuple[str, ...], str, ir.UnitId | None]]:
    name, path, action = called_name(call), written_path(code, call.args[-2]), call.args[-1]
    if name in ("resource", "apiResource"):
        for method, verb, suffix in _RESOURCE_ACTIONS:
            yield (verb,), path + suffix, code.definition(ir.Attribute(0, action, method))
    elif name in (*HTTP_METHODS, "any", "match", "map"):
        listed = strings_in(call.args[0]) if name in ("match", "map") else [name] * (name != "any")
        yield tuple(method.upper() for method in listed), path, _handler(code, action, controller)


def _handler(code: Code, action: ir.Expr, controller: ir.Expr | None) -> ir.UnitId | None:
    if isinstance(action, ir.Items) and len(action.items) == 2:
        return code.definition(ir.Attribute(0, action.items[0], code.string(action.items[1]) or ""))
    if (text := code.string(action)) is None:
        return code.definition(ir.Attribute(0, action, "__invoke")) or code.definition(action)
    class_name, _, method = text.rpartition("@")
    if controller is not None and not class_name:
        return code.definition(ir.Attribute(0, controller, method))
    name = class_name.rpartition("\\")[2]
    resolver = code.program.resolver
    owner = resolver.imported(code.unit_id.path, ir.Import(0, f"Controllers\\{class_name}", name, name), set())
    return getattr(owner and code.program.member(owner, method), "unit_id", None)


def _setting(call: ir.Call, name: str) -> list[str]:
    """`->prefix("a")`, `group(["prefix" => "a"], ...)`, and Slim's `group("/a", ...)`."""
    if called_name(call) == name:
        return strings_in(call.args)
    if called_name(call) != "group":
        return []
    is_slim = name == "prefix" and bool(call.args) and isinstance(call.args[0], ir.Const)
    return strings_in(call.args[0] if is_slim else option(call, name))


def _layers(code: Code, call: ir.Call) -> Iterator[Layer]:
    for name in _setting(call, "middleware"):
        yield Layer(name, code.site(call), kind=_MIDDLEWARE.get(re.split(r"[:.]", name)[0]))
    if called_name(call) in ("add", "middleware"):
        yield from (layer_of(code, given) for given in call.args if isinstance(given, ir.Name | ir.Call))
