"""Parsing Python around the grammar's weak spots."""

import re
from itertools import islice

from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, error_lines, nodes_at, parse
from scanner.model.limits import MAX_COMMENT_RUN, MAX_DEPTH, UnscannableError, too_deep

_COMMENT_OR_LONG_STRING = re.compile(rb"#|\"\"\"|'''")
_INDENT = re.compile(rb"\n(?:[ \t\f]|\\\n)++")
# The grammar's scanner overruns its buffer, and kills the process, at some 400 open levels. Python allows 100.
_MAX_INDENTS = 300
# It also rereads a run of comments for each comment in it.
_LONG_COMMENT_RUN = re.compile(rb"\n[ \t]*+#.*+(?:\s*+#.*+){50,}+")
_BRACKET_OR_DEFINITION = re.compile(
    rb"""(?s:\"\"\"(?:\\.|.)*?(?:\"\"\"|\Z)|\'\'\'(?:\\.|.)*?(?:\'\'\'|\Z))|"(?:\\.|[^"\n])*+"?|'(?:\\.|[^'\n])*+'?|#.*+"""
    rb"|([(\[{])|([)\]}])|(\n[ \t]*+(?:def|class|async +def) |\Z)"
)
# `exec CODE` of Python 2 becomes the pair `exec, CODE`, and the star goes from `return a, *(b or c)`.
_EXEC_STATEMENT = re.compile(rb"(?:^|[:;])[ \t]*+exec([ \t])(?![ \t]*+[(=.,])", re.MULTILINE)
_BARE_SPREAD = re.compile(rb"(?:[,=]|\breturn|\byield)[ \t]*+(\*)(?=[(\[{])")
_MOST_RESPELT, _MOST_LEVELS = 200, 8  # each step in a tree costs as much as the tree is deep

Span = tuple[int, int]


def parse_python(source: SourceText) -> Syntax:
    """Also marks the comments and the long strings in `source`."""
    data = source.data
    if len(set(_INDENT.findall(data))) > _MAX_INDENTS:
        raise too_deep()
    runs = [run.span() for run in _LONG_COMMENT_RUN.finditer(data)]
    comments = _comments_in(data, runs)
    root = _parse_without(data, comments) if runs else parse("python", data)
    if any(_is_in_string(root, start) for start, _ in runs):
        comments = _comments_in(data, [run for run in runs if not _is_in_string(root, run[0])])
        root = parse("python", _blanked(data, comments))
    if (
        root.has_error
        and (respelt := _respelt(root, _blanked(data, comments)))
        and not (again := parse("python", respelt)).has_error
    ):
        root = again
    if root.has_error and (unclosed := _unclosed_brackets(data)):
        source.broken_lines += error_lines(root)[:1]
        root = parse("python", _blanked(data, comments + unclosed))
    for comment in comments:
        source.erase_comment(*comment)
    for token in nodes_at(root, data, _COMMENT_OR_LONG_STRING):
        if token.type == "comment":
            source.erase_comment(token.start_byte, token.end_byte)
        elif token.type == "string_start" and (string := token.parent) and string.type == "string":
            source.keep_verbatim(string.start_point[0] + 1, string.end_point[0] + 1)
    return root


def _respelt(root: Syntax, data: bytes) -> bytes | None:
    """With the valid forms that the grammar rejects put otherwise, in as many bytes. None if there is none."""
    code = bytearray(data)
    for pattern, replacement in ((_EXEC_STATEMENT, b","), (_BARE_SPREAD, b" ")):
        for match in islice(pattern.finditer(data), _MOST_RESPELT):
            if not _is_in_string(root, match.start(1)) and _is_in_a_broken_statement(root, match.start(1)):
                code[match.start(1) : match.end(1)] = replacement
    return None if code == data else bytes(code)


def _is_in_a_broken_statement(root: Syntax, position: int) -> bool:
    node = root.descendant_for_byte_range(position, position + 1)
    for _ in range(_MOST_LEVELS):
        if node is None or node.has_error or node.type.endswith("_statement"):
            break
        node = node.parent
    return node is not None and node.has_error


def _comments_in(data: bytes, runs: list[Span]) -> list[Span]:
    """Not those that hold triple quotes, which may be the end of a string."""
    lines = (line for run in runs for line in re.compile(rb"#.*").finditer(data, *run))
    return [line.span() for line in lines if b'"""' not in line[0] and b"'''" not in line[0]]


def _parse_without(data: bytes, comments: list[Span]) -> Syntax:
    code = _blanked(data, comments)
    if any(len(re.findall(rb"#.*", run[0])) > MAX_COMMENT_RUN for run in _LONG_COMMENT_RUN.finditer(code)):
        raise UnscannableError(f"too slow to parse: over {MAX_COMMENT_RUN} quoted comment lines in a row")
    return parse("python", code)


def _blanked(data: bytes, spans: list[Span]) -> bytes:
    code = bytearray(data)
    for start, end in spans:
        code[start:end] = b" " * (end - start)
    return bytes(code)


def _is_in_string(root: Syntax, position: int) -> bool:
    node = root.descendant_for_byte_range(position, position + 1)
    return node is not None and node.type.startswith(("string", "escape"))


def _unclosed_brackets(data: bytes) -> list[Span]:
    """Those still open at the next definition. The grammar would take the rest of the file for their content."""
    unclosed: list[Span] = []
    still_open: list[Span] = []
    for token in _BRACKET_OR_DEFINITION.finditer(data):
        if token[1]:
            still_open.append(token.span())
        elif token[2]:
            del still_open[-1:]
        elif token[3] is not None:
            unclosed += still_open
            still_open = []
    if len(unclosed) > MAX_DEPTH:
        raise too_deep()
    # From an unclosed list of parameters the grammar recovers by itself.
    return [(start, end) for start, end in unclosed if not re.search(rb"def +\w+ *$", data[max(0, start - 99) : start])]
