"""Passwords, card numbers and reset tokens in a reply (CWE-200)."""

from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.missing_guard import unguarded_effect
from scanner.checks.records import is_returned
from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.name_hints import PRIVATE_FIELD, RECOVERY, Words, is_stored_password
from scanner.program.syntax import called_name

_SHOWN_TO_USERS = Words("salary diagnosis iban")
_ONE_TIME = Words("token otp pin resetcode resetlink reseturl temppassword temporarypassword")


def claims(subject: Subject) -> Iterator[Claim]:
    yield from first(_exposed(subject))


def _exposed(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    shown = first_effect(code, "shows private data")
    # A missing guard is reported already, but no guard makes it right to put a stored password in the reply.
    needs_more = shown and is_stored_password(shown.subject) and shown.site.unit_id == code.unit_id
    is_secret = shown and (is_stored_password(shown.subject) or _is_too_private(subject, shown.subject))
    if shown and is_secret and (needs_more or not unguarded_effect(subject)):
        site = shown.site if shown.site.unit_id == code.unit_id else code.head
        steps = (subject.entry(), Step(shown.site, f"`{shown.subject}` is read from the record"))
        yield subject.claim("data-exposure", site, f"The reply holds the stored `{shown.subject}`.", *steps)
    if subject.is_named(RECOVERY) and not subject.route.guards:
        for use in _reset_tokens_shown(code):
            message = "The password reset token is shown to whoever asks, instead of being sent to the account's owner."
            yield subject.claim("reset-token-exposure", use, message, subject.entry())


def _is_too_private(subject: Subject, field: str) -> bool:
    """A salary or a diagnosis is what some apps exist to show to their users, and a role may be meant to see more."""
    if not subject.route.guards:
        return PRIVATE_FIELD.ends(field)
    return (
        PRIVATE_FIELD.ends(field)
        and not _SHOWN_TO_USERS.ends(field)
        and not subject.always("authorization", "ownership")
    )


def _reset_tokens_shown(code: TracedCode) -> Iterator[ir.Node]:
    for binding in code.index.bindings:
        is_new = isinstance(binding.value, ir.Call | ir.Slice | ir.Concat) and not code.chosen(binding.value)
        if is_new and _ONE_TIME.ends(binding.name) and "csrf" not in binding.name:
            yield from (use for use in binding.uses if is_returned(code, use) or _is_flashed(code, use))
    issued = {store.name for store in code.index.stores if store.how == "field" and _ONE_TIME.ends(store.name)}
    for store in code.index.stores:
        if isinstance(store.value, ir.Attribute) and store.value.name in issued and is_returned(code, store.value):
            yield store.value


def _is_flashed(code: TracedCode, value: ir.Node) -> bool:
    return any(isinstance(outer, ir.Call) and called_name(outer) == "flash" for outer in code.index.around(value))
