"""The engine's plans and tallies, as rows."""

from collections.abc import Iterable, Mapping, Sequence

import msgspec

from flawdash.site.storable import pack, storable
from flawdash.trials.models import Arm, Batch, Document, Sample, Tally, Trial
from scanner.model.findings import severity_rank
from scanner.trials import plan as planned
from scanner.trials import verdicts
from scanner.trials.scores import score

_ROWS_PER_QUERY = 200
# A batch should take seconds. A model's answers are slow, and the built-in judge's cost lies in each new sample.
_MODEL_BATCH_VERDICTS = 200
_BUILTIN_BATCH_VERDICTS = 25_000
_BUILTIN_BATCH_SAMPLES = 50


def store_plan(trial: Trial, plan: planned.Plan, body_hashes: Sequence[str], seconds: Mapping[str, float]) -> None:
    """`seconds` is what planning took, by stage. The arms share it evenly."""
    share = verdicts.Spent(seconds={stage: spent / len(plan.settings.arms) for stage, spent in seconds.items()})
    Document.write(trial, Document.Kind.PLAN, pack(plan))
    store_samples(trial, plan.samples, body_hashes)
    arms = Arm.objects.bulk_create(
        Arm(trial=trial, index=index, judge=arm.judge, pipeline=arm.pipeline, spent=msgspec.to_builtins(share))
        for index, arm in enumerate(plan.settings.arms)
    )
    size = min(_BUILTIN_BATCH_VERDICTS, _BUILTIN_BATCH_SAMPLES * plan.settings.repeats)
    if any(spec.is_model for spec in trial.specs().values()):
        size = min(size, _MODEL_BATCH_VERDICTS)
    batches = (Batch(arm=arms[batch.arm], start=batch.start, stop=batch.stop) for batch in planned.batches(plan, size))
    Batch.objects.bulk_create(batches, _ROWS_PER_QUERY)


def store_samples(trial: Trial, samples: Sequence[planned.Sample], body_hashes: Sequence[str]) -> None:
    rows = (
        Sample(
            trial=trial,
            index=index,
            path=storable(sample.path),
            symbol=storable(sample.symbol),
            family=sample.family,
            kind=sample.kind,
            line=sample.line,
            body_hash=body_hash,
        )
        for index, (sample, body_hash) in enumerate(zip(samples, body_hashes, strict=True))
    )
    Sample.objects.bulk_create(rows, _ROWS_PER_QUERY)


def store_tallies(
    arm: Arm, samples: Sequence[planned.Sample], tallies: Sequence[verdicts.Tally], early_stop: bool = False
) -> None:
    """Add tallies of neighbouring samples, or bring them up to date."""
    if not tallies:
        return
    span = min(tally.sample for tally in tallies), max(tally.sample for tally in tallies)
    sample_ids = dict(Sample.objects.filter(trial_id=arm.trial_id, index__range=span).values_list("index", "pk"))
    Tally.objects.bulk_create(
        (_row(arm, sample_ids[tally.sample], samples[tally.sample], tally, early_stop) for tally in tallies),
        _ROWS_PER_QUERY,
        update_conflicts=True,
        unique_fields=["arm", "sample"],
        update_fields=["standing", "disagreement", "flagged", "errors", "severity_rank", "flipped", "packed"],
    )


def tallies_of(arms: Iterable[Arm]) -> list[verdicts.Tally]:
    return [row.value() for row in Tally.objects.filter(arm__in=arms).order_by("arm_id", "sample_id").only("packed")]


def _row(arm: Arm, sample_id: int, sample: planned.Sample, tally: verdicts.Tally, early_stop: bool) -> Tally:
    scored = score(sample, tally, early_stop)
    return Tally(
        arm=arm,
        sample_id=sample_id,
        standing=scored.standing,
        disagreement=0.0 if scored.consistency is None else 1 - scored.consistency,
        flagged=tally.flagged,
        errors=sum(tally.errors.values()),
        severity_rank=max((severity_rank(c.verdict.severity) for c in tally.counts if c.verdict.severity), default=-1),
        flipped=" ".join(sorted(scored.flipped)),
        packed=pack(tally),
    )
