"""Records that are fetched by an id from the request, with no check that they are the user's own (CWE-639)."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.effects import first_effect
from scanner.checks.guards.unseen import (
    calls_a_check,
    has_many_views,
    is_given_by_a_guard,
    is_read_by_a_guard,
    may_ask_for_more,
)
from scanner.checks.lookups import Lookup, is_fetched_for_the_user, lookups_in, names_a_record
from scanner.checks.missing_guard import has_a_secret_path, is_reached_by_secret, unguarded_effect
from scanner.checks.owners import OWNER, has_an_owner, is_published
from scanner.checks.ownership_below import unchecked_below
from scanner.checks.ownership_tests import (
    entered_by,
    files_that_keep,
    is_checked_against_the_user,
    looks_at_the_user,
    may_test_the_user,
)
from scanner.checks.record_uses import is_acted_on, is_changed, is_only_tested, is_shown
from scanner.checks.records import fields_of, is_table_of_accounts, model_in, rows_served
from scanner.checks.subject import Subject, described, first
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Confidence, Severity, Step
from scanner.program.name_hints import ACCOUNT, ORDINARY_ROLES, PERSONAL, PUBLISHED, Words, is_private
from scanner.program.syntax import called_name, chain, last_name, strings_in
from scanner.program.targets import Instance

_PUBLIC_KEYS = ("username", "name", "slug")  # a page that is found by one of these is usually a public profile
# The other party to something that the user does, who is meant to be someone else.
_OTHER_PARTY = Words("to recipient receiver payee beneficiary destination dest assignee friend invitee")
_PICKS_NONE = re.compile(r"\.(?:List|Create|ListCreate)(?:View|APIView|ModelMixin)$|\.GenericViewSet$")
_SOCIAL = Words("follow unfollow followers following block unblock friend friends invite share mention report")


def claims(subject: Subject) -> Iterator[Claim]:
    if subject.route.has("public") and (subject.route.guards or is_reached_by_secret(subject)):
        return  # it is open to all on purpose, and asks for a proof of its own
    found = list(_never_checked(subject))
    if all(each.confidence == "low" for each in found) and subject.code.unit.kind == "function":
        found = list(first(unchecked_below(subject))) or found
    yield from found


def _never_checked(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if subject.always("ownership") or (subject.always("authorization") and not _admits_ordinary_users(code)):
        return
    has_users = subject.knows_user or any(each.scope != "handler" for each in subject.route.protections)
    if not (subject.route.guards and has_users) and (subject.is_for_anyone or subject.resets_a_password):
        return
    if code.unit.kind == "class":
        yield from _generic_view(subject)
    elif any(map(names_a_record, subject.chosen)) and not first_effect(code, "checks a password"):
        yield from first(_unchecked(subject))


def _admits_ordinary_users(code: TracedCode) -> bool:
    """`@roles_required("patient")` lets in every patient, and does not say whose records."""
    marks = (node for node in ir.walk(code.unit.decorators, code.unit.parameters) if isinstance(node, ir.Call))
    roles = (role for mark in marks if "role" in called_name(mark).lower() for role in strings_in(mark.args))
    return any(role.lower() in ORDINARY_ROLES for role in roles)


def _unchecked(subject: Subject) -> Iterator[Claim]:
    code, signed_in = subject.code, bool(subject.route.guards) or subject.knows_user
    if has_a_secret_path(subject) or (not signed_in and (is_reached_by_secret(subject) or unguarded_effect(subject))):
        return
    for result, lookup in lookups_in(code):
        if is_checked_against_the_user(code, result, lookup.key) or is_read_by_a_guard(code, lookup.key.field):
            if lookup.key.channel == "path":
                return  # the record that the address names is checked, and the others are taken to be its parts
            continue
        if lookup.code is code and is_fetched_for_the_user(code, lookup):
            continue
        # In an app with no sign-in, a key that is pasted into SQL is an injection before it is anything else.
        if lookup.is_pasted and not signed_in:
            continue
        changes = (
            is_changed(code, result)
            or is_changed(lookup.code, lookup.node)
            or _is_changed_between(code, result, lookup)
        )
        is_an_outcome = changes and code.language.returns_failures
        if is_only_tested(code, result) and not (lookup.is_search or is_an_outcome):
            continue
        if _is_at_stake(subject, result, lookup, changes=changes, signed_in=signed_in):
            is_likely = _is_someones(subject, lookup, changes=changes, signed_in=signed_in)
            confidence: Confidence = "medium" if is_likely and not _may_be_checked(subject, result, lookup) else "low"
            action = "changed" if changes else "read"
            message = f"The {lookup.model} record that {described(lookup.key)} picks is {action}, whoever owns it."
            steps = [subject.entry()]
            if lookup.code is not code:
                steps.append(Step(lookup.code.site(lookup.node), "the record is looked up by that value alone"))
            severity: Severity = "high" if signed_in else "medium"
            yield subject.claim(
                "missing-ownership-check", result, message, *steps, severity=severity, confidence=confidence
            )
    yield from _handed_out_of_sight(subject)


def _is_changed_between(code: TracedCode, result: ir.Expr, lookup: Lookup) -> bool:
    """A service may fetch the record through a helper, and change it itself."""
    service = entered_by(code, result) if isinstance(result, ir.Call) else None
    if service is None or service.unit_id == lookup.code.unit_id:
        return False
    return any(is_changed(service, node) for node, _ in islice(lookups_in(service), 1))


def _may_be_checked(subject: Subject, result: ir.Expr, lookup: Lookup) -> bool:
    code = subject.code
    return (
        may_ask_for_more(code, subject.route)
        or (not subject.route.guards and not subject.knows_user and has_many_views(code.program, ""))
        or calls_a_check(code)
        or may_test_the_user(code, result)
        or may_test_the_user(lookup.code, lookup.node)
        or _is_narrowed_by_a_guard(code, result, lookup)
    )


def _is_narrowed_by_a_guard(code: TracedCode, result: ir.Expr, lookup: Lookup) -> bool:
    """Whether the query also filters on what a guard hands the handler, such as the team that it has checked."""
    filters = tuple(each for each in ir.walk(lookup.node) if isinstance(each, ir.Keyword | ir.Binary))
    names = {last_name(each) for each in ir.walk(filters) if isinstance(each, ir.Name)}
    if lookup.code is not code:
        entered = entered_by(code, result) if isinstance(result, ir.Call) else None
        if not isinstance(result, ir.Call) or entered is None or entered.unit_id != lookup.code.unit_id:
            return False
        names = {last_name(given) for name, given in code.passed(result, entered.unit_id) if name in names}
    return any(is_given_by_a_guard(code, name) for name in names - {"", lookup.key.field})


def _handed_out_of_sight(subject: Subject) -> Iterator[Claim]:
    """An id that goes, without the user, to a function past the calls that are followed."""
    reached = reach(subject.code)
    entered = {each.unit_id for each in reached}
    for code in reached if not any(map(looks_at_the_user, reached)) else ():
        for call in code.index.calls:
            callee = code.callee(call)
            if callee and callee not in entered and not code.tells_who(call):
                for key in filter(names_a_record, (each for given in call.args for each in code.chosen(given))):
                    message = f"{described(key)} is handed on further than this check follows, without the user."
                    steps = (subject.entry(), Step(code.site(call), "it is not followed from here"))
                    yield subject.claim("missing-ownership-check", subject.code.head, message, *steps, confidence="low")


def _is_at_stake(subject: Subject, result: ir.Expr, lookup: Lookup, *, changes: bool, signed_in: bool) -> bool:
    """Whether the record is what the request is about, as opposed to something that it refers to."""
    key = lookup.key
    if key.channel != "path" and _OTHER_PARTY.within(key.field):
        return False
    if changes:
        return True
    if ACCOUNT.ends(lookup.model) and not first_effect(subject.code, "shows private data"):
        ends = (route.path.rstrip("/").rpartition("/")[2] for route in subject.routes)
        if _SOCIAL.within(*ends) or subject.name_says(_SOCIAL.within):
            return False
    is_taken = lookup.is_search or lookup.code is not subject.code or is_shown(subject.code, result)
    if key.channel == "body":  # a sign-up asks whether a name is in use
        return signed_in and (is_taken or _is_run_for_a_cursor(subject.code, result))
    return is_taken or is_acted_on(subject.code, result) or _is_run_for_a_cursor(subject.code, result)


def _is_run_for_a_cursor(code: TracedCode, result: ir.Expr) -> bool:
    return isinstance(code.index.parent(result), ir.Evaluate)


def _is_someones(subject: Subject, lookup: Lookup, *, changes: bool, signed_in: bool) -> bool:
    code, model, fields = subject.code, lookup.model, fields_of(lookup.definition)
    shows_private = first_effect(code, "shows private data") is not None
    if ACCOUNT.ends(model) or is_table_of_accounts(model):
        return changes or shows_private or (signed_in and lookup.key.field not in _PUBLIC_KEYS)
    is_owned = has_an_owner(lookup.definition, to_change=changes) if fields else PERSONAL.ends(model)
    owned = is_owned or OWNER.within(lookup.key.field)
    private = shows_private or PERSONAL.ends(model) or any(map(is_private, fields))
    if changes:
        is_likely = signed_in and (owned or (not fields and PUBLISHED.ends(model)))
    else:
        is_likely = owned and (private or (signed_in and not _is_published(model, lookup.definition)))
    is_guarded_elsewhere = (changes and subject.is_the_exception) or _is_found_by_owner(lookup)
    return is_likely and (is_guarded_elsewhere or not _is_for_the_team(code, model, anywhere=changes or private))


def _is_for_the_team(code: TracedCode, model: str, *, anywhere: bool) -> bool:
    """If none of many views keeps the records to their owner, that is meant. For a plain read, only its file counts."""
    if not has_many_views(code.program, ""):
        return False
    keeping = files_that_keep(code.program, model)
    return not keeping if anywhere else code.unit_id.path not in keeping


def _is_found_by_owner(lookup: Lookup) -> bool:
    """Whether its repository has a query such as `findByOwner`, since handlers leave that to a layer below."""
    program, at = lookup.code.program, lookup.code.unit_id
    stores = (program.follow(at, link) for link in chain(lookup.node) if program.resolver.stored_in(at, link))
    queries = (each for store in stores if isinstance(store, Instance) for each in program.children(store.unit_id))
    return any(OWNER.within(program.unit(each).symbol.partition("By")[2]) for each in queries)


def _is_published(name: str, model: TracedCode | None) -> bool:
    """The name tells only where the model's fields are out of sight. A `UserRecipe` is the user's."""
    return is_published(model) if fields_of(model) else PUBLISHED.ends(name) and not ACCOUNT.within(name)


def _generic_view(subject: Subject) -> Iterator[Claim]:
    """A library's view over all of a model's rows, one of which the address picks."""
    code, route = subject.code, subject.route
    declared = rows_served(code)
    picks_one = re.search(r"<|\(\?P", route.path) and not all(map(_PICKS_NONE.search, _generic_bases(code)))
    if declared is None or not route.guards or not picks_one or _narrows_its_rows(code):
        return
    owner, rows = declared
    named = model_in(rows)
    name, model = last_name(named), owner.definition(named)
    only_reads = route.methods == ("GET",) or any(base.endswith("DetailView") for base in code.library_bases)
    owned = has_an_owner(model and code.other(model), to_change=not only_reads)
    is_likely = (
        (owned and not _is_published(name, model and code.other(model)))
        if only_reads
        else (owned or ACCOUNT.ends(name))
    )
    is_shared = is_likely and not ACCOUNT.ends(name) and _is_for_the_team(code, name, anywhere=not only_reads)
    is_likely = is_likely and not is_shared and not may_ask_for_more(code, route)
    site = owner.site(rows) if owner.unit_id == code.unit_id else code.head
    message = f"{route.label} serves any {name} record to any signed-in user."
    yield subject.claim(
        "missing-ownership-check", site, message, subject.entry(), confidence=None if is_likely else "low"
    )


def _generic_bases(view: TracedCode) -> list[str]:
    return [base for base in view.library_bases if base.endswith(("View", "ViewSet", "ModelMixin"))] or [""]


def _narrows_its_rows(view: TracedCode) -> bool:
    methods = map(view.other, view.program.children(view.unit_id))
    if any("get_object(" in each.text and "request.user" in each.text and each.index.branches for each in methods):
        return True
    hooks = (
        view.other(hook) for name in ("get_queryset", "get_object", "filter_queryset") if (hook := view.method(name))
    )
    return view.member("filter_backends") is not None or any(
        "request" in hook.text or hook.index.branches for hook in hooks
    )
