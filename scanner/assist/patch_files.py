"""Applies a model's edits to a file's bytes, and writes the change as a diff that gives no secret away."""

import codecs
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from scanner.judges.reply import UnreadableReply
from scanner.model.errors import InputError
from scanner.secrets import MASK
from scanner.sources.snapshot import decode_source

_CONTEXT = 3


class Edit(NamedTuple):
    first: int  # line numbers, both included
    last: int
    lines: tuple[str, ...]


class Line(NamedTuple):
    data: bytes  # with its ending
    shown: str
    is_secret: bool = False


class Hunk(NamedTuple):
    head: str
    lines: tuple[tuple[str, Line], ...]  # each after its sign
    is_anchored: bool  # by a line after the change, or by the file's end, as plain `git apply` demands


class PatchableFile:
    def __init__(self, path: str, data: bytes, masked: Sequence[str]) -> None:
        """`masked` is its text, line for line, as a model or a page may show it."""
        if b"\0" in data or b"\r" in data.replace(b"\r\n", b""):
            raise InputError(f"git cannot patch {path} line by line: save it as UTF-8, with LF or CRLF")
        self.path = path
        self._is_utf8 = data.decode(errors="ignore").encode() == data
        rows = zip(data.splitlines(keepends=True), masked, decode_source(data).split("\n"), strict=False)
        self.lines = [Line(raw, shown, shown != text) for raw, shown, text in rows]

    def edited(self, edits: Sequence[Edit]) -> list[Line]:
        """Raises `UnreadableReply` for edits that cannot be made."""
        mark = codecs.BOM_UTF8 if self.lines[0].data.startswith(codecs.BOM_UTF8) else b""
        old = [self.lines[0]._replace(data=self.lines[0].data.removeprefix(mark)), *self.lines[1:]]
        new, done = list[Line](), 0
        for edit in sorted(edits):
            if edit.first <= done:
                raise UnreadableReply(f"edits line {edit.first} of {self.path} twice")
            new += [*old[done : edit.first - 1], *self._replacing(old[edit.first - 1 : edit.last], edit.lines)]
            done = edit.last
        new += old[done:]
        ending = _ending(old[0]) or b"\n"
        new = [line if _ending(line) else line._replace(data=line.data + ending) for line in new]
        if new and not _ending(old[-1]):
            new[-1] = new[-1]._replace(data=new[-1].data.rstrip(b"\r\n"))
        if new:
            new[0] = new[0]._replace(data=mark + new[0].data)
        return [line for line in new if line.data]

    def _replacing(self, old: list[Line], written: Sequence[str]) -> Iterator[Line]:
        """A line that the model repeats keeps its own bytes, and so its secret."""
        unused = list(old)
        for text in written:
            if kept := next((line for line in unused if line.shown == text), None):
                unused.remove(kept)
                yield kept
            elif MASK in text:
                raise UnreadableReply(f"rewrites a line of {self.path} around a masked secret")
            elif not (self._is_utf8 or text.isascii()):
                raise UnreadableReply(f"adds more than ASCII to {self.path}, which is not UTF-8")
            else:
                yield Line(text.encode() + _ending(old[0]), text)


def _ending(line: Line) -> bytes:
    return line.data[len(line.data.rstrip(b"\r\n")) :]


def hunks_of(old: Sequence[Line], new: Sequence[Line]) -> list[Hunk]:
    """Context stops short of any line that holds a secret."""
    opcodes = SequenceMatcher(None, [line.data for line in old], [line.data for line in new]).get_opcodes()
    groups: list[list[tuple[int, int, int, int]]] = []
    for _, start, stop, new_start, new_stop in (each for each in opcodes if each[0] != "equal"):
        between = old[groups[-1][-1][1] : start] if groups else ()
        if not groups or len(between) > 2 * _CONTEXT or any(line.is_secret for line in between):
            groups.append([])
        groups[-1].append((start, stop, new_start, new_stop))
    return [_hunk(old, new, group) for group in groups]


def _hunk(old: Sequence[Line], new: Sequence[Line], changes: list[tuple[int, int, int, int]]) -> Hunk:
    (first, _, new_first, _), last = changes[0], changes[-1][1]
    before, after = _open_lines(old[:first][::-1]), _open_lines(old[last:])
    lines, done = list[tuple[str, Line]](), first - before
    for start, stop, new_start, new_stop in changes:
        for sign, run in ((" ", old[done:start]), ("-", old[start:stop]), ("+", new[new_start:new_stop])):
            lines += ((sign, line) for line in run)
        done = stop
    lines += ((" ", line) for line in old[last : last + after])
    sizes = [sum(sign != other for sign, _ in lines) for other in "+-"]
    ranges = [f"{start - before + bool(size)},{size}" for start, size in zip((first, new_first), sizes, strict=True)]
    return Hunk(f"@@ -{ranges[0]} +{ranges[1]} @@", tuple(lines), bool(after) or last == len(old))


def _open_lines(lines: Sequence[Line]) -> int:
    near = lines[:_CONTEXT]
    return next((index for index, line in enumerate(near) if line.is_secret), len(near))


def unified_diff(path: str, hunks: Sequence[Hunk]) -> bytes:
    parts = [f"--- {_quoted(f'a/{path}')}\n+++ {_quoted(f'b/{path}')}\n".encode()]
    for hunk in hunks:
        parts.append(f"{hunk.head}\n".encode())
        for sign, line in hunk.lines:
            parts += (sign.encode(), line.data, b"" if _ending(line) else b"\n\\ No newline at end of file\n")
    return b"".join(parts)


def _quoted(name: str) -> str:
    """As git quotes a name."""
    escaped = "".join(
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in name.encode()
    )
    return name if escaped == name and " " not in name else f'"{escaped}"'
