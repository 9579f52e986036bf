"""Zope's and Chameleon's page templates. They escape all but what is marked `structure`."""

import re
from collections.abc import Iterator

from scanner.languages.templates.body import RAW, pseudo_call
from scanner.languages.templates.jinja_expressions import JinjaExpressions
from scanner.languages.templates.page import Delimiter, Page
from scanner.model import ir

_DELIMITERS = (
    Delimiter("raw", rb"""tal:(?:content|replace)=\"\s*+structure\b:?""", rb'"'),
    Delimiter("raw", rb"\$\{\s*+structure:", rb"\}"),
    Delimiter("statement", rb"""tal:(?=(?:define|repeat)=\")""", rb'(?<!=)"'),
)
_BINDING = re.compile(r"\s*+(?:(?:global|local)\s++)?(\w++)\s++(.++)", re.DOTALL)
_PATH = re.compile(r"\s*+(?:path:|nocall:)?\s*+([\w/@-]++)\s*+(?:\||$)")
_INTERPOLATED = re.compile(r"\$\{?([\w/]++)")


def lower(path: str, text: str) -> ir.Module:
    return Page(text, _DELIMITERS).module(path, lambda page: tuple(_statements(page)))


def _statements(page: Page) -> Iterator[ir.Stmt]:
    """A variable is taken to last to the end of the page."""
    for tag in page.tags:
        row = page.row(tag.start)
        if tag.kind == "raw":
            yield ir.Evaluate(row, pseudo_call(RAW, row, _value(tag.code[:500], row)))
            continue
        word, _, written = tag.code[:2000].partition('="')
        for binding in filter(None, map(_BINDING.match, written.split(";"))):
            value = _value(binding[2], row)
            value = ir.Index(row, value, ir.Unknown(row)) if word == "repeat" else value
            yield ir.Assign(row, (ir.Name(row, binding[1]),), value)


def _value(code: str, row: int) -> ir.Expr:
    if code.lstrip().startswith("string:"):
        return ir.Concat(row, tuple(_path(each, row) for each in _INTERPOLATED.findall(code)))
    if path := _PATH.match(code):
        return _path(path[1], row)
    kind, _, rest = code.strip().partition(":")
    return (
        ir.Unknown(row)
        if kind == "provider"
        else JinjaExpressions(rest if kind == "python" else code, row).expression()
    )


def _path(path: str, row: int) -> ir.Expr:
    """`request/term` reads the form too. A step with `@@` calls a view, which gives finished markup."""
    if "@" in path:
        return ir.Unknown(row)
    first, *steps = path.split("/")[:8]
    value: ir.Expr = ir.Name(row, first)
    if first == "request" and steps and steps[0].islower() and steps[0] not in ("form", "response"):
        steps.insert(0, "form")
    for step in steps:
        value = ir.Attribute(row, value, step)
    return value
