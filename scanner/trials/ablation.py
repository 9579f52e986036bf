"""What each improvement adds to the one before, on the same samples and edits."""

from collections.abc import Callable, Mapping
from itertools import combinations, pairwise

from scanner.model.findings import Family
from scanner.trials.figures import AblationStep, Difference, Metric
from scanner.trials.paired import RATES, differences
from scanner.trials.plan import ARM_PIPELINES, ArmPipeline, Plan
from scanner.trials.scores import Score
from scanner.trials.wording import changes

_CURES: dict[tuple[ArmPipeline, ArmPipeline], str] = {
    ("baseline", "wide"): "Size alone",
    ("baseline", "anchor"): "Whole functions",
    ("anchor", "graph"): "The flow summary",
    ("graph", "vote"): "The vote",
    ("wide", "graph"): "Structure at the same budget",
    ("graph", "ceiling"): "Lifting the budget",
}


def ablation(
    plan: Plan, scores: Mapping[int, Mapping[int, Score]], matched_share: Callable[[Family | None], float]
) -> tuple[AblationStep, ...]:
    steps = []
    for first, second, cure in _steps(plan):
        pairs = [(score, scores[second][index]) for index, score in scores[first].items() if index in scores[second]]
        overall, families = differences(pairs, matched_share)
        moved = changes(overall, plan.label_source == "triage") or "not measured"
        steps.append(AblationStep(first, second, cure, overall, families, f"{cure}: {_outcome(overall)}{moved}."))
    return tuple(steps)


def _steps(plan: Plan) -> list[tuple[int, int, str]]:
    """Each judge's pipelines in their order, then its references, then judge against judge in one pipeline."""
    arms = plan.settings.arms
    judges = list(dict.fromkeys(arm.judge for arm in arms))
    steps = []
    for judge in judges:
        index = {arm.pipeline: number for number, arm in enumerate(arms) if arm.judge == judge}
        chain = [pipeline for pipeline in ARM_PIPELINES if pipeline in index and pipeline not in ("wide", "ceiling")]
        references = [pair for pair in _CURES if {"wide", "ceiling"} & set(pair) and set(pair) <= index.keys()]
        for before, after in (*pairwise(chain), *references):
            cure = _CURES.get((before, after), f"From {before} to {after}")
            steps.append((index[before], index[after], f"{cure} ({judge})" if len(judges) > 1 else cure))
    for pipeline in ARM_PIPELINES:
        rivals = [number for number, arm in enumerate(arms) if arm.pipeline == pipeline]
        steps += [(a, b, f"From {arms[a].judge} to {arms[b].judge} ({pipeline})") for a, b in combinations(rivals, 2)]
    return steps


def _outcome(overall: dict[Metric, Difference]) -> str:
    tested = [(metric, d) for metric in RATES if (d := overall[metric]).p_value is not None]
    gains = [
        difference.significant
        for metric, difference in tested
        if difference.first and difference.second
        if (difference.second.value - difference.first.value) * (-1 if metric == "false_positives" else 1) > 1e-9
    ]
    if not tested or any(gains):
        return ""
    return "no gain beyond chance; " if gains else "no gain; "
