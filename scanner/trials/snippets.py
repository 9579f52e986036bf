"""The harmless code that drift inserts: comments, unused imports and small functions that nothing calls."""

from collections.abc import Iterable
from functools import cache
from itertools import count

from msgspec import Struct

from scanner.languages import LANGUAGES
from scanner.model.ir import Module, Unit
from scanner.sources.snapshot import SourceFile

COMMENT_LENGTHS = (1, 5, 11)

_NAMES = (
    "weighRatings", "blendReadings", "scaleMargins", "foldIntervals", "rankShelves", "pacePages",
    "sumTerraces", "evenSpacing", "levelGauges", "stackTiers", "meanLatitude", "roundPortions",
)  # fmt: skip
_PYTHON_MODULES = ("bisect", "calendar", "colorsys", "fractions", "heapq", "statistics")
_NODE_MODULES = ("assert", "events", "perf_hooks", "readline", "timers", "util")
_REMARKS = (
    "Kept in this order for the release notes.",
    "The wording follows the style guide.",
    "Tidy this section when the layout is next revised.",
)


class Dialect(Struct, frozen=True):
    """How one language spells each kind of insertion."""

    suffix: str
    comment: str
    head: str
    step: str
    tail: str
    imports: tuple[str, ...] = ()
    opening: str = ""  # what a file needs before any code


_JAVASCRIPT = (
    "// ",
    "function {name}(size) {{\n  let total = 0;",
    "  total = total + size * {n};",
    "  return total;\n}",
    tuple(f'const {{name}} = require("node:{module}");' for module in _NODE_MODULES),
)
DIALECTS = {
    "python": Dialect(
        "py",
        "# ",
        "def {name}(size):\n    total = 0",
        "    total = total + size * {n}",
        "    return total",
        tuple(f"import {module} as {{name}}" for module in _PYTHON_MODULES),
    ),
    "javascript": Dialect("js", *_JAVASCRIPT),
    "typescript": Dialect("ts", *_JAVASCRIPT),
    "go": Dialect(
        "go", "// ", "func {name}(size int) int {{\n\ttotal := 0", "\ttotal = total + size*{n}", "\treturn total\n}"
    ),
    "java": Dialect(
        "java",
        "// ",
        "class {name} {{\n    static int {name}Of(int size) {{\n        int total = 0;",
        "        total = total + size * {n};",
        "        return total;\n    }\n}",
    ),
    "php": Dialect(
        "php",
        "// ",
        "function {name}($size) {{\n    $total = 0;",
        "    $total = $total + $size * {n};",
        "    return $total;\n}",
        opening="<?php\n",
    ),
}


class Snippet(Struct, frozen=True):
    text: tuple[str, ...]
    units: tuple[Unit, ...] = ()
    lines: dict[str, tuple[int, ...]] = {}  # counted from 0


def unused_suffix(modules: Iterable[Module]) -> str:
    """What to append to the snippets' names so that none occurs in the program, and so none can be referred to."""
    code = "\n".join(row for module in modules for unit in module.units for row in unit.text).lower()
    suffixes = (str(number or "") for number in count())
    return next(suffix for suffix in suffixes if not any(name.lower() + suffix in code for name in _NAMES))


@cache
def comment(language: str, length: int) -> Snippet:
    """Blank lines, in a language whose comments are not known."""
    dialect = DIALECTS.get(language)
    return Snippet(tuple(dialect.comment + _REMARKS[i % len(_REMARKS)] if dialect else "" for i in range(length)))


@cache
def neighbours(language: str, suffix: str) -> tuple[Snippet, ...]:
    dialect = DIALECTS[language]
    functions = []
    for index, name in enumerate(_NAMES):
        steps = [dialect.step.format(n=step + 2) for step in range(2 * index + 1)]
        functions.append("\n".join([dialect.head.format(name=name + suffix), *steps, dialect.tail, ""]))
    return tuple(_lowered(dialect, function) for function in functions)


@cache
def imports(language: str, suffix: str) -> tuple[Snippet, ...]:
    dialect = DIALECTS[language]
    named = zip(dialect.imports, _NAMES, strict=False)
    return tuple(_lowered(dialect, statement.format(name=f"{name}{suffix}Lib")) for statement, name in named)


def _lowered(dialect: Dialect, text: str) -> Snippet:
    module = LANGUAGES.lower(SourceFile(f"snippet.{dialect.suffix}", f"{dialect.opening}{text}\n".encode()))
    assert isinstance(module, Module)
    first = 1 + dialect.opening.count("\n")
    units = tuple(unit for unit in module.units if module.lines[unit.key][0] >= first)
    lines = {unit.key: tuple(line - first for line in module.lines[unit.key]) for unit in units}
    return Snippet(tuple(text.split("\n")), units, lines)
