"""Two sets of scores on the same samples, metric by metric."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from scanner.model.findings import FAMILIES, Family
from scanner.trials.figures import Difference, Interval, Metric
from scanner.trials.scores import Score
from scanner.trials.statistics import Observation, holm, mean_interval, rate_interval, sign_flip_test

Pair = tuple[Score, Score]
RATES: tuple[Metric, ...] = ("consistency", "detection", "false_positives")

_VALUES: dict[Metric, Callable[[Score], float | None]] = {
    "consistency": lambda score: score.consistency,
    "detection": lambda score: score.flagged_rate if score.sample.flawed else None,
    "false_positives": lambda score: score.flagged_rate if score.sample.flawed is False else None,
    "tokens": lambda score: score.tally.tokens / score.tally.judged if score.tally.tokens else None,
    "latency": lambda score: score.tally.seconds / score.tally.judged if score.tally.seconds else None,
}


def observations(scores: Sequence[Score], metric: Metric) -> list[Observation]:
    """Detection counts labels, so a sample with two flaws weighs double."""
    value_of, per_label = _VALUES[metric], metric == "detection"
    return [
        Observation(score.symbol, score.sample.weight * (len(score.sample.cwes) or 1 if per_label else 1), value)
        for score in scores
        if (value := value_of(score)) is not None
    ]


def scaled(interval: Interval | None, share: float) -> Interval | None:
    return interval and Interval(interval.value * share, interval.low * share, interval.high * share)


def differences(
    pairs: Sequence[Pair], matched_share: Callable[[Family | None], float] = lambda family: 1.0
) -> tuple[dict[Metric, Difference], dict[Family, dict[Metric, Difference]]]:
    """Overall, and by family with Holm's correction. `matched_share` of the flawed labels can be detected at all."""
    overall = {metric: _difference(pairs, metric, matched_share(None)) for metric in _VALUES}
    families = {
        family: {metric: _difference(own, metric, matched_share(family)) for metric in _VALUES}
        for family in FAMILIES
        if (own := [pair for pair in pairs if pair[0].sample.family == family])
    }
    for metric in RATES:
        tested = {family: p for family, row in families.items() if (p := row[metric].p_value) is not None}
        for family, p_value in holm(tested).items():
            families[family][metric] = replace(families[family][metric], p_value=p_value)
    return overall, families


def _difference(pairs: Sequence[Pair], metric: Metric, matched_share: float) -> Difference:
    value_of = _VALUES[metric]
    both = [pair for pair in pairs if value_of(pair[0]) is not None and value_of(pair[1]) is not None]
    # A metric that only one side has is still shown for that side, untested.
    first, second = (observations([pair[side] for pair in both or pairs], metric) for side in (0, 1))
    if metric not in RATES:
        return Difference(metric, len(both), mean_interval(first), mean_interval(second))
    share = matched_share if metric == "detection" else 1.0
    p_value = None
    if both:
        p_value = sign_flip_test(a._replace(value=b.value - a.value) for a, b in zip(first, second, strict=True))
    return Difference(
        metric, len(both), scaled(rate_interval(first), share), scaled(rate_interval(second), share), p_value
    )
