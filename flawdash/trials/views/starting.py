"""Starting a trial, importing runs, and cancelling or resuming either."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires, user_of, visible_corpora, visible_or_404
from flawdash.queue import runs
from flawdash.trials import starting
from flawdash.trials.forms import BudgetForm, ImportForm, SizeForm, TrialForm
from flawdash.trials.models import Trial
from flawdash.trials.views.notices import show_errors
from flawdash.ui.refusals import refusals_in, sentence
from scanner.model.errors import InputError
from scanner.trials.estimate import Precision, precision


@requires(Role.TRIAGER)
def new(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = TrialForm(user, request.POST or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        with refusals_in(form):
            specs = form.specs()
            trial = starting.start_trial(
                form.cleaned_data["corpus"],
                form.settings(),
                specs,
                labels=form.label_source(),
                hold="estimate" in request.POST or any(spec.is_model for spec in specs.values()),
                user=user,
            )
            return redirect(trial)
    size = SizeForm({name: form[name].value() for name in SizeForm.base_fields})
    context = {"form": form, "precision": _precision(size), "has_corpora": visible_corpora(user).exists()}
    return render(request, "trials/new.html", context)


@requires(Role.TRIAGER)
def precision_of_size(request: HttpRequest) -> HttpResponse:
    return render(request, "trials/precision.html", {"precision": _precision(SizeForm(request.GET))})


@requires(Role.TRIAGER)
def import_runs(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = ImportForm(user, request.POST or None, request.FILES or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        given = form.cleaned_data
        try:
            return redirect(starting.import_runs(given["corpus"], given["name"], given["reports"], user))
        except InputError as error:
            form.add_error("reports", str(error))
    return render(request, "trials/import.html", {"form": form, "has_corpora": visible_corpora(user).exists()})


@requires(Role.TRIAGER)
@require_POST
def cancel(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = visible_or_404(user_of(request), Trial.objects.all(), pk=trial_id)
    if not runs.cancel(trial.run):
        messages.info(request, "It had already ended.")
    return redirect(trial)


@requires(Role.TRIAGER)
@require_POST
def resume(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = visible_or_404(user_of(request), Trial.objects.all(), pk=trial_id)
    form = BudgetForm(request.POST)
    try:
        if not form.is_valid():
            show_errors(request, form)
        elif not starting.resume_trial(trial, form.limits()):
            messages.info(request, "It is already running, or has finished.")
    except InputError as error:
        messages.error(request, sentence(error))
    return redirect(trial)


def _precision(size: SizeForm) -> Precision | None:
    return precision(size.cleaned_data["samples"], size.cleaned_data["repeats"]) if size.is_valid() else None
