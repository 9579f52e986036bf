"""What a trial's size can buy and what it will cost, worked out before anything is sent."""

from collections.abc import Mapping
from math import ceil

from msgspec import Struct

from scanner.judges.prompt import prompt_tokens
from scanner.judges.spec import JudgeSpec
from scanner.judges.vote import BALLOTS, calls_for_vote
from scanner.model.findings import FAMILIES
from scanner.model.results import Usage
from scanner.trials.engine import Engine
from scanner.trials.statistics import Observation, rate_interval
from scanner.trials.wording import counted, percent

# Precision depends on how the flips fall, which is unknown beforehand. This is a hard case: they all fall on a few
# samples, which toss a coin.
UNSTABLE_SHARE = 0.1
MOST_PROBED_SAMPLES = 200
PROBED_REPEATS = 2


class Precision(Struct, frozen=True):
    overall: float  # half the width of the 95% interval on consistency
    per_family: float
    rarest_flip: float  # a sample that flips this often is caught 19 times in 20
    sentence: str


class ArmEstimate(Struct, frozen=True):
    judge: str
    pipeline: str
    requests: int = 0
    most_requests: int = 0  # if every chunk went to a vote
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float | None = 0.0  # USD; None without prices
    attribution_requests: int = 0  # if every sample were unstable and used its whole budget


class TrialEstimate(Struct, frozen=True):
    samples: int
    verdicts: int
    precision: Precision
    arms: tuple[ArmEstimate, ...]
    requests: int
    attribution_requests: int
    cost: float | None


def precision(samples: int, repeats: int, families: int = len(FAMILIES)) -> Precision:
    overall, per_family = _half_width(samples), _half_width(ceil(samples / max(1, families)))
    rarest = 1 - 0.05 ** (1 / max(1, repeats))
    catch = f"catch a sample that flips {percent(rarest)} of the time or more"
    if 2 * 0.5**repeats > 0.05:
        catch = "can miss even a sample that flips half of the time"
    sentence = (
        f"With {counted(samples, 'sample')}, a consistency near 95% is known to about ±{overall * 100:.1f} points "
        f"overall and ±{per_family * 100:.1f} in a family. {counted(repeats, 'repeat')} {catch}."
    )
    return Precision(overall, per_family, rarest, sentence)


def _half_width(samples: int) -> float:
    unstable = max(1, round(samples * UNSTABLE_SHARE))
    interval = rate_interval(Observation(i, 1.0, 0.5 if i < unstable else 1.0) for i in range(max(1, samples)))
    assert interval is not None
    return (interval.high - interval.low) / 2


def estimate_trial(engine: Engine, specs: Mapping[str, JudgeSpec]) -> TrialEstimate:
    """Scaled up from the first repeats of evenly spread samples. An early stop can only lower it."""
    plan = engine.plan
    arms = tuple(_arm(engine, index, specs[arm.judge]) for index, arm in enumerate(plan.settings.arms))
    costs = [arm.cost for arm in arms if arm.cost is not None]
    return TrialEstimate(
        samples=len(plan.samples),
        verdicts=len(plan.samples) * plan.settings.repeats * len(arms),
        precision=precision(len(plan.samples), plan.settings.repeats, len({s.family for s in plan.samples})),
        arms=arms,
        requests=sum(arm.requests for arm in arms),
        attribution_requests=sum(arm.attribution_requests for arm in arms),
        cost=sum(costs) if len(costs) == len(arms) else None,
    )


def _arm(engine: Engine, index: int, spec: JudgeSpec) -> ArmEstimate:
    plan, settings, judge = engine.plan, engine.plan.settings, engine.judges[index]
    arm = settings.arms[index]
    if judge.deterministic:
        return ArmEstimate(arm.judge, arm.pipeline)
    probed = range(0, len(plan.samples), ceil(len(plan.samples) / MOST_PROBED_SAMPLES))
    chunks = [c for s in probed for r in range(PROBED_REPEATS) for c in engine.view(index, s, r).presentations]
    votes = arm.pipeline == "vote"
    asked = [BALLOTS if votes and calls_for_vote((), judge.static_claims(chunk) or ()) else 1 for chunk in chunks]
    views = len(probed) * PROBED_REPEATS
    scale = (len(plan.samples) * settings.repeats + 2 * len(plan.mutants)) / views
    requests = round(sum(asked) * scale)
    tokens_in = round(sum(times * prompt_tokens(chunk) for times, chunk in zip(asked, chunks, strict=True)) * scale)
    tokens_out = requests * spec.assumed_reply_tokens
    attributed = 0 if settings.protocol == "replay" else len(plan.samples) * settings.attribution_calls
    return ArmEstimate(
        arm.judge,
        arm.pipeline,
        requests,
        round(len(chunks) * (BALLOTS if votes else 1) * scale),
        tokens_in,
        tokens_out,
        spec.cost(Usage(requests, tokens_in, tokens_out)),
        round(sum(asked) / views * attributed),
    )
