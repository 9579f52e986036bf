"""Where an application switches the auto-escaping of one template engine off, or on."""

import re

from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.memo import Query
from scanner.program.paths import folders_above
from scanner.program.symbols import Program

_SWITCH = re.compile(r"""\bautoescape["']?\]?\s*[=:]\s*(?:([Ff]alse|None)\b|[^\s=])""")

Switch = tuple[Site, str, bool]  # with the text of its statement, and whether it switches escaping on


def switched_at(program: Program, template: str, engine: tuple[str, ...], *, on: bool = False) -> Site | None:
    """`engine` has the words that its settings go by. An application is the nearest folder that holds code."""
    sites = [
        site for site, text, is_on in _switches(program, "") if is_on == on and any(word in text for word in engine)
    ]
    paths = program.paths
    for folder in folders_above(template) if sites else ():
        if not folder or any(path not in paths.templates for path in paths.files_in(folder)):
            return next((site for site in sites if not folder or site.path.startswith(f"{folder}/")), None)
    return None


def _all_switches(program: Program, _: str) -> list[Switch]:
    paths = (path for path in program.modules if path not in program.paths.templates and not program.is_test(path))
    return [switch for path in paths for switch in _switches_in(program, path)]


def _find_switches(program: Program, path: str) -> list[Switch]:
    return sorted(
        (Site(path, unit.key, row), _statement_at(unit, row), not switch[1])
        for unit in program.modules[path].units
        for row, text in enumerate(unit.text)
        if "autoescape" in text and (switch := _SWITCH.search(text))
    )


def _statement_at(unit: ir.Unit, row: int) -> str:
    starts = [node.row for node in ir.walk(unit.body) if isinstance(node, ir.Assign | ir.Evaluate | ir.Return)]
    first = max((start for start in starts if start <= row), default=0)
    return "\n".join(unit.text[first : row + 1])


_switches_in = Query("escaping switches in", _find_switches, list[Switch], is_local=True)
_switches = Query("escaping switches", _all_switches, list[Switch])
