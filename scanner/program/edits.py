"""What trials need of a language: harmless code to insert, and mutants whose label is sure."""

from typing import Literal, NamedTuple

from scanner.model.ir import Unit
from scanner.program.language import Language

MutationKind = Literal["rename", "reorder", "extract", "move", "unprotect", "protect"]


class Original(NamedTuple):
    """The labelled code that a mutant is made from."""

    path: str
    source: str
    symbol: str | None  # None where the label is about the whole file
    line: int
    family: str
    cwes: tuple[int, ...]


class Mutated(NamedTuple):
    files: dict[str, str]  # the text of the changed file, and of any new one
    helper: tuple[str, str] | None = None  # the path and name of a function that took over a part of the code


class Edits:
    comment = "// "
    # A function that nothing calls: its start, with `{name}`; a line that is repeated, with a number `{n}`; its end.
    function = ("", "", "")
    imports: tuple[str, ...] = ()  # of the standard library, each as `{name}`
    opening = ""  # what a file needs before any code
    has_loose_statements = False  # a function may stand above any top-level statement

    def must_come_first(self, unit: Unit) -> bool:
        return False

    def mutate(self, original: Original, kind: MutationKind) -> Mutated | None:
        """None where the label would not be sure. No rule of the scanner may be used, so that no judge has a say."""
        return None


def edits_of(language: Language) -> Edits | None:
    return language.part("edits", None)
