"""JSON Web Tokens that are trusted without their signature, or for ever."""

import re
from collections.abc import Iterator

from scanner.checks.guards.unseen import has_many_views
from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Confidence
from scanner.program.name_hints import Words
from scanner.program.requirements import is_required
from scanner.program.syntax import argument, called_name, last_name, option, strings_in, text_of

HINTS = ("jwt", "decode(", "unverified", "jsonwebtoken")

_FINDS_THE_USER = Words("verify validate currentuser required")
_VERIFIES = Words("verify authenticate")
_FROM_A_PROVIDER = re.compile(r"id_?token|oidc|openid|oauth")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    calls = code.index.calls
    reads = [
        each for each in calls if code.operation(each, "verifies a token") or code.operation(each, "decodes a token")
    ]
    faults = [(call, _fault(code, call)) for call in reads]
    for index, (call, fault) in enumerate(faults):
        # A first look at the claims, to pick the key that then verifies them, is sound.
        if fault and all(later for _, later in faults[index + 1 :]) and not _is_verified_later(code, call):
            message = f"The token's claims are trusted though {fault}."
            yield subject.claim("unverified-token", call, message, confidence=_confidence(code, call))
        elif not fault and _is_off(code, call, "verify_exp"):
            yield subject.claim("token-never-expires", call, "The token is accepted after it has expired.")
    for call in first(call for call in calls if code.operation(call, "issues a token") and _lacks_expiry(code, call)):
        yield subject.claim("token-never-expires", call, "The token is issued with no expiry.")
    for call in first(_decoded_by_hand(code)):
        yield subject.claim("unverified-token", call, "The token's claims are decoded, but its signature is ignored.")


def _confidence(code: TracedCode, read: ir.Call) -> Confidence:
    """A token that a provider has just sent needs no check, and nor does a look at when one expires."""
    if code.chosen(argument(read, 0)):
        return "high"
    holders = (holder for holder, _ in code.index.onward(read, lambda *_: False))
    fields = {last_name(each) for each in holders if isinstance(each, ir.Attribute | ir.Index)}
    is_a_providers = _FROM_A_PROVIDER.search(code.lower_text) is not None
    was_verified = any(call.row < read.row and _VERIFIES.within(called_name(call)) for call in code.index.calls)
    if is_a_providers or was_verified or (fields and fields <= {"exp", "iat"}):
        return "low"
    # An application reads many tokens that were verified before, so it takes a sign that this one signs a user in.
    is_signing_in = code.index.returns and _FINDS_THE_USER.within(code.name)
    return "medium" if is_signing_in or not has_many_views(code.program, "") else "low"


def _is_verified_later(code: TracedCode, read: ir.Call) -> bool:
    token = ir.dotted_name(argument(read, 0))
    later = (call for call in code.index.calls if call.row > read.row and "verify" in called_name(call).lower())
    return token is not None and any(
        token in map(ir.dotted_name, call.args) and not _fault(code, call) for call in later
    )


def _decoded_by_hand(code: TracedCode) -> Iterator[ir.Call]:
    """`json.loads(b64decode(token.split(".")[1]))`, of a token that the client sent."""
    calls = code.index.calls
    splits = (call for call in calls if called_name(call) == "split" and text_of(argument(call, 0)) == ".")
    for split in (call for call in splits if any(each.tells_who for each in code.chosen(call))):
        holders = [each for each, _ in code.index.onward(split, lambda *_: True) if isinstance(each, ir.Call)]
        if "loads" in map(called_name, holders) and code.words.isdisjoint({"hmac", "verify", "jwt", "digest"}):
            yield from (call for call in holders if called_name(call).endswith("b64decode"))


def _fault(code: TracedCode, call: ir.Call) -> str | None:
    name = called_name(call)
    if code.operation(call, "decodes a token"):
        return f"`{name}` does not check its signature"
    if _is_off(code, call, "verify_signature"):
        return "its signature is not checked"
    if _is_off(code, call, "verify") and not is_required(code.program, code.unit_id.path, "pyjwt 2"):
        return "its signature is not checked before PyJWT 2, which nothing here requires"
    algorithms = option(call, "algorithms")
    if algorithms and "none" in (text.lower() for text in strings_in(code.written(algorithms)[1])):
        return "the algorithm `none`, which has no signature, is accepted"
    listed = code.written(algorithms)[1] if algorithms else None
    if {"HS", "RS"} <= {text[:2] for text in strings_in(listed)}:
        return "one key serves RSA and HMAC, so the public key can sign a token"
    named = (code.written(node)[1] for node in ir.walk(listed) if isinstance(node, ir.Name | ir.Index | ir.Call))
    if "get_unverified_header" in code.text and not code.index.comparisons and "alg" in map(last_name, named):
        return "the token itself picks the algorithm"
    return None


def _is_off(code: TracedCode, call: ir.Call, name: str) -> bool:
    options = option(call, "options")
    literal = options and code.written(options)[1]
    entries = literal.entries if isinstance(literal, ir.Entries) else ()
    value = code.constant(option(call, name) or next((value for key, value in entries if text_of(key) == name), None))
    return value is not None and value.value is False


def _lacks_expiry(code: TracedCode, call: ir.Call) -> bool:
    payload = argument(call, 0, "payload", "claims")
    literal = payload and code.written(payload)[1]
    whole = isinstance(literal, ir.Entries) and all(key is not None for key, _ in literal.entries)
    return whole and len(call.args) < 4 and code.words.isdisjoint({"exp", "expires", "expiry", "options"})
