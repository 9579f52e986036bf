"""Mako. It escapes where a filter says so, or where its lookup has default filters."""

import re

from scanner.languages.lowering import Block
from scanner.languages.templates.body import RAW, TemplateBody, pseudo_call
from scanner.languages.templates.jinja_expressions import JinjaExpressions
from scanner.languages.templates.page import Delimiter, Page
from scanner.model import ir

_DELIMITERS = (
    Delimiter("comment", rb"<%doc>", rb"</%doc>"),
    Delimiter("comment", rb"(?m:^[ \t]*+##)", rb"(?m:$)"),
    Delimiter("literal", rb"<%text\b", rb"</%text>"),
    Delimiter("statement", rb"(?m:^[ \t]*+%(?![%>]))", rb"(?m:$)"),
    Delimiter("output", rb"\$\{", rb"\}"),
)
_FILTERS = re.compile(r"\|([\w\s,.]*+)$")
_LOOP = re.compile(r"\s*+for\s++(?:\w++\s*+,\s*+)*+(\w++)\s++in\s(.*):")


def lower(path: str, text: str) -> ir.Module:
    return Page(text, _DELIMITERS).module(path, _statements)


def _statements(page: Page) -> Block:
    body = TemplateBody()
    for tag in page.tags:
        row, code = page.row(tag.start), tag.code[:500]
        if tag.kind == "output":
            named = _FILTERS.search(code)
            filters = set(re.findall(r"\w+", named[1])) if named else set()
            if filters <= {"n", "trim", "str", "unicode"}:
                value = JinjaExpressions(_FILTERS.sub("", code), row).expression()
                body.add(
                    ir.Evaluate(row, pseudo_call(RAW if "n" in filters else page.output_name(tag.start), row, value))
                )
        elif loop := _LOOP.match(code):
            body.open_loop("for", row, ir.Name(row, loop[1]), JinjaExpressions(loop[2], row).expression())
        elif code.strip() == "endfor":
            body.close("for")
    return body.finish()
