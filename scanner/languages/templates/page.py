"""What every template language shares: tags among HTML, and the rows that they are on."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from scanner.languages.lowering import Block
from scanner.languages.source_text import Excerpt, SourceText
from scanner.languages.templates.body import FORM, OUTPUT, PAGE_SCRIPT, SCRIPT, pseudo_call
from scanner.languages.templates.markup import Markup, Span
from scanner.languages.units import whole_file_module
from scanner.model import ir

# Any other script has no untrusted data to follow.
_READS_ADDRESS = re.compile(rb"location\b|document\.(?:URL|documentURI|referrer)|window\.name|['\"]message['\"]")
_FETCHES = re.compile(rb"fetch\((?![^\n]{0,40}static)|axios|XMLHttpRequest|(?:\$|jQuery)\.(?:get|post|ajax)|socket\.on")
_WRITES_HTML = re.compile(rb"HTML|\.(?:html|append|prepend)\(")

TagKind = Literal["output", "raw", "statement", "comment", "literal"]


class Tag(NamedTuple):
    kind: TagKind
    start: int
    end: int
    code: str


class Delimiter(NamedTuple):
    kind: TagKind
    opening: bytes  # a regular expression with no group
    closing: bytes  # the same


def find_tags(data: bytes, delimiters: Sequence[Delimiter]) -> Iterator[Tag]:
    """The first delimiter that matches wins. Time stays linear even when no tag is ever closed."""
    openings = re.compile(b"|".join(b"(%s)" % delimiter.opening for delimiter in delimiters))
    position, never_closed = 0, set()
    while opening := openings.search(data, position):
        kind, _, closer = delimiters[(opening.lastindex or 1) - 1]
        closing = None if closer in never_closed else re.compile(closer).search(data, opening.end())
        position = closing.end() if closing else opening.end()
        if closing:
            yield Tag(kind, opening.start(), position, data[opening.end() : closing.start()].decode(errors="replace"))
        else:
            never_closed.add(closer)


class Page:
    def __init__(self, text: str, delimiters: Sequence[Delimiter]) -> None:
        self.source = SourceText(text)
        data = self.source.data
        tags = list(find_tags(data, delimiters))
        self.tags = [tag for tag in tags if tag.kind not in ("comment", "literal")]
        self.markup = Markup(
            data,
            outputs=(Span(tag.start, tag.end) for tag in tags if tag.kind in ("output", "raw")),
            other_tags=(Span(tag.start, tag.end) for tag in tags if tag.kind in ("statement", "comment")),
        )
        for tag in tags:
            if tag.kind == "comment":
                self.source.erase_comment(tag.start, tag.end)
        starts = [tag.start for tag in self.tags]
        for comment in self.markup.comments:
            # A tag inside a comment of the page still runs.
            if bisect_right(starts, comment.start) == bisect_right(starts, comment.end - 1):
                self.source.erase_comment(*comment)
        self._line_starts = [0, *(newline.end() for newline in re.finditer(rb"\n", data))]
        self.rows: dict[int, int] = {}

    def line(self, position: int) -> int:
        return bisect_right(self._line_starts, position) - 1

    def row(self, position: int) -> int:
        return self.rows.get(self.line(position), 0)

    def output_name(self, position: int) -> str:
        return OUTPUT if self.markup.escaping_protects(position) else SCRIPT

    def module(self, path: str, lower_tags: Callable[["Page"], Block]) -> ir.Module:
        def body_of(excerpt: Excerpt) -> Block:
            self.rows = {line - 1: row for row, line in enumerate(excerpt.lines)}
            return (*self._forms(), *lower_tags(self), *self._scripts())

        return whole_file_module(path, "template", self.source, "template", body_of)

    def _scripts(self) -> Iterator[ir.Stmt]:
        for start, end in self.markup.scripts:
            code = self.markup.masked[start:end]
            if _READS_ADDRESS.search(code) or (
                _FETCHES.search(self.source.data, start, end) and _WRITES_HTML.search(code)
            ):
                from scanner.languages.templates.scripts import lower_page_script  # loads a grammar

                row, text = self.row(start), code.decode(errors="replace")
                body = lower_page_script(self.line(start), text, self.rows)
                yield ir.Evaluate(row, pseudo_call(PAGE_SCRIPT, row, ir.Lambda(row, (), body)))

    def _forms(self) -> Iterator[ir.Stmt]:
        for form in self.markup.forms:
            row = self.row(form.start)
            facts: dict[str, str | bool] = {
                "method": form.method,
                "action": form.action,
                "csrf": form.has_token,
                "password": form.has_password,
            }
            keywords = tuple(ir.Keyword(row, name, ir.Const(row, value)) for name, value in facts.items())
            yield ir.Evaluate(row, ir.Call(row, ir.Name(row, FORM), (), keywords))
