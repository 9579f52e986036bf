"""Cross-origin rules that let any site read the app's replies (CWE-942)."""

from collections.abc import Iterator
from itertools import chain

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.routes.registration import HTTP_METHODS
from scanner.program.syntax import called_name, fields_given, last_name, option, strings_in, text_of

HINTS = ("cors", "allow-origin", "cross_origin")

_ORIGINS = ("origins", "allow_origins", "allow_origin_regex", "origin", "resources")
_CREDENTIALS = ("supports_credentials", "allow_credentials", "credentials")
_HEADER = "access-control-allow-origin"


def claims(subject: Subject) -> Iterator[Claim]:
    for node, with_credentials in first(chain(_open_middleware(subject.code), _open_headers(subject.code))):
        if with_credentials:
            message = "Any site may send requests with the user's cookies and read the replies."
            yield subject.claim("open-cors", node, message)
        else:
            yield subject.claim("open-cors", node, "Any site may read the app's replies.", severity="low")


def _open_middleware(code: TracedCode) -> Iterator[tuple[ir.Node, bool]]:
    """Each with whether it allows credentials."""
    for call in code.index.calls:
        is_starlettes = "CORSMiddleware" in (called_name(call), *map(last_name, call.args[:1]))
        if called_name(call) == "setup" and code.library(call.callee).startswith("aiohttp_cors."):
            defaults = option(call, "defaults")
            for origin, allowed in defaults.entries if isinstance(defaults, ir.Entries) else ():
                if text_of(origin) == "*":
                    yield call, isinstance(allowed, ir.Call) and _has_credentials(code, fields_given(allowed))
        if not (is_starlettes or called_name(call) in ("CORS", "cors", "enableCors", "cross_origin")) or code.callee(
            call
        ):
            continue
        fields = fields_given(call)
        if _allows_any(code, call, fields, by_default=not is_starlettes):
            with_credentials = _has_credentials(code, fields)
            if with_credentials or not _opens_one_route(code, call):
                yield call, with_credentials


def _has_credentials(code: TracedCode, fields: dict[str, ir.Expr]) -> bool:
    flags = (code.constant(fields.get(name)) for name in _CREDENTIALS)
    return any(flag and flag.value for flag in flags)


def _opens_one_route(code: TracedCode, call: ir.Call) -> bool:
    """`router.post("/links", cors(), ...)` is a choice to make that route a public API."""
    outer = code.index.parent(call)
    return called_name(call) == "cross_origin" or (isinstance(outer, ir.Call) and called_name(outer) in HTTP_METHODS)


def _open_headers(code: TracedCode) -> Iterator[tuple[ir.Node, bool]]:
    app_wide = any(last_name(mark) in ("after_request", "middleware") for mark in code.unit.decorators)
    for value in _header_values(code):
        with_credentials = _allows_credentials_beside(code, value)
        is_echoed = any(each.field.lower().endswith("origin") for each in code.chosen(value))
        tests = (branch.node.test for branch in code.index.branches if not isinstance(branch.node.test, ir.Name))
        is_wildcard = code.string(value) == "*" and (with_credentials or app_wide)
        if is_wildcard or (is_echoed and not any(map(code.chosen, tests))):
            yield value, with_credentials


def _allows_credentials_beside(code: TracedCode, origin: ir.Expr) -> bool:
    """Whether they are allowed other than in the opposite arm of a branch."""
    headers = [each for each in code.index.strings if (text_of(each) or "").lower().endswith("allow-credentials")]
    for branch in (outer for outer in code.index.around(origin) if isinstance(outer, ir.If)):
        opposite = branch.otherwise if any(node is origin for node in ir.walk(branch.then)) else branch.then
        headers = [each for each in headers if all(node is not each for node in ir.walk(opposite))]
    return bool(headers)


def _allows_any(code: TracedCode, call: ir.Call, fields: dict[str, ir.Expr], *, by_default: bool) -> bool:
    given = [code.written(fields[name])[1] for name in _ORIGINS if name in fields]
    if not given:
        passed_on = any(keyword.name is None for keyword in call.keywords)
        return (
            by_default
            and not passed_on
            and (code.language.has_keyword_arguments or all(isinstance(a, ir.Entries) for a in call.args))
        )
    if isinstance(given[0], ir.Const) and given[0].value is True:
        return True
    if isinstance(given[0], ir.Conditional) and "*" in strings_in(given[0].test):
        return False  # only if the settings ask for it
    return not {"*", ".*"}.isdisjoint(strings_in(*given))


def _header_values(code: TracedCode) -> Iterator[ir.Expr]:
    yield from (store.value for store in code.index.stores if store.name.lower() == _HEADER)
    for call in code.index.calls:
        if len(call.args) == 2 and isinstance(call.args[0], ir.Const) and str(call.args[0].value).lower() == _HEADER:
            yield call.args[1]
