"""Tests of where an address leads that another site passes."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.subject import MOST_TESTS, Subject
from scanner.languages.javascript.semantics.writes import origins_of
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.outline import spelling
from scanner.program.syntax import called_name, chain, last_name, receiver_of, strings_in

HINTS = ("host", "domain", "origin", "url")

_HOST = re.compile(r"(?i)(?!allow|trust|white|valid)\w*host(?:name)?|domain")
_ORIGIN = re.compile(r"(?i)\w*origin|(?:base|site|app|public|frontend|client|server)_?ur[il]")
_DOMAIN = re.compile(r"\.?(?:[\w-]+\.)+[a-z]{2,}")
_BARE_ORIGIN = re.compile(r"https?://[\w.-]*\w")
_MINDS_THE_DOT = re.compile(r"""["'`]\*?\.["'$]|\*\.|\\\*|["']\*["']|(?i:wildcard|suffix)""")
_ALLOWS = Words("allow allowed allowlist trust trusted whitelist whitelisted safe valid permitted authorized")
_DENIES = Words("blocked blocklist denylist blacklisted private cookie email cors")
_REDIRECTS = Words("redirect redirects redirected returnto returnurl callbackurl")
_REFUSES_TWO_SLASHES = re.compile(r"""["'`]//["'`]|\^\[?\\?/|\^\[\\\\""")
_GOES_ON = Words("return next callback continue safe sanitize")
_CLEANS = Words("validate sanitize sanitise")
_PARSES_OR_MINDS_BACKSLASHES = re.compile(r"\\\\|(?i:%5c)|\.origin\b|\.test\(")
_ANY_SITE = re.compile(r"\^?\(?https?\??\)?(?::(?:\\?/){0,2})?")
_LEADS_BACK = re.compile(r"(?i)(?:return|next|continue|back)_?(?:to|ur[il])|redirect_?to|next")
_MINDS_THE_SITE = re.compile(r"(?i)host|origin|allow|whitelist|trusted")
_SITE = frozenset({"origin", "host", "hostname"})
_TESTS = {"endsWith": "ends with", "startsWith": "starts with", "includes": "holds"}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    loose = ((at, test, part) for at, whole, test, part in _tests(code) if _is_loose(code, whole, test, part))
    for at, test, part in islice(loose, MOST_TESTS):
        names = (code.name, last_name(part), *code.words)
        redirects = _REDIRECTS.within(*names) or _REDIRECTS.within(code.text)
        decides = redirects or _ALLOWS.within(*names) or (test == "endsWith" and "throw " in code.text)
        if decides and not _DENIES.within(code.name, spelling(part)):
            rule = "partial-redirect-check" if redirects else "partial-host-check"
            yield subject.claim(rule, at, f"Anyone can register a host whose name {_TESTS[test]} the allowed one.")


def _tests(code: Code) -> Iterator[tuple[ir.Node, ir.Expr, str, ir.Expr]]:
    for call in code.index.calls:
        name = "endsWith" if called_name(call) == "indexOf" and _counts_from_the_end(call) else called_name(call)
        if name in _TESTS and call.args and (whole := receiver_of(call)):
            yield call, whole, name, call.args[0]
    yield from ((each, each.right, "includes", each.left) for each in code.index.comparisons if each.op.endswith("in"))


def _counts_from_the_end(call: ir.Call) -> bool:
    return len(call.args) == 2 and isinstance(call.args[1], ir.Binary) and last_name(call.args[1].left) == "length"


def _is_loose(code: Code, whole: ir.Expr, test: str, part: ir.Expr) -> bool:
    text, written = code.string(part), code.written(part)[1]
    if isinstance(written, ir.Concat | ir.Call) or (isinstance(written, ir.Binary) and written.op == "+"):
        return False
    if not any(_HOST.fullmatch(_named(each)) for each in origins_of(code.unit, whole)):
        is_an_origin = _BARE_ORIGIN.fullmatch(text) if text else _ORIGIN.fullmatch(last_name(part))
        return test == "startsWith" and bool(is_an_origin) and "path" not in spelling(whole).lower()
    if text is not None:
        return bool(_DOMAIN.fullmatch(text)) and not (test == "endsWith" and text.startswith("."))
    return test != "startsWith" and not _MINDS_THE_DOT.search(code.text)


def _named(expr: ir.Expr) -> str:
    names = (last_name(link) for link in chain(expr))
    return next((name for name in names if name not in ("toLowerCase", "trim")), "")


def path_claims(subject: Subject) -> Iterator[Claim]:
    """`https://own.example//other.example` has the right origin, and its path alone is another site's address."""
    code = subject.code
    tested = (side for each in code.index.comparisons for side in (each.left, each.right))
    parsed = {spelling(side.value) for side in tested if isinstance(side, ir.Attribute) and side.name in _SITE}
    if not parsed or _REFUSES_TWO_SLASHES.search(code.text):
        return
    targets = [call.args[-1] for call in code.index.calls if called_name(call) == "redirect" and call.args]
    if _REDIRECTS.within(code.name) or _GOES_ON.within(code.name):
        targets += (each.value for each in code.index.returns if each.value)
    for target in (origin for each in targets for origin in origins_of(code.unit, each)):
        start = _start_of(target)
        if isinstance(start, ir.Attribute) and start.name == "pathname" and spelling(start.value) in parsed:
            message = "The origin is checked, but the path alone can start with `//` and name another host."
            yield subject.claim("partial-redirect-check", start, message)


def slash_claims(subject: Subject) -> Iterator[Claim]:
    """A browser reads `/\\host` as `//host`."""
    code = subject.code
    tests = {code.string(call.args[0]): call for call in code.index.calls if _tests_the_start(call)}
    is_for_redirects = _REDIRECTS.within(code.name, *(each.name for each in code.unit.parameters))
    is_a_test = _ALLOWS.within(code.name) or _CLEANS.within(code.name) or "//" in tests
    if "/" in tests and is_for_redirects and is_a_test and not _PARSES_OR_MINDS_BACKSLASHES.search(code.text):
        passes = "`/\\host`" if "//" in tests else "`//host`"
        yield subject.claim("weak-redirect-check", tests["/"], f"{passes} passes for a path on this site.")


def scheme_claims(subject: Subject) -> Iterator[Claim]:
    """A test of the scheme keeps scripts out of a return address, and lets every site in."""
    code = subject.code
    for call in code.index.calls:
        if called_name(call) in ("test", "match", "startsWith") and call.args and (owner := receiver_of(call)):
            pattern, address = (owner, call.args[0]) if called_name(call) == "test" else (call.args[0], owner)
            is_of_the_scheme = _ANY_SITE.fullmatch("".join(strings_in(code.written(pattern)[1])[:1]))
            if is_of_the_scheme and _LEADS_BACK.fullmatch(last_name(address)) and not _MINDS_THE_SITE.search(code.text):
                for target in (each for each in _destinations(code) if spelling(each) == spelling(address)):
                    if _is_let_through(code, call, target):
                        message = f"Only the scheme of `{last_name(address)}` is tested, so it can lead to any site."
                        yield subject.claim("weak-redirect-check", target, message)


def _destinations(code: Code) -> Iterator[ir.Expr]:
    yield from (store.value for store in code.index.stores if "location" in (store.name, last_name(store.holder)))
    for call in code.index.calls:
        if called_name(call) == "redirect" or last_name(receiver_of(call)) == "location":
            yield from call.args[-1:]


def _is_let_through(code: Code, test: ir.Call, target: ir.Expr) -> bool:
    """The same test may be there to turn whole addresses away."""
    outer = code.index.parent(test)
    is_negated = isinstance(outer, ir.Unary)
    branch = next((each for each in code.index.around(test) if isinstance(each, ir.If)), None)
    return branch is not None and any(node is target for node in ir.walk(branch.then)) != is_negated


def _tests_the_start(call: ir.Call) -> bool:
    return called_name(call) == "startsWith" and len(call.args) == 1


def _start_of(text: ir.Expr) -> ir.Expr:
    while isinstance(text, ir.Binary) and text.op == "+":
        text = text.left
    parts = text.parts if isinstance(text, ir.Concat) else ()
    return next((part for part in parts if part != ir.Const(part.row, "")), text)
