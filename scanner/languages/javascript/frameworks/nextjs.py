"""Next.js, which routes by the path of a file: API routes, route handlers, pages, server actions and middleware."""

import re
from collections.abc import Iterable, Iterator

from scanner.languages.javascript.frameworks.node import NodeFramework
from scanner.languages.javascript.frameworks.schemas import entries_of
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.routes.callbacks import handler_of, layers_in
from scanner.program.routes.registration import (
    HTTP_METHODS,
    Endpoint,
    Layer,
    Middleware,
    Proof,
    Registration,
    group,
    proof_of,
)
from scanner.program.routes.route import RequestParameter
from scanner.program.syntax import strings_in

_PAGES, _API = group("next pages"), group("next api")
_MIDDLEWARE_NAMES = ("middleware", "proxy", "default")
_NEXT_LIBRARY = re.compile(r"(?i)next|auth|clerk")
_FIXED_START = re.compile(r"(?:/[\w.-]+)*")
_LEAVES_OUT_THE_API = re.compile(r"\(\?!(?:[^)]*\|)?/?api/?[|)]")
_ROUTED_FILE = re.compile(r"(?:^|/)(?:pages/(.+)|app/(?:(.+)/)?(route|page))\.[jt]sx?$")
_MIDDLEWARE_FILE = re.compile(r"(?:^|/)(?:middleware|proxy)\.[jt]s$")
_USE_SERVER = re.compile(r"""(?:^|\{)\s*["']use server["']""", re.MULTILINE)
_METHODS = frozenset(method.upper() for method in HTTP_METHODS)


class NextJs(NodeFramework):
    name = "next"
    hint = re.compile(r"\bexport\b|\bexports\b|use server|\bhandler\b")

    def registrations(self, code: Code) -> Iterator[Registration]:
        if code.unit.kind == "function" and (directive := _server_directive(code)):
            origin_check = Layer("Next.js, which compares `Origin` with the host", code.head, kind="csrf")
            proof = Proof(units=(directive,))
            yield self._endpoint(code, code.unit_id, ("POST",), f"action {code.name}", "action", proof, (origin_check,))
        if code.unit.parent is not None:
            return
        if _MIDDLEWARE_FILE.search(code.unit_id.path):
            yield from _middleware(code)
        file = _ROUTED_FILE.search(code.unit_id.path)
        for name in code.unit.binds if file else ():
            if file and (served := _served_by(name, file)):
                handler, layers = handler_of(code, ir.Name(0, name))
                if handler is not None:
                    proof = Proof() if handler == code.unit_id else proof_of(code, *code.unit.body)
                    yield self._endpoint(code, handler, served[0], _url_of(file), served[1], proof, layers)

    def _endpoint(
        self,
        code: Code,
        handler: ir.UnitId,
        methods: tuple[str, ...],
        path: str,
        form: str,
        proof: Proof,
        layers: tuple[Layer, ...] = (),
    ) -> Endpoint:
        return Endpoint(
            framework=self.name,
            router=self.name,
            methods=methods,
            path=path,
            handler=handler,
            site=code.head,
            layers=layers,
            groups=(_API if path.startswith("/api") else _PAGES,),
            details=((form,),),
            proof=proof,
        )

    def parameters(self, handler: Code, path: str, endpoint: Endpoint) -> Iterable[RequestParameter]:
        names, ((form,),) = [parameter.name for parameter in handler.unit.parameters], endpoint.details
        if form == "action":
            return [RequestParameter(name, "data", "body") for name in names]
        if form == "page":
            return [RequestParameter(name, "data", "query", "all") for name in names[:1]]
        context = [RequestParameter(name, "data", "path", "all") for name in names[1:2] if form == "route"]
        return [*super().parameters(handler, path, endpoint), *context]


def _middleware(code: Code) -> Iterator[Middleware]:
    """It is told once: by the file's `config`, whose `matcher` says where it runs, or else by itself."""
    scope = code.program.scope(code.unit_id.path)
    name = next((name for name in _MIDDLEWARE_NAMES if scope.binding(None, name)), "")
    if not name or ("config" if scope.binding(None, "config") else name) not in code.unit.binds:
        return
    holder = code.other(ir.UnitId(code.unit_id.path, scope.binding(None, name)[0].key))
    if holder.unit.kind == "function":
        if "Next" not in holder.text:
            return
        layers: tuple[Layer, ...] = (Layer(holder.name, holder.head, definition=holder.unit_id),)
    else:
        written = holder.assigned(name) or ir.Name(0, name)
        layers = layers_in(holder, [written])
        if not any(_NEXT_LIBRARY.search(f"{layer.library} {layer.name}") for layer in layers):
            return
    matcher = entries_of(code, code.assigned("config")).get("matcher")
    patterns = [text for text in strings_in(matcher[1]) if text.startswith("/")] if matcher else ["/"]
    proof = Proof(units=(code.unit_id,))
    for pattern in patterns:
        prefix = (_FIXED_START.match(pattern) or [""])[0]
        for router in (_PAGES,) if _LEAVES_OUT_THE_API.search(pattern) else (_PAGES, _API):
            yield Middleware(router=router, layers=layers, prefix=prefix, proof=proof)


def _served_by(name: str, file: re.Match[str]) -> tuple[tuple[str, ...], str] | None:
    """The methods that the export `name` of a file serves, and its form."""
    if file[3] == "route":
        return ((name,), "route") if name in _METHODS else None
    if file[3] == "page":
        return (("GET",), "page") if name in ("default", "generateMetadata") else None
    if file[1].startswith("api/"):
        return ((), "api") if name == "default" else None
    return (("GET",), "api") if name == "getServerSideProps" else None


def _url_of(file: re.Match[str]) -> str:
    segments = [part for part in (file[1] or file[2] or "").split("/") if not part.startswith(("(", "@"))]
    return re.sub(r"\[+\.*(\w+)\]+", r":\1", "/" + "/".join(segments)).removesuffix("/index")


def _server_directive(code: Code) -> ir.UnitId | None:
    """The unit that makes a function a server action: itself, or the first statement of its file."""
    if _USE_SERVER.search(code.text):
        return code.unit_id
    if code.unit.parent is not None or not code.text.startswith("export"):
        return None
    top = code.program.scope(code.unit_id.path).children(None)
    directive = next((unit for unit in top if unit.kind == "statement" and _USE_SERVER.match(unit.text[0])), None)
    return ir.UnitId(code.unit_id.path, directive.key) if directive else None
