"""Any two sides on the samples that they share, and whether they differ more than each does from itself."""

from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from scanner.model.findings import Family, severity_rank
from scanner.trials.figures import Difference, Metric
from scanner.trials.paired import Pair, differences
from scanner.trials.plan import WHOLE_FILE, LabelSource, Sample
from scanner.trials.scores import Score
from scanner.trials.sides import Side
from scanner.trials.statistics import Observation, sign_flip_test
from scanner.trials.verdicts import Count

Change = Literal["lost", "gained", "changed"]


class Differing(Struct, frozen=True):
    sample: Sample
    first: tuple[Count, ...]
    second: tuple[Count, ...]
    change: Change  # of the modal verdict, from the first side to the second
    disagreement: float  # the chance that a verdict of each differ


class Comparison(Struct, frozen=True, kw_only=True):
    first: str
    second: str
    samples: int
    flagged_only: bool  # a side lists only what it flags, so the clean samples are unknown
    label_source: LabelSource | None
    overall: dict[Metric, Difference]
    families: dict[Family, dict[Metric, Difference]]
    between: float | None  # the chance that a verdict of each side differ
    within_first: float | None  # the chance that two verdicts of one side differ
    within_second: float | None
    exceeds: bool | None  # None if a side's disagreement with itself is unknown
    costs: tuple[float | None, float | None]
    token_prices: tuple[float | None, float | None]
    differing: tuple[Differing, ...]


def compare(
    first: Side, second: Side, labelled: Sequence[Sample] = (), label_source: LabelSource | None = None
) -> Comparison:
    """`labelled` samples lend their labels to those that have none."""
    source = first.label_source or second.label_source or (label_source or "file" if labelled else None)
    lent = labelled if source == (label_source or "file") else ()  # labels of two sources are never pooled
    scored = ((first.score_of(sample), second.score_of(sample)) for sample in _shared(first, second, lent))
    pairs = [(a, b) for a, b in scored if a and b and a.shares and b.shares]
    imported = "imported" in (first.kind, second.kind)
    overall, families = differences([_flagged_only(*pair) for pair in pairs] if imported else pairs)
    if imported:
        pairs = [(a, b) for a, b in pairs if a.tally.flagged or b.tally.flagged]
    between = _mean(Observation(a.symbol, a.sample.weight, _between(a, b)) for a, b in pairs)
    own = [(a, _within(first, a), _within(second, b), _between(a, b)) for a, b in pairs]
    within_first = _mean(Observation(a.symbol, a.sample.weight, x) for a, x, _, _ in own if x is not None)
    within_second = _mean(Observation(a.symbol, a.sample.weight, y) for a, _, y, _ in own if y is not None)
    exceeds = None
    if between is not None and within_first is not None and within_second is not None:
        excess = [
            Observation(a.symbol, a.sample.weight, apart - (x + y) / 2)
            for a, x, y, apart in own
            if x is not None and y is not None
        ]
        noise = max(within_first, within_second)
        certain = noise == 0 and first.deterministic and second.deterministic
        exceeds = between > noise + 1e-12 and (certain or sign_flip_test(excess) < 0.05)
    return Comparison(
        first=first.name,
        second=second.name,
        samples=len(pairs),
        flagged_only=imported or "arm" not in (first.kind, second.kind),
        label_source=source,
        overall=overall,
        families=families,
        between=between,
        within_first=within_first,
        within_second=within_second,
        exceeds=exceeds,
        costs=(first.cost, second.cost),
        token_prices=(first.token_price, second.token_price),
        differing=tuple(sorted(filter(None, map(_differing, pairs)), key=_urgency)),
    )


def _shared(first: Side, second: Side, labelled: Sequence[Sample]) -> list[Sample]:
    """An arm fixes the samples. Between passes over a whole corpus, they are all that is flagged or labelled."""
    labels = {sample.key: sample for sample in labelled}
    if arms := [side for side in (first, second) if side.kind == "arm"]:
        samples = {key: sample for key, sample in arms[0].samples.items() if key in arms[-1].samples}
        labels |= {key: s for arm in arms for key, s in arm.samples.items() if s.flawed is not None}
    else:
        samples = second.samples | first.samples | labels
        whole = {(path, family) for path, symbol, family in samples if symbol == WHOLE_FILE}
        samples = {k: s for k, s in samples.items() if k[1] == WHOLE_FILE or k in labels or (k[0], k[2]) not in whole}
    return [replace(labels.get(key, sample), weight=sample.weight) for key, sample in sorted(samples.items())]


def _flagged_only(first: Score, second: Score) -> Pair:
    """Consistency counts only where both sides flagged, since silence is always consistent; nothing counts as safe."""
    if not first.tally.flagged or not second.tally.flagged:
        first, second = replace(first, consistency=None), replace(second, consistency=None)
    if first.sample.flawed is False:
        unlabelled = replace(first.sample, kind="candidate")
        first, second = replace(first, sample=unlabelled), replace(second, sample=unlabelled)
    return first, second


def _between(first: Score, second: Score) -> float:
    return max(0.0, 1 - sum(share * second.shares.get(verdict, 0.0) for verdict, share in first.shares.items()))


def _within(side: Side, score: Score) -> float | None:
    if score.consistency is not None:
        return 1 - score.consistency
    return 0.0 if side.deterministic else None


def _mean(observations: Iterable[Observation]) -> float | None:
    known = list(observations)
    return sum(o.weight * o.value for o in known) / sum(o.weight for o in known) if known else None


def _differing(pair: Pair) -> Differing | None:
    first, second = pair
    before, after = first.tally.counts[0].verdict, second.tally.counts[0].verdict
    if before == after:
        return None
    change: Change = "gained" if not before.flagged else "changed" if after.flagged else "lost"
    return Differing(first.sample, first.tally.counts, second.tally.counts, change, _between(first, second))


def _urgency(differing: Differing) -> tuple[object, ...]:
    severities = (side[0].verdict.severity for side in (differing.first, differing.second))
    return (
        not (differing.change == "lost" and differing.sample.flawed),
        ("lost", "gained", "changed").index(differing.change),
        -max(severity_rank(severity) for severity in severities if severity),
        -differing.disagreement,
        differing.sample.key,
    )
