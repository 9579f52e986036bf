"""EJS, translated to the JavaScript that it stands for."""

import re
from collections.abc import Iterator

from scanner.languages.templates.body import RAW
from scanner.languages.templates.page import Delimiter, Page
from scanner.languages.templates.scripts import SPELLINGS, lower_script
from scanner.model import ir

DELIMITERS = (
    Delimiter("literal", rb"<%%", rb""),
    Delimiter("comment", rb"<%#", rb"%>"),
    Delimiter("output", rb"<%=", rb"[-_]?%>"),
    Delimiter("raw", rb"<%-", rb"[-_]?%>"),
    Delimiter("statement", rb"<%_?", rb"[-_]?%>"),
)
_OLD_INCLUDE = re.compile(r"^[ \t]*include[ \t]+([\w./-]+)")
_TRAILING_COMMENT = re.compile(r"""(?<![:'"\\])//[^\n'"`]*\Z""")


def lower(path: str, text: str) -> ir.Module:
    return Page(text, DELIMITERS).module(path, lambda page: lower_script(_translated(page), page.rows))


def _translated(page: Page) -> Iterator[tuple[int, str]]:
    for tag in page.tags:
        code = _OLD_INCLUDE.sub(r'include("\1")', _TRAILING_COMMENT.sub("", tag.code))
        if tag.kind != "statement":
            name = RAW if tag.kind == "raw" else page.output_name(tag.start)
            code = f"{SPELLINGS[name]}({code.rstrip().removesuffix(';')});"
        elif not code.rstrip().endswith(("{", "}", ":", ";")):
            code += ";"
        yield page.line(tag.start), code
