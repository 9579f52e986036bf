"""How trials edit JavaScript."""

from scanner.program.edits import Edits


class JavaScriptEdits(Edits):
    function = ("function {name}(size) {{\n  let total = 0;", "  total = total + size * {n};", "  return total;\n}")
    imports = tuple(
        f'const {{name}} = require("node:{module}");'
        for module in ("assert", "events", "perf_hooks", "readline", "timers", "util")
    )
    has_loose_statements = True


EDITS = JavaScriptEdits()
