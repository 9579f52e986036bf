"""Parsing valid code that a grammar rejects or misreads, by putting it otherwise in as many bytes."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from scanner.languages.syntax import Syntax, parse

_MOST_MATCHES = 2000  # each costs a walk down the tree. What is left stays a syntax error, and is reported


class Respelling(NamedTuple):
    pattern: bytes  # its groups are replaced
    within: str  # the types of node that they may then lie in. Anywhere else the match was a coincidence
    filler: bytes = b" "
    misread_as: str = ""  # the type of node that the grammar may put them in instead, and then see no error


def parse_respelt(grammar: str, data: bytes, respellings: Iterable[Respelling]) -> Syntax:
    root = parse(grammar, data)
    edits = [
        (*match.span(group), respelling)
        for respelling in respellings
        if root.has_error or respelling.misread_as
        for match in islice(re.finditer(respelling.pattern, data, re.MULTILINE), _MOST_MATCHES)
        for group, text in enumerate(match.groups(), 1)
        if text and (root.has_error or _type_around(root, *match.span(group)) == respelling.misread_as)
    ]
    trial = parse(grammar, _edited(data, edits)) if edits else root
    kept = [edit for edit in edits if _type_around(trial, *edit[:2]) in edit[2].within.split()]
    return trial if kept == edits else parse(grammar, _edited(data, kept))


def _edited(data: bytes, edits: Sequence[tuple[int, int, Respelling]]) -> bytes:
    code = bytearray(data)
    for start, end, respelling in edits:
        code[start:end] = re.sub(rb"[^\n]", respelling.filler, data[start:end])
    return bytes(code)


def _type_around(root: Syntax, start: int, end: int) -> str:
    """A string's text counts as lying in whatever holds the string, marked with a quote."""
    node = root.named_descendant_for_byte_range(start, end) or root
    holder = node.parent.parent if node.type == "string_fragment" and node.parent else None
    return f'"{holder.type}' if holder else node.type
