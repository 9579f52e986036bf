"""go.mod, as the aliases under which the packages of its folder are imported."""

import re

from scanner.model import ir
from scanner.model.hashing import digest
from scanner.program.aliases import PACKAGE

_MODULE = re.compile(r'^[ \t]*module[ \t]+"?([\w./~-]+)', re.MULTILINE)


def lower(path: str, text: str) -> ir.Module:
    count = text.count("\n") + 1
    found = _MODULE.search(text)
    if found is None:
        return ir.Module(path, "go", (), {}, count)
    key, rows = "<module path>", (f"module {found[1]}",)
    body = (ir.Import(0, ".", PACKAGE, found[1]), ir.Import(0, "*", PACKAGE, f"{found[1]}/*"))
    unit = ir.Unit(key, "import", ir.TOP_LEVEL, None, (), rows, digest(key, rows), body)
    return ir.Module(path, "go", (unit,), {key: (text.count("\n", 0, found.start()) + 1,)}, count)
