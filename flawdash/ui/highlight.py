"""Untrusted text as lines of escaped, highlighted HTML."""

from functools import lru_cache
from pathlib import PurePosixPath

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Keyword, Name, Number, Operator, String
from pygments.util import ClassNotFound

from scanner.model.printable import printable

# Lexing runs in the request, so a larger text is shown without colours.
MAX_HIGHLIGHTED_CHARACTERS = 150_000

_CLASSES = (
    (Comment, "c"),
    (String, "s"),
    (Number, "m"),
    (Keyword, "k"),
    (Operator.Word, "k"),
    (Name.Tag, "k"),
    (Name.Function, "n"),
    (Name.Class, "n"),
    (Name.Decorator, "n"),
    (Name.Builtin, "n"),
    (Name.Attribute, "n"),
)


@lru_cache(maxsize=32)
def highlight_lines(text: str, path: str) -> tuple[SafeString, ...]:
    """One item for each line of the text. Control characters and marks that reorder text are spelled out."""
    text = printable(text).lstrip("\ufeff")  # a lexer would drop a further one
    lexer = _lexer_for(PurePosixPath(path).suffix.lower()) if len(text) <= MAX_HIGHLIGHTED_CHARACTERS else None
    if lexer is None:
        return tuple(escape(line) for line in text.split("\n"))
    lines = [""]
    for token, value in lexer.get_tokens(text):
        name = _class_of(token)
        for index, part in enumerate(value.split("\n")):
            if index:
                lines.append("")
            lines[-1] += f'<span class="{name}">{escape(part)}</span>' if name and part else escape(part)
    return tuple(mark_safe(line) for line in lines[: text.count("\n") + 1])


@lru_cache(maxsize=64)
def _lexer_for(suffix: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(f"file{suffix}", stripnl=False) if suffix else None
    except ClassNotFound:
        return None


@lru_cache(maxsize=256)
def _class_of(token: tuple[str, ...]) -> str:
    return next((name for parent, name in _CLASSES if token in parent), "")
