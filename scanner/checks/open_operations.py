"""GraphQL resolvers and socket handlers that act for anyone. No route leads to them, so each must guard itself."""

import re
from collections.abc import Iterator

from scanner.checks.effects import Effect, EffectKind, effect_under, first_effect
from scanner.checks.guards.conditions import conditions_in
from scanner.checks.guards.layers import kind_by_name, recognise
from scanner.checks.subject import Subject
from scanner.dataflow.entries import request_values
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.model.ir import Site, UnitId
from scanner.program.memo import Query
from scanner.program.name_hints import LOGIN, OPEN_TO_ALL, Words
from scanner.program.routes.framework import decorator_layers
from scanner.program.routes.route import ACCESS_KINDS
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, last_name, option, text_of

HINTS = ("delete", "remove", "destroy", "update", "create", "insert", "save", "commit", ".all(", "find", "exec", ".on(")

_NOUNS = {"graphql": "resolver", "socket": "socket handler"}
_LIFE_CYCLE = Words("connect connection disconnect close error")
_WHO = Words("user auth authenticated authorized session token")
_READS_THE_USER = re.compile(
    r"current_?user|permission_classes|(?:!|not )\w+\??\.(?:user|viewer)\b|(?<!db\.)\bsession\b"
    r"|\b(?:context|ctx|socket)\b[\w.?\[\"']*(?:user|auth|viewer|token)"
)
_GRAVEST_FIRST: tuple[EffectKind, ...] = (
    "checks a password", "deletes", "lists accounts", "lists private records", "writes", "runs a command",
)  # fmt: skip
_TOLD = {"writes": "changes stored data", "deletes": "deletes data"}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if subject.routes or not (noun := _noun_for(code)):
        return
    if noun == _NOUNS["socket"] and (listeners := _listeners(code)):
        guarded = [_checks_who(call) for call in listeners]
        for call in (each for each in listeners if not _checks_who(each)):
            if not OPEN_TO_ALL.within(text_of(call.args[0]) or ""):
                yield from _open(subject, code.site(call), noun, effect_under(code, call, *_GRAVEST_FIRST), guarded)
    elif _is_an_operation(code) and not _is_guarded(code) and not subject.name_says(OPEN_TO_ALL.within):
        guarded = _guarded_in(code.program, code.unit_id.path)
        yield from _open(subject, code.head, noun, first_effect(code, *_GRAVEST_FIRST), guarded)


def _open(subject: Subject, site: Site, noun: str, effect: Effect | None, guarded: list[bool]) -> Iterator[Claim]:
    if effect and effect.kind != "checks a password":
        # Where most have no guard, it is likely to be in the schema or at the connection.
        is_the_exception = sum(guarded) * 2 >= len(guarded)
        does = _TOLD.get(effect.kind, effect.kind)
        message = f"This {noun} {does} with no guard{', while others of its file have one' * is_the_exception}."
        step = Step(effect.site, f"it {does}")
        yield subject.claim("missing-guard", site, message, step, confidence=None if is_the_exception else "low")


def _noun_for(code: TracedCode) -> str:
    values = request_values(code.program, code.unit_id).values() if code.unit.kind == "function" else ()
    told = " ".join((*(it.library for it in values), *(t.source for it in values for t in it.taints))).lower()
    return next((noun for word, noun in _NOUNS.items() if word in told), "")


def _is_an_operation(code: TracedCode) -> bool:
    return not _LIFE_CYCLE.within(code.name) and bool(_noun_for(code))


def _listeners(code: TracedCode) -> list[ir.Call]:
    """`socket.on("drop", (id) => …)`, in the function that is given the socket."""
    added = (call for call in code.index.calls if called_name(call) == "on" and len(call.args) == 2)
    return [
        it for it in added if isinstance(it.args[1], ir.Lambda) and not _LIFE_CYCLE.within(text_of(it.args[0]) or "")
    ]


def _checks_who(listener: ir.Call) -> bool:
    """A listener that so much as mentions the user is taken to act for that user."""
    called = (called_name(node) for node in ir.walk(listener.args[1]) if isinstance(node, ir.Call))
    nodes = ir.walk(listener.args[1])
    named = (node for node in nodes if isinstance(node, ir.Name | ir.Attribute | ir.Const))
    mentioned = (name for node in named if not (name := text_of(node) or last_name(node)).istitle())  # as a model is
    return _WHO.within(*mentioned) or any(map(_is_named_as_a_guard, called))


def _is_named_as_a_guard(name: str) -> bool:
    return kind_by_name(name) in ACCESS_KINDS or LOGIN.within(name)


def _is_guarded(code: TracedCode) -> bool:
    return _has_a_guard(code) or any(_READS_THE_USER.search(each.lower_text) for each in reach(code) if each.depth < 2)


def _has_a_guard(code: TracedCode) -> bool:
    holders = (code, code.parent) if code.parent and code.parent.unit.kind == "class" else (code,)
    layers = (layer for each in holders for mark in each.unit.decorators for layer in decorator_layers(each, mark))
    return (
        any(isinstance(mark, ir.Call) and option(mark, "permission_classes") for mark in code.unit.decorators)
        or any(found.kind in ACCESS_KINDS for layer in layers for found in recognise(code.program, layer))
        or any(condition.kind in ACCESS_KINDS for condition in conditions_in(code))
        or any(_is_named_as_a_guard(called_name(call)) for call in code.index.calls)
        or any(_READS_THE_USER.search(code.unit.text[branch.node.row].lower()) for branch in code.index.branches)
    )


def _guards(program: Program, path: str) -> list[bool]:
    """For each resolver and socket handler of a file, whether it has a guard of its own."""
    codes = (TracedCode(program, UnitId(path, key), (), 0) for key in program.scope(path).units)
    return [_has_a_guard(code) for code in codes if _is_an_operation(code)]


_guarded_in = Query("guarded operations", _guards, list[bool])
