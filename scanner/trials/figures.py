"""The figures that reports and comparisons hold. None always means "not measured"."""

from typing import Literal

from msgspec import Struct

from scanner.model.findings import Family
from scanner.model.results import Outcome, Usage
from scanner.program.edits import MutationKind
from scanner.trials.plan import LabelSource, Unmatched
from scanner.trials.steps import Cause

Standing = Literal["stable_right", "stable_wrong", "stable_unlabelled", "unstable", "unjudged"]
Part = Literal["presence", "cwe", "severity"]
Metric = Literal["consistency", "detection", "false_positives", "tokens", "latency"]


class Interval(Struct, frozen=True):
    """An estimate and its 95% interval."""

    value: float
    low: float
    high: float


class FalsePositives(Struct, frozen=True):
    raw: float
    post: float
    interval: Interval  # of `post`


class Figures(Struct, frozen=True, kw_only=True):
    """One arm's results, overall or in one family."""

    samples: int
    flagged_samples: int  # flagged at least once
    safe_samples: int  # the denominator of false positives
    flawed_labels: int  # the denominator of detection
    verdicts: int
    errors: int
    distinct_presentations: int
    by_construction: bool  # a deterministic judge was shown one presentation a sample: show no interval
    consistency: Interval | None
    modal_agreement: Interval | None
    flagged_consistency: Interval | None
    detection: float | None
    detection_interval: Interval | None
    confirmed_kept: Interval | None  # takes detection's place when labels come from triage
    false_positives: FalsePositives | None
    standings: dict[Standing, int]
    flipped: dict[Part, int]  # unstable samples in which this part differed
    causes: dict[Cause, int]


class MutationFigures(Struct, frozen=True):
    """Counts of right verdicts on the originals and on their mutants of one kind."""

    kind: MutationKind
    flips_label: bool
    mutants: int
    original_right: int
    mutated_right: int
    both_right: int
    errors: int


class ArmReport(Figures, frozen=True, kw_only=True):
    judge: str
    pipeline: str
    deterministic: bool
    families: dict[Family, Figures]
    outcomes: dict[Outcome, int]  # of the errors
    tokens_per_verdict: float | None = None
    seconds_per_verdict: float | None = None
    seconds: dict[str, float] = {}  # by stage
    usage: Usage = Usage()
    vote_usage: Usage = Usage()
    cost: float | None = None  # USD
    models: tuple[str, ...] = ()
    mutations: tuple[MutationFigures, ...] = ()


class Difference(Struct, frozen=True):
    """One metric on the samples that two sides share."""

    metric: Metric
    samples: int
    first: Interval | None
    second: Interval | None
    p_value: float | None = None  # by sign flips; Holm-adjusted in a family

    @property
    def significant(self) -> bool:
        return self.p_value is not None and self.p_value < 0.05


class AblationStep(Struct, frozen=True):
    first: int  # arms
    second: int
    overall: dict[Metric, Difference]
    families: dict[Family, dict[Metric, Difference]]


class Question(Struct, frozen=True):
    question: str
    answer: str
    measured: bool


class TrialReport(Struct, frozen=True, kw_only=True):
    format: int = 1
    protocol: str  # "imported" for another scanner's runs
    repeats: int
    samples: int
    seed: int = 0
    complete: bool = True
    stopped: str = ""
    questions: tuple[Question, ...] = ()
    arms: tuple[ArmReport, ...]
    ablation: tuple[AblationStep, ...] = ()
    label_source: LabelSource | None = None
    unmatched_labels: tuple[Unmatched, ...] = ()
    notes: tuple[str, ...] = ()
