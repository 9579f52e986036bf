"""What a check looks at, and how it reports."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from scanner.checks.development import is_for_development
from scanner.checks.guards.facts import AccessFacts
from scanner.checks.purposes import guards_secrets
from scanner.dataflow.inputs import Input
from scanner.dataflow.traced_code import TracedCode, nearby, reach, traced_handler
from scanner.model import ir
from scanner.model.findings import Claim, Confidence, Severity, Step
from scanner.model.ir import Site, UnitId
from scanner.program.name_hints import OPEN_TO_ALL, RECOVERY, Words, is_password
from scanner.program.routes.route import GuardKind, RequestParameter, Route
from scanner.program.routes.table import merged_parameters
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, last_name

T = TypeVar("T")

_OPEN_AS_LAST_WORD = Words("auth token")  # `/auth` signs in, but `/auth/users` may be anything
_PROTOCOLS = Words(
    "ntlm lanman kerberos radius mschap vnc snmp subsonic digestauth htdigest htpasswd pkcs zipcrypto pdf"
)
_RESPONSES = re.compile(r"render|redirect|jsonify|Response$|response$")
_RESPONSE_HINT = re.compile(r"render|redirect|jsonify|esponse\(")
_PASSWORD_HINT = re.compile(r"pass(?!\n|ed)|ps?w")
_CHANNEL_NAMES = {
    "path": "URL path",
    "query": "query string",
    "body": "request body",
    "cookie": "cookies",
    "header": "headers",
}

# Of one kind in a function, for a check that reads the whole function again for each.
MOST_TESTS = 50


class Advice(Struct, frozen=True, forbid_unknown_fields=True):
    reports: str  # for the manual
    cwe: int
    severity: Severity
    risk: str
    fix: str
    confidence: Confidence = "medium"  # high where the check finds a plain fact
    only_in_production: bool = False  # so that in code for development it is a lead
    unless_tested: tuple[str, ...] = ()  # so it is under a condition with one of these words
    unless_prescribed: bool = False  # and in code that speaks a protocol which leaves no choice
    only_for_secrets: bool = False  # so that a cipher which shows no sign of guarding any has low severity
    once: bool = False  # for each function, since one change mends them all
    fixes: dict[str, str] = {}  # by framework, library or language


@cache
def advice() -> dict[str, Advice]:
    """What each rule means to the reader, by the rule's name."""
    written = tomllib.loads(Path(__file__).with_name("advice.toml").read_text(encoding="utf-8"))
    return msgspec.convert(written, dict[str, Advice])


class Subject:
    """A unit under review. Where it is a handler, its parameters hold what the framework passes."""

    def __init__(self, code: TracedCode, routes: tuple[Route, ...], access: AccessFacts) -> None:
        self.code, self.routes, self.access = code, routes, access
        self.is_the_exception = code.unit_id in access.exceptions
        self.name = code.unit.symbol
        self.is_hinted_by_name = False  # whether the name has told a check what its paths do not

    def nameless(self) -> "Subject":
        subject = Subject(self.code, self.routes, self.access)
        subject.name = ""
        return subject

    def name_says(self, hint: Callable[[str], bool]) -> bool:
        said = hint(self.name)
        self.is_hinted_by_name |= said
        return said

    @property
    def route(self) -> Route:
        """The least guarded way in; of those, one that takes more than reading."""
        return min(self.routes, key=lambda route: (bool(route.guards), route.methods == ("GET",)))

    def always(self, *kinds: GuardKind) -> bool:
        return bool(self.routes) and all(route.has(*kinds) for route in self.routes)

    def is_named(self, words: Words) -> bool:
        """Whether the name of the handler or one of its paths holds one of the words."""
        paths = (re.sub(r"<[^<>]*>|\{[^{}]*\}", "", route.path) for route in self.routes)
        return words.within(*paths) or self.name_says(words.within)

    @cached_property
    def is_for_anyone(self) -> bool:
        """Whether it is named for what people do before they have an account, or without one."""
        by_path = any(_OPEN_AS_LAST_WORD.ends(route.path) for route in self.routes)
        return by_path or self.is_named(OPEN_TO_ALL) or self.name_says(_OPEN_AS_LAST_WORD.ends)

    @cached_property
    def inputs(self) -> frozenset[Input]:
        """Everything of the request and its sender that the unit reads, or that the functions it calls read."""
        seeded = (each for seed in self.code.seeds for each in seed.inputs)
        return frozenset(seeded).union(*(_inputs_read(code) for code in reach(self.code)))

    @cached_property
    def chosen(self) -> list[Input]:
        return sorted(each for each in self.inputs if each.is_chosen)

    @cached_property
    def takes_a_password(self) -> bool:
        is_named = any(_PASSWORD_HINT.search(code.lower_text) for code in nearby(self.code))
        return is_named and any(is_password(each.field) for each in self.chosen)

    @property
    def resets_a_password(self) -> bool:
        return self.is_named(RECOVERY) and self.takes_a_password

    @property
    def knows_user(self) -> bool:
        return any(each.tells_who for each in self.inputs)

    def entry(self) -> Step:
        route = self.route
        guards = f"behind {', '.join(route.guards)}" if route.guards else "with no guard"
        return Step(route.site, f"{route.label} is served {guards}", "source")

    def claim(
        self,
        rule: str,
        at: ir.Node | Site | int,
        message: str,
        *steps: Step,
        library: str = "",
        severity: Severity | None = None,
        confidence: Confidence | None = None,
    ) -> Claim:
        told, site = advice()[rule], at if isinstance(at, Site) else self.code.site(at)
        if told.only_in_production and is_for_development(self.code, at, told.unless_tested):
            confidence = "low"
        if told.unless_prescribed and _PROTOCOLS.within(self.code.unit_id.path, self.code.unit.symbol):
            confidence = "low"
        if told.only_for_secrets and not (self.routes or guards_secrets(self.code)):
            severity = "low"
        users = (library, *(route.framework for route in self.routes), self.code.language.rules)
        fix = next((told.fixes[user] for user in users if user in told.fixes), told.fix)
        path = (*steps, Step(site, message, "sink"))
        severity, confidence = severity or told.severity, confidence or told.confidence
        return Claim(site, told.cwe, severity, message, path, rule, told.risk, fix, confidence)


def first(found: Iterable[T]) -> Iterator[T]:
    """One claim stands for the rest of its kind in a function, since one change mends them all."""
    leads = []
    for each in found:
        if not isinstance(each, Claim) or each.confidence != "low":
            return iter([each])
        leads.append(each)
    return iter(leads[:1])


def described(source: Input) -> str:
    place = _CHANNEL_NAMES[source.channel]
    return f"`{source.field}` in the {place}" if source.field[:1].isalpha() else f"the {place}"


def _inputs_read(code: TracedCode) -> set[Input]:
    reading = code.index
    roots = [
        *reading.calls,
        *(branch.node.test for branch in reading.branches),
        *(store.value for store in reading.stores),
    ]
    roots += [each.value for each in reading.assignments if each.value and isinstance(each.targets[0], ir.Index)]
    roots += [result.value for result in reading.returns if result.value]
    roots += [part for call in reading.calls for part in arguments_of(call)]
    return {each for root in roots for each in code.inputs(root)}


def subject_of(program: Program, unit_id: UnitId, access: AccessFacts) -> Subject:
    routes = access.serving(unit_id)
    parameters = merged_parameters(routes) if routes else _injected_parameters(program.unit(unit_id))
    code = traced_handler(program, unit_id, parameters)
    if routes and any(called_name(call) == "<jsx>" for call in code.index.calls):
        routes = ()  # a page's components mostly run in the browser, where they guard nothing
    elif not routes and _looks_like_a_handler(code):
        routes = (Route(framework="", methods=(), path="", handler=unit_id, site=code.head),)
    return Subject(code, routes, access)


def _injected_parameters(unit: ir.Unit) -> Iterator[RequestParameter]:
    """The headers and cookies that a FastAPI dependency asks for."""
    if any("Header(" in row or "Cookie(" in row for row in unit.text[: unit.signature_rows]):
        for parameter in unit.parameters:
            marks = {called_name(node) for node in ir.walk(parameter) if isinstance(node, ir.Call)}
            if not marks.isdisjoint({"Header", "Cookie"}):
                yield RequestParameter(parameter.name, "data", "header" if "Header" in marks else "cookie")


def _looks_like_a_handler(code: TracedCode) -> bool:
    """A public function that takes or reads the request and returns a response, though no route is in sight."""
    if code.unit.kind != "function" or code.unit.parent or code.name.startswith("_") or "request" not in code.text:
        return False
    if not _RESPONSE_HINT.search(code.text) or any(
        last_name(mark).endswith("handler") for mark in code.unit.decorators
    ):
        return False
    results = (result.value for result in code.index.returns)
    return any(isinstance(value, ir.Call) and _RESPONSES.search(called_name(value)) for value in results)
