"""Starting and resuming trials. Callers check the user's role and corpus."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.corpora.snapshots import latest_snapshot
from flawdash.corpora.sources import snapshot_at_hand
from flawdash.judges import runs as judge_runs
from flawdash.queue import runs
from flawdash.queue.models import Run
from flawdash.site.storable import pack, storable
from flawdash.trials import jobs
from flawdash.trials.labels import label_sources
from flawdash.trials.models import IMPORTED, Document, Trial
from flawdash.trials.storage import reopen_failed
from scanner.formats.runs import read_runs
from scanner.judges.budget import Limits
from scanner.judges.spec import JudgeSpec
from scanner.model.errors import InputError
from scanner.trials.plan import Settings

NO_LIMITS = Limits()
_NAME_LENGTH = 200


def start_trial(
    corpus: Corpus,
    settings: Settings,
    judges: Mapping[str, JudgeSpec] | None = None,
    *,
    labels: str | None = None,
    limits: Limits = NO_LIMITS,
    hold: bool = False,
    snapshot: Snapshot | None = None,
    user: User | None = None,
    name: str = "",
    purpose: Trial.Purpose = Trial.Purpose.TRIAL,
) -> Trial:
    """Queue a trial of `snapshot`, or of the corpus as it is now.

    `judges` has a spec for each `Arm.judge`; without it, an arm names a built-in configuration. `labels` is "file",
    "triage", "" for none, or None for the best that the corpus has. With `hold`, the trial is planned and estimated,
    and waits for `resume_trial`.
    """
    settings.check()
    specs = {arm.judge: judges[arm.judge] if judges else JudgeSpec(name=arm.judge) for arm in settings.arms}
    if any(arm.pipeline == "ceiling" and specs[arm.judge].is_model for arm in settings.arms):
        raise InputError("the ceiling has no size limit, so only the built-in judge takes it")
    sources = label_sources(corpus)
    if labels and labels not in sources:
        raise InputError(f"{corpus.name} has no {'label file' if labels == 'file' else 'decisions to use as labels'}")
    snapshot = snapshot or snapshot_at_hand(corpus)
    with transaction.atomic():
        trial = new_trial(
            corpus,
            name or f"{settings.protocol.capitalize()} trial of {corpus.name}",
            user,
            purpose=purpose,
            snapshot=snapshot,
            label_source=next(iter(sources), "") if labels is None else labels,
            held=hold,
            **judging_fields(corpus, settings, specs, limits),
        )
        runs.enqueue(trial.run, jobs.plan, trial_id=trial.pk)
    return trial


def import_runs(corpus: Corpus, name: str, files: Sequence[tuple[str, bytes]], user: User | None = None) -> Trial:
    """Queue the measuring of several runs of any scanner, given as file names with their contents."""
    reported = [run for file_name, data in files for run in read_runs(data, file_name)]
    usable = [run for run in reported if run.usable]
    if len(usable) < 2:
        failures = "".join(f"; {run.name} failed: {run.failure}" for run in reported if run.failure)
        raise InputError(
            f"agreement needs at least two runs that gave a result, and these files hold {len(usable)}{failures}"
        )
    name = name or " and ".join(sorted({run.tool for run in usable if run.tool})) or "Imported runs"
    with transaction.atomic():
        fields = {"purpose": Trial.Purpose.IMPORT, "protocol": IMPORTED, "snapshot": latest_snapshot(corpus)}
        trial = new_trial(corpus, name, user, **fields)
        Document.write(trial, Document.Kind.UPLOAD, pack(reported))
        runs.enqueue(trial.run, jobs.measure_import, trial_id=trial.pk)
    return trial


def new_trial(corpus: Corpus, name: str, user: User | None, **fields: Any) -> Trial:
    """A trial and its run, with no job yet. Enqueue its first in the same transaction."""
    name = storable(name)[:_NAME_LENGTH]
    run = runs.create(name, Run.Priority.TRIAL, corpus)
    fields = {"excludes": corpus.excludes, "rules": corpus.rules, **fields}
    trial = Trial.objects.create(corpus=corpus, run=run, name=name, created_by=user, **fields)
    run.url = trial.get_absolute_url()
    run.save(update_fields=["url"])
    return trial


def judging_fields(
    corpus: Corpus, settings: Settings, specs: Mapping[str, JudgeSpec], limits: Limits
) -> dict[str, Any]:
    specs = {key: spec.checked() for key, spec in specs.items()}
    _check_limits(specs, limits)
    return {
        "protocol": settings.protocol,
        "options": msgspec.to_builtins(settings),
        "judge_specs": msgspec.to_builtins(specs),
        "judge_run": judge_runs.open_run(corpus, limits) if any(spec.is_model for spec in specs.values()) else None,
    }


@transaction.atomic
def resume_trial(trial: Trial, limits: Limits = NO_LIMITS) -> bool:
    """Start a held trial, or carry on with a halted one. `limits` are for what it spends from now on."""
    specs = {label: judge_runs.corrected(trial.judge_run, spec, label) for label, spec in trial.specs().items()}
    _check_limits(specs, limits)
    runs.lock(trial.run)
    trial.refresh_from_db(fields=["held"])
    estimated = trial.status == "estimated"
    if not (estimated or trial.run.resumable):
        return False
    if trial.judge_run:
        judge_runs.set_limits(trial.judge_run, limits)
        reopen_failed(trial)
    trial.held, trial.stopped = trial.held and not estimated, ""
    trial.judge_specs = msgspec.to_builtins(specs)
    trial.save(update_fields=["held", "stopped", "judge_specs"])
    trial.documents.filter(kind=Document.Kind.REPORT).delete()  # it was partial
    if estimated:
        runs.enqueue(trial.run, jobs.advance, trial_id=trial.pk)
    return estimated or runs.resume(trial.run)


def _check_limits(specs: Mapping[str, JudgeSpec], limits: Limits) -> None:
    for key, spec in specs.items():
        if limits.max_cost is not None and spec.is_model and None in (spec.price_in, spec.price_out):
            raise InputError(f"a limit on cost needs prices, and {key} has none")
