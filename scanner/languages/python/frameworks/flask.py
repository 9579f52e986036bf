"""Flask, with blueprints, class-based views, Flask-RESTful and Flask-RESTX."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scanner.languages.python.frameworks.decorated import (
    DecoratedFramework,
    added_endpoints,
    applied_endpoints,
    decorated_endpoints,
    framework_of,
)
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import same_site_cookies
from scanner.program.routes.registration import (
    Endpoint,
    Layer,
    Middleware,
    Mount,
    Registration,
    Router,
    assigned_key,
    group,
    layer_of,
    layers_of,
    proof_of,
    router_key,
    written_path,
)
from scanner.program.syntax import argument, arguments_of, called_name, option, receiver_of

_APP = group("flask")
_HOOKS = ("before_request", "before_app_request")
_CSRF_EXTENSIONS = ("CSRFProtect", "CsrfProtect", "SeaSurf")


class Flask(DecoratedFramework):
    name = "flask"
    traits = ("query apart from body",)
    needles = (
        "Flask(", "Blueprint(", "Api(", "amespace(", "Protect(", "SeaSurf(", "Limiter(", "exempt(", "_blueprint(",
        "add_url_rule(", "add_resource(", "before_request", "before_app_request", "SESSION_COOKIE_SAMESITE",
        '.as_view("', ".as_view('",
    )  # fmt: skip
    hooks = ("dispatch_request",)
    layer_lists = ("decorators", "method_decorators")

    def registrations(self, code: Code) -> Iterator[Registration]:
        yield from (endpoint for _, endpoint in decorated_endpoints(code, self.name))
        for mark in code.unit.decorators:
            if isinstance(mark, ir.Attribute) and mark.name in _HOOKS:
                hook = Layer(code.name, code.head, definition=code.unit_id)
                yield Middleware(router=_hooked(code, mark), layers=(hook,))
        for call in code.index.calls:
            yield from _made(code, call)
            yield from _added(code, call)
            yield from applied_endpoints(code, call, self.name)
            yield from _added_by_a_helper(code, call)
        yield from same_site_cookies(code, _APP, "SESSION_COOKIE_SAMESITE")

    def handlers(self, view: Code, endpoint: Endpoint) -> Iterable[Endpoint]:
        return list(super().handlers(view, endpoint)) or self.by_method(view, endpoint, {"dispatch_request": ()})


def _hooked(code: Code, hook: ir.Attribute) -> str:
    library = code.library(hook.value)
    on_app = (
        hook.name == "before_app_request" or "Flask" in library or ("Blueprint" not in library and "app" in code.text)
    )
    return _APP if on_app else router_key(code, hook.value)


def _made(code: Code, call: ir.Call) -> Iterator[Registration]:
    """Apps, blueprints and extensions."""
    name, key = called_name(call), assigned_key(code, call)
    if name == "Flask":
        yield Middleware(router=_APP)
    elif name in _CSRF_EXTENSIONS:
        yield Middleware(router=_APP, layers=(layer_of(code, call, "csrf"),))
    elif name == "Limiter" and option(call, "default_limits", "application_limits"):
        yield from (
            Middleware(router=app, layers=(layer_of(code, call, "throttle"),)) for app in (_APP, group("fastapi"))
        )
    elif key and name in ("Blueprint", "Api", "Namespace", "namespace") and framework_of(code, call.callee) == "flask":
        proof = proof_of(code, call)
        prefix = option(call, "url_prefix", "prefix", "path") or (
            argument(call, 0) if name.lower() == "namespace" else None
        )
        yield Router(router=key, prefix=written_path(code, prefix), proof=proof)
        yield Middleware(router=key, layers=layers_of(code, option(call, "decorators")), proof=proof)
        if parent := argument(call, 0, "app") if name == "Api" else receiver_of(call) if name == "namespace" else None:
            yield Mount(router=router_key(code, parent), child=key, proof=proof)


def _added(code: Code, call: ir.Call) -> Iterator[Registration]:
    """What is added to an app or a blueprint."""
    name, receiver = called_name(call), receiver_of(call)
    if not isinstance(call.callee, ir.Attribute) or not (call.args or call.keywords):
        return
    if name in ("register_blueprint", "add_namespace") and call.args:
        prefix = option(call, "url_prefix") if name == "register_blueprint" else argument(call, 1, "path")
        yield Mount(
            router=router_key(code, receiver),
            child=router_key(code, call.args[0]),
            prefix=written_path(code, prefix),
            replaces_prefix=prefix is not None,
            proof=proof_of(code, call),
        )
    elif name in _HOOKS and call.args:
        yield Middleware(router=_hooked(code, call.callee), layers=(layer_of(code, call.args[0]),))
    elif name == "exempt" and call.args and "csrf" in code.library(receiver).lower():
        yield Middleware(router=router_key(code, call.args[0]), layers=(layer_of(code, call, "csrf_exempt"),))
    elif name == "add_url_rule":
        yield from added_endpoints(code, call, "flask", argument(call, 2, "view_func"), argument(call, 0, "rule"))
    elif name == "add_resource" and call.args:
        yield from added_endpoints(code, call, "flask", *call.args)


def _added_by_a_helper(code: Code, call: ir.Call) -> Iterator[Registration]:
    """`serve(blueprint, ["/a", "/b"], Page.as_view("page"))`, where the project's `serve` calls `add_url_rule`."""
    given = arguments_of(call)
    view = next((it for it in given if isinstance(it, ir.Call) and called_name(it) == "as_view" and it.args), None)
    helper = code.definition(call.callee) if view else None
    if helper and "add_url_rule(" in code.other(helper).text:
        listed = (item for each in given for item in (each.items if isinstance(each, ir.Items) else (each,)))
        paths = [each for each in listed if (code.string(each) or "").startswith("/")]
        for endpoint in added_endpoints(code, call, "flask", view, *paths):
            yield replace(endpoint, router=router_key(code, given[0]))
