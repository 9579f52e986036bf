"""Matching and replacing with regular expressions: they validate, they sanitise, and they can be slow."""

import re

from scanner.dataflow import patterns
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.characters import harmless_without
from scanner.dataflow.conditions import ADDRESS_KINDS, checks_on, host_matched, without_dots
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import reach_sinks
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import Constraint
from scanner.dataflow.values import UNKNOWN, Value, made_from
from scanner.model.findings import Step
from scanner.rules.index import RuleIndex

_MATCHERS = ("match", "fullmatch", "search", "test", "exec")
_OPERATIONS = frozenset({*_MATCHERS, "sub", "subn", "findall", "finditer", "split"})
# A slash, and then no other: `/(?!/)`, `/[^/]` or `/[a-z]+`.
_OWN_PATH = re.compile(r"\^?\\?/(?:(?:\(\?!\[?|\[\^)\\{0,3}/|(?:\[[\w-]+\]|\\w|\w)(?![*?|]))")
# Anywhere, or as a whole segment: `\.\.`, or `(^|/)\.\.(/|$)`.
_FINDS_DOTS = re.compile(r"(?:^|\||\|[^|()]+\)|\|\^\))\\\.(?:\\\.|\{2,?\})(?:$|\||\()")
_NAMES_A_HOST = re.compile(r"://(?!\(*(?:\?:)?\.[*+]).*\\\.")  # after `://.*`, the name may be in the path
_NAMES_A_DOMAIN = re.compile(r"(?:^\^|\\\.\)?[?*]?)[a-z][a-z\d-]+\\\.[a-z]{2}")  # whole, or after a dot
_COMPILED = ("re.compile()", "RegExp()")


def call_regex(frame: Frame, library: str, arguments: Arguments) -> Value | None:
    owner, _, operation = library.rpartition(".")
    if operation not in _OPERATIONS or owner not in ("re", *_COMPILED):
        return None
    reach_sinks(frame, frame.rules.sinks.get(library, []), arguments, library)
    values = arguments.positional
    if owner in _COMPILED:
        values = [pattern_of(arguments.receiver or UNKNOWN), *values]
    replaces = operation.startswith("sub")
    pattern, replacement = (*values, UNKNOWN, UNKNOWN)[:2]
    subject = arguments.named.get("string") or (*values[1 + replaces :], UNKNOWN)[0]
    note_cost(frame, pattern, subject, arguments, library)
    if replaces:
        return made_from(replaced(pattern, replacement, subject, arguments), replacement)
    pieces = tuple(taint.piece(operation) for taint in subject.all_taints())
    if operation not in _MATCHERS or pattern.from_request:
        return Value(pieces)
    written = pattern.text or pattern.start or None  # perhaps with holes
    when_true, when_false = proved_by_match(frame, written, operation, subject, arguments)
    # Whatever surrounds the match, the match itself holds only what the pattern admits.
    inside = _harmless(frame.rules, written, from_start=True, to_end=True)
    return Value(tuple(piece.knowing(inside) for piece in pieces), when_true=when_true, when_false=when_false)


def pattern_of(compiled: Value) -> Value:
    return (compiled.fields or {}).get("<first>") or Value(compiled.taints)


def note_cost(frame: Frame, pattern: Value, subject: Value, arguments: Arguments, spelt: str) -> None:
    if (
        pattern.text
        and subject.taints
        and patterns.backtracks(pattern.text, is_whole=spelt.endswith(("fullmatch", "matches")))
    ):
        frame.reach(arguments.site, Danger("backtracking", spelt), subject.taints)


def replaced(pattern: Value, replacement: Value, subject: Value, arguments: Arguments) -> Value:
    removed = patterns.caught(pattern.text) - set(replacement.text or "") if pattern.text else frozenset()
    facts = harmless_without(removed)
    if pattern.text in (r"\.\.", r"\.\.+", r"\.{2,}") and replacement.text is not None:
        facts |= {"path"} if ".." not in replacement.text else set()
    step = Step(arguments.site, "has characters removed", "sanitiser")
    return made_from(subject).mapped(lambda taint: taint.knowing(facts, step))


def proved_by_match(
    frame: Frame, pattern: str | None, operation: str, subject: Value, arguments: Arguments
) -> tuple[tuple[Constraint, ...], tuple[Constraint, ...]]:
    from_start = operation in ("match", "fullmatch")
    facts = proved_by_pattern(frame.rules, pattern, from_start=from_start, to_end=operation == "fullmatch")
    absent = harmless_without(patterns.caught(pattern)) if pattern and not from_start else frozenset()
    note = "checked against a pattern"
    dots = without_dots(subject, arguments.site) if pattern and not from_start and _FINDS_DOTS.search(pattern) else ()
    anchored = "^" * from_start + (pattern or "").removeprefix("^" * from_start)
    names_hosts = _NAMES_A_DOMAIN.search(anchored) and (operation == "fullmatch" or anchored.endswith("$"))
    hosts = host_matched(subject, arguments.site) if names_hosts else ()
    matched = checks_on(subject, facts, arguments.site, note) + hosts
    return matched, checks_on(subject, absent, arguments.site, note) + dots


def proved_by_pattern(rules: RuleIndex, pattern: str | None, *, from_start: bool, to_end: bool) -> frozenset[str]:
    facts = _harmless(rules, pattern, from_start=from_start, to_end=to_end)
    if pattern and _NAMES_A_HOST.search(pattern) and (from_start or pattern.startswith("^")):
        facts |= ADDRESS_KINDS
    if pattern and (from_start or pattern.startswith("^")) and _OWN_PATH.match(pattern):
        facts |= {"redirect"}
    return facts


def _harmless(rules: RuleIndex, pattern: str | None, *, from_start: bool, to_end: bool) -> frozenset[str]:
    admitted = patterns.admitted(pattern, from_start=from_start, to_end=to_end) if pattern else None
    return rules.all_kinds if admitted is None else harmless_without(patterns.EVERYTHING - admitted)
