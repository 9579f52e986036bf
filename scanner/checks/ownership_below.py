"""Handlers that do check the user, though not against the record that their address picks (CWE-639)."""

import re
from collections.abc import Iterator

from scanner.checks.guards.unseen import calls_a_check, is_read_by_a_guard
from scanner.checks.lookups import Lookup, own_lookups
from scanner.checks.owners import has_an_owner
from scanner.checks.ownership_tests import (
    creates,
    files_that_keep,
    is_checked_against_the_user,
    keeps,
    may_check,
    may_test_the_user,
)
from scanner.checks.record_uses import is_changed, is_only_tested
from scanner.checks.records import fields_of
from scanner.checks.subject import Subject, described
from scanner.dataflow.inputs import Input
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.routes.registration import path_parameters
from scanner.program.syntax import arguments_of, chain, words_in

_ID_ENDING = re.compile(r"(?:_(?:id|pk|slug|uuid)|Id|ID|Slug|Uuid)$")


def unchecked_below(subject: Subject) -> Iterator[Claim]:
    names = list(path_parameters(subject.route.path))
    if not names or not subject.route.guards:
        return
    reached = reach(subject.code)
    for lookup in (each for code in reached for each in own_lookups(code)):
        code, key = lookup.code, lookup.key
        if key.channel != "path" or key.field not in names or is_only_tested(code, lookup.node):
            continue
        if is_read_by_a_guard(subject.code, key.field):
            continue
        if is_checked_against_the_user(code, lookup.node, key) or may_test_the_user(code, lookup.node):
            continue
        parent = names[names.index(key.field) - 1] if key.field != names[0] else ""
        if parent and _strays_from(subject, lookup, parent):
            fault = f"need not belong to the `{parent}` that is checked"
        elif _is_changed_unlike_elsewhere(subject, lookup):
            fault = "is changed, whoever owns it"
        else:
            continue
        message = f"The {lookup.model} record that {described(key)} picks {fault}."
        step = Step(code.site(lookup.node), "the record is looked up by that value alone")
        at = lookup.node if code is subject.code else subject.code.head
        yield subject.claim(
            "missing-ownership-check", at, message, subject.entry(), *[step] * (code is not subject.code)
        )


def _strays_from(subject: Subject, lookup: Lookup, parent: str) -> bool:
    """`/teams/{team_id}/notes/{note_id}`, where the user must be in the team but the note may be any team's."""
    kind, fields = _ID_ENDING.sub("", parent), fields_of(lookup.definition)
    if kind == parent or kind.lower() in lookup.model.lower()[-len(kind) :]:
        return False
    if fields and kind.lower() not in (_ID_ENDING.sub("", each).lower() for each in fields):
        return False
    code = subject.code
    is_checked = is_read_by_a_guard(code, parent) or any(
        each.tells_who(test) and _holds(each, test, parent) for each in reach(code) for test in _tests(each)
    )
    return is_checked and not any(
        _holds(each, test, lookup.key.field)
        and (_holds(each, test, parent) or words_in(test) >= words_in(ir.Name(0, kind)))
        for each in reach(code)
        for test in _tests(each)
    )


def _is_changed_unlike_elsewhere(subject: Subject, lookup: Lookup) -> bool:
    """The user is handed on, but never meets the key, while other handlers keep such records to their owner."""
    code = subject.code
    if subject.route.has("authorization", "ownership") or not is_changed(lookup.code, lookup.node):
        return False
    if not has_an_owner(lookup.definition, to_change=True) or calls_a_check(code):
        return False
    is_checked = any(keeps(each, lookup.model) or _asks_about(each, lookup.key) for each in reach(code))
    return not is_checked and bool(files_that_keep(code.program, lookup.model))


def _asks_about(code: TracedCode, key: Input) -> bool:
    """Whether a query, or a function out of sight, is given both the key and the user. A new record checks nothing."""
    for call in (each for each in _tests(code) if isinstance(each, ir.Call) and not creates(code, each)):
        given = (value for link in chain(call) if isinstance(link, ir.Call) for value in arguments_of(link))
        inputs = [each for value in given for each in code.inputs(value) if each.direct]
        if key in inputs and any(each.tells_who for each in inputs):
            return True
    return False


def _tests(code: TracedCode) -> Iterator[ir.Expr]:
    """Comparisons, and the calls that are not followed: a query, or a check that is out of sight."""
    yield from code.index.comparisons
    yield from (call for call in code.index.calls if may_check(call) and code.entering(call) is None)


def _holds(code: TracedCode, expr: ir.Expr, field: str) -> bool:
    return any(each.channel == "path" and each.field == field for each in code.inputs(expr))
