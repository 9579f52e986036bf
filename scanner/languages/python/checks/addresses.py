"""Tests of an address that are meant to keep a request or a redirect from some hosts, and do not (CWE-918, CWE-601)."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.subject import MOST_TESTS, Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.languages.python.checks.gates import must_pass
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.syntax import argument, arguments_of, called_name, last_name, option, receiver_of, text_of

_PRIVATE = re.compile(r"\.is_(?:private|global|link_local)\b(?!\()|169\.254\.")
_OF_AN_ADDRESS = re.compile(r"(?i)(?<![a-z])ip|addr|host|169\.254")  # a project or a room may be private too
_RESOLVES = re.compile(r"getaddrinfo|gethostbyname|getpeername|(?i:resolver|\bdns\b|resolve_(?:host|ip|addr))")
_PARSES_AN_ADDRESS = re.compile(r"\.hostname\b|\.netloc\b|(?:URL|parse_url)\(")
_TESTS_EACH_HOP = re.compile(r"hooks|\.mount\(|transport=|connector=|trace_configs|RedirectHandler|max_redirects ?= ?0")
_SWITCHES = ("allow_redirects", "follow_redirects")
_VERBS = frozenset({"get", "post", "put", "head", "request", "stream", "urlopen", "urlretrieve"})
_DEEPEST = 3  # calls between a function and the test that it relies on
_MOST_READ = 12
_A_VALIDATOR = re.compile(r"(?i)safe|valid|allow|check|trust|permit|verif|ssrf|block|guard|assert|ensure|public")
_HOSTS = re.compile(r"(?i)^(?:hostname|netloc)$")
_APPROVED = re.compile(r"(?i)allow|white|trust|permit|domain|host|origin|registered|redirect_ur")
_A_BARE_ORIGIN = re.compile(r"https?://[\w.-]+")
_A_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}")


def _with_callees(code: TracedCode) -> list[TracedCode]:
    found, depths = [code], {code.unit_id: 0}
    for each in found:  # grows as it goes
        for callee in code.program.callees(each.unit_id) if depths[each.unit_id] < _DEEPEST else ():
            if callee not in depths and len(found) < _MOST_READ:
                depths[callee] = depths[each.unit_id] + 1
                found.append(code.other(callee))
    return found


def _knows_private_addresses(code: TracedCode) -> bool:
    """By its own text, or by a table of networks that it names."""
    tables = (code.other(each) for each in code.program.references(code.unit_id))
    texts = (each.text for each in (code, *(t for t in tables if t.unit.kind == "statement")))
    return any(_PRIVATE.search(text) and _OF_AN_ADDRESS.search(text) for text in texts)


def _is_a_verdict(code: TracedCode, call: ir.Call) -> bool:
    """Whether the call may only judge an address: it fetches nothing itself."""
    callee = code.callee(call)
    read = _with_callees(code.other(callee)) if callee else []
    return any(map(_knows_private_addresses, read)) and not any(any(_fetches(each)) for each in read)


def _fetches(code: TracedCode) -> Iterator[tuple[ir.Call, ir.Expr]]:
    """The requests that follow redirects unseen, each with its address."""
    for call in code.index.calls if not _TESTS_EACH_HOP.search(code.text) else ():
        name = called_name(call)
        address = argument(call, int(name in ("request", "stream")), "url") if name in _VERBS else None
        if address is None:
            continue
        made = (each for each in code.index.backward(receiver_of(call)) if isinstance(each, ir.Call))
        switch = next(filter(None, (option(each, *_SWITCHES) for each in (call, *made))), None)
        library = code.library(call.callee).partition(".")[0]
        by_default = library in ("requests", "aiohttp", "urllib", "urllib2", "urllib3") and name != "head"
        is_plain = by_default and not code.may_pass_options(call, 1) and not _may_be_guarded(code, call)
        if getattr(code.constant(switch), "value", None) is True or (switch is None and is_plain):
            yield call, address


def _may_be_guarded(code: TracedCode, call: ir.Call) -> bool:
    """Whether the client was set up elsewhere, and may test each hop."""
    owner, _ = code.written(receiver_of(call) or call)
    holder = code.parent if isinstance(receiver_of(call), ir.Attribute) else None
    constructor = holder.method("__init__") if holder else None
    return bool(_TESTS_EACH_HOP.search(code.other(constructor).text if constructor else owner.text))


def _names(code: TracedCode, expr: ir.Expr) -> set[str]:
    nodes = code.index.backward(expr)
    own = {each.id for each in nodes if isinstance(each, ir.Name) and code.index.reaching(each)} - {"self", "cls"}
    return own | {each.name for each in nodes if isinstance(each, ir.Attribute) and last_name(each.value) == "self"}


def followed_redirects(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    message = "The address is tested for a private host, but the request follows redirects, which may lead to one."
    tests = (call for call in code.index.calls if call.args and _A_VALIDATOR.search(called_name(call)))
    covered: set[str] = set()  # a later test of the same names adds no request
    for test in islice(tests, MOST_TESTS):
        if _is_a_verdict(code, test) and not (tested := _names(code, test.args[0])) <= covered:
            covered |= tested
            step = Step(code.site(test), f"is tested by `{called_name(test)}`", "guard")
            for site in _fetched_after(code, test.row, tested):
                yield subject.claim("followed-redirect", site, message, step)
    if _PRIVATE.search(code.text) and _PARSES_AN_ADDRESS.search(code.text):
        row = next(row for row, text in enumerate(code.unit.text) if _PRIVATE.search(text))
        parsed = (each for each in code.index.calls if each.args and called_name(each) in ("urlparse", "urlsplit"))
        for site in _fetched_after(code, row, set().union(*(_names(code, each.args[0]) for each in parsed))):
            yield subject.claim("followed-redirect", site, message, Step(code.site(row), "is tested", "guard"))


def _fetched_after(code: TracedCode, row: int, tested: set[str]) -> Iterator[ir.Site]:
    for call, address in _fetches(code):
        if call.row > row and tested & _names(code, address):
            yield code.site(call)
    for call in (each for each in code.index.calls if each.row > row and arguments_of(each)):
        if callee := code.callee(call):
            inner = code.other(callee)
            passed = {name for name, given in code.passed(call, callee) if tested & _names(code, given)}
            yield from (inner.site(each) for each, address in _fetches(inner) if _is_whole(inner, address, passed))


def _is_whole(code: TracedCode, address: ir.Expr, parameters: set[str]) -> bool:
    is_built = any(isinstance(each, ir.Concat | ir.Binary) for each in code.index.backward(address))
    return not is_built and bool(parameters & _names(code, address))


def unresolved_hosts(subject: Subject) -> Iterator[Claim]:
    """A list of private addresses says nothing of a name, which may stand for any of them."""
    code = subject.code
    if code.unit.kind != "function" or not _A_VALIDATOR.search(code.name) or not _PARSES_AN_ADDRESS.search(code.text):
        return
    read = _with_callees(code)
    if not any(map(_knows_private_addresses, read)):
        return
    users = (
        each for caller in code.program.callers(code.unit_id)[:_MOST_READ] for each in _with_callees(code.other(caller))
    )
    if any(_RESOLVES.search(each.text) for each in (*read, *users)):
        return
    beside = code.program.scope(code.unit_id.path).units.values()  # a transport may resolve it when it connects
    if any(_RESOLVES.search(row) for unit in beside for row in unit.text):
        return
    rows = (row for row, text in enumerate(code.unit.text) if _PARSES_AN_ADDRESS.search(text))
    tests = [row for row, text in enumerate(code.unit.text) if _PRIVATE.search(text) or "localhost" in text]
    host = next(rows, 0)
    message = "Private hosts are refused by their spelling, so any name that resolves to one passes."
    steps = [Step(code.site(host), "takes the address's host", "guard")] if tests else []
    yield subject.claim("partial-address-filter", tests[0] if tests else host, message, *steps)


def partial_hosts(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    tests: tuple[ir.Call | ir.Binary, ...] = (*code.index.calls, *code.index.comparisons)
    for test in first(each for each in tests if _matches_a_part(code, each) and must_pass(code, each)):
        message = "Only a part of the host is compared, so `example.com.evil.net` or `evilexample.com` passes."
        is_for_redirects = "redirect" in code.lower_text and "allow_redirects" not in code.text
        rule = "partial-redirect-check" if is_for_redirects else "partial-host-check"
        is_relied_on = _A_VALIDATOR.search(code.name) or isinstance(code.index.parent(test), ir.Unary)
        yield subject.claim(rule, test, message, confidence=None if is_relied_on else "low")


def _matches_a_part(code: TracedCode, test: ir.Call | ir.Binary) -> bool:
    if isinstance(test, ir.Binary):
        how, whole, part = test.op.removeprefix("not "), test.right, test.left
    elif test.args and (receiver := receiver_of(test)):
        how, whole, part = called_name(test), receiver, test.args[0]
    else:
        return False
    if how not in ("in", "startswith", "endswith"):
        return False
    text, made = code.string(part), code.index.backward(part)
    is_a_host = any(isinstance(each, ir.Attribute) and _HOSTS.match(each.name) for each in _plain(code, whole))
    if any((text_of(each) or "").startswith((".", "*")) or (text_of(each) or "").endswith("/") for each in made):
        return False
    if last_name(part) in ("host_url", "url_root"):  # Werkzeug's end in a slash
        return False
    is_approved = text is None and any(_APPROVED.search(last_name(each)) for each in (*made, *_looped(code, test)))
    if is_a_host:
        return bool(_A_DOMAIN.fullmatch(text or "")) or (is_approved and not _is_dotted(code, how))
    is_an_address = (
        last_name(whole).lower().endswith(("url", "uri", "next", "target", "redirect_to")) and how != "endswith"
    )
    return is_an_address and (is_approved or bool((_A_DOMAIN if how == "in" else _A_BARE_ORIGIN).fullmatch(text or "")))


def _plain(code: TracedCode, expr: ir.Expr) -> list[ir.Node]:
    """What the value is made from, unless that is a collection."""
    nodes = code.index.backward(expr)
    return [] if any(isinstance(each, ir.Items | ir.Comprehension | ir.Entries) for each in nodes) else nodes


def _looped(code: TracedCode, test: ir.Expr) -> list[ir.Expr]:
    return [over for each in code.index.around(test) if isinstance(each, ir.Comprehension) for _, over in each.loops]


def _is_dotted(code: TracedCode, how: str) -> bool:
    """Whether it tells a pattern for subdomains from a host."""
    return how == "endswith" and any(str(each.value).startswith((".", "*")) for each in code.index.strings)
