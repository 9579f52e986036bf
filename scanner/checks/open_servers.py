"""Servers of tools (MCP) and of WebSockets that take any caller. No route of the project's own leads to them."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.syntax import given_for, option, receiver_of, strings_in, words_in

HINTS = (
    "transport", "sse", "streamable", "http_app", "http_async", "websocketserver", ".server(",
)  # fmt: skip

_OVER_HTTP = re.compile(r"(?i)http|sse")
_TURNS_AWAY = re.compile(
    r"\b401\b|unauthori[sz]ed|bearerauth|authenticat|(?:auth|api_?key|token|jwt|bearer)\w{0,40}(?:middleware|guard)"
    r"|(?:require|verify|check|validate|ensure|with)_?\w{0,9}(?:auth|token|api_?key)"
)
_ASKS_WHO = re.compile(r"origin\b|verifyclient|token|auth|api_?key|secret|ticket")
_ANY_ADDRESS = re.compile(r"""["'](?:0\.0\.0\.0|::)["']|origins?["']?\s*[=:,]\s*\[?["']\*|\bcors\(\)""")
_LOOPBACK = re.compile(r"""["'](?:127\.0\.0\.1|localhost|::1)["']""")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if not subject.always("authentication", "authorization"):
        yield from first(claim for call in code.index.calls for claim in _tool_server(subject, call))
    for call in first(each for each in code.index.calls if code.operation(each, "serves sockets")):
        if not code.may_pass_options(call, 0) and not _ASKS_WHO.search(_text_around(code)):
            message = "The WebSocket server tests neither the page that connects nor who is asking."
            yield subject.claim("open-socket", call, message, library="ws")


def _tool_server(subject: Subject, call: ir.Call) -> Iterator[Claim]:
    code = subject.code
    rule = code.operation(call, "serves tools")
    if rule is None or not _may_be_over_http(code, call, rule.arguments.get("transport")):
        return
    owner, made = code.written(receiver_of(call) or call)
    text = _text_around(code, owner)
    if _TURNS_AWAY.search(text) or _is_given_a_verifier(owner, made, text):
        return
    is_exposed = _ANY_ADDRESS.search(text) is not None
    is_local = _LOOPBACK.search(text) or (rule.arguments.get("host") and not re.search(r"\bhost\b", text))
    is_handed_in = isinstance(made, ir.Name) and made.id in (each.name for each in owner.unit.parameters)
    message = "The MCP server's tools are served over HTTP to any caller, with no authentication."
    steps = [Step(owner.site(made), "the server is made here")] if made is not call and made.row != call.row else []
    yield subject.claim(
        "missing-authentication",
        call,
        message,
        *steps,
        library="mcp",
        severity=None if is_exposed else "medium",
        confidence="low" if (is_local or is_handed_in) and not is_exposed else None,
    )


def _may_be_over_http(code: TracedCode, call: ir.Call, places: tuple[int | str, ...] | None) -> bool:
    if places is None:
        return True
    transport = given_for(call, places)
    if transport is None or "stdio" in words_in(transport):
        return False
    if (named := code.string(transport)) is not None:
        return named in ("http", "sse", "streamable-http")
    is_a_server = "mcp" in code.library(call.callee) or "mcp" in words_in(call.callee)
    return is_a_server and bool(option(call, "host", "port") or any(map(_OVER_HTTP.search, strings_in(code.unit.body))))


def _is_given_a_verifier(owner: TracedCode, made: ir.Expr, text: str) -> bool:
    """Unless what it is given starts out as nothing, so that it is off by default."""
    given = option(made, "auth", "token_verifier", "auth_server_provider") if isinstance(made, ir.Call) else None
    if given is None:
        return re.search(r"\b(?:auth|token_verifier|auth_server_provider) ?=", text) is not None
    return not (isinstance(given, ir.Name) and re.search(rf"^\s*{given.id.lower()}\b[^=\n]*= none$", text, re.M))


def _text_around(code: TracedCode, *others: TracedCode) -> str:
    """Of its file, and of those that call it. A guard may be set up anywhere in them."""
    program = code.program
    callers = program.callers(code.unit_id) if code.unit.kind == "function" else ()
    paths = {
        each.path for each in (code.unit_id, *callers, *(it.unit_id for it in others)) if not program.is_test(each.path)
    }
    units = (unit for path in sorted(paths) for unit in program.scope(path).units.values())
    return "\n".join(row for unit in units for row in unit.text).lower()
