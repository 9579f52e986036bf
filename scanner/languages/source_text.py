"""A file's text with its comments erased, from which each unit's text is cut."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from scanner.languages.suppressions import read_suppression
from scanner.model.ir import Suppression

# Decoded source holds no NUL, so it marks what is erased and keeps every offset valid.
_ERASE = bytes(byte if byte == ord("\n") else 0 for byte in range(256))
_AFTER_A_CALL = b" \t\0]};,"
_STRING_OR_BRACKET = re.compile(
    rb"""(?s:(\"\"\"|\'\'\'|`)(?:\\.|.)*?(?:\1|\Z))|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?|[()]"""
)
_CODE = re.compile(rb"[^\s\0]")


class Hole(NamedTuple):
    """A span that belongs to another unit, and what stands in for it."""

    start: int
    end: int
    placeholder: str = ""


class Excerpt(NamedTuple):
    text: tuple[str, ...]
    lines: tuple[int, ...]


class SourceText:
    def __init__(self, text: str) -> None:
        self.data = text.encode(errors="replace")
        self.line_count = text.count("\n") + (not text.endswith("\n") and bool(text))
        self.broken_lines: list[int] = []  # syntax errors that were patched over before parsing
        self._code = bytearray(self.data)
        self._verbatim: set[int] = set()
        self._directives: list[tuple[int, int]] = []

    def erase(self, start: int, end: int) -> None:
        self._code[start:end] = self.data[start:end].translate(_ERASE)

    def erase_docstring(self, start: int, end: int, first_line: int, last_line: int) -> None:
        self.erase(start, end)
        self._verbatim.difference_update(range(first_line, last_line))

    def erase_comment(self, start: int, end: int) -> None:
        self.erase(start, end)
        if b"flawdash:" in self.data[start:end].lower():
            self._directives.append((start, end))

    def keep_verbatim(self, first_line: int, last_line: int) -> None:
        """These lines end inside a string, where blanks are part of the value."""
        self._verbatim.update(range(first_line, last_line))

    def excerpt(self, start: int, end: int, line: int, holes: Sequence[Hole] = ()) -> Excerpt:
        """The code from byte `start`, which is on `line`, to byte `end`."""
        code = self._code
        indent = start
        while indent and code[indent - 1] in b" \t":
            indent -= 1
        position = indent if not indent or code[indent - 1] == ord("\n") else start
        kept = bytearray()
        for hole in holes:
            kept += code[position : hole.start]
            kept += hole.placeholder.encode()
            kept += b"\n" * code.count(b"\n", hole.start, hole.end)
            position = hole.end
        kept += code[position:end]
        text, lines = [], []
        for number, row in enumerate(kept.replace(b"\0", b"").decode(errors="replace").split("\n"), line):
            if number in self._verbatim or (row := row.rstrip()):
                text.append(row)
                lines.append(number)
        return Excerpt(tuple(text), tuple(lines))

    def suppressions(self) -> tuple[Suppression, ...]:
        found = []
        line, counted, following = 1, 0, 0
        for start, end in sorted(set(self._directives)):
            before = self._code[self._code.rfind(b"\n", 0, start) + 1 : start]
            # JSX wraps a comment in braces, which are not the code that it is about.
            wrapped = before.strip() == b"{" and self._code[end : end + 1] == b"}"
            if following < end + wrapped:
                code = _CODE.search(self._code, end + wrapped)
                following = code.start() if code else len(self._code)
            target = max(counted, start if _CODE.search(before) and not wrapped else following)
            line, counted = line + self.data.count(b"\n", counted, target), target
            comment = self.data[start:end].decode(errors="replace")
            found.append(read_suppression(comment, line))
            # A formatter that wraps a call leaves its comment after the closing bracket.
            last = start - len(before) + len(before.rstrip(_AFTER_A_CALL)) - 1
            if found[-1] and found[-1].reason and (spanned := self._lines_spanned.get(last)):
                found.append(read_suppression(comment, line - spanned))
        return tuple(dict.fromkeys(filter(None, found)))

    @cached_property
    def _lines_spanned(self) -> dict[int, int]:
        """By the position of each closing bracket, how many lines above it was opened."""
        spans, opened, line, counted = {}, [], 0, 0
        for token in _STRING_OR_BRACKET.finditer(self._code):
            line, counted = line + self._code.count(b"\n", counted, token.start()), token.start()
            if token[0] == b"(":
                opened.append(line)
            elif token[0] == b")" and opened:
                spans[token.start()] = line - opened.pop()
        return spans


def hash_comment_suppressions(text: str) -> tuple[Suppression, ...]:
    """For formats whose only comments run from a `#` to the end of the line."""
    source = SourceText(text)
    for comment in re.finditer(rb"(?<!\S)#.*", source.data):
        source.erase_comment(*comment.span())
    return source.suppressions()
