"""The functions that a project registers as filters for its templates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from scanner.model import ir
from scanner.model.ir import Unit, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.paths import Paths, folders_above
from scanner.program.targets import Definition
from scanner.program.trails import Trail

if TYPE_CHECKING:
    from scanner.program.symbols import Program

# By `|name`: the key of the unit that registers it, and the function's name there, unless it is that unit itself.
Filters = dict[str, tuple[str, str]]

_MARKS = ("register.filter", ".template_filter", ".app_template_filter")
_REGISTERED = re.compile(r"""(?:\.filters\[|register\.filter\()["'](\w+)["'](?:\] =|,) (\w+)\)?$""")
_LOADED = re.compile(r"\{%\s*load\s([\w\s.]{1,400})%\}")


def filters_registered(units: Iterable[Unit]) -> Filters:
    found: Filters = {}
    for unit in (unit for unit in units if "filter" in "".join(unit.text)):
        for mark in unit.decorators:
            if spelling(mark).removesuffix("()").endswith(_MARKS):
                found[f"|{_name_given(mark) or unit.symbol.rpartition('.')[2]}"] = (unit.key, "")
        for match in filter(None, (_REGISTERED.search(row) for row in unit.text if "filter" in row)):
            found[f"|{match[1]}"] = (unit.key, match[2])
    return found


def _name_given(mark: ir.Expr) -> object:
    given = (*mark.args, *(k.value for k in mark.keywords if k.name == "name")) if isinstance(mark, ir.Call) else ()
    return next((each.value for each in given if isinstance(each, ir.Const)), None)


def filters_used(program: Program, template: UnitId, trail: Trail) -> dict[str, UnitId]:
    """By `|name`. They matter only in a template that writes something unescaped."""
    unit = program.unit(template)
    called = {spelling(call.callee) for call in outline_of(unit).calls}
    names = sorted(name for name in called if name.startswith("|")) if "<raw>" in called else []
    trail.update(names)
    found = {}
    for path in _libraries(program.paths, template.path, unit) if names else ():
        registered = program.scope(path).filters
        for name in filter(registered.__contains__, names):
            key, function = registered[name]
            trail.add(at := UnitId(path, key))
            target = program.resolver.value(at, ir.Name(0, function), trail) if function else Definition(at)
            if isinstance(target, Definition) and program.unit(target.unit_id).kind == "function":
                found[name] = target.unit_id
    return found


def _libraries(paths: Paths, path: str, template: Unit) -> Iterator[str]:
    """The modules of the template's own application, then those that Django's `{% load %}` names."""
    modules = ([file for file in paths.files_in(folder) if file.endswith(".py")] for folder in folders_above(path))
    yield from next(filter(None, modules), ())
    for name in " ".join(_LOADED.findall("\n".join(template.text))).split():
        yield from filter(paths.files.__contains__, paths.ending_with(f"templatetags/{name.replace('.', '/')}.py"))
