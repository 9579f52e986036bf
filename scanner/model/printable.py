"""Untrusted text, made safe for a terminal."""

import re

# Control characters other than tab and newline, marks that reorder text, and surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out every character that could move the cursor, set a colour or reorder a line."""
    return _UNSAFE.sub(lambda match: match.group().encode("unicode_escape").decode(), text)


def printable_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
