"""The list of trials, one trial's page, and its exports."""

from typing import Any

import msgspec
from django.core.paginator import Paginator
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.http import content_disposition_header

from flawdash.accounts.access import Role, requires, user_of, visible, visible_or_404
from flawdash.trials import exports
from flawdash.trials.explain.links import Links
from flawdash.trials.explain.summary import report_document, summary
from flawdash.trials.filters import QueueForm
from flawdash.trials.forms import BudgetForm
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Batch, Trial
from flawdash.trials.overview import report_context
from scanner.judges.estimate import describe_cost
from scanner.trials.estimate import TrialEstimate
from scanner.trials.figures import TrialReport

_PER_PAGE = 30


@requires(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    trials = visible(user, Trial.objects.exclude(purpose=Trial.Purpose.REPEAT)).select_related("corpus", "run")
    form = QueueForm(request.GET, user)
    if corpus := form.wanted().corpus:
        trials = trials.filter(corpus=corpus)
    page = Paginator(trials, _PER_PAGE).get_page(request.GET.get("page"))
    names = JudgeNames()
    rows = [(trial, summary(names.lineup(trial, report)) if (report := trial.report()) else "") for trial in page]
    return render(request, "trials/list.html", {"page": page, "rows": rows, "form": form, "corpus": corpus})


@requires(Role.VIEWER)
def detail(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = _trial(request, trial_id)
    context = {"trial": trial} if trial.finished_at else _unfinished(trial)
    if report := trial.report():
        context |= report_context(trial, report, Links(reverse("trials:samples", args=[trial.pk])))
    return render(request, "trials/detail.html", context)


@requires(Role.VIEWER)
def report_html(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = _trial(request, trial_id)
    return HttpResponse(exports.report_html(trial, _report(trial)), headers=_download(f"trial-{trial.pk}.html"))


@requires(Role.VIEWER)
def report_json(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = _trial(request, trial_id)
    body = msgspec.json.format(msgspec.json.encode(report_document(JudgeNames().lineup(trial, _report(trial)))))
    return HttpResponse(body, "application/json", headers=_download(f"trial-{trial_id}.json"))


@requires(Role.VIEWER)
def verdicts_csv(request: HttpRequest, trial_id: int) -> StreamingHttpResponse:
    trial = _trial(request, trial_id)
    plan = trial.plan()
    if plan is None or trial.pruned_at:
        raise Http404("This trial has no single verdicts to export.")
    headers = _download(f"trial-{trial.pk}-verdicts.csv")
    return StreamingHttpResponse(exports.verdicts_csv(trial, plan), "text/csv; charset=utf-8", headers=headers)


def _trial(request: HttpRequest, trial_id: int) -> Trial:
    return visible_or_404(user_of(request), Trial.objects.select_related("corpus", "run", "snapshot"), pk=trial_id)


def _report(trial: Trial) -> TrialReport:
    report = trial.report()
    if report is None:
        raise Http404("This trial has no report yet.")
    return report


def _download(name: str) -> dict[str, str]:
    return {"Content-Disposition": content_disposition_header(True, name) or ""}


def _unfinished(trial: Trial) -> dict[str, Any]:
    estimate = msgspec.convert(trial.estimate, TrialEstimate | None)
    return {
        "trial": trial,
        "estimate": estimate,
        "arm_estimates": [(arm, describe_cost(arm.cost)) for arm in estimate.arms] if estimate else [],
        "estimated_cost": describe_cost(estimate.cost) if estimate else "",
        "stored": Batch.objects.filter(arm__trial=trial).aggregate(total=Sum("verdicts"))["total"],
        "budget_form": BudgetForm(initial=trial.judge_run.last_budget) if trial.judge_run else None,
    }
