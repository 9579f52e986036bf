"""The four measures, and how each moved from one arm or side to another."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from flawdash.trials.names import Term
from flawdash.ui.durations import duration
from scanner.trials.figures import Difference, Figures, Interval, Metric, TrialReport
from scanner.trials.paired import RATES
from scanner.trials.wording import percent

_WORDS: dict[Metric, tuple[str, str]] = {
    "consistency": ("is steadier", "is less steady"),
    "detection": ("finds more flaws", "finds fewer flaws"),
    "false_positives": ("raises fewer false alarms", "raises more false alarms"),
}
_TRIAGE_WORDS = ("keeps more confirmed findings", "keeps fewer confirmed findings")


class Change(Struct, frozen=True):
    metric: Metric
    before: float
    after: float
    sure: bool  # more than chance, by the paired test
    from_triage: bool = False

    @property
    def better(self) -> bool | None:
        """None if it did not move. Time is weighed by the reader, so it is neither."""
        if self.metric not in RATES or percent(self.before) == percent(self.after):
            return None
        return (self.after > self.before) != (self.metric == "false_positives")

    @property
    def tone(self) -> str:
        return {True: "good", False: "bad", None: ""}[self.better]

    @property
    def amount(self) -> str:
        if self.metric not in RATES:
            share = self.after / self.before - 1
            return f"{share:+.0%}" if abs(share) > 0.005 else "same"
        # Of the figures as they are shown, so that a reader's own subtraction agrees.
        points = float(percent(self.after)[:-1]) - float(percent(self.before)[:-1])
        return f"{points:+.{1 if abs(points) >= 0.05 else 2}f} points" if self.better is not None else "same"

    @property
    def words(self) -> str:
        pair = _TRIAGE_WORDS if self.from_triage and self.metric == "detection" else _WORDS[self.metric]
        return pair[not self.better]


def measures(label_source: str | None) -> dict[Metric, Term]:
    found = Term("Detection", "known flaws found")
    return {
        "consistency": Term("Consistency", "two repeats agree"),
        "detection": Term("Confirmed kept", "confirmed findings found again") if label_source == "triage" else found,
        "false_positives": Term("False alarms", "safe code flagged"),
        "latency": Term("Time", "to judge one sample"),
    }


def rates_of(figures: Figures) -> dict[Metric, Interval | None]:
    return {
        "consistency": figures.consistency,
        "detection": figures.confirmed_kept or figures.detection_interval,
        "false_positives": figures.false_positives.interval if figures.false_positives else None,
    }


def values_of(report: TrialReport, index: int) -> dict[Metric, float | None]:
    arm = report.arms[index]
    rates = {metric: rate.value if rate else None for metric, rate in rates_of(arm).items()}
    return {**rates, "latency": arm.seconds_per_verdict}


def spelled(metric: Metric, value: float | None) -> str:
    return percent(value) if metric in RATES else duration(value)


def between_arms(report: TrialReport, first: int, second: int) -> dict[Metric, Change]:
    tested = next((step.overall for step in report.ablation if {step.first, step.second} == {first, second}), {})
    before, after = values_of(report, first), values_of(report, second)
    return {
        metric: Change(metric, old, new, metric in tested and tested[metric].significant, _from_triage(report))
        for metric in before
        if (old := before[metric]) is not None and (new := after[metric]) is not None
    }


def between_sides(differences: Mapping[Metric, Difference], label_source: str | None) -> dict[Metric, Change]:
    return {
        metric: Change(metric, d.first.value, d.second.value, d.significant, label_source == "triage")
        for metric in measures(label_source)
        if (d := differences[metric]).first and d.second
    }


def listed(parts: Iterable[str]) -> str:
    *most, last = parts
    return f"{', '.join(most)} and {last}" if most else last


def _from_triage(report: TrialReport) -> bool:
    return report.label_source == "triage"
