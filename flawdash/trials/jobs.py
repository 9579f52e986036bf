"""A trial as jobs: `plan`, then `advance` and the rounds of work that it starts, until it can write the report.

A job works for one slice of time and stores what it has, so that it never keeps a scan waiting. What is left
goes into the next round.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from time import monotonic

import msgspec
from django.db import transaction
from django.db.models import F

from flawdash.corpora.sources import current_snapshot
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt, LeaseLost
from flawdash.queue.models import Run
from flawdash.queue.registry import JobFunction, RunStopped, job
from flawdash.site.storable import pack, storable
from flawdash.trials import imported, reports
from flawdash.trials.engines import engine_for, source_of
from flawdash.trials.labels import body_hash, labels_for
from flawdash.trials.models import Attribution, Batch, Mutant, Tally, Trial
from flawdash.trials.rows import insert_rows, read_rows
from flawdash.trials.storage import store_plan, store_tallies
from scanner.judges.estimate import Estimate, require_limit
from scanner.judges.protocol import JudgeStopped
from scanner.model.errors import InputError
from scanner.trials import plan as planned
from scanner.trials.engine import Engine
from scanner.trials.estimate import TrialEstimate, estimate_trial
from scanner.trials.sampling import plan_trial
from scanner.trials.steps import BatchResult
from scanner.trials.verdicts import Spent

SLICE_SECONDS = 10.0
_BUILTIN_STEPS_PER_JOB = 40


@job("trials.plan")
def plan(attempt: Attempt, trial_id: int) -> None:
    trial = Trial.objects.get(pk=trial_id)
    trial.snapshot = trial.snapshot or current_snapshot(trial.corpus)
    source = source_of(trial)
    started = monotonic()
    drawn = trial.plan()  # further repeats come with their one sample
    if drawn is None:
        labels = labels_for(trial.corpus, trial.label_source, source.workspace)
        builtin = any(not spec.is_model for spec in trial.specs().values())
        drawn = plan_trial(source.snapshot, source.workspace, trial.settings(), labels, analysed_only=builtin)
    body_hashes = [body_hash(source.workspace, sample.path, sample.symbol) for sample in drawn.samples]
    seconds = {"parse": source.seconds, "preprocess": monotonic() - started}
    if trial.judge_run or trial.held:
        with engine_for(trial, drawn, attempt) as engine:
            trial.estimate = msgspec.to_builtins(estimate_trial(engine, reports.prices_of(trial)))
    with attempt.commit():
        trial.label_source = drawn.label_source or ""
        trial.save(update_fields=["snapshot", "estimate", "label_source"])
        store_plan(trial, drawn, body_hashes, seconds)
        if not trial.held:
            attempt.then(advance, trial_id=trial_id)


@job("trials.advance")
def advance(attempt: Attempt, trial_id: int) -> None:
    trial, drawn = _trial_and_plan(trial_id)
    _require_limit(trial)
    work, calls = _next_round(trial, drawn)
    if calls and not trial.stopped:
        attempt.fan_out(work, [{"trial_id": trial_id, **call} for call in calls])
        attempt.then(advance, trial_id=trial_id)
        return
    report = reports.build(trial, drawn, stopped=trial.stopped if calls else "")
    if calls:
        with attempt.checkpoint():
            reports.store(trial, report)
            trial.stopped = ""  # so that it tries again, however it is resumed
            trial.save(update_fields=["stopped"])
        raise RunStopped(report.stopped)
    with attempt.commit():
        reports.finish(trial, report)


@job("trials.judge")
def judge(attempt: Attempt, trial_id: int, batch_id: int) -> None:
    trial, drawn = _trial_and_plan(trial_id)
    if trial.stopped:
        return
    batch = Batch.objects.select_related("arm").get(pk=batch_id)
    arm = batch.arm
    done = list(read_rows(arm.verdicts.filter(sample__gte=batch.start, sample__lt=batch.stop)))
    with engine_for(trial, drawn, attempt) as engine:
        result = engine.run_batch(planned.Batch(arm.index, batch.start, batch.stop), done, _slice_over(attempt))
    try:
        with attempt.commit():
            _store_batch(batch, drawn, result)
            _note_stop(trial, result.stopped)
    except LeaseLost:
        _keep_after_halt(attempt.run, batch, drawn, result)
        raise


@job("trials.attribute")
def attribute(attempt: Attempt, trial_id: int, ids: list[int]) -> None:
    def experiment(engine: Engine, tally_id: int) -> Attribution:
        found = engine.attribute(Tally.objects.get(pk=tally_id).value())
        return Attribution(tally_id=tally_id, cause=found.cause, packed=pack(found))

    _store_each(attempt, trial_id, ids, experiment)


@job("trials.mutate")
def mutate(attempt: Attempt, trial_id: int, ids: list[int]) -> None:
    def judge_mutant(engine: Engine, index: int) -> Mutant:
        return Mutant(trial_id=trial_id, index=index, packed=pack(engine.run_mutant(index)))

    _store_each(attempt, trial_id, ids, judge_mutant)


@job("trials.import")
def measure_import(attempt: Attempt, trial_id: int) -> None:
    trial = Trial.objects.get(pk=trial_id)
    measured = imported.measure(trial)
    with attempt.commit():
        imported.store(trial, measured)
        reports.finish(trial, measured.stability.report)


def _store_batch(batch: Batch, drawn: planned.Plan, result: BatchResult) -> None:
    arm = batch.arm
    insert_rows(arm, result.rows, result.exchanges)
    store_tallies(arm, drawn.samples, result.tallies, drawn.settings.early_stop)
    Batch.objects.filter(pk=batch.pk).update(verdicts=F("verdicts") + len(result.rows), finished=result.finished)
    arm.refresh_from_db(fields=["spent"])
    arm.spent = msgspec.to_builtins(msgspec.convert(arm.spent, Spent) + result.spent)
    arm.save(update_fields=["spent"])


def _keep_after_halt(run: Run, batch: Batch, drawn: planned.Plan, result: BatchResult) -> None:
    """Answers that were paid for outlive a cancel, unless another attempt has the batch or has added to it."""
    with suppress(Run.DoesNotExist), transaction.atomic():
        runs.lock(run)
        if run.resumable and Batch.objects.filter(pk=batch.pk, verdicts=batch.verdicts).exists():
            _store_batch(batch, drawn, result)


def _next_round(trial: Trial, drawn: planned.Plan) -> tuple[JobFunction, list[dict[str, object]]]:
    batches = Batch.objects.filter(arm__trial=trial, finished=False).order_by("pk").values_list("pk", flat=True)
    if batches:
        return judge, [{"batch_id": batch_id} for batch_id in batches]
    unexplained = Tally.objects.filter(arm__trial=trial, standing="unstable", attribution=None).order_by("sample")
    if ids := list(unexplained.values_list("pk", flat=True)):
        return attribute, _in_groups(trial, ids)
    judged = set(trial.mutants.values_list("index", flat=True))
    return mutate, _in_groups(trial, [index for index in range(len(drawn.mutants)) if index not in judged])


def _in_groups(trial: Trial, ids: list[int]) -> list[dict[str, object]]:
    size = 1 if trial.judge_run else _BUILTIN_STEPS_PER_JOB
    return [{"ids": ids[start : start + size]} for start in range(0, len(ids), size)]


def _store_each(
    attempt: Attempt, trial_id: int, ids: Sequence[int], step: Callable[[Engine, int], Attribution | Mutant]
) -> None:
    trial, drawn = _trial_and_plan(trial_id)
    if trial.stopped:
        return
    rows, stopped = [], ""
    with engine_for(trial, drawn, attempt) as engine:
        over = _slice_over(attempt)
        try:
            for number in ids:
                rows.append(step(engine, number))
                if over():
                    break
        except JudgeStopped as stop:
            stopped = str(stop)
    with attempt.commit():
        for row in rows:
            row.save(force_insert=True)
        _note_stop(trial, stopped)


def _trial_and_plan(trial_id: int) -> tuple[Trial, planned.Plan]:
    trial = Trial.objects.select_related("snapshot", "judge_run").get(pk=trial_id)
    drawn = trial.plan()
    assert drawn is not None  # stored by the job that starts all others
    return trial, drawn


def _slice_over(attempt: Attempt) -> Callable[[], bool]:
    deadline = monotonic() + SLICE_SECONDS
    return lambda: attempt.lost or monotonic() > deadline


def _note_stop(trial: Trial, cause: str) -> None:
    """The round's other jobs still store the answers that they have paid for; `advance` then halts the run."""
    if cause:
        Trial.objects.filter(pk=trial.pk, stopped="").update(stopped=storable(cause))


def _require_limit(trial: Trial) -> None:
    if trial.judge_run is None:
        return
    estimate, specs = msgspec.convert(trial.estimate, TrialEstimate), trial.specs()
    remote = sum(arm.requests for arm in estimate.arms if specs[arm.judge].remote)
    try:
        require_limit(Estimate(remote_requests=remote, cost=estimate.cost), trial.judge_run.limits)
    except InputError as error:
        raise RunStopped(str(error)) from None
