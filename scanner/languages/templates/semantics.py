"""A template's expressions are those of the language that renders it, which is not known."""

import re

from scanner.dataflow.semantics import Semantics, by_name
from scanner.dataflow.string_methods import to_text
from scanner.languages.python.semantics.builtins import FUNCTIONS, operate
from scanner.languages.python.semantics.exports import is_published
from scanner.languages.python.semantics.methods import READING_METHODS
from scanner.languages.python.semantics.unvouched import note_unvouched

_AN_ACTION = re.compile(r"\{\{(?:[^{}]{0,200}?[\s(])?(?:\.(?!\d)|\$\w*+[\s.)}])")


class TemplateSemantics(Semantics):
    methods = by_name(READING_METHODS)
    functions = by_name(FUNCTIONS, {"String": to_text})

    binary = staticmethod(operate)
    finish = staticmethod(note_unvouched)
    is_published = staticmethod(is_published)

    def output_fix(self, row: str) -> str:
        if "utext" in row or "[(" in row:
            return "Use `th:text` or `[[...]]`, which escape, or clean the value with an HTML sanitiser first."
        if _AN_ACTION.search(row):
            return "Import `html/template` in the place of `text/template`, which escapes nothing."
        is_freemarker = "${" in row and "{{" not in row and "<%" not in row
        return "Name the template `.ftlh`, which escapes, and leave `?no_esc` out." * is_freemarker


SEMANTICS = TemplateSemantics()
