"""Who can send what a flow needs. That settles how much it is worth to an attacker."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from scanner.model.findings import Claim
from scanner.program.name_hints import Words
from scanner.program.routes.index import registration_index
from scanner.program.routes.route import Route
from scanner.program.shipping import has_a_package, is_an_application
from scanner.program.symbols import Program

_ADMINISTRATOR = Words("admin admins administrator superuser staff")
_ADMINISTRATORS_PAGES = re.compile(r"(?:/api(?:/v\d+)?)?/admin/")
_QUOTED_PATH = re.compile(r"""["'`]\^?/[^"'`]*["'`]""")
_TRIES_OUT = Words("test")
_QUOTED_NAME = re.compile(r"""\(["']([\w:.-]+)["']""")
# They slow the server down, or show a little of it. That is worth little to someone who has an account.
_LEFT_TO_USERS = frozenset({"regex", "backtracking", "format"})
# Administrators are trusted with the server's files, records and templates, though not with a shell or SQL.
_LEFT_TO_ADMINISTRATORS = _LEFT_TO_USERS | {"path", "upload", "reflection", "xpath", "nosql", "lookup", "template"}
# Elsewhere in an application it is assumed that the flow is served, that it is not what the app is for, or that no
# schema stops it.
_NEVER_A_FEATURE = frozenset({"sql", "ldap", "command", "code", "deserialization", "xml", "html", "redirect"})
_NEED_A_VICTIM = frozenset({"html", "redirect"})
_SENT_BY_OTHER_SITES = frozenset({"GET", "POST"})


def for_its_audience(program: Program, claim: Claim, routes: Sequence[Route]) -> Claim:
    family, _, kind = claim.rule.partition("/")
    if claim.rule == "partial-path-check" and is_an_application(program, ""):
        return replace(claim, severity="low")  # it takes a folder beside that one, whose name starts the same
    if family != "flow":
        return claim
    if claim.severity == "critical" and not routes and _is_never_run(program, claim):
        claim = replace(claim, severity="high", confidence="low" if claim.confidence == "low" else "medium")
    if claim.confidence == "low":
        return claim
    if is_an_application(program, "") and not (routes and kind in _NEVER_A_FEATURE):
        is_its_own = claim.origin == "indirect" and kind != "html" and not (routes or has_a_package(program, ""))
        if is_its_own:  # an update or a model that it unpacks for itself
            return replace(claim, confidence="low")
        claim = replace(claim, confidence="medium")
    for_administrators = bool(routes) and all(_admits_only_administrators(program, route) for route in routes)
    for_users = bool(routes) and all(route.guards for route in routes)
    if kind == "ssrf" and (for_administrators or _tries_a_connection(program, claim, routes)):
        return replace(claim, confidence="low")  # they are meant to name the servers that the app talks to
    if kind in _NEED_A_VICTIM and routes and claim.origin == "request":
        methods = {method for route in routes for method in route.methods or _SENT_BY_OTHER_SITES}
        if methods.isdisjoint(_SENT_BY_OTHER_SITES):
            return replace(claim, confidence="low")
        if "GET" not in methods and for_users:  # the victim's cookie must come with a form from another site
            return replace(claim, confidence="medium", severity="low" if for_administrators else claim.severity)
    elif for_administrators:
        is_trusted = kind in _LEFT_TO_ADMINISTRATORS
        return replace(claim, confidence="medium", severity="low" if is_trusted else claim.severity)
    elif for_users and (kind in _LEFT_TO_USERS or (kind, claim.severity) == ("path", "medium")):  # it lists a folder
        return replace(claim, severity="low")
    elif kind == "ssrf" and for_users:  # fetching for its users may be what the app is for
        return replace(claim, confidence="medium")
    return claim


def _is_never_run(program: Program, claim: Claim) -> bool:
    """Whether the request is read in a plain function that nothing names, or only functions like it."""
    if not registration_index(program).views:  # the routes may be in files that were not scanned
        return False
    start = claim.steps[0]
    pending = [start.site.unit_id]
    for each in pending:  # grows as it goes
        unit = program.unit(each)
        parent = program.scope(each.path).parent(unit)
        if unit.kind != "function" or unit.decorators or (parent and parent.bases):  # a framework may run it
            return False
        users = (
            *program.referrers(each),
            *([each._replace(key=parent.key)] if parent and unit.kind == parent.kind else ()),
        )
        pending += [user for user in users if user not in pending and not program.is_test(user.path)]
    return start.note.startswith("reads ")  # and not a parameter that a framework fills


def _admits_only_administrators(program: Program, route: Route) -> bool:
    """It takes a check of the role. What a path or a handler is called keeps nobody out."""
    if route.has("authorization") and _ADMINISTRATORS_PAGES.match(route.path):
        return True
    guards = [guard for guard in route.protections if guard.kind == "authorization" or guard.scope == "handler"]
    rows = [row for it in guards for row in program.unit(it.site.unit_id).text[it.site.row : it.site.row + 1]]
    if any(guard.kind == "authorization" and guard.scope == "route" for guard in guards):
        tests = (row for each in route.units for row in program.unit(each).text if row.lstrip().startswith("if "))
        rows += (row for row in tests if not re.search(r" and | or |&&|\|\|", row))
    return _ADMINISTRATOR.within(*route.guards, *(_QUOTED_PATH.sub("", row) for row in rows))


def _tries_a_connection(program: Program, claim: Claim, routes: Sequence[Route]) -> bool:
    """The "Test" button of a page of settings, by its address, its socket event or the function that it calls."""
    if routes and all(route.guards and _TRIES_OUT.within(route.path) for route in routes):
        return True
    start = claim.steps[0].site
    row = "".join(program.unit(start.unit_id).text[start.row : start.row + 1])
    if ".on(" in row and _TRIES_OUT.within(*_QUOTED_NAME.findall(row)):
        return True
    is_closed = all(route.guards for route in routes) and is_an_application(program, "")
    return is_closed and _TRIES_OUT.within(*(program.unit(step.site.unit_id).symbol for step in claim.steps))
