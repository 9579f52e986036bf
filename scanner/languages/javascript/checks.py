"""JavaScript's own checks, and escaping that stops at the first match."""

import re
from collections.abc import Iterator

from scanner.checks import Check
from scanner.checks.subject import Subject
from scanner.languages.javascript.defences import DEFENCE_CHECKS
from scanner.languages.javascript.markup import MARKUP_CHECKS
from scanner.languages.javascript.semantics.replacements import replaces_once
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.outline import outline_of
from scanner.program.syntax import called_name, text_of

# By rule: the characters that matter, and what escaping puts in their place.
_ESCAPES = {
    "partial-html-escaping": ("<\"'", re.compile(r"&(?:lt|quot|apos|#(?:0?3[49]|60|x2[27]|x3[cC]));")),
    "partial-sql-escaping": ("'", re.compile(r"(?:\$1)?''(?:\$[12])?")),
}


def _partial_escapes(subject: Subject) -> Iterator[Claim]:
    for call in outline_of(subject.code.unit).calls:
        if called_name(call) == "replace" and len(call.args) == 2 and replaces_once(call):
            old, new = call.args
            sought = text_of(old.args[0] if isinstance(old, ir.Call) else old) or ""
            for rule, (characters, escaped) in _ESCAPES.items():
                found = next((each for each in characters if each in sought), None)
                if found and not sought.startswith("^") and escaped.fullmatch(text_of(new) or ""):
                    site = subject.code.site(new)
                    yield subject.claim(rule, site, f"`replace` escapes only the first `{found}`, and leaves the rest.")


CHECKS = (
    *MARKUP_CHECKS,
    Check(_partial_escapes, ("&lt;", "&quot;", "&apos;", "&#", "''\"", "''`", "\\'\\'", "''$")),
    *DEFENCE_CHECKS,
)
