"""A trial as jobs: `plan`, then `advance` and the rounds of `work` that the sequence asks for, then the report.

A job works for one slice of time and stores what it has, so that it never keeps a scan waiting. What is left
goes into the next round.
"""

from contextlib import suppress
from time import monotonic

import msgspec
from django.db import transaction

from flawdash.corpora.sources import current_snapshot
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt, LeaseLost
from flawdash.queue.models import Run
from flawdash.queue.registry import RunStopped, job
from flawdash.site.storable import storable
from flawdash.trials import imported, reports
from flawdash.trials.engines import engine_for, source_of
from flawdash.trials.labels import body_hash, labels_for
from flawdash.trials.models import Trial
from flawdash.trials.storage import inputs_of, paid_answers, results_of, store_plan, store_result
from scanner.judges.estimate import Estimate, require_limit
from scanner.model.errors import InputError
from scanner.trials.estimate import TrialEstimate, estimate_trial
from scanner.trials.plan import Plan
from scanner.trials.runner import deadline
from scanner.trials.sampling import plan_trial
from scanner.trials.sequence import next_round
from scanner.trials.steps import Step, StepResult

SLICE_SECONDS = 10.0

Ended = tuple[Step, int, StepResult]  # with the number of verdicts that it started from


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
            trial.estimate = msgspec.to_builtins(estimate_trial(engine, trial.specs()))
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
    results = results_of(trial)
    groups = next_round(drawn, results, trial.has_model)
    if groups and not trial.stopped:
        attempt.fan_out(work, [{"trial_id": trial_id, "steps": msgspec.to_builtins(steps)} for steps in groups])
        attempt.then(advance, trial_id=trial_id)
        return
    report = reports.build(trial, drawn, results, stopped=trial.stopped if groups else "")
    if groups:
        with attempt.checkpoint():
            reports.store(trial, report)
            trial.stopped = ""  # so that it tries again, however it is resumed
            trial.save(update_fields=["stopped"])
        raise RunStopped(report.stopped)
    with attempt.commit():
        reports.finish(trial, report)


@job("trials.work")
def work(attempt: Attempt, trial_id: int, steps: list[object]) -> None:
    trial, drawn = _trial_and_plan(trial_id)
    if trial.stopped:
        return
    ended: list[Ended] = []
    with engine_for(trial, drawn, attempt) as engine:
        over = deadline(SLICE_SECONDS)
        for step in msgspec.convert(steps, list[Step]):
            rows, tallies = inputs_of(trial, step)
            result = engine.run(step, rows, tallies, lambda: attempt.lost or over(), paid_answers(trial).get(step, ()))
            ended.append((step, len(rows), result))
            if attempt.lost or over() or not result.finished:
                break
    try:
        with attempt.commit():
            for step, _, result in ended:
                store_result(trial, drawn, step, result)
                _note_stop(trial, result.stopped)
    except LeaseLost:
        _keep_after_halt(attempt.run, trial, drawn, ended)
        raise


@job("trials.import")
def measure_import(attempt: Attempt, trial_id: int) -> None:
    trial = Trial.objects.get(pk=trial_id)
    measured = imported.measure(trial)
    with attempt.commit():
        imported.store(trial, measured)
        reports.finish(trial, measured.stability.report)


def _keep_after_halt(run: Run, trial: Trial, drawn: Plan, ended: list[Ended]) -> None:
    """What was paid for outlives a cancel, unless another attempt has its step or has added to it."""
    with suppress(Run.DoesNotExist), transaction.atomic():
        runs.lock(run)
        left = {step for group in next_round(drawn, results_of(trial), trial.has_model) for step in group}
        for step, before, result in ended:
            if run.resumable and step in left and len(inputs_of(trial, step)[0]) == before:
                store_result(trial, drawn, step, result)


def _trial_and_plan(trial_id: int) -> tuple[Trial, Plan]:
    trial = Trial.objects.select_related("snapshot", "judge_run").get(pk=trial_id)
    drawn = trial.plan()
    assert drawn is not None  # stored by the job that starts all others
    return trial, drawn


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
