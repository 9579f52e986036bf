"""The rows behind a trial's figures: its samples, one sample's evidence, and its single verdicts."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from flawdash.accounts.access import Role, requires, user_of, visible_or_404
from flawdash.trials.evidence import exchange_urls, sample_evidence
from flawdash.trials.filters import TallyFilter
from flawdash.trials.models import Sample, Tally, Trial
from flawdash.trials.rows import row_of

_PER_PAGE = 50


@requires(Role.VIEWER)
def index(request: HttpRequest, trial_id: int) -> HttpResponse:
    trial = visible_or_404(user_of(request), Trial.objects.select_related("corpus"), pk=trial_id)
    chosen = TallyFilter(request.GET, trial)
    page = Paginator(chosen.qs.values_list("pk", flat=True), _PER_PAGE).get_page(request.GET.get("page"))
    ids = list(page)
    rows = (
        Tally.objects.select_related("sample", "arm__trial__corpus", "attribution")
        .defer("attribution__packed")
        .in_bulk(ids)
    )
    context = {"trial": trial, "form": chosen.form, "page": page, "rows": [rows[pk] for pk in ids]}
    return render(request, "trials/samples.html", context)


@requires(Role.VIEWER)
def detail(request: HttpRequest, trial_id: int, sample_index: int) -> HttpResponse:
    tally, arms = _tallies(request, trial_id, sample_index)
    return render(request, "trials/sample.html", sample_evidence(tally) | {"arms": arms})


@requires(Role.VIEWER)
def verdicts(request: HttpRequest, trial_id: int, sample_index: int) -> HttpResponse:
    tally, _ = _tallies(request, trial_id, sample_index)
    trial = tally.sample.trial
    given = tally.arm.verdicts.filter(sample=sample_index).order_by("repeat")
    page = Paginator(given, _PER_PAGE).get_page(request.GET.get("page"))
    links = exchange_urls(trial, page)
    rows = [(row_of(verdict), links.get(verdict.repeat, ())) for verdict in page]
    return render(request, "trials/verdicts.html", {"trial": trial, "tally": tally, "page": page, "rows": rows})


def _tallies(request: HttpRequest, trial_id: int, sample_index: int) -> tuple[Tally, list[Tally]]:
    """The sample's tally in the arm that was asked for or else its least steady, and its tallies in every arm."""
    samples = Sample.objects.select_related("trial__corpus", "trial__snapshot")
    sample = visible_or_404(user_of(request), samples, via="trial__corpus", trial=trial_id, index=sample_index)
    tallies = list(sample.tallies.select_related("arm", "attribution").defer("attribution__packed").order_by("arm"))
    if not tallies:
        raise Http404("This sample has no verdict yet.")
    asked = [tally for tally in tallies if str(tally.arm.index) == request.GET.get("arm")]
    return max(asked or tallies, key=lambda tally: tally.disagreement), tallies
