"""What each improvement adds to the one before, on the same samples and edits."""

from collections.abc import Callable, Iterator, Mapping
from itertools import combinations, pairwise

from scanner.context.layout import PIPELINES
from scanner.model.findings import Family
from scanner.trials.figures import AblationStep
from scanner.trials.paired import differences
from scanner.trials.plan import ARM_PIPELINES, ArmPipeline, Plan
from scanner.trials.scores import Score

# These tell structure from size, and show what the budget costs.
_REFERENCES: tuple[tuple[ArmPipeline, ArmPipeline], ...] = (
    ("baseline", "wide"),
    ("wide", "graph"),
    ("graph", "ceiling"),
)


def ablation(
    plan: Plan, scores: Mapping[int, Mapping[int, Score]], matched_share: Callable[[Family | None], float]
) -> tuple[AblationStep, ...]:
    steps = []
    for first, second in _compared(plan):
        pairs = [(score, scores[second][index]) for index, score in scores[first].items() if index in scores[second]]
        steps.append(AblationStep(first, second, *differences(pairs, matched_share)))
    return tuple(steps)


def _compared(plan: Plan) -> Iterator[tuple[int, int]]:
    """Each judge's pipelines in their order, then its references, then judge against judge in one pipeline."""
    arms = plan.settings.arms
    for judge in dict.fromkeys(arm.judge for arm in arms):
        index = {arm.pipeline: number for number, arm in enumerate(arms) if arm.judge == judge}
        yield from pairwise(index[pipeline] for pipeline in PIPELINES if pipeline in index)
        yield from ((index[a], index[b]) for a, b in _REFERENCES if a in index and b in index)
    for pipeline in ARM_PIPELINES:
        yield from combinations((number for number, arm in enumerate(arms) if arm.pipeline == pipeline), 2)
