"""Lists of private addresses that are written by hand, and leave out a way to reach one."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject
from scanner.model.findings import Claim

HINTS = ("168", "127.0.0.1")

_RANGES = re.compile(r"192\\*\.168|\b192\b.*\b168\b")
_REFUSES_LOOPBACK = re.compile(r"""(?s)127\.0\.0\.1.*\bthrow .*(?i:not allowed|blocked|forbidden|denied|ssrf)""")
_IS_A_FILTER = re.compile(r"(?i)ssrf|is_?(?:private|internal|reserved|blocked)|(?:blocked|denied|forbidden|disallowed)")
_OF_A_TARGET = re.compile(r"(?i)ssrf|hostname|\bnew URL\(|\bfetch\(|\blookup\(")
_BY_A_LIBRARY = re.compile(r"ipaddr|ip-address|BlockList|netmask|(?i:cidr|subnet|inrange)")
# What each gap lets through, and the sign that it is closed. `URL` writes a mapped address in hexadecimal.
_GAPS = {
    "`169.254.169.254`, where clouds keep credentials": re.compile(r"\b169\b"),
    "`0.0.0.0`": re.compile(r"""0\\*\.0\\*\.0\\*\.0|["'^|(]0\\*\.|== ?0\b"""),
    "`[::ffff:7f00:1]`, which is 127.0.0.1": re.compile(
        r"""(?is)\A(?=.*f(?:fff|\{4))(?=.*(?:, ?16\)|a-f|7f|0x|ffff:?["']\)(?:\) \{?\s*return true| \|\|)))"""
    ),
}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    rows = [row for row, text in enumerate(code.unit.text) if _RANGES.search(text)]
    if not rows and _REFUSES_LOOPBACK.search(code.text) and "hostname" in code.text:
        rows = [
            row
            for row, text in enumerate(code.unit.text)
            if "127.0.0.1" in text and "!=" not in text and "(!" not in text
        ]
    if not rows:
        return
    file = "\n".join(row for unit in code.program.scope(code.unit_id.path).units.values() for row in unit.text)
    gaps = [gap for gap, closed in _GAPS.items() if not closed.search(file)]
    is_a_list = bool(re.search(r"\b(?:10|127)\b", code.text)) and not _BY_A_LIBRARY.search(file)
    if gaps and is_a_list:
        is_a_filter = _IS_A_FILTER.search(file) or _REFUSES_LOOPBACK.search(code.text)
        message = f"This list of private addresses lets through {' and '.join(gaps)}."
        is_shown = is_a_filter and _OF_A_TARGET.search(file)
        yield subject.claim("partial-address-filter", rows[0], message, confidence=None if is_shown else "low")
