"""WebSocket handlers that accept a connection from any site's page (CWE-1385)."""

from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.model import ir
from scanner.model.findings import Claim

HINTS = ("def check_origin",)


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    answers = [each.value for each in code.index.returns] if code.name == "check_origin" else []
    always = bool(answers) and all(isinstance(each, ir.Const) and each.value is True for each in answers)
    if always and code.parent and not code.index.branches:
        yield subject.claim("open-socket", code.head, "The WebSocket accepts connections from any site's page.")
