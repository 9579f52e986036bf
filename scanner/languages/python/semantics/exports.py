"""Which functions of a distribution on PyPI its users can call."""

import re

from scanner.dataflow.summaries import flow_of
from scanner.dataflow.taint import QUOTED
from scanner.languages.settings.distributions import is_an_application
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.aliases import PUBLISHED
from scanner.program.code import code_of
from scanner.program.memo import Query
from scanner.program.outline import outline_of
from scanner.program.paths import folders_above, joined
from scanner.program.requirements import home_of
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name

_TOOLING = re.compile(
    r"(?:^|/)(?:examples?|demos?|samples?|docs?|bench(?:marks?)?|ci|management|migrations|\.\w+)/|^/?scripts/"
    r"|^/?(?:setup|noxfile|tasks|fabfile|versioneer)\.py$"
)
_OPEN_DUNDERS = frozenset({"__init__", "__new__", "__call__", "__getitem__", "__setitem__", "__delitem__"})


def is_public(program: Program, unit_id: UnitId) -> bool:
    """Of the functions that the project itself calls, the exported count, and those that build a command or a query."""
    if not can_be_imported(program, unit_id):
        return False
    callers = [each for each in program.callers(unit_id) if each != unit_id and not program.is_test(each.path)]
    if not callers or _is_exported(program, UnitId(unit_id.path, program.unit(unit_id).parent or unit_id.key)):
        return True
    return _builds_a_command(program, unit_id) and any(_passes_data(program, each, unit_id) for each in callers)


def _builds_a_command(program: Program, unit_id: UnitId) -> bool:
    for hit in flow_of(program, unit_id).summary.hits:
        is_text = hit.danger.kind == "command" or (hit.danger.kind == "sql" and QUOTED in hit.taint.facts)
        place = hit.taint.built_at if is_text else hit.danger.kind == "option" and hit.site
        if place and place.unit_id == unit_id and not hit.taint.path and hit.taint.root != "self":
            return True
    return False


def _passes_data(program: Program, caller: UnitId, unit_id: UnitId) -> bool:
    name = program.unit(unit_id).symbol.rpartition(".")[2]
    calls = (call for call in outline_of(program.unit(caller)).calls if called_name(call) == name)
    return any(code_of(program, caller).constant(given) is None for call in calls for given in arguments_of(call))


def is_published(program: Program, path: str) -> bool:
    homes = _homes(program, "")
    home = next((folder for folder in folders_above(path) if folder in homes), None) if homes else None
    return home is not None and not _TOOLING.search(path.removeprefix(home))


def can_be_imported(program: Program, unit_id: UnitId) -> bool:
    if not is_published(program, unit_id.path):
        return False
    unit = program.unit(unit_id)
    parent = program.scope(unit_id.path).parent(unit)
    if (parent and (parent.kind != "class" or parent.parent)) or route_table(program).serving(unit_id):
        return False
    name = unit.symbol.rpartition(".")[2]
    if name.startswith("__"):
        return name in _OPEN_DUNDERS
    is_a_hook = bool(parent and parent.bases) and not program.referrers(unit_id)  # which its base class calls
    return is_a_hook or not name.startswith("_")  # a private class's objects are handed out too


def _is_exported(program: Program, definition: UnitId) -> bool:
    """Whether it is in a module that is published alone, or a package that holds it offers it by name."""
    if folders_above(definition.path)[0] in _homes(program, ""):
        return True
    if not program.has(definition):  # a chunk may hold a method without its class
        return False
    name = ir.Name(0, program.unit(definition).symbol)
    for path in (joined(folder, "__init__.py") for folder in folders_above(definition.path)):
        units = program.scope(path).units if path in program.paths.files else {}
        if units and program.definition(UnitId(path, next(iter(units))), name) == definition:
            return True
    return False


def _published(program: Program, _: str) -> list[str]:
    """The folders that are published. Several distributions in one folder were installed there."""
    files = program.paths.files
    manifests = (path for path in files if program.languages.is_manifest(path) and not path.endswith(".json"))
    said = sorted(path for path in manifests if program.has(UnitId(path, PUBLISHED)))
    wheels = [home_of(path) for path in said if path.endswith("/METADATA") or path == "PKG-INFO"]
    scripts = (path for path in program.paths.ending_with("setup.py") if _has_classifiers(program, path))
    homes = {home for home in map(home_of, (*said, *scripts)) if wheels.count(home) < 2}
    return sorted(home for home in homes if home in wheels or not _is_a_site(program, home))


def _has_classifiers(program: Program, path: str) -> bool:
    units = program.scope(path).units.values() if path in program.paths.files else ()
    text = "\n".join(row for unit in units for row in unit.text)
    return "classifiers" in text and not is_an_application(text)


def _is_a_site(program: Program, home: str) -> bool:
    """Whether it is started rather than imported: by Django, or in a container that serves its pages."""
    paths = program.paths
    if any(joined(home, name) in paths.files for name in ("manage.py", "src/manage.py", "wsgi.py")):
        return True
    pages = (path for path in paths.templates if path.startswith(home) and not _TOOLING.search(path))
    return any(joined(home, name) in paths.files for name in ("Dockerfile", "docker/Dockerfile")) and any(pages)


_homes = Query("published folders", _published, list[str])
