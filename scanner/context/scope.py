"""Which symbols a model reviews. That rests on a symbol's own text and routes, so other edits seldom change it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, get_args

from scanner.checks.guards.table import guarded_routes
from scanner.dataflow.inflows import inflow_of
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import Code, code_of
from scanner.program.name_hints import Words
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, option, receiver_of
from scanner.rules.names import last_part
from scanner.rules.schema import Sink

Scope = Literal["findings", "risky", "all"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
DEFAULT_SCOPE: Scope = "risky"

_MIGRATION = re.compile(r"(?:^|/)(?:migrations?|alembic/versions)/")
_MAKES_UP_A_DEFENCE = Words(
    "password passwd auth authenticate authentication authorize authorise permission permissions login token jwt "
    "sanitize sanitise escape safe unsafe secure signature csrf cors session cookie encrypt decrypt cipher otp "
    "middleware serializer"
)
_SETTINGS = Words(
    "debug secret password passwd csrf xsrf cors cookie session hsts ssl tls verify allowedhosts middleware "
    "autoescape helmet jwt auth authentication permission origin privileged"
)
_CRYPTOGRAPHY = Words("hashlib hmac random crypto cryptography cipher bcrypt jwt setcookie")
# What a call that no rule describes is usually named, if it can do harm.
_ACTS = Words(
    "exec execute eval evaluate run spawn system shell query sql raw render compile open load loads unpickle "
    "deserialize extract extractall unzip download upload fetch urlopen redirect sendfile import unlink"
)
_ROUTINE_KINDS = frozenset({"log", "session", "formula", "format", "header"})
_WRITES_MARKUP = re.compile(r"innerHTML|document\.write|\.html\(|\beval\(|localStorage")
_MARKUP = re.compile(r"</[a-z]+>")


def is_risky(program: Program, unit_id: UnitId) -> bool:
    """A handler or its guard, a security setting, or what gives a dangerous or unknown call a varying value."""
    code = code_of(program, unit_id)
    if program.is_test(unit_id.path) or _MIGRATION.search(unit_id.path):
        return bool(route_table(program).serving(unit_id))
    if not code.language.analysed:  # the analysis decides nothing here
        return True
    if code.unit.kind == "template":
        return _is_a_risky_page(code)
    return (
        _is_about_security(code)
        or _builds_markup(code)
        or _gives_a_sink_a_value(code)
        or _reads_the_request(code)
        or bool(route_table(program).serving(unit_id))
        or unit_id in program.derived(_guards)
    )


def _is_a_risky_page(code: Code) -> bool:
    """It leaves a value unescaped, runs a script that uses a sink, or asks for a password. Plain text does none."""
    if "<" not in code.text:
        return False
    for call in code.index.calls:
        name = called_name(call)
        if name in ("<raw>", "<script>") and any(_varies(code, value) for value in call.args):
            return True
        if name == "<form>" and isinstance(password := option(call, "password"), ir.Const) and password.value:
            return True
    return bool(_WRITES_MARKUP.search(code.text)) or inflow_of(code.program, code.unit_id).unescaped


def _is_about_security(code: Code) -> bool:
    is_a_function = code.unit.kind == "function"
    settings = (store.name for store in code.index.stores if not is_a_function or _is_a_switch(store.value))
    called = {called_name(call) for call in code.index.calls}
    return (
        _MAKES_UP_A_DEFENCE.within(code.name)
        or _SETTINGS.within(*settings)
        or _CRYPTOGRAPHY.within(*called, *(code.library(call.callee) for call in code.index.calls))
    )


def _is_a_switch(value: ir.Expr) -> bool:
    return isinstance(value, ir.Const) and isinstance(value.value, bool)


def _guards(program: Program) -> set[UnitId]:
    units = (unit_id for route in guarded_routes(program).routes for unit_id in route.units)
    return {unit_id for unit_id in units if program.unit(unit_id).kind == "function"}


def _reads_the_request(code: Code) -> bool:
    rules = code.program.rules_for(code.unit_id.path)
    return not rules.request_names.isdisjoint(code.program.links(code.unit_id).libraries)


def _builds_markup(code: Code) -> bool:
    for string in code.index.strings:
        if _MARKUP.search(str(string.value)):
            holder = code.index.parent(string)
            if isinstance(holder, ir.Concat | ir.Binary | ir.Attribute | ir.Call):
                return True
    return False


def _gives_a_sink_a_value(code: Code) -> bool:
    rules, links = code.program.rules_for(code.unit_id.path), code.program.links(code.unit_id)
    sinks: dict[str, list[Sink]] = defaultdict(list)  # by the last part of their names
    for name in links.libraries:
        sinks[last_part(name)] += (sink for sink in rules.sinks.get(name, ()) if sink.kind not in _ROUTINE_KINDS)
    for store in code.index.stores:
        if any(sink.on == "assign" for sink in sinks[store.name]) and _varies(code, store.value):
            return True
    for call in code.index.calls:
        name, known = called_name(call), rules.canonical(code.library(call.callee))
        given = [value for sink in sinks[last_part(known) or name] for value in _given_to(sink, call)]
        if not known and _ACTS.within(name) and not code.callee(call):
            given += arguments_of(call)
        if any(_varies(code, value) for value in given):
            return True
    return False


def _given_to(sink: Sink, call: ir.Call) -> Iterator[ir.Expr]:
    """The arguments that the sink's rule names, taken widely."""
    for selector in (str(each).partition(".")[0] for each in sink.arguments):
        if selector.isdecimal():
            yield from call.args[int(selector) :][:1]
        elif selector.startswith("**"):
            yield from (keyword.value for keyword in call.keywords if keyword.name is None)
        elif selector.isidentifier() and selector != "self":
            yield from (keyword.value for keyword in call.keywords if keyword.name in (selector, None))
        else:
            yield from filter(None, (*arguments_of(call), receiver_of(call) if selector == "self" else None))


def _varies(code: Code, value: ir.Expr) -> bool:
    is_itself = isinstance(value, ir.Name) and value.id in code.language.receivers
    return not (is_itself or isinstance(value, ir.Lambda | ir.Nested) or code.constant(value))
