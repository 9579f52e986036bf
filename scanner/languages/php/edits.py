"""How trials edit PHP."""

from scanner.program.edits import Edits


class PhpEdits(Edits):
    function = (
        "function {name}($size) {{\n    $total = 0;",
        "    $total = $total + $size * {n};",
        "    return $total;\n}",
    )
    opening = "<?php\n"


EDITS = PhpEdits()
