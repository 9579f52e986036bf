"""Code that is not meant for production, by the names of its file, class and function, and by its conditions."""

import re

from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.syntax import words_in

_DEVELOPMENT = Words("dev development local test tester testing tests runtests quicktest debug example sample ci")
_RUN_LOCALLY = Words("dev development local")


def is_for_development(code: Code, at: ir.Node | Site | int, options: tuple[str, ...] = ()) -> bool:
    """`options` are further words of a condition that asks for it."""
    around = code.index.around(at) if isinstance(at, ir.Node) else ()
    tested = words_in(*(outer.test for outer in around if isinstance(outer, ir.If | ir.Conditional)))
    words = {"class": _DEVELOPMENT, "function": _RUN_LOCALLY}.get(code.unit.kind)
    is_named = (words is not None and words.within(code.unit.symbol)) or is_in_file_named(code, _DEVELOPMENT)
    return is_named or not tested.isdisjoint(("localhost", *_DEVELOPMENT, *options))


def is_in_file_named(code: Code, words: Words) -> bool:
    """`dev.py`, `local_settings.py`, `.env.example`."""
    return not words.isdisjoint(re.split(r"[._-]", code.unit_id.path.rpartition("/")[2].lower()))
