"""Whether a record, or its key, is held against the signed-in user."""

import re

from scanner.checks.record_uses import SHOWS, is_changed
from scanner.checks.records import model_in
from scanner.dataflow.inputs import Input
from scanner.dataflow.traced_code import TracedCode, nearby, reach, traced, traced_handler
from scanner.model import ir
from scanner.model.ir import Expr
from scanner.program.memo import Query
from scanner.program.name_hints import ACCESS_RULE, Words
from scanner.program.outline import spelling
from scanner.program.routes.index import registration_index
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of, called_name, chain_names, key_read, last_name, operands, receiver_of

_RECORDS = Words("audit log logger logging track notify flash messages emit warning activity")
_CREATES = Words("create add insert append")
_THE_USER = re.compile(r"(?i)\b(?:current_?user|(?:request|req|g|ctx|state|locals|session|auth)\W{1,2}user)")


def is_narrowed_to_the_user(code: TracedCode, expr: Expr) -> bool:
    """Whether the user plays a part, other than as the default of `args.get("id", user.id)` or `given or user.id`."""
    if not code.tells_who(expr):
        return False
    written = code.written(expr)[1] if isinstance(expr, ir.Name) else expr
    if isinstance(written, ir.Binary) and written.op == "or" and code.chosen(written.left):
        return code.tells_who(written.left)
    if isinstance(written, ir.Call) and key_read(written) and code.chosen(receiver_of(written)):
        return code.tells_who(receiver_of(written))
    parts = [part for part in operands(written) if code.tells_who(part)]
    if written is not expr or not parts or (isinstance(written, ir.Call) and code.callee(written)):
        return True
    return any(is_narrowed_to_the_user(code, part) for part in parts)


def entered_by(code: TracedCode, call: ir.Call) -> TracedCode | None:
    """The function that `call` runs. In `given or user.id`, the user is only a default, and is left out."""
    entered = code.entering(call)
    if entered is None or not code.tells_who(call):
        return entered
    given = code.passed(call, entered.unit_id)
    defaulted = {name for name, value in given if code.chosen(value) and not is_narrowed_to_the_user(code, value)}
    seeds = (
        seed._replace(
            inputs=frozenset(each for each in seed.inputs if seed.name not in defaulted or not each.tells_who)
        )
        for seed in entered.seeds
    )
    return traced(code.program, entered.unit_id, seeds, entered.depth)


def heeds_the_user(code: TracedCode, call: ir.Call) -> bool:
    """Whether a function does more with the user than to note who it was. If in doubt, it does."""
    entered = entered_by(code, call)
    if entered is None or code.tells_who(receiver_of(call)):
        return True
    for each in reach(entered):
        if not each.unit.body or looks_at_the_user(each) or any(map(each.tells_who, each.index.comparisons)):
            return True
        for inner in each.index.calls:
            is_handed_on = any(map(each.tells_who, arguments_of(inner))) and each.entering(inner) is None
            if is_handed_on and may_check(inner) and not creates(each, inner):
                return True
    return False


def creates(code: TracedCode, call: ir.Call) -> bool:
    name = called_name(call)
    return name.lower() in _CREATES or (name[:1].isupper() and not code.language.capitalises_functions)


def looks_at_the_user(code: TracedCode) -> bool:
    return any(code.tells_who(branch.node.test) for branch in code.index.branches)


def mentions_the_user(code: TracedCode) -> bool:
    """By its spelling, since a project's own proxy for the user is not followed."""
    return any(_THE_USER.search(each.text) for each in reach(code))


def may_test_the_user(code: TracedCode, result: Expr) -> bool:
    """Whether the query, or a function that is handed its record, names the user in a way that was not followed."""
    holders = (holder for holder, _ in code.index.onward(result, lambda *_: False))
    calls = (each for each in (result, *holders) if isinstance(each, ir.Call) and may_check(each))
    helpers = (each for call in calls if (entered := code.entering(call)) for each in reach(entered))
    tests = [branch.node.test for each in helpers for branch in each.index.branches]
    tests += (each.value for each in ir.walk(result) if isinstance(each, ir.Keyword))
    tests += (each for each in code.index.comparisons if not code.tells_who(each))
    named = (node for node in ir.walk(tuple(tests)) if isinstance(node, ir.Name | ir.Attribute))
    return any(_THE_USER.search(spelling(node)) for node in named)


def _files_that_keep(program: Program, model: str) -> list[str]:
    """Those with a handler that holds records of this model against the user."""
    views = (each for each in registration_index(program).views if not program.is_test(each.path))
    found = set()
    for unit_id in program.with_descendants(views):
        if unit_id.path not in found and any(model in each.text for each in nearby(traced(program, unit_id))):
            handler = traced_handler(program, unit_id, route_table(program).request_parameters(unit_id))
            if any(keeps(each, model) for each in reach(handler) if model in each.text):
                found.add(unit_id.path)
    return sorted(found)


def keeps(code: TracedCode, model: str) -> bool:
    for call in (each for each in code.index.calls if may_check(each) and not creates(code, each)):
        if model in (last_name(model_in(call)), last_name(receiver_of(call))):
            onward = (holder for holder, _ in code.index.onward(call, lambda *_: True))
            tests = (each for each in onward if isinstance(each, ir.Binary) and each.op in ("==", "!="))
            if any(it.tells_who and it.direct for each in (*arguments_of(call), *tests) for it in code.inputs(each)):
                return True
    return False


files_that_keep = Query("files that keep a model to its owner", _files_that_keep, list[str])


def is_checked_against_the_user(code: TracedCode, result: Expr, key: Input) -> bool:
    """Whether the record or its key meets the user: in a comparison, in a query or as arguments of one call."""
    holders = (holder for holder, _ in code.index.onward(result, lambda *_: True))
    calls = [each for each in holders if isinstance(each, ir.Call) and may_check(each)]
    checks = (each for each in code.index.calls if isinstance(code.index.parent(each), ir.Evaluate | ir.If | ir.Unary))
    helpers = (
        each
        for each in checks
        if may_check(each)
        and (code.callee(each) or _is_named_as_a_check(each) or called_name(each).endswith(("_or_404", "exists")))
    )
    candidates: list[ir.Call | ir.Binary] = [*calls, *code.index.comparisons, *helpers]
    for candidate in candidates:
        inputs = code.inputs(candidate)
        if not any(each.field == key.field for each in inputs):
            continue
        if isinstance(candidate, ir.Binary):
            if any(each.tells_who for each in inputs):
                return True
        elif (
            _is_named_as_a_check(candidate)
            or _is_handed_the_request(code, candidate)
            or (is_narrowed_to_the_user(code, candidate) and not _only_notes_the_user(code, candidate, result))
        ):
            return True
    return any(map(_is_named_as_a_check, calls))


def may_check(call: ir.Call) -> bool:
    return not SHOWS.within(called_name(call)) and not _RECORDS.within(*chain_names(call))


def _is_named_as_a_check(call: ir.Call) -> bool:
    asks_a_right = not {"permission", "permissions"}.isdisjoint(chain_names(call)[1:])  # `org.permissions.test()`
    return asks_a_right or ACCESS_RULE.within(name := called_name(call)) or "access" in name.lower()


def _is_handed_the_request(code: TracedCode, call: ir.Call) -> bool:
    """`order.save(request)` and `ensure_visible(request, order)` can ask the request who sent it."""
    if not any(map(code.is_request, call.args)):
        return False
    if code.inputs(receiver_of(call)):  # a method of the record, or of a form around it
        return True
    entered = code.entering(call)
    return entered is not None and (not entered.unit.body or any(map(looks_at_the_user, reach(entered))))


def _only_notes_the_user(code: TracedCode, call: ir.Call, result: Expr) -> bool:
    """A new record that names both, as a history does, is no check on the change that it tells of."""
    if code.callee(call) is not None:
        return not heeds_the_user(code, call) and (call is result or is_changed(code, result))
    return creates(code, call) and is_changed(code, result)
