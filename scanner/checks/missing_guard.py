"""Routes that anyone can reach, or any user, though what they do is not for everyone."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from scanner.checks.effects import Effect, EffectKind, distant_effect, first_effect
from scanner.checks.guards.facts import mostly_asks_for_roles
from scanner.checks.guards.unseen import calls_a_check, has_many_views, may_ask_for_more, may_be_guarded
from scanner.checks.lookups import lookups_in, names_a_record
from scanner.checks.owners import has_an_owner
from scanner.checks.ownership_tests import mentions_the_user
from scanner.checks.records import model_in, rows_served
from scanner.checks.subject import Subject
from scanner.dataflow.inputs import DECLARED, WHOLE
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Confidence, Severity, Step
from scanner.program.name_hints import ACCESS_RULE, ACCOUNT, CHANGING, CONFIDENTIAL, RECOVERY, Words
from scanner.program.routes.registration import path_parameters
from scanner.program.routes.route import READING_METHODS
from scanner.program.syntax import arguments_of, called_name, last_name, text_of, words_in
from scanner.secrets.names import secret_kind, words_of

_ADMINISTRATIVE = Words("admin administrator administration superuser backoffice")
_INTERNAL = Words("internal debug manage management")
_FOR_STAFF = Words("internal debug manage management staff moderator operator ops maintenance")
_TAKES_OVER = Words("impersonate impersonation masquerade loginas")
_SETTING_UP = Words("setup install installer onboarding bootstrap wizard firstrun")
_PICTURES = Words("avatar picture logo icon favicon banner badge")  # which a page loads with no token
_WEBHOOK = Words("webhook webhooks hooks")
_STOPS_THE_SERVER = Words("shutdown restart reboot")
_GRAVE = Words("transfer withdraw refund balance role promote password config settings approve reset")
_UNGUESSABLE = Words("token key signature signed secret hash nonce guid")
_SIGNATURE_CHECKS = Words("unsign comparedigest signature constructevent hmac")
_VERIFIES = Words("verify verified validate authenticate retrieve")
_GRAVEST_FIRST: tuple[EffectKind, ...] = (
    "shows private data", "deletes", "lists accounts", "lists private records", "writes", "runs a command",
)  # fmt: skip
_NARROWS = re.compile(r"request|kwargs|filter|self\.\w")
_TOLD = {"writes": "changes stored data", "deletes": "deletes data"}


def claims(subject: Subject) -> Iterator[Claim]:
    route = subject.route
    if "no public handlers" in route.traits:
        yield from _forgotten_guard(subject)
    if not route.path or "no public handlers" in route.traits:
        return
    if subject.is_for_anyone:
        yield from _unverified_webhook(subject)
    elif subject.code.unit.kind == "class":
        yield from _generic_view(subject)
    elif effect := unguarded_effect(subject):
        yield _open_to_anyone(subject, effect)
    elif not route.has("authorization", "ownership") and _is_for_administrators(subject):
        yield from _open_administration(subject)
    elif subject.is_the_exception:
        yield from _exception(subject)
    elif not route.guards and not subject.knows_user and (effect := first_effect(subject.code, "lists owned records")):
        yield replace(_open_to_anyone(subject, effect), confidence="low")  # they may be meant for all to see


def _exception(subject: Subject) -> Iterator[Claim]:
    """It asks for less than the routes beside it, which says more than what it is seen to do."""
    code, route = subject.code, subject.route
    if route.has("public") or is_reached_by_secret(subject) or first_effect(code, "checks a password"):
        return
    if subject.knows_user or mentions_the_user(code) or "as_view(" in code.text:
        return
    if route.guards:
        is_someones = any(has_an_owner(each.definition, to_change=True) for _, each in lookups_in(code))
        change = None if is_someones else first_effect(code, "deletes", "writes")  # which ownership reports
        if (
            change
            and (route.methods or subject.chosen)
            and not may_ask_for_more(code, route)
            and not calls_a_check(code)
        ):
            message = f"{route.label} {_TOLD[change.kind]} for any signed-in user, while the others ask for a right."
            step = Step(change.site, f"it {_TOLD[change.kind]}")
            yield subject.claim("missing-role-check", code.head, message, subject.entry(), step)
    elif any(each.uses for each in code.index.bindings if isinstance(each.node, ir.Parameter)):
        if subject.is_named(_PICTURES) and READING_METHODS.issuperset(route.methods):
            return
        if any(lookups_in(code)) and not has_many_views(code.program, ""):
            return  # the check of ownership reports it
        message = f"{route.label} has no guard, while nearly all other routes to the same record have one."
        confidence: Confidence = "low" if may_be_guarded(code) else "medium"
        yield subject.claim(
            "missing-guard", code.head, message, subject.entry(), severity="medium", confidence=confidence
        )


def _forgotten_guard(subject: Subject) -> Iterator[Claim]:
    """Where a framework wants every handler guarded, what this one does is beside the point."""
    route, code = subject.route, subject.code
    answers = any(called_name(call) in ("write", "finish") for call in code.index.calls)
    delegates = any("authenticated" in each.text for each in reach(code))
    if answers and not (route.guards or route.has("public") or delegates):
        message = f"{route.label} answers anyone: its server leaves signing in to each handler."
        yield subject.claim("missing-authentication", code.head, message, subject.entry(), severity="medium")


def _is_for_administrators(subject: Subject) -> bool:
    if _ADMINISTRATIVE.within(subject.route.path, *words_of(subject.name.rpartition(".")[2])[:1]):
        return True
    if not subject.route.guards:
        return False
    if subject.is_named(_TAKES_OVER):
        return bool(subject.chosen)
    return subject.is_named(_FOR_STAFF) and bool(
        first_effect(subject.code, "lists accounts", "lists private records", "runs a command")
    )


def _unverified_webhook(subject: Subject) -> Iterator[Claim]:
    code, route = subject.code, subject.route
    if route.guards or not _WEBHOOK.within(route.path) or code.unit.kind != "function":
        return
    channels = {each.channel for each in subject.inputs}
    change = first_effect(code, "writes", "deletes") if channels == {"body"} else None
    called = (called_name(call) for each in reach(code) for call in each.index.calls)
    if change and not is_reached_by_secret(subject) and not _VERIFIES.within(*called):
        message = f"{route.label} acts on an event without checking who sent it."
        yield subject.claim(
            "unverified-webhook", code.head, message, subject.entry(), Step(change.site, "stored data is changed")
        )


def has_a_secret_path(subject: Subject) -> bool:
    return _UNGUESSABLE.within(*path_parameters(subject.route.path))


def is_reached_by_secret(subject: Subject) -> bool:
    """Whether the request carries its own proof, as a signed link or a webhook does."""
    if "uuid" in subject.route.path or has_a_secret_path(subject):
        return True
    if any(secret_kind(each.field) in ("key", "token") or each.field in ("token", "code") for each in subject.chosen):
        return True
    return _SIGNATURE_CHECKS.within(*(called_name(call) for code in reach(subject.code) for call in code.index.calls))


def unguarded_effect(subject: Subject) -> Effect | None:
    """What makes a route without a guard a flaw, if anything does."""
    route, code = subject.route, subject.code
    if route.guards or not route.path or subject.is_for_anyone:
        return None
    effect = first_effect(code, *_GRAVEST_FIRST)
    if effect is None and not subject.knows_user:
        effect = distant_effect(code, *_GRAVEST_FIRST)
    is_private_area = subject.is_named(_ADMINISTRATIVE) or subject.is_named(_INTERNAL)
    if effect is None or (subject.knows_user and not (is_private_area and _only_greets_the_user(code))):
        return None
    if is_reached_by_secret(subject) or first_effect(code, "checks a password"):
        return None
    if subject.resets_a_password:
        return None  # a reset that proves nothing has a rule of its own
    if is_private_area or effect.kind not in ("writes", "runs a command"):
        return effect
    if effect.kind == "runs a command" and subject.is_named(_STOPS_THE_SERVER):
        return effect
    return effect if effect.kind == "writes" and _should_not_write(subject) else None


def _only_greets_the_user(code: TracedCode) -> bool:
    """Whether the user is never tested, and is handed to nothing but the page."""
    for each in reach(code):
        given = (
            value for call in each.index.calls if "render" not in called_name(call) for value in arguments_of(call)
        )
        if any(map(each.tells_who, (*given, *(branch.node.test for branch in each.index.branches)))):
            return False
    return True


def _should_not_write(subject: Subject) -> bool:
    """Many public routes store something, so a write needs more against it."""
    route = subject.route
    replaces = not {"PUT", "PATCH"}.isdisjoint(route.methods) or any(p.channel == "path" for p in route.parameters)
    if subject.is_named(RECOVERY) and {each.field for each in subject.chosen} - {WHOLE, DECLARED} == {"email"}:
        return False  # it only asks for a reset link
    if subject.is_named(_GRAVE) or (replaces and subject.is_named(ACCOUNT) and "{" in route.path.replace("<", "{")):
        return True
    adds_an_account = route.methods == ("POST",) and ACCOUNT.ends(route.path) and not replaces
    signs_up = adds_an_account or subject.takes_a_password
    is_meant = route.has("public") or not {"public", "demo"}.isdisjoint(words_in(*_settings_read(subject.code)))
    return bool(subject.access.sibling_guards) and not signs_up and not is_meant


def _settings_read(code: TracedCode) -> Iterator[ir.Const]:
    """`config["ALLOW_PUBLIC_SIGNUP"]` shows that someone chose to open the route."""
    return (string for string in code.index.strings if (text_of(string) or "").isupper())


def _open_to_anyone(subject: Subject, effect: Effect) -> Claim:
    does = _TOLD.get(effect.kind, effect.kind)
    message = f"{subject.route.label} {does} for anyone who asks"
    steps = (subject.entry(), Step(effect.site, f"it {does}"))
    rule, ending = "missing-authentication", ", with no sign-in."
    if guards := ", ".join(subject.access.sibling_guards):
        rule, ending = "missing-guard", f", while other routes of its file are guarded by {guards}."
    # Past the calls that are followed, a guard would not have been seen either.
    is_near = any(each.unit_id == effect.site.unit_id for each in reach(subject.code))
    is_likely = is_near and not _is_a_side_effect(subject, effect) and not _is_first_run(subject)
    is_likely = is_likely and not may_be_guarded(subject.code)
    severity: Severity | None = "low" if effect.kind == "writes" and _only_adds(subject) else None
    is_likely = is_likely and (bool(guards) or "often internal" not in subject.route.traits)
    confidence: Confidence = "medium" if is_likely else "low"
    return subject.claim(rule, subject.code.head, message + ending, *steps, severity=severity, confidence=confidence)


def _is_first_run(subject: Subject) -> bool:
    """The page that makes the first account can have no guard, and tests whether there is one yet."""
    return subject.is_named(_SETTING_UP) and bool(subject.code.index.branches)


def _only_adds(subject: Subject) -> bool:
    """A stranger who can post a new record, and pick no old one, can do little but fill the table."""
    picks = any(map(names_a_record, subject.chosen)) or not {"PUT", "PATCH", "DELETE"}.isdisjoint(subject.route.methods)
    return not picks and not any(map(subject.is_named, (_GRAVE, _ADMINISTRATIVE, _INTERNAL, ACCOUNT)))


def _is_a_side_effect(subject: Subject, effect: Effect) -> bool:
    """A page that is only read may have a helper count the visit, fill a cache or drop what has expired."""
    only_reads = READING_METHODS.issuperset(subject.route.methods) and all(
        it.channel != "body" for it in subject.chosen
    )
    is_in_a_helper = effect.kind in _TOLD and effect.site.unit_id != subject.code.unit_id
    return only_reads and is_in_a_helper and not subject.is_named(_GRAVE) and not subject.is_named(CHANGING)


def _open_administration(subject: Subject) -> Iterator[Claim]:
    code, route = subject.code, subject.route
    tested = words_in(tuple(branch.node.test for branch in code.index.branches))
    if not ACCESS_RULE.isdisjoint(tested) or ACCESS_RULE.within(*route.guards, *map(called_name, code.index.calls)):
        return
    if first_effect(code, "checks a password"):
        return  # the administrators' own sign-in
    confidence: Confidence
    if route.guards:
        message = f"The administrative route {route.label} asks for a signed-in user, but not for a role."
        # All of an application may lie under `/admin`, its users' own pages included.
        stands_out = mostly_asks_for_roles(code.program, code.unit_id.path) and first_effect(code, *_GRAVEST_FIRST)
        is_usual = has_many_views(code.program, "") and not stands_out
        has_own_password = any(guard.endswith(".BasicAuth") for guard in route.guards)
        may_be_enough = is_usual or has_own_password or may_ask_for_more(code, route) or calls_a_check(code)
        confidence = "low" if may_be_enough else "medium"
        yield subject.claim("missing-role-check", code.head, message, subject.entry(), confidence=confidence)
    elif not subject.knows_user and not _may_turn_away(subject):
        message = f"The administrative route {route.label} has no guard."
        # An application has such pages for setting up, for signing in, and as empty frames for a script.
        confidence = "low" if may_be_guarded(code) or has_many_views(code.program, "") else "medium"
        yield subject.claim(
            "missing-guard", code.head, message, subject.entry(), severity="medium", confidence=confidence
        )


def _may_turn_away(subject: Subject) -> bool:
    """Whether any of its tests could be a guard of a kind that is not known: all but those of plain parameters."""
    code = subject.code
    for branch in code.index.branches:
        sources, test = code.chosen(branch.node.test), branch.node.test
        is_plain = bool(sources) and all(
            each.channel in ("query", "body") and not secret_kind(each.field) for each in sources
        )
        if not (is_plain and not isinstance(test, ir.Binary)) and "method" not in words_in(test):
            return True
    return "redirect" in code.text and not code.index.branches


def _generic_view(subject: Subject) -> Iterator[Claim]:
    """A class that inherits its changes from the library."""
    code, route = subject.code, subject.route
    changes = any(base.endswith(("UpdateView", "DeleteView")) for base in code.library_bases)
    changes = changes or not {"PUT", "DELETE"}.isdisjoint(route.methods)
    hooks = filter(None, map(code.method, ("get_queryset", "get_object")))
    if any(_NARROWS.search(code.other(hook).text) for hook in hooks) or route.guards or is_reached_by_secret(subject):
        return
    rows = rows_served(code)
    model = last_name(rows and model_in(rows[1]))
    reads = "POST" not in route.methods and not any(base.endswith("CreateView") for base in code.library_bases)
    if changes or (reads and CONFIDENTIAL.ends(model)):
        message = f"{route.label} lets anyone {'change or delete' if changes else 'read'} any record of its model."
        confidence: Confidence = "low" if may_be_guarded(code) else "medium"
        yield subject.claim("missing-authentication", code.head, message, subject.entry(), confidence=confidence)
