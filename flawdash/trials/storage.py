"""The engine's plans and results, as rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from django.db.models import Count, F

from flawdash.site.storable import pack, storable, unpack
from flawdash.trials.models import Arm, Attribution, Batch, Document, Sample, Tally, Trial
from flawdash.trials.rows import insert_rows, read_rows, with_outcome
from scanner.model.findings import severity_rank
from scanner.trials import plan as planned
from scanner.trials import steps, verdicts
from scanner.trials.scores import score
from scanner.trials.sequence import Results, batches, outcomes_to_retry

_ROWS_PER_QUERY = 200


def store_plan(trial: Trial, plan: planned.Plan, body_hashes: Sequence[str], seconds: Mapping[str, float]) -> None:
    """`seconds` is what planning took, by stage. The arms share it evenly."""
    share = verdicts.Spent(seconds={stage: spent / len(plan.settings.arms) for stage, spent in seconds.items()})
    Document.write(trial, Document.Kind.PLAN, pack(plan))
    store_samples(trial, plan.samples, body_hashes)
    arms = Arm.objects.bulk_create(
        Arm(trial=trial, index=index, judge=arm.judge, pipeline=arm.pipeline, spent=msgspec.to_builtins(share))
        for index, arm in enumerate(plan.settings.arms)
    )
    cut = batches(plan, trial.has_model)
    Batch.objects.bulk_create((Batch(arm=arms[b.arm], start=b.start, stop=b.stop) for b in cut), _ROWS_PER_QUERY)


def results_of(trial: Trial) -> Results:
    arms, open_batches = list(trial.arms.all()), Batch.objects.filter(arm__trial=trial, finished=False).order_by("pk")
    attributions = Attribution.objects.filter(tally__arm__trial=trial).order_by("tally__arm", "tally__sample")
    return Results(
        [steps.Batch(*row) for row in open_batches.values_list("arm__index", "start", "stop")],
        tallies_of(arms),
        [row.value() for row in attributions],
        [result for mutant in trial.mutants.order_by("index") for result in mutant.results()],
        defaultdict(verdicts.Spent, {arm.index: msgspec.convert(arm.spent, verdicts.Spent) for arm in arms}),
        paid_answers(trial),
    )


def paid_answers(trial: Trial) -> dict[steps.Step, tuple[steps.Paid, ...]]:
    packed = Document.read(trial, Document.Kind.PAID) if trial.judge_run_id else None
    return dict(unpack(packed, list[tuple[steps.Step, tuple[steps.Paid, ...]]])) if packed else {}


def reopen_failed(trial: Trial) -> None:
    """Drop the verdicts that deserve another try, so that their batches ask for them again."""
    for arm in trial.arms.all():
        any_judged = with_outcome(arm.verdicts.all(), ["judged"]).exists()
        failed = with_outcome(arm.verdicts.all(), outcomes_to_retry(any_judged))
        for sample, count in failed.values_list("sample").annotate(Count("pk")).order_by():
            arm.batches.filter(start__lte=sample, stop__gt=sample).update(
                verdicts=F("verdicts") - count, finished=False
            )
        failed.delete()


def inputs_of(trial: Trial, step: steps.Step) -> tuple[list[verdicts.Row], list[verdicts.Tally]]:
    """The verdicts that a batch already has, or the tally of a flip."""
    if isinstance(step, steps.Batch):
        given = trial.arms.get(index=step.arm).verdicts.filter(sample__gte=step.start, sample__lt=step.stop)
        return list(read_rows(given)), []
    return [], [_tally(trial, step.arm, step.sample).value()] if isinstance(step, steps.Flip) else []


def store_result(trial: Trial, plan: planned.Plan, step: steps.Step, result: steps.StepResult) -> None:
    if (paid := paid_answers(trial)).pop(step, ()) or result.paid:
        Document.write(trial, Document.Kind.PAID, pack([*paid.items(), (step, result.paid)]))
    for found in result.attributions:
        Attribution.objects.create(tally=_tally(trial, found.arm, found.sample), cause=found.cause, packed=pack(found))
    if result.mutants:
        trial.mutants.create(index=result.mutants[0].mutant, packed=pack(result.mutants))
    if isinstance(step, steps.Batch):
        arm = trial.arms.get(index=step.arm)
        insert_rows(arm, result.rows, result.exchanges)
        store_tallies(arm, plan.samples, result.tallies, plan.settings.early_stop)
        arm.batches.filter(start=step.start).update(verdicts=F("verdicts") + len(result.rows), finished=result.finished)
        arm.spent = msgspec.to_builtins(msgspec.convert(arm.spent, verdicts.Spent) + result.spent)
        arm.save(update_fields=["spent"])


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


def _tally(trial: Trial, arm: int, sample: int) -> Tally:
    return Tally.objects.get(arm__trial=trial, arm__index=arm, sample__trial=trial, sample__index=sample)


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
