"""Parsing Python around the grammar's weak spots."""

import re

from scanner.languages.respelling import Respelling, parse_respelt
from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, error_lines, nodes_at, parse
from scanner.model.limits import MAX_COMMENT_RUN, MAX_DEPTH, UnscannableError, too_deep

_GRAMMAR = "tree_sitter_python:language"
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
_LISTS = "expression_list expression_statement assignment return_statement yield for_statement"
_TYPE = rb"(?:[^\[\]()=,]|[\[(](?:[^\[\]()]|\[[^\[\]]*+\])*+[\])])++"
_RESPELLINGS = (
    # `exec CODE` of Python 2 becomes the pair `exec, CODE`, and the star goes from `return a, *(b or c)`.
    Respelling(rb"(?:^|[:;])[ \t]*+exec([ \t])(?![ \t]*+[(=.,])", _LISTS, b","),
    Respelling(rb"""(?:[,=]|\breturn|\byield|\bin)[ \t]*+(\*)(?=[(\[{"'])""", _LISTS),
    Respelling(rb"[\[,]\s*+\**\w++(?::%s)?+\s*+(=%s)(?=[,\]])" % (_TYPE, _TYPE), "type_parameter"),
)

Span = tuple[int, int]


def parse_python(source: SourceText) -> Syntax:
    """Also marks the comments and the long strings in `source`."""
    data = source.data
    if len(set(_INDENT.findall(data))) > _MAX_INDENTS:
        raise too_deep()
    runs = [run.span() for run in _LONG_COMMENT_RUN.finditer(data)]
    comments = _comments_in(data, runs)
    root = _parse_without(data, comments) if runs else parse(_GRAMMAR, data)
    if any(_is_in_string(root, start) for start, _ in runs):
        comments = _comments_in(data, [run for run in runs if not _is_in_string(root, run[0])])
        root = parse(_GRAMMAR, _blanked(data, comments))
    if root.has_error:
        root = parse_respelt(_GRAMMAR, _blanked(data, comments), _RESPELLINGS)
    if root.has_error and (unclosed := _unclosed_brackets(data)):
        source.broken_lines += error_lines(root)[:1]
        root = parse_respelt(_GRAMMAR, _blanked(data, comments + unclosed), _RESPELLINGS)
    for comment in comments:
        source.erase_comment(*comment)
    for token in nodes_at(root, data, _COMMENT_OR_LONG_STRING):
        if token.type == "comment":
            source.erase_comment(token.start_byte, token.end_byte)
        elif token.type == "string_start" and (string := token.parent) and string.type == "string":
            source.keep_verbatim(string.start_point[0] + 1, string.end_point[0] + 1)
    return root


def _comments_in(data: bytes, runs: list[Span]) -> list[Span]:
    """Not those that hold triple quotes, which may be the end of a string."""
    lines = (line for run in runs for line in re.compile(rb"#.*").finditer(data, *run))
    return [line.span() for line in lines if b'"""' not in line[0] and b"'''" not in line[0]]


def _parse_without(data: bytes, comments: list[Span]) -> Syntax:
    code = _blanked(data, comments)
    if any(len(re.findall(rb"#.*", run[0])) > MAX_COMMENT_RUN for run in _LONG_COMMENT_RUN.finditer(code)):
        raise UnscannableError(f"too slow to parse: over {MAX_COMMENT_RUN} quoted comment lines in a row")
    return parse(_GRAMMAR, code)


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
