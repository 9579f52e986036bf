"""Code that is not part of what is deployed. A flaw in it is a lead."""

import re

from scanner.model.findings import Severity
from scanner.model.ir import UnitId
from scanner.program.aliases import PUBLISHED
from scanner.program.memo import Query
from scanner.program.name_hints import Words
from scanner.program.routes.index import registration_index
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program

# Plurals only, since `example` and `benchmark` are parts of package names.
_FOLDERS = Words("examples benchmarks docs e2e cypress playwright devcontainer storybook mocks fixtures")
_FOLDER_WORDS = Words("test tests testing testdata testutil testutils testhelper testhelpers")  # `test-environments`
_FILES = re.compile(
    r"(?i:^dev[._-]?server\.|[._-](?:stories|cy)\.|^(?:gulp|grunt|knex)file\.)|[a-z]Test(?:Db|Data)"
    r"|^(?:vite|vitest|webpack|rollup|jest|karma|playwright|cypress)\.(?:\w+\.)?conf"
)
_BORROWED = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third.?party|3rdparty)[/.]|(?:^|/)(?:static|public|assets)/(?:.*/)?libs?/"
)
_DEPLOYS = re.compile(r"(?i)(?:docker/)?(?:dockerfile|procfile|(?:docker-)?compose[\w.-]*\.ya?ml)")
_FEWEST_VIEWS = 20  # or pages, of a site. A library may bring a few


def is_set_aside(program: Program, unit_id: UnitId, severity: Severity) -> bool:
    """A name is only a hint. It excuses nothing that the application runs and, outside tests, nothing critical."""
    if severity == "critical" and not program.is_test(unit_id.path):
        return False
    pending, seen = [unit_id], {unit_id}
    for each in pending:  # grows as it goes
        if not is_named_aside(program, each.path) or is_mounted(program, each):
            return False
        fresh = [caller for caller in program.callers(each) if caller not in seen]
        seen.update(fresh)
        pending += fresh
    return True


def count_views(program: Program) -> int:
    return sum(not is_named_aside(program, view.path) for view in registration_index(program).views)


def _is_served(program: Program, _: str) -> bool:
    """It is run rather than imported, so it has no callers outside itself. How much other code it has says nothing."""
    paths = [path for path in program.paths.files if not is_named_aside(program, path)]
    pages = sum(path in program.paths.templates for path in paths)
    views = count_views(program)
    is_deployed = any(map(_DEPLOYS.fullmatch, paths))
    if views:
        return is_deployed or max(views, pages) >= _FEWEST_VIEWS
    return is_deployed and bool(pages) and not has_a_package(program, "")  # on a framework that is not known


def _is_published(program: Program, _: str) -> bool:
    manifests = filter(program.languages.is_manifest, program.paths.files)
    return any(program.has(UnitId(path, PUBLISHED)) for path in manifests if not is_named_aside(program, path))


is_an_application = Query("is an application", _is_served, bool)
has_a_package = Query("has a package", _is_published, bool)


def is_borrowed(program: Program, path: str, severity: Severity) -> bool:
    """A library that an application carries. What it does with the app's input counts, but not how it is built."""
    return severity != "critical" and bool(_BORROWED.search(path)) and is_an_application(program, "")


def is_mounted(program: Program, handler: UnitId) -> bool:
    """Whether deployed code registers the handler, or a router that holds it."""
    routes = route_table(program).serving(handler)
    return any(not is_named_aside(program, site.path) for route in routes for site in (route.site, *route.rows))


def is_named_aside(program: Program, path: str) -> bool:
    *folders, name = program.languages.above_deployed(path).split("/")
    words = (word for folder in folders for word in folder.split("-"))
    is_in_folder = any(folder.strip("._") in _FOLDERS for folder in folders) or not _FOLDER_WORDS.isdisjoint(words)
    return bool(is_in_folder or program.is_test(path) or _FILES.search(name))
