"""Routes that a decorator registers, `@app.get("/items")`, as many Python frameworks write them."""

from collections.abc import Iterator

from msgspec.structs import replace

from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.framework import Framework
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    group,
    methods_of,
    proof_of,
    router_key,
    unwrapped,
    written_path,
)
from scanner.program.syntax import argument, called_name, option, receiver_of

_DECORATORS = frozenset({*HTTP_METHODS, "route", "api_route", "websocket", "view"})
# Libraries whose routing is written like that of a framework that the table knows.
_ALIKE = {
    "flask": "flask", "flask_restx": "flask", "flask_restplus": "flask", "flask_smorest": "flask", "apiflask": "flask",
    "flask_openapi3": "flask", "quart": "flask", "bottle": "flask", "sanic": "flask", "connexion": "flask",
    "fastapi": "fastapi", "starlette": "fastapi", "litestar": "fastapi", "ninja": "fastapi", "aiohttp": "aiohttp",
}  # fmt: skip


class DecoratedFramework(Framework):
    def may_register(self, unit: ir.Unit, text: str) -> bool:
        marks = (mark for mark in unit.decorators if isinstance(mark, ir.Call))
        is_marked = any(called_name(mark) in _DECORATORS and _takes_a_path(mark) for mark in marks)
        return is_marked or (")(" in text and '("/' in text.replace("'", '"')) or super().may_register(unit, text)


def _takes_a_path(mark: ir.Call) -> bool:
    return isinstance(mark.callee, ir.Attribute) or called_name(mark) != "patch"  # as `mock.patch` is imported


def framework_of(code: Code, expr: ir.Expr | None) -> str | None:
    """The framework whose class or function `expr` is, or whose class it extends."""
    definition = code.definition(expr)
    is_class = definition is not None and code.program.unit(definition).kind == "class"
    names = code.other(definition).library_bases if definition and is_class else [code.library(expr)]
    return next((_ALIKE[top] for name in names if (top := name.partition(".")[0]) in _ALIKE), None)


def decorated_endpoints(code: Code, framework: str) -> Iterator[tuple[ir.Call, Endpoint]]:
    for index, mark in enumerate(code.unit.decorators):
        if not isinstance(mark, ir.Call) or (name := called_name(mark)) not in _DECORATORS:
            continue
        takes_method = name == "route" and framework == "aiohttp"
        written = argument(mark, int(takes_method), "path", "rule")
        path = written_path(code, written)
        if (framework_of(code, mark.callee) or _guess(code, mark, path)) != framework:
            continue
        methods = methods_of(code, mark.args[0] if takes_method and mark.args else option(mark, "methods", "method"))
        if name in HTTP_METHODS or (not methods and name != "view" and code.unit.kind != "class"):
            methods = (name.upper() if name in HTTP_METHODS else "GET",)
        yield (
            mark,
            Endpoint(
                framework=framework,
                router=router_key(code, receiver_of(mark)),
                methods=tuple(method for method in methods if method != "*"),
                path=path,
                handler=code.unit_id,
                site=code.site(mark),
                first_decorator=index + 1,
                groups=(group(framework),),
            ),
        )


def applied_endpoints(code: Code, call: ir.Call, framework: str) -> Iterator[Endpoint]:
    """Those of a decorator that is called by hand, as on a method: `app.get("/items")(self.items)`."""
    mark = call.callee
    if isinstance(mark, ir.Call) and called_name(mark) in _DECORATORS and len(call.args) == 1:
        path, name = argument(mark, 0, "path", "rule"), called_name(mark)
        if (framework_of(code, mark.callee) or _guess(code, mark, written_path(code, path))) == framework:
            for endpoint in added_endpoints(code, mark, framework, call.args[0], path):
                yield replace(endpoint, methods=(name.upper(),)) if name in HTTP_METHODS else endpoint


def _guess(code: Code, mark: ir.Call, path: str) -> str | None:
    """The framework of an app that is out of sight: a parameter, or a name from outside the code shown."""
    if not path.startswith("/") or receiver_of(mark) is None or "mock" in code.library(mark.callee):
        return None
    if called_name(mark) == "route" or "<" in path:
        return "flask"
    if [parameter.name for parameter in code.unit.parameters] == ["request"] and "web." in code.text:
        return "aiohttp"
    return "fastapi" if code.unit.parameters or "{" in path or "async def" in code.text else "flask"


def added_endpoints(
    code: Code, call: ir.Call, framework: str, view: ir.Expr | None, *paths: ir.Expr | None
) -> Iterator[Endpoint]:
    """Those of a call that does what the decorator does: `app.add_url_rule("/items", view_func=items)`."""
    handler, layers = unwrapped(code, view)
    if handler is None:
        return
    default = () if code.program.unit(handler).kind == "class" else ("GET",)
    for path in paths:
        yield Endpoint(
            framework=framework,
            router=router_key(code, receiver_of(call)),
            methods=methods_of(code, option(call, "methods")) or default,
            path=written_path(code, path),
            handler=handler,
            site=code.site(call),
            layers=layers,
            groups=(group(framework),),
            proof=proof_of(code, call),
        )
