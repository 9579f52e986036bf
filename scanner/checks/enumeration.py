"""Replies that tell which accounts exist (CWE-204)."""

import re
from collections.abc import Iterator

from scanner.checks.guards.refusals import ending, has_status
from scanner.checks.subject import Subject
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.name_hints import Words
from scanner.program.syntax import text_of, words_in

_UNKNOWN_ACCOUNT = re.compile(
    r"\b(?:user|username|account|e-?mail)\b[^.]{0,40}?"
    r"(?:not found|(?:not|n't) (?:exist|registered|recogni)|unknown|not in our)"
    r"|\b(?:no such|unknown|invalid|incorrect|wrong|no) (?:user|username|account)\b(?! (?:or|and|format|id|data))"
    r"|\b(?:no such|unknown|unregistered) e-?mail|(?:not|n't) (?:recogni[sz]e|find) (?:\w+ )?(?:user|account|e-?mail)",
    re.IGNORECASE,
)
_WRONG_PASSWORD = re.compile(
    r"(?:wrong|incorrect|invalid|bad) password(?:\W*| for\b.*)|(?:the )?password (?:is )?(?:wrong|incorrect)\W*", re.I
)
_WRONG_EMAIL = re.compile(r"(?:wrong|incorrect|invalid|unknown) e-?mail(?: address)?\W*", re.IGNORECASE)
_LOGGERS = Words("log logger logging print console")


def told_apart(subject: Subject) -> Iterator[Claim]:
    for code in reach(subject.code):
        # By itself, "invalid email" may be about the address's form.
        blames_password = any(_WRONG_PASSWORD.fullmatch(text_of(string) or "") for string in code.index.strings)
        for string in code.index.strings:
            text = (text_of(string) or "")[:200].replace("_", " ")
            if (
                (_UNKNOWN_ACCOUNT.search(text) or (blames_password and _WRONG_EMAIL.fullmatch(text)))
                and not re.search("(?i)pass|credential", text)
                and not is_logged(code, string)
            ):
                message = "The reply says that the account does not exist, which tells an attacker which ones do."
                yield subject.claim("user-enumeration", code.site(string), message, subject.entry())
    for branch in subject.code.index.branches:
        test = branch.node.test
        absent = (
            test.operand
            if isinstance(test, ir.Unary)
            else test.left
            if isinstance(test, ir.Binary) and test.op == "is"
            else None
        )
        if (
            isinstance(absent, ir.Name)
            and absent.id in ("user", "account")
            and has_status(ending(branch.node.then), 404)
        ):
            message = "The reply's status says that the account does not exist, which tells an attacker which ones do."
            yield subject.claim("user-enumeration", branch.node, message, subject.entry())
    for code in reach(subject.code):
        for string in (each for each in code.index.strings if _blames_only_the_password(code, each)):
            message = "The reply says that only the password is wrong, which tells an attacker that the account exists."
            yield subject.claim("user-enumeration", code.site(string), message, subject.entry())


def _blames_only_the_password(code: TracedCode, string: ir.Const) -> bool:
    """Whether it is said of a known account alone, while an unknown one gets its answer from another branch."""
    if not _WRONG_PASSWORD.fullmatch((text_of(string) or "")[:200].replace("_", " ")) or is_logged(code, string):
        return False
    own = next((outer for outer in code.index.around(string) if isinstance(outer, ir.If)), None)
    if own is not None and isinstance(own.test, ir.Binary) and own.test.op in ("and", "or"):
        return False
    others = (branch.node.test for branch in code.index.branches if branch.node is not own)
    return any(
        not {"user", "username", "account"}.isdisjoint(words_in(test)) and not code.tells_who(test) for test in others
    )


def is_logged(code: TracedCode, string: ir.Const) -> bool:
    calls = (outer for outer in code.index.around(string) if isinstance(outer, ir.Call))
    return any(not _LOGGERS.isdisjoint(words_in(call.callee)) for call in calls)
