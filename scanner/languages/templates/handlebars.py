"""Handlebars and Mustache."""

import re

from scanner.languages.lowering import Block
from scanner.languages.templates.body import INCLUDE, RAW, TemplateBody, pseudo_call
from scanner.languages.templates.page import Delimiter, Page
from scanner.model import ir

DELIMITERS = (
    Delimiter("comment", rb"\{\{~?!--", rb"--~?\}\}"),
    Delimiter("comment", rb"\{\{~?!", rb"\}\}"),
    Delimiter("raw", rb"\{\{~?\{", rb"\}~?\}\}"),
    Delimiter("raw", rb"\{\{~?&", rb"~?\}\}"),
    Delimiter("statement", rb"\{\{~?(?=[#/>^]|\s*+else\b)", rb"~?\}\}"),
    Delimiter("output", rb"\{\{~?", rb"~?\}\}"),
)
_WORD = re.compile(r""""[^"]*+"|'[^']*+'|[^\s()|]+""")
_MAX_SEGMENTS = 16


def lower(path: str, text: str) -> ir.Module:
    return Page(text, DELIMITERS).module(path, lambda page: _Handlebars(page).lower())


class _Handlebars:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._body = TemplateBody()
        self._sections: list[str] = []  # each of which makes an item the context
        self._aliases: set[str] = set()

    def lower(self) -> Block:
        for tag in self._page.tags:
            row = self._page.row(tag.start)
            if tag.kind == "statement":
                self._statement(row, tag.code[:1], _WORD.findall(tag.code.lstrip("#/>^")) or [""])
            else:
                name = RAW if tag.kind == "raw" else self._page.output_name(tag.start)
                self._body.add(ir.Evaluate(row, pseudo_call(name, row, self._value(row, _WORD.findall(tag.code)))))
        return self._body.finish()

    def _statement(self, row: int, mark: str, words: list[str]) -> None:
        name, *arguments = words
        if mark == ">":
            self._body.add(ir.Evaluate(row, pseudo_call(INCLUDE, row, ir.Const(row, name.strip("'\"")))))
        elif mark == "/":
            self._body.close(name)
            if self._sections[-1:] == [name]:
                self._sections.pop()
        elif name in ("else", ""):
            self._body.otherwise(row, ir.Unknown(row) if arguments else None)
        elif mark == "^" or (arguments and name not in ("each", "with")):
            self._body.open_if(name, row, ir.Unknown(row, (self._value(row, arguments[:1] or [name]),)))
        else:
            over = self._value(row, arguments[:1] or [name])
            self._sections.append(name)
            item = self._context(row, 0)
            self._body.open_loop(name, row, item, ir.Items(row, (over,)) if name == "with" else over)
            if arguments[1:2] == ["as"] and arguments[2:]:
                self._aliases.add(arguments[2])
                self._body.add(ir.Assign(row, (ir.Name(row, arguments[2]),), item))

    def _value(self, row: int, words: list[str]) -> ir.Expr:
        values = tuple(self._path(row, word) for word in words)
        return values[0] if len(values) == 1 else pseudo_call(f"|{''.join(words[:1])}", row, *values[1:])

    def _path(self, row: int, word: str) -> ir.Expr:
        if word[:1] in "\"'":
            return ir.Const(row, word[1:-1])
        levels_up = len(self._sections) if word.startswith("@root") else word.count("../")
        names = [name for name in re.split(r"[./]", word.rpartition("=")[2]) if name not in ("", "this", "@root")]
        value: ir.Expr = self._context(row, levels_up)
        if names and (levels_up >= len(self._sections) or names[0] in self._aliases):
            value = ir.Name(row, names.pop(0))
        for name in names[:_MAX_SEGMENTS]:
            value = ir.Attribute(row, value, name)
        return value

    def _context(self, row: int, levels_up: int) -> ir.Name:
        return ir.Name(row, f"<item {len(self._sections) - levels_up}>")
