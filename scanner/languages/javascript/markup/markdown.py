"""Markdown that is rendered with the HTML in it, and is not cleaned afterwards."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.languages.javascript.markup.places import is_in_file, is_of_a_library, sinks_in
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.outline import spelling
from scanner.program.requirements import is_required
from scanner.program.syntax import chain, option

HINTS = ("parse(", "marked", "snarkdown", "makehtml", "markdown", "remarkable", "micromark")

_KEEPS_HTML = re.compile(
    r"_?(?:marked|snarkdown)_?\d?(?:\.(?:default|marked|Marked\(\)|parse|parseInline))*|.*\.makeHtml"
)
_MAY_RENDER = re.compile(r"(?i)mark|down|html|^(?:md|render|parse(?:Inline)?)$|^md\.")
_KEEPS_IT_IF_TOLD = re.compile(r"(?i)markdown.?it|remarkable|micromark")
_OF_THE_PROJECT = re.compile(r"readfile|changelog|release|licen[sc]e|\bhelp|\bdocs?\b")
_CLEANS = re.compile(r"(?i)purify|saniti[sz]e(?!r?[\"']?\s*:\s*(?:false|null))|xss|insane")
_SANITISERS = ("dompurify", "isomorphic-dompurify", "sanitize-html", "xss", "rehype-sanitize", "insane")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in first(call for call in code.index.calls if _keeps_html(code, call)):
        if not is_in_file(code, _CLEANS):
            program, path = code.program, code.unit_id.path
            is_shown = is_of_a_library(code) or any(call in ir.walk(value) for _, value in sinks_in(code))
            is_shown |= not _OF_THE_PROJECT.search(code.lower_text) and _is_given(code, call.args[0])
            may_be_cleaned = any(is_required(program, path, f"{library} 0") for library in _SANITISERS)
            is_likely = is_shown and not may_be_cleaned and "readFile" not in code.text
            message = "Markdown is rendered with the HTML that it holds, and nothing here cleans the result."
            yield subject.claim("unescaped-text", call, message, confidence=None if is_likely else "low")


def _is_given(code: Code, text: ir.Expr) -> bool:
    """It is what the function was called with, or a field of that, and nothing has been done to it."""
    *links, root = chain(text)
    bindings = code.index.reaching(root) if isinstance(root, ir.Name) else ()
    is_read = not any(isinstance(link, ir.Call) for link in links)
    return is_read and bool(bindings) and all(isinstance(bound.node, ir.Parameter) for bound in bindings)


def _keeps_html(code: Code, call: ir.Call) -> bool:
    if not call.args or isinstance(call.args[0], ir.Const):
        return False
    name = spelling(call.callee)
    if not _MAY_RENDER.search(name):
        return False
    if _KEEPS_HTML.fullmatch(name) or _KEEPS_HTML.fullmatch(code.library(call.callee)):
        return not code.callee(call)
    told = option(call, "html", "allowDangerousHtml") if _KEEPS_IT_IF_TOLD.search(name) else None
    return isinstance(told, ir.Const) and told.value is True
