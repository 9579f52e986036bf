"""Changes that another site can make a signed-in user's browser ask for (CWE-352)."""

import re
from collections.abc import Iterator
from functools import partial

from scanner.checks.effects import first_effect
from scanner.checks.guards.unseen import has_many_views
from scanner.checks.subject import Subject
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Severity, Step
from scanner.program.memo import Query
from scanner.program.name_hints import CHANGING, CSRF, Words
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, text_of, words_in

HINTS = ("sessionmiddleware", "cookie_secret")

_TELLS_METHODS_APART = re.compile(r"""["'](?:POST|DELETE|PUT)["']|\.(?:POST|FILES|body)\b|method != |@RequestBody""")
_NOT_BY_COOKIE = Words("token jwt bearer key apikey basic oauth authorize")
_COOKIE = re.compile(
    r"(?<![\w.])session(?:\[|\.get\(|:)|request\.session(?:\[|\.get\()|\bCookie\(|\.cookies\b|current_user\.is_authenticated"
)
_ALSO_GRAVE = Words("publish unpublish revert restore deactivate revoke purge trigger unlock")
_BY_COOKIE = Words("login staff session permission admin")
_COSTLY = Words("delete remove disable transfer promote approve pay buy cancel password email role revoke purge")
_ANSWERS_A_FORM = re.compile(r"\bform\b|Form|(?i:redirect|render)|\.POST\b|\.post\(\)")
_DECLARES_A_FORM = re.compile(r"\b(?:Form|File|form)\(|\bUploadFile\b")
_SAME_SITE = ("same_site", "samesite", "cookie_samesite")
_SIGNS_IN = Words("session sessionid sid token auth jwt transport")


def claims(subject: Subject) -> Iterator[Claim]:
    yield from _missing_option(subject)
    if subject.code.unit.kind == "statement":
        yield from _missing_middleware(subject)
    elif subject.routes and subject.route.framework and "no forgeable requests" not in subject.route.traits:
        yield from _forgeable(subject)


def _missing_middleware(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    listed = [text_of(string) or "" for string in code.index.strings]
    sets_whole_list = code.text.startswith(("MIDDLEWARE =", "MIDDLEWARE_CLASSES =")) and code.text.endswith(("]", ")"))
    if sets_whole_list and any(name.startswith("django.") for name in listed) and not CSRF.within(*listed):
        message = "MIDDLEWARE keeps sessions but has no CsrfViewMiddleware, so no view checks for forged requests."
        yield subject.claim("csrf-disabled", 0, message, library="django")


def _missing_option(subject: Subject) -> Iterator[Claim]:
    """Tornado signs people in by a cookie, and checks for forged requests only when it is asked to."""
    code = subject.code
    if "cookie_secret" in code.text and "xsrf" not in code.lower_text:
        for call in (each for each in code.index.calls if code.library(each.callee) == "tornado.web.Application"):
            message = "The app signs cookies but does not set `xsrf_cookies`, so no handler checks for forged requests."
            yield subject.claim("csrf-disabled", call, message, library="tornado", confidence="medium")


def _forgeable(subject: Subject) -> Iterator[Claim]:
    code, route = subject.code, subject.route
    lifted = next((guard for guard in route.protections if guard.kind == "csrf_exempt"), None)
    on_get = route.methods in ((), ("GET",)) and not _TELLS_METHODS_APART.search(code.text)
    is_grave = subject.is_named(CHANGING) or subject.is_named(_ALSO_GRAVE) or "delete" in code.lower_text
    if (route.has("csrf") and not (on_get and is_grave)) or subject.is_for_anyone:
        return
    change = first_effect(code, "deletes", "writes") if _signs_in_by_cookie(subject) else None
    if change is None or _checks_a_token(subject):
        return
    if first_effect(code, "checks a password"):
        return  # another site does not know it
    steps = (subject.entry(), Step(change.site, "stored data is changed"))
    # Browsers keep most cookies from other sites' forms. That leaves little where no account, or no form, is seen.
    is_doubtful = not (route.guards and route.path and (on_get or _serves_forms(subject)))
    claim = partial(subject.claim, confidence="low" if is_doubtful and has_many_views(code.program, "") else None)
    if on_get and not any(_TELLS_METHODS_APART.search(each.text) for each in reach(code)):
        if is_grave:
            message = f"{route.label} changes data on a GET request, which no CSRF defence covers."
            is_minor = change.kind != "deletes" and not subject.is_named(_COSTLY)
            yield claim("change-on-get", code.head, message, *steps, severity="low" if is_minor else None)
    elif lifted and not route.has("csrf"):
        message = f"{route.label} changes a signed-in user's data, and `{lifted.name}` lifts its CSRF check."
        step = Step(lifted.site, "the check is lifted", "guard")
        severity: Severity | None = None if _serves_forms(subject) and not _may_take_a_header(code) else "low"
        yield claim("missing-csrf-check", code.head, message, step, *steps, severity=severity)
    elif not route.has("csrf") and _takes_a_form(subject) and _is_left_open(subject):
        message = f"{route.label} changes a signed-in user's data, and nothing checks where the request came from."
        is_an_api = not _serves_forms(subject)
        yield claim("missing-csrf-check", code.head, message, *steps, severity="low" if is_an_api else None)


def _serves_forms(subject: Subject) -> bool:
    """What answers only a script's requests is mostly sent JSON, and its cookie is seldom sent from other sites."""
    return bool(_ANSWERS_A_FORM.search(subject.code.text))


def _may_take_a_header(code: TracedCode) -> bool:
    """Whether a decorator reads `Authorization`, which is why the check was lifted."""
    marks = filter(
        None, (code.definition(mark.callee if isinstance(mark, ir.Call) else mark) for mark in code.unit.decorators)
    )
    return any("authorization" in code.other(part).lower_text for part in code.program.with_descendants(list(marks)))


def _checks_a_token(subject: Subject) -> bool:
    """A token of its own, a form library's, or OAuth's `state`."""
    fields = [each.field for each in subject.inputs]
    called = [called_name(call) for call in subject.code.index.calls]
    if CSRF.within(*fields, *called) or "state" in fields or "validate_on_submit" in called:
        return True
    code = subject.code
    validations = (call.callee for call in code.index.calls if called_name(call) == "validate")
    return any(code.library(each).startswith("flask_wtf.") for each in validations)


def _signs_in_by_cookie(subject: Subject) -> bool:
    inputs = [each for each in subject.inputs if each.tells_who]
    if any(each.channel == "cookie" or each.field.startswith("session ") for each in inputs):
        return True
    route = subject.route
    if _NOT_BY_COOKIE.within(*route.guards) or any(each.channel != "identity" for each in inputs):
        return False
    by_default = "user from a cookie" in route.traits and any(each.field == "user" for each in inputs)
    return by_default or _BY_COOKIE.within(*route.guards) or _own_guard_reads_a_cookie(subject)


def _own_guard_reads_a_cookie(subject: Subject) -> bool:
    code = subject.code
    marks = code.unit.decorators if any(each.channel == "body" for each in subject.chosen) else ()
    injected = (node for node in ir.walk(code.unit.parameters, marks) if isinstance(node, ir.Call) and node.args)
    marks = (*marks, *(call.args[0] for call in injected if called_name(call) == "Depends"))
    guards = filter(None, (code.definition(mark.callee if isinstance(mark, ir.Call) else mark) for mark in marks))
    parts = (code.other(part) for part in code.program.with_descendants(list(guards)))
    return bool(subject.route.guards) and any(_COOKIE.search(each.text) for part in parts for each in reach(part))


def _takes_a_form(subject: Subject) -> bool:
    """A browser sends JSON, PUT and DELETE to another site only after asking it."""
    posted = "POST" in subject.route.methods or not subject.route.methods
    return posted and not re.search(r"request\.(?:get_)?json", subject.code.text)


def _is_left_open(subject: Subject) -> bool:
    """Where cookies are `SameSite=Lax` by default, it takes one that is not, and a body that need not be JSON."""
    code, traits = subject.code, subject.route.traits
    if "lax cookies" not in traits:
        return "no CSRF check to add" not in traits
    needs_json = any(each.channel == "body" for each in subject.inputs) and not _DECLARES_A_FORM.search(code.text)
    return not needs_json and _lifts_same_site(code.program, "")


def _lifts_in_file(program: Program, path: str) -> bool:
    units = (unit for unit in program.modules[path].units if any("site" in row for row in unit.text))
    return any(
        keyword.name in _SAME_SITE
        and isinstance(keyword.value, ir.Const)
        and str(keyword.value.value).lower() == "none"
        and _SIGNS_IN.within(*words_in(call))
        for unit in units
        for call in outline_of(unit).calls
        for keyword in call.keywords
    )


def _lifts_anywhere(program: Program, _: str) -> bool:
    return any(_lifts_same_site_in(program, path) for path in program.modules if not program.is_test(path))


_lifts_same_site_in = Query("SameSite lifted in", _lifts_in_file, bool, is_local=True)
_lifts_same_site = Query("SameSite lifted", _lifts_anywhere, bool)
