"""Filters of private addresses that leave a way to reach one: a gap in the list, or a redirect."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.languages.javascript.semantics.writes import origins_of
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.code import Code
from scanner.program.syntax import called_name

HINTS = ("168", "127.0.0.1")

_RANGES = re.compile(r"192\\*\.168|^(?>.*?\b192\b).*\b168\b")
# Each part is taken where it first stands, so that a long function is read once.
_REFUSES_LOOPBACK = re.compile(
    r"(?s)\A(?>.*?127\.0\.0\.1)(?>.*?\bthrow ).*?(?i:not allowed|blocked|forbidden|denied|ssrf)"
)
_IS_A_FILTER = re.compile(r"(?i)ssrf|is_?(?:private|internal|reserved|blocked)|(?:blocked|denied|forbidden|disallowed)")
_OF_A_TARGET = re.compile(r"(?i)ssrf|hostname|\bnew URL\(|\bfetch\(|\blookup\(")
_BY_A_LIBRARY = re.compile(r"ipaddr|ip-address|BlockList|netmask|(?i:cidr|subnet|inrange)")
_FOLLOWS_REDIRECTS = re.compile(r"fetch|(?:axios|got|ky|superagent)(?:\.(?:get|post|head|stream))?")
_MINDS_REDIRECTS = re.compile(r"(?i)redirect|agent\b(?!['\"])|dispatcher|lookup:|\.\.\.")
_NAMED_AS_A_FILTER = re.compile(r"(?i)ssrf|^(?:is|assert|ensure|check|valid)\w*(?:private|internal|public|blocked)")
_KNOWS_THE_RANGES = re.compile(r"169\\*\.254|192\\*\.168|ipaddr|(?i:is_?private)")
# What each gap lets through, and the sign that it is closed. `URL` writes a mapped address in hexadecimal.
_GAPS = {
    "`169.254.169.254`, where clouds keep credentials": re.compile(r"\b169\b"),
    "`0.0.0.0`": re.compile(r"""0\\*\.0\\*\.0\\*\.0|["'^|(]0\\*\.|== ?0\b"""),
    "`[::ffff:7f00:1]`, which is 127.0.0.1": re.compile(
        r"""(?is)\A(?=.*f(?:fff|\{4))(?=.*(?:, ?16\)|a-f|7f|0x|ffff:?["']\)(?:\) \{?\s*return true| \|\|)))"""
    ),
}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    rows = [row for row, text in enumerate(code.unit.text) if _RANGES.search(text)]
    if not rows and _REFUSES_LOOPBACK.search(code.text) and "hostname" in code.text:
        rows = [
            row
            for row, text in enumerate(code.unit.text)
            if "127.0.0.1" in text and "!=" not in text and "(!" not in text
        ]
    if not rows:
        return
    file = "\n".join(row for unit in code.program.scope(code.unit_id.path).units.values() for row in unit.text)
    gaps = [gap for gap, closed in _GAPS.items() if not closed.search(file)]
    is_a_list = bool(re.search(r"\b(?:10|127)\b", code.text)) and not _BY_A_LIBRARY.search(file)
    if gaps and is_a_list:
        is_a_filter = _IS_A_FILTER.search(file) or _REFUSES_LOOPBACK.search(code.text)
        message = f"This list of private addresses lets through {' and '.join(gaps)}."
        is_shown = is_a_filter and _OF_A_TARGET.search(file)
        yield subject.claim("partial-address-filter", rows[0], message, confidence=None if is_shown else "low")


def redirect_claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if _MINDS_REDIRECTS.search(code.text):
        return
    rules = code.program.rules_for(code.unit_id.path)
    filters: dict[str, ir.Call] | None = None
    for call in code.index.calls:
        has_plain_options = call.args and all(isinstance(each, ir.Entries) for each in call.args[1:])
        client = code.library(call.callee) if has_plain_options else ""
        if client and "()" not in client and _FOLLOWS_REDIRECTS.fullmatch(rules.canonical(client)):
            filters = _first_filters(code) if filters is None else filters
            tests = (filters[name] for name in sorted(_names_behind(code, call.args[0]) & filters.keys()))
            if test := next((each for each in tests if each.row < call.row), None):
                step = Step(code.site(test), "the first address is checked", "guard")
                message = "Private addresses are refused, but a redirect to one is followed."
                yield subject.claim("followed-redirect", call, message, step)


def _first_filters(code: Code) -> dict[str, ir.Call]:
    """For each variable, the first call that tests it for a private address."""
    tests = [call for call in code.index.calls if call.args and _is_a_filter(code, call)]
    return {name: call for call in reversed(tests) for name in _names_behind(code, call.args[0])}


def _names_behind(code: Code, address: ir.Expr) -> set[str]:
    named = (node for node in ir.walk(*origins_of(code.unit, address)) if isinstance(node, ir.Name))
    return {name.id for name in named if code.index.reaching(name)}


def _is_a_filter(code: Code, call: ir.Call) -> bool:
    callee = code.callee(call)
    return bool(_NAMED_AS_A_FILTER.search(called_name(call))) or bool(
        callee and _KNOWS_THE_RANGES.search(code.other(callee).text)
    )
