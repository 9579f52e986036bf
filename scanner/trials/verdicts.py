"""Verdicts, and the tallies that stand for them once a sample is done."""

from collections import Counter
from collections.abc import Iterable, Sequence
from string import ascii_letters

from msgspec import Struct

from scanner.model.findings import Severity, severity_rank
from scanner.model.results import Outcome, Usage

EXAMPLES = 6
CLEAN_MARK, ERROR_MARK, RARE_MARK = ".", "!", "?"


class Verdict(Struct, frozen=True, gc=False, array_like=True):
    cwe: int = 0  # 0 also where another scanner names none
    severity: Severity | None = None  # None when clean

    @property
    def flagged(self) -> bool:
        return self.severity is not None

    def __str__(self) -> str:
        if self.severity is None:
            return "clean"
        return f"CWE-{self.cwe} {self.severity}" if self.cwe else self.severity


CLEAN = Verdict()


def reduce_verdicts(verdicts: Iterable[Verdict]) -> Verdict:
    """Several findings are one verdict: the highest severity, then the lowest CWE."""
    return min(verdicts, key=_gravity, default=CLEAN)


def _gravity(verdict: Verdict) -> tuple[int, int]:
    return -severity_rank(verdict.severity) if verdict.severity else 1, verdict.cwe


class Row(Struct, frozen=True, gc=False, array_like=True):
    """One repeat of one sample in one arm. It holds a verdict only if its outcome is "judged"."""

    sample: int
    repeat: int
    outcome: Outcome
    cwe: int
    severity: Severity | None
    raw: bool  # flagged before the vote and post-processing
    presentation: str  # 16 hex digits, equal when the judge was shown the same
    tokens: int = 0  # shown to the judge, ballots included
    seconds: float = 0.0  # a reused answer counts what it first took
    reason: str = ""  # a model's, where it flagged the sample

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.cwe, self.severity)


class Count(Struct, frozen=True, array_like=True):
    verdict: Verdict
    count: int
    mark: str  # its letter in the strip
    examples: tuple[int, ...]  # repeats that gave it, each on another presentation
    reason: str = ""  # a model's, in the first of them


class Tally(Struct, frozen=True, kw_only=True):
    arm: int
    sample: int
    counts: tuple[Count, ...]  # the modal verdict first
    errors: dict[Outcome, int] = {}
    raw: int = 0  # repeats flagged before the vote and post-processing
    presentations: int = 0  # distinct ones
    tokens: int = 0
    seconds: float = 0.0
    strip: str = ""  # a mark for each repeat

    @property
    def judged(self) -> int:
        return sum(count.count for count in self.counts)

    @property
    def flagged(self) -> int:
        return sum(count.count for count in self.counts if count.verdict.flagged)

    @property
    def unstable(self) -> bool:
        return len(self.counts) > 1


def tally(arm: int, sample: int, rows: Sequence[Row]) -> Tally:
    """Sum up one sample's rows, given in any order."""
    rows = sorted(rows, key=lambda row: row.repeat)
    given: dict[tuple[int, Severity | None], list[Row]] = {}
    for row in rows:
        if row.outcome == "judged":
            given.setdefault((row.cwe, row.severity), []).append(row)
    ranked = sorted(given, key=lambda key: (-len(given[key]), _gravity(Verdict(*key))))
    letters = iter(ascii_letters)
    marks = {key: next(letters, RARE_MARK) if key[1] else CLEAN_MARK for key in ranked}
    return Tally(
        arm=arm,
        sample=sample,
        counts=tuple(_count(given[key], marks[key]) for key in ranked),
        errors=dict(Counter(row.outcome for row in rows if row.outcome != "judged")),
        raw=sum(row.raw for same in given.values() for row in same),
        presentations=len({row.presentation for row in rows}),
        tokens=sum(row.tokens for same in given.values() for row in same),
        seconds=sum(row.seconds for same in given.values() for row in same),
        strip="".join([marks[row.cwe, row.severity] if row.outcome == "judged" else ERROR_MARK for row in rows]),
    )


def _count(rows: list[Row], mark: str) -> Count:
    first: dict[str, int] = {}
    for row in rows:
        first.setdefault(row.presentation, row.repeat)
        if len(first) == EXAMPLES:
            break
    return Count(rows[0].verdict, len(rows), mark, tuple(first.values()), rows[0].reason)


class Spent(Struct, frozen=True):
    """What a step really used. A reused answer uses nothing."""

    usage: Usage = Usage()  # votes included
    vote_usage: Usage = Usage()
    seconds: dict[str, float] = {}  # by stage
    models: tuple[str, ...] = ()  # versions that the server reported

    def __add__(self, other: "Spent") -> "Spent":
        seconds = {s: self.seconds.get(s, 0.0) + other.seconds.get(s, 0.0) for s in self.seconds | other.seconds}
        models = tuple(sorted({*self.models, *other.models}))
        return Spent(self.usage + other.usage, self.vote_usage + other.vote_usage, seconds, models)
