"""The harmless code that drift inserts: comments, unused imports and small functions that nothing calls."""

from collections.abc import Iterable
from functools import cache
from itertools import count

from msgspec import Struct

from scanner.model.ir import Module, Unit
from scanner.program.edits import Edits, edits_of
from scanner.program.language import Language

COMMENT_LENGTHS = (1, 5, 11)

_NAMES = (
    "weighRatings", "blendReadings", "scaleMargins", "foldIntervals", "rankShelves", "pacePages",
    "sumTerraces", "evenSpacing", "levelGauges", "stackTiers", "meanLatitude", "roundPortions",
)  # fmt: skip
_REMARKS = (
    "Kept in this order for the release notes.",
    "The wording follows the style guide.",
    "Tidy this section when the layout is next revised.",
)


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
def comment(language: Language, length: int) -> Snippet:
    """Blank lines, in a language whose comments are not known."""
    edits = edits_of(language)
    return Snippet(tuple(edits.comment + _REMARKS[i % len(_REMARKS)] if edits else "" for i in range(length)))


@cache
def neighbours(language: Language, edits: Edits, suffix: str) -> tuple[Snippet, ...]:
    head, step, tail = edits.function
    functions = []
    for index, name in enumerate(_NAMES):
        steps = [step.format(n=number + 2) for number in range(2 * index + 1)]
        functions.append("\n".join([head.format(name=name + suffix), *steps, tail, ""]))
    return tuple(_lowered(language, edits, function) for function in functions)


@cache
def imports(language: Language, edits: Edits, suffix: str) -> tuple[Snippet, ...]:
    named = zip(edits.imports, _NAMES, strict=False)
    return tuple(_lowered(language, edits, statement.format(name=f"{name}{suffix}Lib")) for statement, name in named)


def _lowered(language: Language, edits: Edits, text: str) -> Snippet:
    module = language.lower(f"snippet.{language.extensions.split()[0]}", f"{edits.opening}{text}\n")
    first = 1 + edits.opening.count("\n")
    units = tuple(unit for unit in module.units if module.lines[unit.key][0] >= first)
    lines = {unit.key: tuple(line - first for line in module.lines[unit.key]) for unit in units}
    return Snippet(tuple(text.split("\n")), units, lines)
