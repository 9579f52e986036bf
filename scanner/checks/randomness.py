"""Tokens, keys and codes that can be predicted (CWE-330)."""

import re
from collections.abc import Iterator
from itertools import chain

from scanner.checks.development import is_in_file_named
from scanner.checks.purposes import names_given
from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Severity
from scanner.program.name_hints import Words
from scanner.program.syntax import argument, called_name, given_for, last_name, words_in
from scanner.secrets.names import secret_kind

_DRAWS = ("rand", "choice", "sample", "uuid1", "v1(")
_MAKERS = Words("rand random generate gen make unique uid")
HINTS = (*_DRAWS, "generate", "make", "time(", "timemillis", "now(", "b64encode", "hexdigest", "len(sessions")

_NAMES_A_SECRET = re.compile(
    r"token|pass|pw|otp|nonce|salt|csrf|sess|sid|cookie|pin|key|iv|captcha|cvv|code\b|secret|cred|bearer|pepper|one.?time"
)
_SECRET_USES = Words(
    "token tokens password passwd otp nonce salt csrf sessionid cookie pin apikey iv captcha cvv "
    "verificationcode resetcode authcode logincode securitycode invitecode confirmationcode activationcode keygen "
    "onetime"
)
_NEED_ONLY_DIFFER = Words("nonce salt iv cookie captcha")  # or guard too little for anyone to predict them
_OF_ACCOUNTS = Words(
    "user users account member members membership email auth login signin session sessions password reset invite "
    "invitation verification verify confirm confirmation share access api"
)
_BARE = Words("token tokens")
_LABELS = Words("session sessionid sid captcha")
_KEY_THAT_PROVES = Words("session reset activation confirmation verification invite recovery login remember generate")
_SIGNS_IN = re.compile(r"cookie|log.?in|sign.?in|auth|passw|token|sessions\b")
_MAKES_UP_DATA = Words("fake factories")
_ISSUED = Words("token otp sessionid sid apikey")
_DISGUISES = Words("b64encode urlsafe_b64encode sha256 sha512 hexdigest encodeToString md5Hex sha256Hex")
_KNOWN_TO_ALL = Words("user username email")
_UNGUESSABLE = Words("secret key salt pepper password token nonce random uuid settings config")
_PROVES_WHO = Words(
    "otp mfa twofactor verification verify confirmation activation invite invitation forgot reset recovery"
)
_FOR_WHAT = re.compile(r"(?:_for_|_from_|(?<=[a-z])(?:For|From)(?=[A-Z])).*")  # `id_for_token` is an id
_CLOCKS = Words("time now utcnow timestamp currentTimeMillis nanoTime")
_ENCODINGS = Words("str int hex format encode decode strftime isoformat getBytes valueOf toString getEncoder")
_HARMLESS = Words(
    "sleep delay jitter timeout backoff interval index count length color colour expiry age port fake dummy demo "
    "sample ctx username filename"
)


def claims(subject: Subject) -> Iterator[Claim]:
    if _NAMES_A_SECRET.search(subject.code.lower_text):
        yield from first(chain(_predictable(subject), _derived(subject)))


def _predictable(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        name = called_name(call)
        rule = code.operation(call, "is predictable")
        filled = rule and given_for(call, rule.arguments.get("fills", ()))
        if not (rule or _MAKERS.within(name)):
            continue
        purpose = _secret_purpose(code, code.written(filled)[1] if filled else call)
        if purpose and (rule or _returns_a_draw(code, call)):
            message = f"`{purpose}` comes from `{name}`, whose output can be predicted."
            is_lead = _is_a_label(code, purpose) or (name == "choice" and _picks_one_of_several(code, call))
            severity: Severity | None = None if _is_a_credential(subject, purpose) else "low"
            yield subject.claim("weak-random", call, message, severity=severity, confidence="low" if is_lead else None)


def _returns_a_draw(code: TracedCode, call: ir.Call) -> bool:
    """Whether it runs a helper such as `random_string`, whose own names do not say what its result is for."""
    helper = code.other(callee) if (callee := code.callee(call)) else None
    if helper is None or not any(each in helper.lower_text for each in _DRAWS):
        return False
    draws = [each for each in helper.index.calls if helper.operation(each, "is predictable")]
    is_returned = any(helper.name in names_given(helper, each, as_index=True) for each in draws)
    return is_returned and not any(_secret_purpose(helper, each) for each in draws)


def _is_a_credential(subject: Subject, purpose: str) -> bool:
    """A bare token may mark a lock or a job. It is a credential in code about accounts."""
    code = subject.code
    if secret_kind(purpose) in ("password", "key", "token"):
        return True
    if _NEED_ONLY_DIFFER.within(purpose):
        return False
    is_about_accounts = _OF_ACCOUNTS.within(code.unit_id.path, code.unit.symbol, *code.words)
    return is_about_accounts or bool(subject.routes) or not _BARE.ends(purpose)


def _picks_one_of_several(code: TracedCode, choice: ir.Call) -> bool:
    """`choice(keys)` spreads the load over secrets that exist. One is made by choosing many times."""
    is_whole = isinstance(code.index.parent(choice), ir.Assign)
    return is_whole and secret_kind(last_name(argument(choice, 0)).removesuffix("s")) is not None


def _is_a_label(code: TracedCode, name: str) -> bool:
    """A `session_id` or a `captcha_key` may only tell things apart, unless the code around it signs someone in."""
    is_any_key = secret_kind(name) == "maybe" and name.lower().endswith("key") and name != "key"
    return (is_any_key and not _KEY_THAT_PROVES.within(name)) or (
        _LABELS.within(name) and not _SIGNS_IN.search(code.lower_text)
    )


def _derived(subject: Subject) -> Iterator[Claim]:
    """A token that is only the time, a count or the user's name, encoded or hashed with no secret."""
    code = subject.code
    issued = [(each.name, each.value) for each in code.index.stores if each.how in ("variable", "field")]
    issued += [(code.name, each.value) for each in code.index.returns if each.value and code.unit.kind == "function"]
    for name, value in (each for each in issued if _ISSUED.ends(each[0])):
        nodes = list(ir.walk(value))
        written = (code.written(node) for node in nodes if isinstance(node, ir.Name) and not code.chosen(node))
        parts = (value, *(part for owner, part in written if owner is code))
        called = {called_name(node) for node in ir.walk(parts) if isinstance(node, ir.Call)}
        words = words_in(parts)
        if not called <= _CLOCKS | _ENCODINGS | _DISGUISES | {"len"} or not _UNGUESSABLE.isdisjoint(words):
            continue
        if called & _CLOCKS:
            source = "the time"
        elif called & _DISGUISES and (
            not _KNOWN_TO_ALL.isdisjoint(words) or any(_KNOWN_TO_ALL.ends(each.field) for each in code.chosen(value))
        ):
            source = "the user's details"
        elif "len" in called and "sessions" in words:
            source = "a count"
        else:
            continue
        message = f"`{name}` is made from {source}, which can be guessed."
        yield subject.claim("weak-random", value, message, confidence="low" if _is_a_label(code, name) else None)


def _secret_purpose(code: TracedCode, value: ir.Node) -> str | None:
    names = [_FOR_WHAT.sub("", name) for name in names_given(code, value, as_index=True)]
    if _HARMLESS.within(*names) or "cache" in code.unit_id.path or is_in_file_named(code, _MAKES_UP_DATA):
        return None
    # What has been named an id stays one, whatever call it is then given to.
    purpose = next((name for name in names if _is_secret(code, name) or name.endswith(("Id", "_id"))), None)
    return purpose if purpose and _is_secret(code, purpose) else None


def _is_secret(code: TracedCode, name: str) -> bool:
    if name == "key":  # inside a function it is usually a dictionary's
        return code.unit.kind == "statement" or "key" in code.name or _PROVES_WHO.within(code.unit.symbol)
    if name == "code":
        return _PROVES_WHO.within(code.unit.symbol)
    return secret_kind(name) is not None or _SECRET_USES.within(name) or name.lower().endswith("session")
