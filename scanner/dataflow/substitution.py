"""Puts the arguments of one call in the place of a summary's parameters."""

from collections.abc import Callable

from msgspec.structs import replace

from scanner.dataflow.members import read_path
from scanner.dataflow.taint import (
    BLURRED,
    DECODED,
    JSON,
    LONGEST_PATH,
    OPAQUE,
    PARSED,
    SEAL,
    SEGMENT,
    TEXT,
    Constraint,
    Taint,
    distinct,
    joined,
)
from scanner.dataflow.values import UNKNOWN, Value, any_of, bounded, either, record, sequence
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.rules.index import RuleIndex

_BLURRED = frozenset({BLURRED})


class Substitution:
    def __init__(self, rules: RuleIndex, argument: Callable[[str], Value | None], site: Site, note: str = "") -> None:
        self._rules = rules
        self._argument = argument
        self._site = site
        self.results: dict[tuple[str, ...], Value] = {}  # of open calls, by the root and path that stand for each
        self._held: dict[object, tuple[tuple[Taint, ...], bool]] = {}
        self._passed: dict[object, Value] = {}
        self._call = (Step(site, note),) if note else ()

    def taints(self, taint: Taint) -> list[Taint]:
        """The data that `taint` stands for."""
        if taint.origin != "parameter":
            return [replace(taint, steps=joined(taint.steps, self._call))]
        path = taint.path[: taint.path.index(SEAL)] if SEAL in taint.path else taint.path
        place = (taint.root, taint.path if self.results else path, taint.steps[0].site if taint.steps else self._site)
        if self.results or place not in self._held:
            read = self._read(*place)
            self._held[place] = read.all_taints(), len(read.fields or ()) > 1 and not read.library
        held, is_an_object = self._held[place]
        if is_an_object and taint.built_at and JSON not in taint.facts:
            taint = taint.knowing(_BLURRED)
        return [self._continued(each, taint) for each in held]

    def value(self, value: Value) -> Value:
        return bounded(self._value(bounded(value)))

    def _value(self, value: Value) -> Value:
        if not (value.taints or value.depth or value.when_true or value.when_false):
            return value
        themselves = [t for t in value.taints if t.origin == "parameter" and t.exact and not t.facts]
        taints = distinct(each for t in value.taints if t not in themselves for each in self.taints(t))
        if value.fields is not None:
            result = record({name: self._value(field) for name, field in value.fields.items()}, taints, value.library)
        elif value.items is not None:
            result = sequence(map(self._value, value.items), whole=value.whole, rest=taints)
        else:
            result = Value(taints, value.library, start=value.start)
        if themselves:
            same = any_of(self._itself(taint) for taint in themselves)
            if value.fields:  # the parameter, with these fields set
                result = record((same.fields or {}) | (result.fields or {}), (*same.taints, *taints), same.library)
            else:
                result = either(same, result)
        when_true, when_false = self.checks(value.when_true), self.checks(value.when_false)
        return replace(result, when_true=when_true, when_false=when_false, code=value.code or result.code)

    def checks(self, checks: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(
            Constraint(taint.root, _extended(taint, check.path), check.facts, check.step)
            for check in checks
            for taint in self._read(check.root, check.path, self._site).all_taints()
        )

    def _itself(self, taint: Taint) -> Value:
        place = (taint.root, taint.path)
        if self.results or place not in self._passed:
            self._passed[place] = self._read(*place, self._site)
        actual = self._passed[place]
        if not taint.steps:
            return actual
        return actual.mapped(lambda each: replace(each, steps=joined(each.steps, taint.steps)))

    def _read(self, parameter: str, path: tuple[str, ...], site: Site) -> Value:
        for length in range(1, len(path) + 1) if self.results else ():
            if result := self.results.get((parameter, *path[:length])):
                return read_path(self._rules, result, path[length:], site)
        argument = self._argument(parameter)
        return UNKNOWN if argument is None else read_path(self._rules, argument, path, site)

    def _continued(self, actual: Taint, inside: Taint) -> Taint:
        facts = (actual.facts - {OPAQUE} if inside.built_at else actual.facts) | inside.facts
        if PARSED in inside.facts and TEXT not in inside.facts:
            facts -= {TEXT}
        if DECODED in inside.facts:
            facts -= {SEGMENT}
        return Taint(
            actual.origin,
            actual.root,
            _extended(actual, inside.path),
            actual.exact and inside.exact,
            facts,
            inside.built_at or (None if OPAQUE in inside.facts else actual.built_at),
            joined(actual.steps, self._call + inside.steps),
        )


def _extended(actual: Taint, inside: tuple[str, ...]) -> tuple[str, ...]:
    if SEAL not in inside:
        return actual.path
    pieces = inside[inside.index(SEAL) + (SEAL in actual.path) :]
    return (actual.path + pieces)[: LONGEST_PATH + 1]
