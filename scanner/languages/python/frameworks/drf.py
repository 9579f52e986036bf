"""Django REST framework: routers, view sets and their actions, and permission classes with their defaults."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Middleware,
    Proof,
    Registration,
    group,
    layer_of,
    layers_of,
    methods_of,
    proof_of,
    router_key,
    written_path,
)
from scanner.program.routes.route import READING_METHODS, GuardKind
from scanner.program.syntax import argument, called_name, last_name, option, receiver_of

_DEFAULTS = {"DEFAULT_PERMISSION_CLASSES": "permission_classes", "DEFAULT_THROTTLE_CLASSES": "throttle_classes"}
_ITEM = "/<pk>/"
# Each action's methods, and its path under the view set's prefix.
_ACTIONS = {
    "list": (("GET",), "/"), "create": (("POST",), "/"), "retrieve": (("GET",), _ITEM), "update": (("PUT",), _ITEM),
    "partial_update": (("PATCH",), _ITEM), "destroy": (("DELETE",), _ITEM), "perform_create": (("POST",), "/"),
    "perform_update": (("PUT", "PATCH"), _ITEM), "perform_destroy": (("DELETE",), _ITEM),
}  # fmt: skip
_INHERITED = {"Retrieve": "GET", "Update": "PUT", "Destroy": "DELETE"}
_NARROWING = ("get_queryset", "get_object", "get_permissions", "filter_queryset")


def is_api_view(view: Code) -> bool:
    if view.unit.kind == "class":
        return any(
            base.startswith("rest_framework") or base.endswith(("APIView", "ViewSet")) for base in view.library_bases
        )
    return any(last_name(mark) == "api_view" for mark in view.unit.decorators)


class RestFramework(Framework):
    name = "drf"
    traits = ("server-side sessions", "query apart from body", "no forgeable requests")
    needles = (".register(", "_CLASSES", "api_view", "View")
    hint = re.compile(
        r"\.register\(|DEFAULT_(?:PERMISSION|THROTTLE)_CLASSES|@[\w.]*api_view|^\s*class \w+\(.*View", re.M
    )
    hooks = ("dispatch", "initial")

    def registrations(self, code: Code) -> Iterator[Registration]:
        unplaced = self.unplaced(code, group("django"))
        if code.unit.kind != "statement" and is_api_view(code):
            yield unplaced
        for call in code.index.calls:
            view = code.definition(argument(call, 1, "viewset")) if called_name(call) == "register" else None
            if view and is_api_view(code.other(view)):
                yield replace(
                    unplaced,
                    router=router_key(code, receiver_of(call)),
                    path=written_path(code, argument(call, 0, "prefix")),
                    handler=view,
                    site=code.site(call),
                    proof=proof_of(code, call),
                )
        for store in code.index.stores:
            if store.name in _DEFAULTS:
                proof = Proof((code.site(store.row),))
                yield Middleware(router=group(_DEFAULTS[store.name]), layers=layers_of(code, store.value), proof=proof)

    def handlers(self, view: Code, endpoint: Endpoint) -> Iterator[Endpoint]:
        if view.unit.kind != "class":
            mark = next(mark for mark in view.unit.decorators if last_name(mark) == "api_view")
            methods = methods_of(view, argument(mark, 0, "http_method_names")) if isinstance(mark, ir.Call) else ()
            yield _with_policies(view, replace(endpoint, methods=methods or ("GET",)), None)
            return
        routed = not endpoint.details and any(base.endswith("ViewSet") for base in view.library_bases)
        served: dict[str, tuple[tuple[str, ...], str]] = {name: ((name.upper(),), "") for name in HTTP_METHODS}
        served |= {name: (methods, path if routed else "") for name, (methods, path) in _ACTIONS.items()}
        served |= {action: ((method.upper(),), "") for method, action in endpoint.details}
        marks = dict(_marked_actions(view))
        served |= {name: _extra_action(view, name, mark) for name, mark in marks.items()}
        for each in self.by_method(view, endpoint, {name: methods for name, (methods, _) in served.items()}):
            name = view.other(each.handler).name
            yield _with_policies(view, _under(each, served.get(name, ((), ""))[1]), marks.get(name))
        if methods := _inherited_methods(view):
            narrowing = Proof(units=tuple(method for name in _NARROWING if (method := view.method(name))))
            layers = endpoint.layers + self.class_layers(view)
            generic = replace(endpoint, methods=methods, layers=layers, proof=endpoint.proof + narrowing)
            yield _with_policies(view, _under(generic, _ITEM if routed else ""), None)


def _under(endpoint: Endpoint, suffix: str) -> Endpoint:
    return (
        replace(endpoint, path=endpoint.path.rstrip("/") + suffix) if endpoint.path is not None and suffix else endpoint
    )


def _marked_actions(view: Code) -> Iterator[tuple[str, ir.Call]]:
    for child in map(view.other, view.program.children(view.unit_id)):
        for mark in child.unit.decorators:
            if isinstance(mark, ir.Call) and called_name(mark) in ("action", "detail_route", "list_route"):
                yield child.name, mark


def _extra_action(view: Code, name: str, mark: ir.Call) -> tuple[tuple[str, ...], str]:
    detail = option(mark, "detail")
    on_item = called_name(mark) == "detail_route" or (isinstance(detail, ir.Const) and bool(detail.value))
    code = view.other(view.method(name) or view.unit_id)
    path = f"{_ITEM if on_item else '/'}{code.string(option(mark, 'url_path')) or name}/"
    return methods_of(code, option(mark, "methods")) or ("GET",), path


def _inherited_methods(view: Code) -> tuple[str, ...]:
    """The requests that a generic view serves with the library's own code."""
    bases = " ".join(base.rpartition(".")[2] for base in view.library_bases)
    bases = bases.replace("ReadOnlyModelViewSet", "Retrieve").replace("ModelViewSet", " ".join(_INHERITED))
    on_item = tuple(method for word, method in _INHERITED.items() if word in bases)
    return on_item or ("GET",) * ("List" in bases) + ("POST",) * ("Create" in bases)


def _with_policies(view: Code, endpoint: Endpoint, action: ir.Call | None) -> Endpoint:
    """An action's policies replace the view's, which replace the settings' defaults."""
    handler = view.other(endpoint.handler)
    layers, groups = list(endpoint.layers), list(endpoint.groups)
    for policy in _DEFAULTS.values():
        if action and (listed := option(action, policy)):
            layers += layers_of(handler, listed)
        elif view.unit.kind == "class" and (chooser := view.method(f"get_{policy.partition('_')[0]}s")):
            layers += _chosen_at_run_time(view.other(chooser), chooser)
        elif view.unit.kind == "class" and (member := view.member(policy)):
            layers += layers_of(*member)
        elif all(last_name(mark) != policy for mark in handler.unit.decorators):
            groups.append(group(policy))
    if READING_METHODS.issuperset(endpoint.methods):
        layers = [replace(layer, kind="public") if layer.name.endswith("OrReadOnly") else layer for layer in layers]
    return replace(endpoint, layers=tuple(layers), groups=tuple(groups))


def _chosen_at_run_time(code: Code, chooser: UnitId) -> list[Layer]:
    named = (node for node in ir.walk(code.unit.body) if isinstance(node, ir.Name | ir.Attribute))
    layers = [layer_of(code, node) for node in named if last_name(node)[:1].isupper() and last_name(node) != "AllowAny"]
    kind: GuardKind = "authorization" if code.name == "get_permissions" else "throttle"
    return layers or [Layer(code.unit.symbol, code.head, kind=kind, proof=Proof(units=(chooser,)))]
