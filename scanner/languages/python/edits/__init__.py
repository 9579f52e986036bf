"""How trials edit Python. Mutations work on Python's own syntax tree."""

from collections.abc import Callable

from scanner.languages.python.edits.draft import Draft, open_draft
from scanner.languages.python.edits.flipping import protect, unprotect
from scanner.languages.python.edits.keeping import extract, move, rename, reorder
from scanner.model.ir import Unit
from scanner.program.edits import Edits, Mutated, MutationKind, Original

_MODULES = ("bisect", "calendar", "colorsys", "fractions", "heapq", "statistics")
# Each changes the draft and says whether it could.
_MUTATIONS: dict[MutationKind, Callable[[Draft], bool]] = {
    "rename": rename,
    "reorder": reorder,
    "extract": extract,
    "move": move,
    "unprotect": unprotect,
    "protect": protect,
}


class PythonEdits(Edits):
    comment = "# "
    function = ("def {name}(size):\n    total = 0", "    total = total + size * {n}", "    return total")
    imports = tuple(f"import {module} as {{name}}" for module in _MODULES)
    has_loose_statements = True

    def must_come_first(self, unit: Unit) -> bool:
        return unit.kind == "import" and "__future__" in unit.text[0]

    def mutate(self, original: Original, kind: MutationKind) -> Mutated | None:
        try:
            draft = open_draft(original)
            return Mutated(draft.files(), draft.helper) if draft and _MUTATIONS[kind](draft) else None
        except RecursionError:
            return None


EDITS = PythonEdits()
