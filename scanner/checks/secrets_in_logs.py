"""Passwords and tokens that are written to a log (CWE-532)."""

import re
from collections.abc import Iterator

from scanner.checks.development import is_tooling, is_under_a_test_for_development
from scanner.checks.subject import Subject, first
from scanner.dataflow.inputs import DECLARED, WHOLE
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import PRIVATE_FIELD, Words, is_password
from scanner.program.syntax import (
    arguments_of,
    called_name,
    chain_names,
    is_accessor,
    last_name,
    operands,
    strings_in,
    text_of,
)
from scanner.secrets.names import secret_kind

HINTS = ("log", "print", ".info(", ".debug(", ".warn", ".error(")

_LEVELS = frozenset({"debug", "info", "warning", "warn", "error", "exception", "critical", "log"})
_ISSUES_TOKENS = Words("reset forgot recovery login otp")
_OF_AN_ACCOUNT = Words("username user email login signin auth authenticate account admin register smtp db database")
_REFUSED = Words("invalid malformed expired unknown bad wrong")
_LOGS = re.compile(r"\b(?:debug|info|warning|warn|error|exception|critical|log|print|println)\(|\.[PIDWEF]\w+\(")
_CAPITALISED_LEVEL = re.compile(r"(?:Print|Debug|Info|Warn|Error|Fatal)(?:f|ln)?")
_LOGGERS = Words("log slog logger logrus klog glog")
_MENTIONS_SECRET = re.compile(r"pass|pwd|secret|token|otp|key|card|ssn|cvv|authorization", re.IGNORECASE)


def claims(subject: Subject) -> Iterator[Claim]:
    text = subject.code.text
    if _LOGS.search(text) and (subject.routes or _MENTIONS_SECRET.search(text)):
        yield from first(_logged(subject))


def _logged(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        name = called_name(call)
        logs = name in _LEVELS and chain_names(call)[0] not in ("messages", "Math", "math")
        logs = logs or bool(_CAPITALISED_LEVEL.fullmatch(name) and _LOGGERS.within(*chain_names(call)[:-1]))
        # A script that prints a secret is handing it to the person who ran it.
        if logs or (name in ("print", "println") and subject.routes):
            for secret in first(secret for given in arguments_of(call) for secret in _secrets_in(code, given)):
                is_lead = _is_known_to_be_none(code, call, secret) or is_tooling(code)
                yield subject.claim(
                    "secret-in-log",
                    call,
                    f"`{secret}` is written to the log.",
                    severity=None if _leaks_a_live_one(subject, call, secret) else "low",
                    confidence="low" if is_lead else None,
                )
            if (
                subject.routes
                and any(_is_whole_body(code, given) for given in arguments_of(call))
                and subject.takes_a_password
            ):
                yield subject.claim(
                    "secret-in-log", call, "The request's body, with its password, is written to the log."
                )


def _leaks_a_live_one(subject: Subject, call: ir.Call, secret: str) -> bool:
    """A password must be an account's, since files and archives have them too. A key must be one that works."""
    code = subject.code
    if is_under_a_test_for_development(code, call):
        return False
    if is_password(secret):
        names = (last_name(node) for node in ir.walk(call.args) if isinstance(node, ir.Name | ir.Attribute))
        return bool(subject.routes) or _OF_AN_ACCOUNT.within(code.unit.symbol, *names)
    is_for_debugging = any(name.lower().startswith("debug") for name in (called_name(call), code.library(call.callee)))
    return not is_for_debugging and not _REFUSED.within(*strings_in(call.args))


def _is_known_to_be_none(code: TracedCode, call: ir.Call, secret: str) -> bool:
    """`if key == "demo": log(key)`."""
    tests = (outer.test for outer in code.index.around(call) if isinstance(outer, ir.If))
    return any(
        isinstance(it, ir.Binary) and it.op == "==" and last_name(it.left) == secret and text_of(it.right)
        for it in tests
    )


def _is_whole_body(code: TracedCode, value: ir.Expr) -> bool:
    if isinstance(value, ir.Concat):
        return any(_is_whole_body(code, part) for part in value.parts)
    return any(each.channel == "body" and each.field in (WHOLE, DECLARED) for each in code.chosen(value))


def _is_masked(held: ir.Expr) -> bool:
    """A part of the value, with stars for the rest."""
    is_text = isinstance(held, ir.Concat | ir.Binary | ir.Conditional)
    return (
        is_text
        and any("***" in each for each in strings_in(held))
        and any(isinstance(each, ir.Slice) for each in ir.walk(held))
    )


def _secrets_in(code: TracedCode, value: ir.Expr) -> Iterator[str]:
    if isinstance(value, ir.Concat | ir.Items | ir.Entries) or (
        isinstance(value, ir.Binary) and value.op in ("+", "%")
    ):
        yield from (secret for part in operands(value) for secret in _secrets_in(code, part))
    elif isinstance(value, ir.Call) and called_name(value) in ("format", "str", "Sprintf", "String", "Any"):
        yield from (secret for part in arguments_of(value) for secret in _secrets_in(code, part))
    elif isinstance(value, ir.Name | ir.Attribute | ir.Index) or (
        isinstance(value, ir.Call)
        and (called_name(value) == "get" or (code.language.declares_types and is_accessor(value)))
    ):
        name = last_name(value)
        if isinstance(value, ir.Name) and _is_masked(code.written(value)[1]):
            return
        if (
            secret_kind(name) in ("password", "key", "token")
            or PRIVATE_FIELD.ends(name)
            or name.lower() == "authorization"
            or (name in ("token", "otp", "reset_token") and _ISSUES_TOKENS.within(code.name, name))
        ):
            yield from [name] * (code.constant(value) is None)  # a constant is reported where it is written
        elif isinstance(value, ir.Name):
            held = code.written(value)[1]
            if is_password(last_name(held)) and code.chosen(held):
                yield last_name(held)
            elif isinstance(held, ir.Concat | ir.Binary):  # a statement or a message that was put together before
                yield from (each.field for each in code.chosen(held) if is_password(each.field))
