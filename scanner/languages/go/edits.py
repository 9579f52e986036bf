"""How trials edit Go."""

from scanner.program.edits import Edits


class GoEdits(Edits):
    function = ("func {name}(size int) int {{\n\ttotal := 0", "\ttotal = total + size*{n}", "\treturn total\n}")


EDITS = GoEdits()
