"""Starting and polling trials, and importing other scanners' runs, which are measured as one."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError
from pydantic import Field

from flawdash.accounts.access import user_of, visible, visible_or_404
from flawdash.api.auth import TRIAGER
from flawdash.api.routes.corpora import corpus_or_404, snapshot_of
from flawdash.api.shapes import LARGEST, PROBLEMS, Budget, Id, Name, Progress, Window, contents_of, page_url
from flawdash.queue.runs import cancel
from flawdash.trials import starting
from flawdash.trials.explain.summary import report_document
from flawdash.trials.forms import specs_by_name
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Trial
from scanner.context.layout import PIPELINES, Pipeline
from scanner.trials.plan import MAX_REPEATS, MAX_SAMPLES, Arm, Settings, TrialProtocol

router = Router(tags=["trials"])

_DEFAULTS = Settings()


class NewTrial(Budget):
    name: Name = ""
    snapshot: Id | None = Field(None, description="By default, the corpus as it is now")
    judges: list[Name] = Field(["builtin"], min_length=1, max_length=8, description="Names from /judges")
    pipelines: list[Pipeline] = Field(list(PIPELINES), min_length=1, max_length=len(PIPELINES))
    protocol: TrialProtocol = _DEFAULTS.protocol
    repeats: int = Field(_DEFAULTS.repeats, ge=2, le=MAX_REPEATS)
    samples: int = Field(_DEFAULTS.samples, ge=1, le=MAX_SAMPLES)
    seed: int = Field(_DEFAULTS.seed, ge=0, le=LARGEST)


class Import(Schema):
    name: Name = ""


class TrialOut(Schema):
    id: int
    url: str
    corpus: int
    name: str
    protocol: str
    status: str
    cause: str = Field(description="Why it stopped or failed")
    summary: str
    progress: Progress
    created_at: datetime
    finished_at: datetime | None


class TrialQuery(Window):
    corpus: Id | None = None


class Trials(Schema):
    count: int
    items: list[TrialOut]


@router.post("/corpora/{int:corpus_id}/trials", response={202: TrialOut, **PROBLEMS}, auth=TRIAGER)
def start_trial(request: HttpRequest, corpus_id: Id, body: NewTrial) -> Status[TrialOut]:
    """Each judge runs each pipeline, on the same samples and edits."""
    corpus, specs = corpus_or_404(request, corpus_id), specs_by_name(body.judges)
    arms = tuple(Arm(judge, pipeline) for judge in specs for pipeline in dict.fromkeys(body.pipelines))
    trial = starting.start_trial(
        corpus,
        Settings(arms=arms, protocol=body.protocol, repeats=body.repeats, samples=body.samples, seed=body.seed),
        specs,
        limits=body.limits(),
        snapshot=snapshot_of(corpus, body.snapshot) if body.snapshot else None,
        user=user_of(request),
        name=body.name,
    )
    return Status(202, _described(request, trial))


@router.post("/corpora/{int:corpus_id}/trials/import", response={202: TrialOut, **PROBLEMS}, auth=TRIAGER)
def import_runs(
    request: HttpRequest, corpus_id: Id, runs: File[list[UploadedFile]], form: Form[Import]
) -> Status[TrialOut]:
    """Measure agreement between two or more runs of any scanner: SARIF, Semgrep's JSON or FlawDash's JSON."""
    corpus = corpus_or_404(request, corpus_id)
    files = list(zip((file.name or "" for file in runs), contents_of(runs), strict=True))
    return Status(202, _described(request, starting.import_runs(corpus, form.name, files, user_of(request))))


@router.get("/trials", response={200: Trials, **PROBLEMS})
def list_trials(request: HttpRequest, query: Query[TrialQuery]) -> Trials:
    """Newest first."""
    trials = visible(user_of(request), Trial.objects.select_related("run"))
    trials = trials.filter(corpus_id=query.corpus) if query.corpus else trials
    return Trials(count=trials.count(), items=[_described(request, trial) for trial in trials[query.rows]])


@router.get("/trials/{int:trial_id}", response={200: TrialOut, **PROBLEMS})
def get_trial(request: HttpRequest, trial_id: Id) -> TrialOut:
    return _described(request, _trial(request, trial_id))


@router.post("/trials/{int:trial_id}/cancel", response={200: TrialOut, **PROBLEMS}, auth=TRIAGER)
def cancel_trial(request: HttpRequest, trial_id: Id) -> TrialOut:
    trial = _trial(request, trial_id)
    if not cancel(trial.run):
        raise HttpError(409, "The trial has already ended.")
    return _described(request, trial)


@router.post("/trials/{int:trial_id}/resume", response={202: TrialOut, **PROBLEMS}, auth=TRIAGER)
def resume_trial(request: HttpRequest, trial_id: Id, body: Budget) -> Status[TrialOut]:
    """Carry on with a halted trial, or start one that waits for a budget. The budget counts from now."""
    trial = _trial(request, trial_id)
    if not starting.resume_trial(trial, body.limits()):
        raise HttpError(409, f"The trial is {trial.status}, and cannot be resumed.")
    return Status(202, _described(request, trial))


@router.get("/trials/{int:trial_id}/report", response={200: dict[str, Any], **PROBLEMS})
def get_trial_report(request: HttpRequest, trial_id: Id) -> dict[str, Any]:
    """The figures, under the keys of `flawdash trial --format json`."""
    trial = _trial(request, trial_id)
    report = trial.report()
    if report is None:
        raise HttpError(409, f"The trial is {trial.status}, and has no report.")
    return report_document(JudgeNames().lineup(trial, report))


def _trial(request: HttpRequest, trial_id: int) -> Trial:
    return visible_or_404(user_of(request), Trial.objects.select_related("run"), pk=trial_id)


def _described(request: HttpRequest, trial: Trial) -> TrialOut:
    return TrialOut(
        id=trial.pk,
        url=page_url(request, trial.get_absolute_url()),
        corpus=trial.corpus_id,
        name=trial.name,
        protocol=trial.protocol,
        status=trial.status,
        cause=trial.run.cause or trial.stopped,
        summary=trial.summary,
        progress=Progress.of(trial.run),
        created_at=trial.created_at,
        finished_at=trial.finished_at,
    )
