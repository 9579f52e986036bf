"""A trial's report, from its tallies."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import get_args

from msgspec.structs import asdict

from scanner.judges.spec import JudgeSpec
from scanner.model.cwe import family_of
from scanner.model.findings import FAMILIES, Family
from scanner.model.results import STAGES, Outcome
from scanner.trials.ablation import ablation
from scanner.trials.early_stop import SETTLED_AFTER
from scanner.trials.figures import (
    ArmReport,
    FalsePositives,
    Figures,
    Interval,
    MutationFigures,
    Part,
    Standing,
    TrialReport,
)
from scanner.trials.paid_answers import spent_on
from scanner.trials.paired import observations, scaled
from scanner.trials.plan import MUTATION_KINDS, Plan
from scanner.trials.scores import Score, score
from scanner.trials.sequence import Results
from scanner.trials.statistics import Observation, mean_interval, rate_interval
from scanner.trials.steps import CAUSES, Cause, MutantResult

Prices = Mapping[str, JudgeSpec]


def build_report(
    plan: Plan, results: Results, deterministic: Collection[str], prices: Prices | None = None, stopped: str = ""
) -> TrialReport:
    settings = plan.settings
    scores: dict[int, dict[int, Score]] = {arm: {} for arm in range(len(settings.arms))}
    for tally in sorted(results.tallies, key=lambda tally: tally.sample):
        scores[tally.arm][tally.sample] = score(plan.samples[tally.sample], tally, settings.early_stop)
    arms = tuple(
        _arm_report(plan, results, index, list(scores[index].values()), arm.judge in deterministic, prices or {})
        for index, arm in enumerate(settings.arms)
    )
    whole = all(
        len(own) == len(plan.samples) and all(_is_done(plan, s) for s in own.values()) for own in scores.values()
    )
    return TrialReport(
        protocol=settings.protocol,
        repeats=settings.repeats,
        samples=len(plan.samples),
        seed=settings.seed,
        complete=whole and not stopped,
        stopped=stopped,
        arms=arms,
        ablation=ablation(plan, scores, partial(_matched_share, plan)),
        label_source=plan.label_source,
        unmatched_labels=plan.unmatched,
    )


def _arm_report(
    plan: Plan, results: Results, index: int, scores: Sequence[Score], deterministic: bool, prices: Prices
) -> ArmReport:
    attributions = [found for found in results.attributions if found.arm == index]
    mutants = [result for result in results.mutants if result.arm == index]
    spent = sum([*(found.spent for found in attributions), *(m.spent for m in mutants)], results.spent[index])
    spent += spent_on(each for paid in results.paid.values() for each in paid if each.arm == index)
    causes = {found.sample: found.cause for found in attributions}
    arm = plan.settings.arms[index]
    figures = partial(_figures, plan, deterministic, causes)
    families = {
        family: figures(own, family)
        for family in FAMILIES
        if (own := [score for score in scores if score.sample.family == family])
    }
    outcomes = sum((Counter(score.tally.errors) for score in scores), Counter[Outcome]())
    usage, price = spent.usage, prices.get(arm.judge)
    cost = price.cost(usage) if price else 0.0 if deterministic else None
    return ArmReport(
        **asdict(figures(scores, None)),
        judge=arm.judge,
        pipeline=arm.pipeline,
        deterministic=deterministic,
        families=families,
        outcomes=dict(sorted(outcomes.items())),
        tokens_per_verdict=_value(mean_interval(observations(scores, "tokens"))),
        seconds_per_verdict=_value(mean_interval(observations(scores, "latency"))),
        seconds=dict.fromkeys(STAGES, 0.0) | {stage: round(seconds, 4) for stage, seconds in spent.seconds.items()},
        usage=usage,
        vote_usage=spent.vote_usage,
        cost=cost,
        models=spent.models,
        mutations=_mutations(plan, mutants),
    )


def _figures(
    plan: Plan, deterministic: bool, causes: Mapping[int, Cause], scores: Sequence[Score], family: Family | None
) -> Figures:
    flagged = [score for score in scores if score.tally.flagged]
    labels = plan.flawed_labels.get(family, 0) if family else sum(plan.flawed_labels.values())
    share = _matched_share(plan, family)
    found = scaled(rate_interval(observations(scores, "detection")), share) if share else Interval(0.0, 0.0, 0.0)
    detection = found if plan.label_source == "file" else None
    consistency = rate_interval(observations(scores, "consistency"))
    modal = (Observation(s.symbol, s.sample.weight, s.modal_agreement) for s in scores if s.modal_agreement is not None)
    standings = Counter(score.standing for score in scores)
    flipped = Counter(part for score in scores for part in score.flipped)
    blamed = Counter(causes.get(score.tally.sample) for score in scores)
    return Figures(
        samples=len(scores),
        flagged_samples=len(flagged),
        safe_samples=sum(score.sample.flawed is False for score in scores),
        flawed_labels=labels,
        verdicts=sum(score.tally.judged for score in scores),
        errors=sum(sum(score.tally.errors.values()) for score in scores),
        distinct_presentations=sum(score.tally.presentations for score in scores),
        by_construction=deterministic and bool(consistency) and all(s.tally.presentations == 1 for s in scores),
        consistency=consistency,
        modal_agreement=rate_interval(modal),
        flagged_consistency=rate_interval(observations(flagged, "consistency")),
        detection=_value(detection),
        detection_interval=detection,
        confirmed_kept=found if plan.label_source == "triage" else None,
        false_positives=_false_positives(scores),
        standings={standing: standings[standing] for standing in get_args(Standing)},
        flipped={part: flipped[part] for part in get_args(Part)},
        causes={cause: blamed[cause] for cause in CAUSES},
    )


def _false_positives(scores: Sequence[Score]) -> FalsePositives | None:
    safe = [score for score in scores if score.sample.flawed is False]
    raw = rate_interval(Observation(s.symbol, s.sample.weight, s.raw_rate) for s in safe if s.raw_rate is not None)
    post = rate_interval(observations(safe, "false_positives"))
    return FalsePositives(raw.value, post.value, post) if raw and post else None


def _matched_share(plan: Plan, family: Family | None) -> float:
    """A flawed label that matches no code is a miss."""
    labels = plan.flawed_labels.get(family, 0) if family else sum(plan.flawed_labels.values())
    lost = sum(u.label.flawed and family in (None, family_of(u.label.cwe)) for u in plan.unmatched)
    return 1 - lost / labels if labels else 1.0


def _mutations(plan: Plan, results: Sequence[MutantResult]) -> tuple[MutationFigures, ...]:
    figures = []
    for kind in MUTATION_KINDS:
        own = [(plan.mutants[result.mutant], result) for result in results if plan.mutants[result.mutant].kind == kind]
        right = [
            (result.original.flagged == plan.samples[mutant.sample].flawed, result.mutated.flagged == mutant.flawed)
            for mutant, result in own
            if result.original is not None and result.mutated is not None
        ]
        if own:
            flips = own[0][0].flawed != plan.samples[own[0][0].sample].flawed
            counts = sum(pair[0] for pair in right), sum(pair[1] for pair in right), sum(map(all, right))
            figures.append(MutationFigures(kind, flips, len(right), *counts, len(own) - len(right)))
    return tuple(figures)


def _is_done(plan: Plan, scored: Score) -> bool:
    settled = plan.settings.early_stop and scored.tally.judged == SETTLED_AFTER and not scored.tally.unstable
    return not scored.tally.errors and (settled or scored.tally.judged >= plan.settings.repeats)


def _value(interval: Interval | None) -> float | None:
    return interval.value if interval else None
