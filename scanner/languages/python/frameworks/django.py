"""Django: URL patterns with `include`, class-based views, and the settings' middleware."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.languages.python.frameworks.drf import is_api_view
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Middleware,
    Mount,
    Proof,
    Registration,
    assigned_key,
    group,
    imported,
    layer_of,
    methods_of,
    named_layer,
    proof_of,
    router_key,
    unwrapped,
    variable_key,
    written_path,
)
from scanner.program.routes.route import RequestParameter, Trait
from scanner.program.syntax import argument, called_name, last_name, receiver_of
from scanner.program.targets import Definition, Namespace

_APP = group("django")
_PATTERNS = ("path", "re_path", "url")
_USER_TESTS = ("test_func", "has_permission")
_ALLOWED_METHODS = {"require_POST": ("POST",), "require_GET": ("GET",), "require_safe": ("GET",)}
# The methods of a class that serve a request, or that a generic view calls to do so.
_SERVED: dict[str, tuple[str, ...]] = {
    **{name: (name.upper(),) for name in HTTP_METHODS},
    "form_valid": ("POST",), "get_context_data": ("GET",), "get_object": (), "get_queryset": (), "get_redirect_url": (),
}  # fmt: skip


class Django(Framework):
    name = "django"
    traits: tuple[Trait, ...] = (
        "server-side sessions",
        "user from a cookie",
        "query apart from body",
        "no CSRF check to add",
    )
    needles = ("path(", "url(", "urlpatterns", "MIDDLEWARE", "View")
    hint = re.compile(
        r"\b(?:re_path|path|url)\(\s*[rfu_]?\(?['\"\w]|urlpatterns|^\s*MIDDLEWARE|^\s*class \w+\(.*View", re.M
    )
    hooks = ("dispatch", "setup")

    def registrations(self, code: Code) -> Iterator[Registration]:
        if code.unit.kind == "class":
            if any(base.startswith("django.") and base.endswith("View") for base in code.library_bases):
                yield self.unplaced(code, _APP)
            return
        for call in code.index.calls:
            if _is_pattern(code, call):
                yield from _pattern(code, call)
        if code.unit.kind == "statement":
            yield from _joined_lists(code)
            if re.search(r"^\s*MIDDLEWARE(?:_CLASSES)?\b", code.text, re.M):
                yield Middleware(router=_APP, layers=tuple(named_layer(code, name) for name in code.index.strings))

    def handlers(self, view: Code, endpoint: Endpoint) -> Iterable[Endpoint]:
        if view.unit.kind != "class":
            return (replace(endpoint, methods=_allowed_methods(view)),)
        found = list(self.by_method(view, endpoint, _SERVED))
        if any(
            base.endswith(("DetailView", "UpdateView", "DeleteView", "CreateView", "ListView"))
            for base in view.library_bases
        ):
            own = Proof(units=tuple(each.handler for each in found))
            found.append(
                replace(endpoint, layers=endpoint.layers + self.class_layers(view), proof=endpoint.proof + own)
            )
        return found or self.by_method(view, endpoint, {"dispatch": ()})

    def class_layers(self, view: Code) -> tuple[Layer, ...]:
        """A view that has a test of the user is run by a mixin that applies it, be that Django's or the project's."""
        tests = (view.other(test) for name in _USER_TESTS if (test := view.method(name)))
        own = (Layer(it.unit.symbol, it.head, kind="authorization", proof=Proof(units=(it.unit_id,))) for it in tests)
        return (*super().class_layers(view), *own)

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        known = {parameter.name: parameter for parameter in super().parameters(handler, path, endpoint)}
        names = [parameter.name for parameter in handler.unit.parameters if parameter.kind == "plain"]
        first, *rest = [name for name in names if name != "self"] or [""]
        if first and (handler.name in HTTP_METHODS or handler.name not in _SERVED):
            known[first] = RequestParameter(first, "request")
            if path.strip("/") in ("", "*") or re.search(r"\((?!\?)", path):  # a nameless group goes by position
                known |= {name: RequestParameter(name, "data", "path") for name in rest if name not in known}
        return known.values()


def _allowed_methods(view: Code) -> tuple[str, ...]:
    for mark in view.unit.decorators:
        if last_name(mark) == "require_http_methods" and isinstance(mark, ir.Call):
            return methods_of(view, argument(mark, 0))
        if last_name(mark) in _ALLOWED_METHODS:
            return _ALLOWED_METHODS[last_name(mark)]
    return ()


def _is_pattern(code: Code, call: ir.Node | None) -> bool:
    if not isinstance(call, ir.Call) or called_name(call) not in _PATTERNS or argument(call, 1, "view") is None:
        return False
    library = code.library(call.callee)
    return library.startswith("django.") or library in _PATTERNS


def _list_key(code: Code, call: ir.Call) -> str:
    """The list of patterns that `call` stands in."""
    for outer in code.index.around(call):
        if _is_pattern(code, outer):
            return variable_key(code, f"{code.unit_id.key}#{outer.row}")
        if isinstance(outer, ir.Call) and called_name(outer) in ("append", "extend", "insert"):
            return router_key(code, receiver_of(outer))
    return assigned_key(code, call) or variable_key(code, "")


def _pattern(code: Code, call: ir.Call) -> Iterator[Registration]:
    written, view = argument(call, 0, "route", "regex"), argument(call, 1, "view")
    if isinstance(written, ir.Call) and written.args:  # translated
        written = written.args[0]
    router, path = _list_key(code, call), written_path(code, written)
    layers = []
    while isinstance(view, ir.Call) and any(
        isinstance(inner, ir.Call) and called_name(inner) == "include" for inner in view.args
    ):
        layers.append(layer_of(code, view.callee))
        view = view.args[0]
    if (isinstance(view, ir.Call) and called_name(view) == "include") or last_name(view) == "urls":
        included = argument(view, 0) if isinstance(view, ir.Call) else view
        inline = any(_is_pattern(code, inner) for inner in ir.walk(included))
        child = variable_key(code, f"{code.unit_id.key}#{call.row}") if inline else _included_key(code, included)
        heads = Proof(tuple(code.site(node) for node in (call, written, view, included) if node))
        proof = heads + proof_of(code, call.callee) if inline else proof_of(code, call)
        yield Mount(router=router, child=child, prefix=path, layers=tuple(layers), proof=proof)
        return
    named = imported(code, view.value) if isinstance(view, ir.Const) and isinstance(view.value, str) else None
    handler, wrappers = (named.unit_id, ()) if isinstance(named, Definition) else unwrapped(code, view)
    if handler is not None:
        actions = [each for each in ir.walk(view) if isinstance(each, ir.Entries)]  # `as_view({"get": "list"})`
        yield Endpoint(
            framework="drf" if is_api_view(code.other(handler)) else "django",
            router=router,
            path=path,
            handler=handler,
            site=code.site(call),
            layers=wrappers,
            groups=(_APP,),
            details=tuple((code.string(k) or "", code.string(v) or "") for each in actions for k, v in each.entries),
            proof=proof_of(code, call),
        )


def _included_key(code: Code, included: ir.Expr | None) -> str:
    if isinstance(included, ir.Items) and included.items:  # (patterns, app name)
        included = included.items[0]
    dotted = code.string(included)
    target = imported(code, dotted) if dotted else code.program.resolve(code.unit_id, included)
    if isinstance(target, Namespace):
        return f"{target.path}::urlpatterns"
    return router_key(
        code, included.value if isinstance(included, ir.Attribute) and included.name == "urls" else included
    )


def _joined_lists(code: Code) -> Iterator[Mount]:
    """`urlpatterns = public + router.urls`."""
    for store in code.index.stores:
        if store.name == "urlpatterns" and store.how == "variable":
            parts = [store.value]
            for part in parts:
                if isinstance(part, ir.Binary):
                    parts += (part.left, part.right)
                elif isinstance(part, ir.Items):
                    parts += [item.value for item in part.items if isinstance(item, ir.Spread)]
                elif isinstance(part, ir.Name | ir.Attribute) and ir.dotted_name(part) != "urlpatterns":
                    router, child = variable_key(code, "urlpatterns"), _included_key(code, part)
                    yield Mount(router=router, child=child, proof=proof_of(code, part))
