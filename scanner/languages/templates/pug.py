"""Pug, translated line by line to the JavaScript that it stands for."""

import re
from collections.abc import Iterator

from scanner.languages.lowering import Block
from scanner.languages.source_text import Excerpt, SourceText
from scanner.languages.templates.body import OUTPUT, RAW, SCRIPT
from scanner.languages.templates.scripts import SPELLINGS, lower_script
from scanner.languages.units import whole_file_module
from scanner.model import ir

_COMMENT = re.compile(rb"^([ \t]*+)(//.*+(?:\n(?:\1[ \t].*+|(?=\n)))*+)", re.MULTILINE)
_ELEMENT = r"[\w.#:-]*+(?:\((?:[^()]|\([^()]*+\))*+\))?[\w.#-]*+"
_BUFFERED = re.compile(_ELEMENT + r"(!?)=(.+)")
_TEXT_BLOCK = re.compile(r"[\w.#:-]*?(?:\(.*\))?\.")
_INTERPOLATION = re.compile(r"(?<!\\)([!#])\{([^{}]*+)\}")
_RAW_ATTRIBUTE = re.compile(r"[\w-]!=\s*+([\w$.\[\]]+)")
_BLOCKS = (
    (re.compile(r"(if|else if|while) (.+)"), r"\1 (\2) {"),
    (re.compile(r"unless (.+)"), r"if (!(\1)) {"),
    (re.compile(r"else"), "else {"),
    (re.compile(r"(?:each|for) ([\w$]+)(?:, ?[\w$]+)? (?:in|of) (.+)"), r"for (const \1 of \2) {"),
    (re.compile(r"mixin ([\w$]+) ?\((.*)\)"), r"function \1(\2) {"),
    (re.compile(r"- ?((?:if|for|while|else)\b.*(?<![{};]))"), r"\1 {"),
)
_STATEMENTS = (
    (re.compile(r"(?:include|extends) ([\w./-]+)"), r'include("\1");'),
    (re.compile(r"\+([\w$]+\(.*\))"), r"\1;"),
    (re.compile(r"-(.*)"), r"\1"),
)


def lower(path: str, text: str) -> ir.Module:
    source = SourceText(text)
    for comment in _COMMENT.finditer(source.data):
        source.erase_comment(*comment.span(2))
    return whole_file_module(path, "template", source, "template", _body)


def _body(excerpt: Excerpt) -> Block:
    return lower_script(_translated(excerpt.text), {row: row for row in range(len(excerpt.text))})


def _translated(rows: tuple[str, ...]) -> Iterator[tuple[int, str]]:
    open_blocks: list[int] = []  # their indents
    text_indent, in_script = -1, False
    for number, row in enumerate(rows):
        line = row.strip()
        indent = len(row) - len(row.lstrip())
        while open_blocks and indent <= open_blocks[-1]:
            open_blocks.pop()
            yield number, "}"
        if 0 <= text_indent < indent:
            yield number, _interpolations(line, in_script)
            continue
        text_indent, in_script = indent if _TEXT_BLOCK.fullmatch(line) else -1, line.startswith("script")
        if code := _rewritten(line, _BLOCKS):
            open_blocks.append(indent)
        yield number, code or _rewritten(line, _STATEMENTS) or _outputs(line)
    yield len(rows), "}" * len(open_blocks)


def _rewritten(line: str, rules: tuple[tuple[re.Pattern[str], str], ...]) -> str:
    return next((match.expand(code) for pattern, code in rules if (match := pattern.fullmatch(line))), "")


def _outputs(line: str) -> str:
    attributes = "".join(_written(RAW, value) for value in _RAW_ATTRIBUTE.findall(line.rpartition(")")[0]))
    if buffered := _BUFFERED.fullmatch(line):
        return attributes + _written(RAW if buffered[1] else OUTPUT, buffered[2])
    return attributes + _interpolations(line, in_script=False)


def _interpolations(line: str, in_script: bool) -> str:
    written = []
    for match in _INTERPOLATION.finditer(line):
        is_code = in_script and not any(line.count(quote, 0, match.start()) % 2 for quote in "'\"")
        written.append(_written(RAW if match[1] == "!" else SCRIPT if is_code else OUTPUT, match[2]))
    return "".join(written)


def _written(name: str, code: str) -> str:
    return f"{SPELLINGS[name]}({code});"
