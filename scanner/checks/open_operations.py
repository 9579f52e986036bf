"""GraphQL resolvers and socket handlers that act for anyone. No route leads to them, so each must guard itself."""

import re
from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.guards.conditions import conditions_in
from scanner.checks.guards.layers import kind_by_name, recognise
from scanner.checks.subject import Subject
from scanner.dataflow.entries import request_values
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model.findings import Claim, Step
from scanner.model.ir import UnitId
from scanner.program.memo import Query
from scanner.program.name_hints import OPEN_TO_ALL, Words
from scanner.program.routes.framework import decorator_layers
from scanner.program.routes.route import ACCESS_KINDS
from scanner.program.symbols import Program
from scanner.program.syntax import called_name

HINTS = ("delete", "remove", "destroy", "update", "create", "insert", "save", "commit", ".all(", "find", "exec")

_NOUNS = {"graphql": "resolver", "socket": "socket handler"}
_LIFE_CYCLE = Words("connect connection disconnect close error")
_READS_THE_USER = re.compile(
    r"current_?user|permission_classes|\bsession\b|\b(?:context|ctx|socket)\b[\w.?\[\"']*(?:user|auth|viewer|token)"
)
_TOLD = {"writes": "changes stored data", "deletes": "deletes data"}


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    noun = "" if subject.routes else _noun_for(code)
    if not noun or _is_guarded(code) or subject.name_says(OPEN_TO_ALL.within):
        return
    effect = first_effect(code, "deletes", "lists accounts", "lists private records", "writes", "runs a command")
    if effect is None or first_effect(code, "checks a password"):
        return
    # Where most have no guard, it is likely to be in the schema or at the connection.
    guarded = _guarded_in(code.program, code.unit_id.path)
    is_the_exception = sum(guarded) * 2 >= len(guarded)
    does = _TOLD.get(effect.kind, effect.kind)
    message = f"This {noun} {does} with no guard{', while others of its file have one' * is_the_exception}."
    step = Step(effect.site, f"it {does}")
    yield subject.claim("missing-guard", code.head, message, step, confidence=None if is_the_exception else "low")


def _noun_for(code: TracedCode) -> str:
    if code.unit.kind != "function" or _LIFE_CYCLE.within(code.name):
        return ""
    # A socket's listeners are added in the function that is given the socket.
    served = code.parent if code.parent and code.name.startswith("<on ") else code
    values = request_values(code.program, served.unit_id).values()
    told = " ".join((*(it.library for it in values), *(t.source for it in values for t in it.taints))).lower()
    return next((noun for word, noun in _NOUNS.items() if word in told), "")


def _is_guarded(code: TracedCode) -> bool:
    holders = (code, code.parent) if code.parent and code.parent.unit.kind == "class" else (code,)
    layers = (layer for each in holders for mark in each.unit.decorators for layer in decorator_layers(each, mark))
    return (
        any(found.kind in ACCESS_KINDS for layer in layers for found in recognise(code.program, layer))
        or any(condition.kind in ACCESS_KINDS for condition in conditions_in(code))
        or any(kind_by_name(called_name(call)) in ACCESS_KINDS for call in code.index.calls)
        or any(_READS_THE_USER.search(each.lower_text) for each in reach(code) if each.depth < 2)
    )


def _guards(program: Program, path: str) -> list[bool]:
    """For each resolver and socket handler of a file, whether it is guarded."""
    codes = (TracedCode(program, UnitId(path, key), (), 0) for key in program.scope(path).units)
    return [_is_guarded(code) for code in codes if _noun_for(code)]


_guarded_in = Query("guarded operations", _guards, list[bool])
