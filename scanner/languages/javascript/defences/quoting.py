"""A function that quotes text for SQL, and leaves the quotes that it holds."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.syntax import text_of

HINTS = ("escape", "quote", "wrap")

_QUOTES = re.compile(
    r"(?i)_?(?:escape|quote|wrap)_?(?:sql)?(?:id|ident\w*|table|column|literal|string|value)?(?:name)?"
)
_OF_SQL = re.compile(r"(?i)sql|dialect|postgres|\bpg\b")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if not _QUOTES.fullmatch(code.name) or any(code.index.calls) or not code.unit.parameters:
        return
    for returned in code.index.returns:
        match _parts(returned.value):
            case [opening, ir.Name(), closing] if text_of(opening) == text_of(closing) in ('"', "'", "`"):
                if _OF_SQL.search(f"{code.unit_id.path} {code.unit.symbol}"):
                    message = f"`{code.name}` puts quotes around the text, and does not double those inside it."
                    yield subject.claim("unescaped-sql-quoting", returned, message)


def _parts(text: ir.Expr | None) -> list[ir.Expr]:
    if isinstance(text, ir.Binary) and text.op == "+":
        return [*_parts(text.left), text.right]
    return (
        [part for part in text.parts if text_of(part) != ""] if isinstance(text, ir.Concat) else [text] if text else []
    )
