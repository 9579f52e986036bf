"""Where an application switches the auto-escaping of one template engine off, or on."""

import re
from typing import NamedTuple

from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.memo import Query
from scanner.program.paths import folders_above
from scanner.program.symbols import Program
from scanner.program.syntax import strings_in, text_of
from scanner.rules.schema import Renderer

_SWITCH = re.compile(r"""\bautoescape["']?\]?\s*[=:]\s*(?:([Ff]alse|None)\b|[^\s=])""")


class Switch(NamedTuple):
    site: Site
    statement: str  # its text, up to the switch
    is_on: bool
    own_settings: tuple[str, ...]  # the strings of its engine's table, where a list sets up several engines


def switched_off_at(program: Program, template: str, engine: tuple[str, ...]) -> Site | None:
    return _in_its_application(program, template, _sites(program, template, engine, on=False))


def is_switched_on(program: Program, template: str, rule: Renderer) -> bool:
    """In the template's own package, or in the application that the package is a part of."""
    sites = _sites(program, template, rule.switched_on_by, on=True)
    if _in_its_application(program, template, sites):
        return True
    for folder in folders_above(template) if sites and rule.application else ():
        inside = f"{folder}/" if folder else ""
        if any(site.path.startswith(inside) for site in sites):
            return True
        if any(path.startswith(inside) for path in _applications(program, rule.application)):
            return False
    return False


def _sites(program: Program, template: str, engine: tuple[str, ...], *, on: bool) -> list[Site]:
    """`engine` has the words that its settings go by."""
    of_the_engine = (each for each in _switches(program, "") if any(word in each.statement for word in engine))
    return [each.site for each in of_the_engine if each.is_on == on and _loads(each, template)]


def _in_its_application(program: Program, template: str, sites: list[Site]) -> Site | None:
    """An application is the nearest folder that holds code."""
    paths = program.paths
    for folder in folders_above(template) if sites else ():
        if not folder or any(path not in paths.templates for path in paths.files_in(folder)):
            return next((site for site in sites if not folder or site.path.startswith(f"{folder}/")), None)
    return None


def _find_applications(program: Program, call: str) -> list[str]:
    modules = ((path, program.modules[path]) for path in program.modules if not program.is_test(path))
    return [path for path, module in modules if any(call in row for unit in module.units for row in unit.text)]


def _loads(switch: Switch, template: str) -> bool:
    """One of several engines reads the folders that its settings name, or that end its own name."""
    folders = tuple(template.lower().split("/")[:-1])
    return not switch.own_settings or any(each.lower().rstrip("/").endswith(folders) for each in switch.own_settings)


def _all_switches(program: Program, _: str) -> list[Switch]:
    paths = (path for path in program.modules if path not in program.paths.templates and not program.is_test(path))
    return [switch for path in paths for switch in _switches_in(program, path)]


def _find_switches(program: Program, path: str) -> list[Switch]:
    return sorted(
        Switch(Site(path, unit.key, row), _statement_at(unit, row), not switch[1], _own_settings(unit, row))
        for unit in program.modules[path].units
        for row, text in enumerate(unit.text)
        if "autoescape" in text and (switch := _SWITCH.search(text))
    )


def _statement_at(unit: ir.Unit, row: int) -> str:
    starts = [node.row for node in ir.walk(unit.body) if isinstance(node, ir.Assign | ir.Evaluate | ir.Return)]
    first = max((start for start in starts if start <= row), default=0)
    return "\n".join(unit.text[first : row + 1])


def _own_settings(unit: ir.Unit, row: int) -> tuple[str, ...]:
    lists = (node.items for node in ir.walk(unit.body) if isinstance(node, ir.Items) and len(node.items) > 1)
    tables = (each for items in lists for each in items if isinstance(each, ir.Entries))
    own = (each for each in tables if any(node.row == row and text_of(node) == "autoescape" for node in ir.walk(each)))
    return tuple(strings_in(next(own, None)))


_switches_in = Query("escaping switches in", _find_switches, list[Switch], is_local=True)
_switches = Query("escaping switches", _all_switches, list[Switch])
_applications = Query("applications made by", _find_applications, list[str])
