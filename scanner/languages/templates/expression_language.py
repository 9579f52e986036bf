"""The properties that an expression of JSP's EL or of Spring's reads, and whose text may come out of it."""

import re
from collections.abc import Iterator

_LITERAL = re.compile(r"""\[\s*['"](\w+)['"]\s*\]|\[\s*(\d+)\s*\]|'[^']*'|"[^"]*\"""")
_ESCAPED = re.compile(
    r"(?i)[\w:.#@]*(?:escape|encode|forHtml|saniti[sz]e|clean|length|size|format)\w*\([^()]*(?:\([^()]*\)[^()]*)*\)"
)
_GETTER = re.compile(r"\.get([A-Z])(\w*)\(\)")
_COMPARES = re.compile(r"[=!]=|[<>]|\b(?:eq|ne|gt|lt|ge|le|empty)\b")
_PATH = re.compile(r"(?<![\w.#@:])([A-Za-z_]\w*+(?:\??\.\w++(?!\())*+)(?![(:]\w|\()")
_WORDS = frozenset({"null", "true", "false", "and", "or", "not", "div", "mod", "new"})
_LONGEST = 500


def properties_in(expression: str) -> Iterator[list[str]]:
    code = _LITERAL.sub(lambda found: f".{found[1] or found[2]}" if found.lastindex else " ", expression[:_LONGEST])
    code = _GETTER.sub(lambda found: f".{found[1].lower()}{found[2]}", _ESCAPED.sub(" ", code))
    shown = re.split(r"\?(?![.:])", code, maxsplit=1)[-1]  # a test only picks one of the others
    for path in () if _COMPARES.search(shown) else _PATH.findall(shown):
        if path not in _WORDS:
            yield path.replace("?", "").split(".")[:8]
