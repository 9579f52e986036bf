"""Checks that turn a request away, recognised by what they test and by how they end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from scanner.checks.guards.refusals import TURNING_AWAY, ending, has_status, refuses, stops
from scanner.dataflow.traced_code import TracedCode, noted
from scanner.model import ir
from scanner.model.ir import Expr, Site
from scanner.program.name_hints import ACCESS_RULE, ACCOUNT, CSRF, LOGIN, PRIVILEGE, THROTTLE, Words, is_password
from scanner.program.syntax import called_name, last_name, own_name, strings_in, words_in
from scanner.program.unit_index import Branch

# "authorization" asks for a role or a right, and "ownership" compares the user with a record or a parameter.
ConditionKind = Literal["authentication", "authorization", "ownership", "csrf", "throttle"]

_RAISES = re.compile(r"raise|abort|throw(?!s )|orElseThrow")
_REFUSES = re.compile(r"Unauthori[sz]ed|Unauthenticated|Forbidden|Denied|\b40[13]\b")
_ERRORS = Words("err error")
_OWNING = Words("owner owns author")
_PATH_NAMES = Words(
    "path path_info endpoint url originalUrl url_name blueprint url_rule uri requestURI getRequestURI getServletPath "
    "Path FullPath FullMethod"
)


class GuardCondition(Struct, frozen=True, array_like=True):
    kind: ConditionKind
    name: str  # of the function that holds the check
    site: Site
    only: tuple[str, ...] = ()  # the paths or endpoints that it is limited to
    exempt: tuple[str, ...] = ()

    def covers(self, path: str, handler: str) -> bool:
        def listed(entries: tuple[str, ...]) -> bool:
            return any(_is_under(path, entry) or entry.rpartition(".")[2] == handler for entry in entries)

        return (not self.only or listed(self.only)) and not listed(self.exempt)


def _is_under(path: str, entry: str) -> bool:
    prefix = "/" + entry.lstrip("^/")
    return path == prefix if prefix == "/" else path.startswith(prefix) or f"{path}/" == prefix


@noted
def conditions_in(code: TracedCode) -> tuple[GuardCondition, ...]:
    """The first check of each kind in a function, or in the functions that it calls to raise for it."""
    found: dict[tuple[object, ...], GuardCondition] = {}
    for condition in (*_own_conditions(code), *_called_conditions(code)):
        found.setdefault((condition.kind, condition.only), condition)
    return tuple(found.values())


def _own_conditions(code: TracedCode) -> Iterator[GuardCondition]:
    exempt: list[str] = []
    for branch in (*code.index.branches, *_choices(code)):
        node = branch.node
        listed, unlisted = _paths_tested(code, node.test, stops(node.then) or not stops(node.otherwise))
        if kind := _kind_of(code, branch):
            for inner, outer in pairwise((node, *code.index.around(node))):
                if isinstance(outer, ir.If):
                    more = _paths_tested(code, outer.test, any(inner is each for each in outer.then))
                    listed, unlisted = listed + more[0], unlisted + more[1]
            yield GuardCondition(kind, code.unit.symbol, code.site(node), tuple(listed), (*exempt, *unlisted))
        elif node.then and isinstance(node.then[-1], ir.Return) and len(exempt) < 100:
            exempt += listed
            if unlisted and not listed:  # `if not path.startswith("/admin"): return`
                yield from _limited_to(code, branch, tuple(unlisted))
                return
    for catch in code.index.catches:
        to_sign_in = stops(catch.body) and LOGIN.within(*strings_in(catch.body)) and _reads_a_credential(code)
        if (
            (refuses(catch.body) or to_sign_in)
            and "passw" not in code.lower_text
            and last_name(catch.caught) != "PermissionError"
        ):
            yield GuardCondition("authentication", code.unit.symbol, code.site(catch), (), tuple(exempt))


def _choices(code: TracedCode) -> Iterator[Branch]:
    """`return user ? next() : refuse()`, as the branch that it stands for."""
    for statement in code.unit.body[-1:]:
        if isinstance(statement, ir.Return | ir.Evaluate) and isinstance(choice := statement.value, ir.Conditional):
            then, otherwise = (ir.Return(arm.row, arm) for arm in (choice.then, choice.otherwise))
            if refuses((then,)) or refuses((otherwise,)) or "redirect" in words_in(choice):
                yield Branch(ir.If(choice.row, choice.test, (then,), (otherwise,)), ())


def _reads_a_credential(code: TracedCode) -> bool:
    return any(each.tells_who for call in code.index.calls for value in call.args for each in code.chosen(value))


def _limited_to(code: TracedCode, after: Branch, paths: tuple[str, ...]) -> Iterator[GuardCondition]:
    for branch in code.index.branches:
        if branch.node.row > after.node.row and (kind := _kind_of(code, branch)):
            yield GuardCondition(kind, code.unit.symbol, code.site(branch.node), paths)


def _called_conditions(code: TracedCode) -> Iterator[GuardCondition]:
    for call in code.index.calls:
        if any(call is decorator for decorator in code.unit.decorators):
            continue
        callee = code.callee(call)
        may_refuse = callee and (
            _RAISES.search(code.other(callee).text)
            or isinstance(code.index.parent(call), ir.Return)
            or "next" in map(own_name, call.args)  # it leaves it to the callee to go on
            or (code.language.returns_failures and _REFUSES.search(code.other(callee).text))
        )
        if callee is None:
            kind = code.program.rules.guards.get(code.library(call.callee))
            if kind in ("authentication", "authorization", "csrf", "throttle") and _is_statement(code, call):
                yield GuardCondition(kind, called_name(call), code.site(call))
        elif may_refuse and (entered := code.entering(call, seeded=False)):
            yield from (
                GuardCondition(g.kind, g.name, code.site(call), g.only, g.exempt) for g in conditions_in(entered)
            )


def _is_statement(code: TracedCode, call: ir.Call) -> bool:
    return isinstance(code.index.parent(call), ir.Evaluate)


def _kind_of(code: TracedCode, branch: Branch) -> ConditionKind | None:
    node = branch.node
    leaves = bool(ending(node.then))
    if not (leaves or ending(node.otherwise) or ending(branch.following)):
        return None
    words, inputs = words_in(node.test), code.inputs(node.test)
    if leaves and CSRF.within(*words, *(each.field for each in inputs)):
        return "csrf"
    if leaves and (has_status(ending(node.then), 429) or THROTTLE.within(*words)):
        return "throttle"
    if any(each.tells_who for each in inputs):
        is_guard = _stops_a_stranger(code, branch)
    else:
        otherwise = node.otherwise or (branch.following[:1] if leaves and not stops(node.then) else ())
        is_guard = (refuses(node.then) or refuses(otherwise)) and not _is_about_something_else(code, node.test, words)
    if not is_guard:
        return None
    if _compares_the_user(code, node.test) or not _OWNING.isdisjoint(words):
        return "ownership"
    words |= words_in(*(outer.test for outer in code.index.around(node) if isinstance(outer, ir.If)))
    return "authentication" if ACCESS_RULE.isdisjoint(words) else "authorization"


def _stops_a_stranger(code: TracedCode, branch: Branch) -> bool:
    node = branch.node
    tested = node.test.operand if isinstance(node.test, ir.Unary) else node.test
    if not isinstance(tested, ir.Binary) and all(each.is_chosen for each in code.inputs(tested)):
        return False  # that a token was sent proves nothing
    outcome = _for_a_stranger(code, node.test)
    if outcome is None:
        keeps_users_out = isinstance(tested, ir.Binary) and last_name(tested.left) == "is_authenticated"
        to_sign_in = any(stops(arm) and LOGIN.within(*words_in(ending(arm))) for arm in (node.then, node.otherwise))
        return not keeps_users_out and (refuses(node.then) or refuses(node.otherwise) or to_sign_in)
    if outcome or node.otherwise:
        return stops(node.then if outcome else node.otherwise)
    if refuses(node.then) or (len(node.then) == 1 and "redirect" in words_in(ending(node.then))):
        return False  # it is the signed-in user who is sent away
    after = branch.following
    return refuses(after) or (stops(after) and TURNING_AWAY.within(*words_in(ending(after)[:2])))


def _compares_the_user(code: TracedCode, test: Expr) -> bool:
    """Whether the user is on one side of a comparison, and a record or a parameter on the other."""
    for node in ir.walk(test):
        if isinstance(node, ir.Binary) and node.op in ("==", "!="):
            sides = [side for side in (node.left, node.right) if code.constant(side) is None]
            users = [side for side in sides if any(each.channel == "identity" for each in code.inputs(side))]
            if len(sides) == 2 and len(users) == 1 and not PRIVILEGE.within(last_name(users[0])):
                return True
    return False


def _is_about_something_else(code: TracedCode, test: Expr, words: set[str]) -> bool:
    """A wrong password is refused too, but anyone may try to sign in. So is a wrong method, or a closed feature."""
    if not words.isdisjoint({"method", "settings", "config"}):
        return True
    if "passw" not in code.lower_text:
        return False
    values = (code.written(node)[1] for node in ir.walk(test) if isinstance(node, ir.Name))
    return any(map(is_password, words | words_in(*values))) or not ACCOUNT.isdisjoint(words) or LOGIN.within(code.name)


def _for_a_stranger(code: TracedCode, test: Expr) -> bool | None:
    """What a test gives when nobody is signed in, if that can be told."""
    if isinstance(test, ir.Unary) and test.op == "not":
        inner = _for_a_stranger(code, test.operand)
        return None if inner is None else not inner
    if isinstance(test, ir.Binary) and test.op in ("and", "or"):
        sides = [_for_a_stranger(code, side) for side in (test.left, test.right)]
        decisive = test.op == "or"
        return decisive if decisive in sides else None if None in sides else not decisive
    if not code.tells_who(test):
        return None
    if not isinstance(test, ir.Binary):
        return last_name(test) in ("is_anonymous", "isAnonymous")
    if test.op in ("in", "not in") and "error" in words_in(test.left):
        return test.op == "in"
    if code.language.returns_failures and _ERRORS.ends(last_name(test.left)):
        return test.op == "!="
    if test.op in ("==", "is", "in", "!=", "is not", "not in"):
        with_nothing = isinstance(test.right, ir.Const) and not test.right.value
        return with_nothing == (test.op in ("==", "is", "in"))
    return None


def _paths_tested(code: TracedCode, test: Expr, holds: bool = True) -> tuple[list[str], list[str]]:
    """The paths for which a test holds, and those for which it does not."""
    if isinstance(test, ir.Unary):
        return _paths_tested(code, test.operand, not holds)
    if isinstance(test, ir.Binary) and test.op in ("and", "or"):
        left, right = _paths_tested(code, test.left, holds), _paths_tested(code, test.right, holds)
        return left[0] + right[0], left[1] + right[1]
    if not isinstance(test, ir.Binary | ir.Call):
        return [], []
    names = [node for node in ir.walk(test) if isinstance(node, ir.Name | ir.Attribute)]
    if not any(last_name(node) in _PATH_NAMES for node in names):
        return [], []
    paths = strings_in(test, *(code.written(node)[1] for node in names if last_name(node) not in _PATH_NAMES))
    negated = isinstance(test, ir.Binary) and test.op in ("!=", "not in")
    return (paths, []) if holds != negated else ([], paths)
