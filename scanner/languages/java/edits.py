"""How trials edit Java."""

from scanner.program.edits import Edits


class JavaEdits(Edits):
    function = (
        "class {name} {{\n    static int {name}Of(int size) {{\n        int total = 0;",
        "        total = total + size * {n};",
        "        return total;\n    }\n}",
    )


EDITS = JavaEdits()
