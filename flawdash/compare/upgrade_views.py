"""Rehearsals and promotions."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires, user_of, visible, visible_or_404
from flawdash.compare import upgrades
from flawdash.compare.forms import RehearsalForm
from flawdash.compare.models import Promotion, Rehearsal
from flawdash.compare.outcome import advice_on, outcome_of
from flawdash.compare.sides import judge_of
from flawdash.trials.judge_names import JudgeNames
from flawdash.ui.editing import one_save_at_a_time
from flawdash.ui.refusals import refusals_in, sentence
from scanner.model.errors import InputError

_PER_PAGE = 30


@requires(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    rehearsals = visible(user, Rehearsal.objects.select_related("corpus", "current", "candidate__run"))
    context = {
        "page": Paginator(rehearsals, _PER_PAGE).get_page(request.GET.get("page")),
        "promotions": visible(user, Promotion.objects.select_related("corpus", "promoted_by", "rolled_back_by"))[
            :_PER_PAGE
        ],
    }
    return render(request, "compare/upgrades.html", context)


@requires(Role.TRIAGER)
def rehearse(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = RehearsalForm(user, request.POST or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        given = form.cleaned_data
        with refusals_in(form):
            return redirect(upgrades.rehearse(given["corpus"], given["judge"], given["repeats"] or 0, user))
    return render(request, "compare/rehearse.html", {"form": form})


@requires(Role.VIEWER)
def rehearsal(request: HttpRequest, rehearsal_id: int) -> HttpResponse:
    found = visible_or_404(user_of(request), Rehearsal.objects.all(), pk=rehearsal_id)
    result = found.candidate.result()
    outcome, judges = outcome_of(found, result) if result else None, JudgeNames()
    context = {
        "rehearsal": found,
        "current": judge_of(found.current, judges),
        "outcome": outcome,
        "advice": advice_on(found, outcome, judges) if outcome and found.candidate.complete else None,
        "promotions": found.promotions.all(),
    }
    return render(request, "compare/rehearsal.html", context)


@requires(Role.ADMIN)
@require_POST
@one_save_at_a_time
def promote(request: HttpRequest, rehearsal_id: int) -> HttpResponse:
    found = visible_or_404(user_of(request), Rehearsal.objects.all(), pk=rehearsal_id)
    try:
        upgrades.promote(found, user_of(request))
    except InputError as error:
        messages.error(request, sentence(error))
    else:
        messages.success(request, f"Later scans of {found.corpus.name} use {found.judge}. No finding has changed yet.")
    return redirect(found)


@requires(Role.ADMIN)
@require_POST
@one_save_at_a_time
def roll_back(request: HttpRequest, promotion_id: int) -> HttpResponse:
    promotion = visible_or_404(user_of(request), Promotion.objects.all(), pk=promotion_id)
    try:
        upgrades.roll_back(promotion, user_of(request))
    except InputError as error:
        messages.error(request, sentence(error))
    else:
        messages.success(request, f"Later scans of {promotion.corpus.name} use {promotion.previous} again.")
    return redirect("compare:upgrades")
