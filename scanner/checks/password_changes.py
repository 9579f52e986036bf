"""Changing and resetting passwords without proof of who asks."""

from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.missing_guard import is_reached_by_secret
from scanner.checks.subject import Subject, described
from scanner.dataflow.traced_code import reach
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.name_hints import RECOVERY, Words
from scanner.program.syntax import strings_in, text_of

_CURRENT = Words("old current existing previous")
_OTHER_PROOF = Words("code otp pin answer token")
_HOST_HEADERS = Words("host origin")


def link_from_the_request(subject: Subject) -> Iterator[Claim]:
    for code in reach(subject.code):
        for string in code.index.strings:
            link = code.index.parent(string)
            if (
                isinstance(link, ir.Concat | ir.Binary)
                and "/" in (text_of(string) or "")
                and RECOVERY.within(*strings_in(link))
            ):
                for source in (
                    each for each in code.chosen(link) if each.channel == "header" and _HOST_HEADERS.ends(each.field)
                ):
                    message = f"The reset link points to the site that {described(source)} names."
                    yield subject.claim("reset-link-from-request", code.site(link), message, subject.entry())


def unproven_change(subject: Subject) -> Iterator[Claim]:
    route, fields = subject.route, [each.field for each in subject.chosen]
    write = first_effect(subject.code, "writes")
    if write is None or _CURRENT.within(*fields) or _OTHER_PROOF.within(*fields) or is_reached_by_secret(subject):
        return
    steps = (subject.entry(), Step(write.site, "the new password is stored"))
    if (
        subject.is_named(RECOVERY)
        and not route.guards
        and not subject.knows_user
        and "session" not in subject.code.text
    ):
        message = f"{route.label} sets an account's password with no proof that the caller owns the account."
        yield subject.claim("unproven-password-reset", subject.code.head, message, *steps)
    elif (
        (len(route.guards) == 1 or (not route.guards and subject.knows_user))
        and not route.has("authorization")
        and not subject.is_named(RECOVERY)
    ):
        message = f"{route.label} sets a new password without asking for the current one."
        yield subject.claim("unconfirmed-password-change", subject.code.head, message, *steps)
