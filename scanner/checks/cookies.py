"""Cookies that scripts can read, that travel without TLS, or that anyone can write."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import CSRF, LOGIN, PRIVILEGE, Words
from scanner.program.syntax import argument, called_name, last_name, option, receiver_of, strings_in, text_of, words_in

HINTS = ("cookie",)

_SETS_A_COOKIE = re.compile(r"cookie\(|set-cookie")
_SETTERS = frozenset({"set_cookie", "set_signed_cookie", "set_secure_cookie", "cookie", "setCookie"})
_CREDENTIALS = Words("session sessionid sid token auth jwt remember access refresh apikey password")
_IDENTITIES = Words("user username userid uid role admin loggedin")
_UNFORGEABLE = Words("hmac sign signer signature encrypt fernet secret secrets urandom jwt")
_POSITIONAL_FLAGS = 6  # with this many arguments, the flags may be among them


def claims(subject: Subject) -> Iterator[Claim]:
    if _SETS_A_COOKIE.search(subject.code.lower_text):
        unprotected = list(first(_unprotected(subject)))
        yield from unprotected
        yield from first(_unsigned(subject, is_reported=bool(unprotected)))


def _unprotected(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        if _sends_a_bare_header(code, call):
            yield subject.claim("script-readable-cookie", call, "The Set-Cookie header is sent without HttpOnly.")
    for call, name, holds_credential in _cookies_set(code):
        secure, hidden = _flag(code, call, "secure"), _flag(code, call, "httponly", "httpOnly")
        if holds_credential and hidden in ("off", "absent"):
            also = " or Secure" * (secure in ("off", "absent"))
            yield subject.claim("script-readable-cookie", call, f"The cookie `{name}` is set without HttpOnly{also}.")
        elif secure == "off" or (holds_credential and secure == "absent"):
            yield subject.claim("insecure-cookie", call, f"The cookie `{name}` is set without Secure.")


def _unsigned(subject: Subject, *, is_reported: bool) -> Iterator[Claim]:
    code = subject.code
    for call, name, holds_credential in _cookies_set(code):
        value = code.written(argument(call, 1, "value") or call)[1]
        made_of = words_in(value, *(code.written(node)[1] for node in ir.walk(value) if isinstance(node, ir.Name)))
        is_encoded = any(last_name(node).endswith(("b64encode", "btoa")) for node in ir.walk(value))
        names_the_user = not made_of.isdisjoint({"user", "username", "email", "role"}) and _UNFORGEABLE.isdisjoint(
            made_of
        )
        if holds_credential and is_encoded and names_the_user and called_name(call) in ("set_cookie", "cookie"):
            message = f"The cookie `{name}` holds the user's identity, encoded but not signed."
            yield subject.claim("unsigned-session", call, message)
        elif (
            not is_reported
            and called_name(call) in ("set_cookie", "cookie")
            and _is_plain_identity(subject, call, name, made_of)
        ):
            yield subject.claim(
                "unsigned-session", call, f"The cookie `{name}` says who is signed in, with no signature."
            )


def _is_plain_identity(subject: Subject, call: ir.Call, name: str, made_of: set[str]) -> bool:
    is_signed = option(call, "signed") is not None or not _UNFORGEABLE.isdisjoint(made_of) or "token" in made_of
    is_a_convenience = "remember" in subject.code.lower_text or "session" in subject.code.lower_text
    is_a_convenience = is_a_convenience and not PRIVILEGE.ends(name)  # a name may be kept to fill in the form
    return _IDENTITIES.ends(name) and subject.is_named(LOGIN) and not is_signed and not is_a_convenience


def _cookies_set(code: TracedCode) -> Iterator[tuple[ir.Call, str, bool]]:
    """Each with its name, and whether it holds a credential."""
    for call in code.index.calls:
        if called_name(call) in _SETTERS and receiver_of(call) is not None and _sets_a_value(code, call):
            written = argument(call, 0, "key", "name")
            name = code.string(written) or last_name(written)
            yield call, name, _CREDENTIALS.within(name, last_name(argument(call, 1, "value"))) and not CSRF.within(name)


def _sets_a_value(code: TracedCode, call: ir.Call) -> bool:
    value, lifetime = argument(call, 1, "value"), code.constant(option(call, "expires", "max_age"))
    clears = (isinstance(value, ir.Const) and not value.value) or (lifetime is not None and lifetime.value == 0)
    return value is not None and not clears and code.callee(call) is None


def _flag(code: TracedCode, call: ir.Call, *names: str) -> str:
    value = option(call, *names)
    if value is None:
        passed_on = any(keyword.name is None for keyword in call.keywords) or len(call.args) >= _POSITIONAL_FLAGS
        in_a_variable = (
            not code.language.has_keyword_arguments and len(call.args) > 2 and not isinstance(call.args[2], ir.Entries)
        )
        return "unknown" if passed_on or in_a_variable else "absent"
    constant = code.constant(value)
    is_a_setting = (
        isinstance(value, ir.Attribute) and last_name(value.value) == "settings"
    )  # the environment may set it
    return "unknown" if constant is None or is_a_setting else "on" if constant.value else "off"


def _sends_a_bare_header(code: TracedCode, call: ir.Call) -> bool:
    is_header = len(call.args) == 2 and (text_of(call.args[0]) or "").lower() == "set-cookie"
    if not is_header or isinstance(call.args[1], ir.Name) or "httponly" in code.lower_text:
        return False
    sent = " ".join(strings_in(call.args[1])).lower()
    return _CREDENTIALS.within(*strings_in(code.unit.body)) and "1970" not in sent and not sent.startswith("mock")
