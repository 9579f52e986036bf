"""Tells a sign-in from a password change or a reset, and checks each. Guessing without limit is checked here."""

from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.enumeration import is_logged, told_apart
from scanner.checks.password_changes import link_from_the_request, unproven_change
from scanner.checks.sessions import chosen_session, kept_session
from scanner.checks.subject import Subject, first
from scanner.dataflow.inputs import WHOLE
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Severity, Step
from scanner.program.name_hints import ACCOUNT, LOGIN, RECOVERY, THROTTLE, Words, is_password
from scanner.program.syntax import called_name, last_name, text_of

_SHORT_CODES = Words("otp totp pin resetcode verificationcode mfacode smscode otpcode")
_SECOND_FACTOR = Words("otp totp mfa fa twofactor")
_PASSWORD = Words("password passwd chpasswd pwd pw")
_SIGNING_UP = Words("register registration signup")
_CREATING = Words("create")
_ACCOUNT_KEYS = ("pk", "id", "username", "email")
_VERIFYING = Words("sign signed signer signing unsign signature serializer verify hmac jwt")
_NAMES_AN_ACCOUNT = Words("user username email userid uid")


def claims(subject: Subject) -> Iterator[Claim]:
    code, guards = subject.code, subject.route.guards
    takes_password = subject.takes_a_password or _stores_a_typed_password(code)
    is_sign_in = subject.is_named(LOGIN)
    sets_password = takes_password and (subject.is_named(_PASSWORD) or subject.is_named(RECOVERY)) and not is_sign_in
    check = first_effect(code, "checks a password") if takes_password or is_sign_in else None
    if check and not takes_password and check.site.unit_id != code.unit_id:
        return  # signing in through another provider, by code that passwords share
    # Behind a guard, a password check only confirms a user who is already known.
    if check and not sets_password and (not guards or (is_sign_in and _is_own_check(subject))):
        if is_sign_in or not _adds_an_account(subject):
            yield from _signing_in(subject, Step(check.site, "the password is checked here"))
    elif subject.is_named(RECOVERY) and not guards and not takes_password:
        yield from first(told_apart(subject))
        yield from first(link_from_the_request(subject))
    elif sets_password and not check:
        yield from unproven_change(subject)
    if not check and not guards:
        yield from _guessable_code(subject)
        yield from first(() if takes_password else _unproven_sign_in(subject))
    yield from first(chosen_session(subject))


def _signing_in(subject: Subject, check: Step) -> Iterator[Claim]:
    code, route = subject.code, subject.route
    if not subject.always("throttle") and not _limits_attempts(code):
        message = f"{route.label} checks passwords with no limit on attempts."
        is_an_account = subject.is_named(LOGIN) or any(_NAMES_AN_ACCOUNT.ends(it.field) for it in subject.chosen)
        severity: Severity | None = None if is_an_account else "low"
        yield subject.claim("unthrottled-login", code.head, message, subject.entry(), check, severity=severity)
    yield from first(kept_session(subject, check))
    yield from first(told_apart(subject))
    channels = {each.channel for each in subject.chosen if is_password(each.field)}
    if channels and channels <= {"query", "path"} and "query apart from body" in route.traits:
        yield subject.claim("password-in-url", code.head, f"{route.label} takes the password in the URL.", check)


def _unproven_sign_in(subject: Subject) -> Iterator[Claim]:
    """The client names an account, sends nothing else, and is signed in to it."""
    code = subject.code
    fields = {each.field for each in subject.chosen} - {WHOLE, "next"}
    if not fields or not (
        all(map(_NAMES_AN_ACCOUNT.ends, fields)) or (len(fields) == 1 and _is_taken_for_a_name(code))
    ):
        return
    for call in code.index.calls:
        takes_an_input = call.args and code.operation(call, "signs in") and code.inputs(call.args[-1])
        if takes_an_input and not subject.knows_user and not first_effect(code, "writes"):
            message = f"{subject.route.label} signs the client in to whichever account it names, with no proof."
            yield subject.claim("unproven-sign-in", call, message, subject.entry())


def _is_taken_for_a_name(code: TracedCode) -> bool:
    """Whether an account is looked up by the id or name in a value that the client sent, with nothing verified."""
    keys = (each for each in code.index.stores if each.how == "keyword" and each.name in _ACCOUNT_KEYS)
    return "login" in code.text and any(code.chosen(each.value) for each in keys) and _VERIFYING.isdisjoint(code.words)


def _stores_a_typed_password(code: TracedCode) -> bool:
    setters = (call for call in code.index.calls if called_name(call) == "set_password")
    return any(code.chosen(given) for call in setters for given in call.args)


def _adds_an_account(subject: Subject) -> bool:
    """A sign-up may go on to sign the new user in, with the password that they have just chosen."""
    write = first_effect(subject.code, "writes")
    inserts = write is not None and ACCOUNT.ends(write.subject) and "insert into" in subject.code.lower_text
    return inserts or subject.is_named(_SIGNING_UP) or (write is not None and subject.is_named(_CREATING))


def _guessable_code(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    own_names = ("code",) if subject.is_named(_SECOND_FACTOR) else ("answer",) if subject.is_named(RECOVERY) else ()
    sent = {each.field for each in subject.chosen if _SHORT_CODES.ends(each.field) or each.field in own_names}
    if not sent or subject.always("throttle"):
        return
    tests = (branch.node.test for branch in code.index.branches)
    tests = (test.operand if isinstance(test, ir.Unary) else test for test in tests)
    checks = (test for test in tests if isinstance(test, ir.Binary | ir.Call))
    test = next((test for test in checks if any(each.field in sent for each in code.inputs(test))), None)
    if test is not None and not _limits_attempts(code):
        message = f"{subject.route.label} checks a short code with no limit on attempts."
        step = Step(code.site(test), "the code is checked here")
        yield subject.claim("unthrottled-login", code.head, message, subject.entry(), step)


def _is_own_check(subject: Subject) -> bool:
    """Whether the route's only guard is the refusal of a failed sign-in."""
    return all(guard.scope == "handler" for guard in subject.route.protections if guard.name in subject.route.guards)


def _limits_attempts(code: TracedCode) -> bool:
    return any("429" in each.text or _names_a_limit(each) for each in reach(code))


def _names_a_limit(code: TracedCode) -> bool:
    calls = map(called_name, code.index.calls)  # whole, since neither word of `rate_limit` tells alone
    return THROTTLE.within(*code.words, *calls) and not _only_logs(code)


def _only_logs(code: TracedCode) -> bool:
    """Whether "login attempt" and the like are only words in its log entries."""
    names = (last_name(node) for node in ir.walk(code.unit.body) if isinstance(node, ir.Name | ir.Attribute))
    keywords = (store.name for store in code.index.stores)
    said = (text_of(string) or "" for string in code.index.strings if not is_logged(code, string))
    return not THROTTLE.within(*names, *keywords, *said)
