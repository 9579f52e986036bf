"""Broken hashes where security rests on them, and fast hashes of passwords."""

import re
from collections.abc import Iterator

from scanner.checks.purposes import is_own_cryptography, is_sent_away, names_given
from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Confidence, Severity
from scanner.program.name_hints import ACCOUNT, THROTTLE, Words, is_password
from scanner.program.syntax import called_name, chain_names, given_for, last_name, option, words_in

HINTS = ("md5", "md4", "md2", "sha", "hashlib.new", "createhash")

_NAMES_A_HASH = re.compile(r"md[245]|sha(?![a-z])|hashlib\.new|createhash")
_BROKEN = frozenset({"md2", "md4", "md5", "sha", "sha1"})
_FAST = _BROKEN | {"sha224", "sha256", "sha384", "sha512", "sha3256", "sha3512"}
_SECURITY = Words(
    "password passwd pwd token secret signature sign session auth credential credentials otp otps sensitive reset salt "
    "nonce csrf apikey sharecode invitecode"
)
_HARMLESS = Words(
    "etag cache checksum gravatar avatar fingerprint filename color colour bucket shard dedupe unique pwned"
)
_SETTINGS = Words("cfg conf config settings options env")
_CREDENTIALS = Words("token otp sessionid apikey sharecode invitecode resetcode")
_UNGUESSABLE = Words("urandom random uuid bytes secret token key")
_KEEPS = Words(
    "hash hashed hashing encrypt check verify validate compare equal equals matches set save store create insert "
    "execute register change"
)
_FEEDS = ("update", "digest", "Write")
_STRETCHING = Words("bcrypt scrypt argon pbkdf pwned")
_TOO_FAST = "A password is hashed with {}, which allows billions of guesses a second."


def claims(subject: Subject) -> Iterator[Claim]:
    if _NAMES_A_HASH.search(subject.code.lower_text):
        yield from first(_weak(subject))
    if subject.routes and subject.takes_a_password:
        yield from first(_in_helpers(subject))


def _in_helpers(subject: Subject) -> Iterator[Claim]:
    """A typed password that is handed to a function whose own names do not say what it hashes."""
    codes = reach(subject.code)
    for code in codes[1:]:
        for call in code.index.calls:
            algorithm = _algorithm(code, call)
            hashed = _hashed(code, call) if algorithm else ()
            if algorithm and any(is_password(each.field) for value in hashed for each in code.chosen(value)):
                is_stretched = any(map(_stretches, codes))
                if not is_stretched and not any(_weak(Subject(code.other(code.unit_id), (), subject.access))):
                    message = _TOO_FAST.format(algorithm.upper())
                    site = code.site(call)
                    yield subject.claim("fast-password-hash", site, message, subject.entry(), confidence="high")


def _weak(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        algorithm = _algorithm(code, call)
        if algorithm is None:
            continue
        hashed, given = _hashed(code, call), list(names_given(code, call))
        taken = [name for node in ir.walk(hashed) if (name := last_name(node))]
        taken += [each.field for value in hashed for each in code.chosen(value)]
        if any(map(is_password, taken)) or any(is_password(name.lower().replace("hash", "")) for name in given):
            if not _stretches(code):
                message = _TOO_FAST.format(algorithm.upper())
                is_kept = any(map(code.chosen, hashed)) or _is_kept(code, call, given)
                severity: Severity | None = None if is_kept else "low"
                confidence = _confidence(code, call, hashed)
                yield subject.claim("fast-password-hash", call, message, severity=severity, confidence=confidence)
        elif algorithm in _BROKEN and _is_for_security(subject, taken, given):
            message = f"{algorithm.upper()} is broken, and is used here for security."
            severity = None if _is_forgeable(taken, given) else "low"
            yield subject.claim("weak-hash", call, message, severity=severity)


def _confidence(code: TracedCode, call: ir.Call, hashed: tuple[ir.Expr, ...]) -> Confidence:
    """The harm is to users' passwords. The app's own, from its settings, is hashed to make a key or to sign in."""
    if is_sent_away(code, call):
        return "low"
    if any(map(code.chosen, hashed)):
        return "high"
    passwords = [node for node in ir.walk(hashed) if isinstance(node, ir.Attribute) and is_password(node.name)]
    return "low" if passwords and all(_SETTINGS.within(*chain_names(each)) for each in passwords) else "medium"


def _is_kept(code: TracedCode, call: ir.Call, given: list[str]) -> bool:
    """Whether the digest is what this app stores or compares, and not what another service wants to be sent."""
    holders = [holder for holder, _ in code.index.onward(call, lambda *_: True)]
    is_compared = any(isinstance(each, ir.Binary) and each.op in ("==", "!=") for each in holders)
    targets = (target for each in holders if isinstance(each, ir.Assign) for target in each.targets)
    called = (called_name(each) for each in holders if isinstance(each, ir.Call) and called_name(each) not in _FEEDS)
    is_a_field = any(isinstance(each, ir.Attribute) for each in targets)
    is_a_helper = code.name in given and (is_own_cryptography(code) or ACCOUNT.within(code.unit.symbol))
    return is_compared or is_a_field or is_a_helper or _KEEPS.within(*called, code.name) or ACCOUNT.within(*given)


def _is_forgeable(taken: list[str], given: list[str]) -> bool:
    """Whether the digest is handed out as a credential, with nothing unguessable in it."""
    return any(map(_CREDENTIALS.ends, given)) and not _UNGUESSABLE.within(*taken)


def _stretches(code: TracedCode) -> bool:
    """`hashpw` is bcrypt's, but a project may give that name to any hash of its own."""
    by_bcrypt = any(called_name(call) == "hashpw" and not code.callee(call) for call in code.index.calls)
    return by_bcrypt or _STRETCHING.within(*code.words, code.name)


def _is_for_security(subject: Subject, taken: list[str], given: list[str]) -> bool:
    code = subject.code
    if _HARMLESS.within(*given, *taken, code.name) or THROTTLE.within(*given, code.unit.symbol):
        return False
    # A handler is read whole; elsewhere only the names that the value goes by count.
    return _SECURITY.within(*given, *taken, code.name, *(code.words if subject.routes else ()))


def _algorithm(code: TracedCode, call: ir.Call) -> str | None:
    rule = code.operation(call, "hashes")
    named = rule and (code.string(given_for(call, rule.arguments.get("algorithm", ()))) or code.library(call.callee))
    algorithm = next(
        filter(_FAST.__contains__, re.sub("[-_]|(?:DigestAs)?Hex$|Digest$", "", named or "").lower().split(".")), None
    )
    if algorithm is None:
        return None
    # A keyed hash does not rest on collisions.
    keyed = any(isinstance(outer, ir.Call) and "hmac" in words_in(outer.callee) for outer in code.index.around(call))
    excused = code.constant(option(call, "usedforsecurity"))
    return None if keyed or "pbkdf" in code.lower_text or (excused and not excused.value) else algorithm


def _hashed(code: TracedCode, call: ir.Call) -> tuple[ir.Expr, ...]:
    """What goes into the hash: the call's arguments, and those of each `update`."""
    holders = (holder for holder, _ in code.index.onward(call, lambda each, part: part is each.callee))
    updates = [holder for holder in holders if isinstance(holder, ir.Call) and called_name(holder) in _FEEDS]
    return tuple(value for each in (call, *updates) for value in each.args)
