"""What the route table needs to know about a web framework."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.language import Language
from scanner.program.name_hints import ACCOUNT
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Middleware,
    Proof,
    Registration,
    layer_of,
    layers_of,
    path_parameters,
    proof_of,
)
from scanner.program.routes.route import RequestParameter, Trait
from scanner.program.syntax import called_name
from scanner.program.targets import Definition

_TENANTS = ("project", "organization", "org", "team", "tenant", "workspace")


class Framework:
    name = ""
    traits: tuple[Trait, ...] = ()
    # A unit is asked for its registrations only if its text holds one of the needles, and then matches the hint.
    needles: tuple[str, ...] = ("",)
    hint = re.compile("")
    request_names: tuple[str, ...] = ("request", "req")
    hooks: tuple[str, ...] = ()  # the methods of a class that run before each of its handlers
    layer_lists: tuple[str, ...] = ()  # the attributes of a class that list layers

    def may_register(self, unit: ir.Unit, text: str) -> bool:
        """A quick look, since it is taken at every unit of every scan."""
        for needle in self.needles:
            if needle in text:
                return self.hint.search(text) is not None
        return False

    def registrations(self, code: Code) -> Iterable[Registration]:
        """What the unit registers. It may depend only on its file and on what it references."""
        return ()

    def handlers(self, view: Code, endpoint: Endpoint) -> Iterable[Endpoint]:
        """One endpoint for each function that serves `endpoint`, whose handler is `view`."""
        if view.unit.kind != "class":
            return (endpoint,)
        return self.by_method(view, endpoint, {name: (name.upper(),) for name in HTTP_METHODS})

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        in_path = path_parameters(path)
        for parameter in handler.unit.parameters:
            name = parameter.name
            if name in in_path:
                yield RequestParameter(name, "typed" if in_path[name] else "data", "path")
            elif name in self.request_names:
                yield RequestParameter(name, "request")
            elif parameter.kind == "keywords" and in_path:
                yield RequestParameter(name, "typed" if all(in_path.values()) else "data", "path", "all")
            elif (ACCOUNT.ends(name) or name in _TENANTS) and (handler.unit.decorators or endpoint.layers):
                # handed over by a decorator
                yield RequestParameter(name, "identity")

    def injected_layers(self, code: Code) -> tuple[Layer, ...]:
        """What the framework runs to fill a function's parameters."""
        return ()

    def is_inert(self, code: Code, middleware: ir.Expr) -> bool:
        """Whether it turns nobody away, whatever its name or its code suggests."""
        return False

    def unplaced(self, view: Code, app: str) -> Endpoint:
        """For a view that is known by its own form."""
        return Endpoint(framework=self.name, router="", path=None, handler=view.unit_id, site=view.head, groups=(app,))

    def by_method(self, view: Code, endpoint: Endpoint, served: dict[str, tuple[str, ...]]) -> Iterator[Endpoint]:
        """The endpoints of a class, from the names of its methods and the requests that each serves."""
        shared = replace(endpoint, layers=endpoint.layers + self.class_layers(view), first_decorator=0)
        shared = replace(shared, proof=shared.proof + Proof(units=(view.unit_id,)))
        for name, methods in served.items():
            allowed = not endpoint.methods or not methods or not set(methods).isdisjoint(endpoint.methods)
            if allowed and (method := view.method(name)):
                yield replace(shared, handler=method, methods=methods or endpoint.methods)

    def class_layers(self, view: Code) -> tuple[Layer, ...]:
        """A class's decorators, library bases, hooks and lists of layers, with those that it inherits."""
        layers: list[Layer] = []
        for ancestor in view.program.ancestors(view.unit_id):
            if isinstance(ancestor, Definition):
                code = view.other(ancestor.unit_id)
                layers += [layer for mark in code.unit.decorators for layer in decorator_layers(code, mark)]
                layers += [layer for base in code.unit.bases if (layer := layer_of(code, base)).definition is None]
                hooks = (hook for name in self.hooks if (hook := code.method(name)))
                layers += [
                    Layer(view.other(hook).unit.symbol, view.other(hook).head, definition=hook) for hook in hooks
                ]
        for name in self.layer_lists:
            layers += layers_of(*listed) if (listed := view.member(name)) else ()
        return tuple(dict.fromkeys(layers))


def frameworks_of(language: Language) -> tuple[Framework, ...]:
    return language.part("frameworks", ())


def injected_layers(function: Code) -> list[Layer]:
    frameworks = frameworks_of(function.program.language(function.unit_id.path))
    return [layer for framework in frameworks for layer in framework.injected_layers(function)]


def same_site_cookies(code: Code, app: str, setting: str) -> Iterator[Middleware]:
    """A cookie that other sites cannot send with a form defends every route of the app."""
    for store in (each for each in code.index.stores if each.name == setting):
        value = code.constant(store.value)
        if value and str(value.value).lower() in ("lax", "strict", "true"):
            cookie = Layer("a SameSite session cookie", code.site(store.row), kind="csrf")
            yield Middleware(router=app, layers=(cookie,), proof=proof_of(code, store.value))


def decorator_layers(code: Code, decorator: ir.Expr) -> tuple[Layer, ...]:
    """A decorator's layer, or the layers that it only passes on: `method_decorator(login_required)`."""
    if isinstance(decorator, ir.Call) and called_name(decorator) in _LISTING_DECORATORS:
        return tuple(layer for given in decorator.args for layer in layers_of(code, given))
    return (layer_of(code, decorator),)


_LISTING_DECORATORS = frozenset({"method_decorator", "permission_classes", "throttle_classes", "UseGuards"})
