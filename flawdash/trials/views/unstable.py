"""The unstable queue, each of its items, and the two things to do with one: repeat it, or pin its verdict."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires, user_of, visible, visible_or_404
from flawdash.findings import decisions
from flawdash.findings.decisions import Conflict
from flawdash.findings.models import Finding
from flawdash.trials import pins, repeats
from flawdash.trials.evidence import sample_evidence
from flawdash.trials.filters import QueueForm
from flawdash.trials.finding_evidence import finding_evidence
from flawdash.trials.forms import PinForm, RepeatForm
from flawdash.trials.models import Tally, Trial
from flawdash.trials.unstable import Entry, waiting
from flawdash.trials.views.notices import show_errors
from flawdash.ui.refusals import sentence
from scanner.judges.budget import Limits
from scanner.model.errors import InputError

_PER_PAGE = 50


@requires(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = QueueForm(request.GET, user)
    page = Paginator(waiting(user, form.wanted()), _PER_PAGE).get_page(request.GET.get("page"))
    tallies = Tally.objects.select_related("sample__trial__corpus", "arm__trial__corpus", "attribution").defer(
        "attribution__packed"
    )
    rows: dict[str, dict[int, Any]] = {
        "sample": tallies.in_bulk([entry.id for entry in page if entry.kind == "sample"]),
        "finding": Finding.objects.select_related("corpus", "latest").in_bulk(
            [entry.id for entry in page if entry.kind == "finding"]
        ),
    }
    context = {
        "form": form,
        "page": page,
        "rows": [(entry, rows[entry.kind][entry.id]) for entry in page],
        "filtered": any(form.cleaned_data.values()),
        "has_trials": visible(user, Trial.objects.all()).exists(),
    }
    return render(request, "trials/unstable.html", context)


@requires(Role.VIEWER)
def sample(request: HttpRequest, tally_id: int) -> HttpResponse:
    tally = _tally(request, tally_id)
    context = {"stamp": pins.stamp_of(tally.sample), "paid": tally.sample.trial.specs()[tally.arm.judge].is_model}
    return render(
        request, "trials/unstable_sample.html", sample_evidence(tally) | _item(request, "sample", tally_id) | context
    )


@requires(Role.VIEWER)
def finding(request: HttpRequest, finding_id: int) -> HttpResponse:
    found = _finding(request, finding_id)
    context = {"stamp": found.version, "paid": found.last_report.scan.spec.is_model}
    return render(
        request,
        "trials/unstable_finding.html",
        finding_evidence(found) | _item(request, "finding", finding_id) | context,
    )


@requires(Role.TRIAGER)
@require_POST
def pin_sample(request: HttpRequest, tally_id: int) -> HttpResponse:
    tally = _tally(request, tally_id)
    return _pin(request, "sample", tally_id, lambda *given: pins.pin_sample(user_of(request), tally, *given))


@requires(Role.TRIAGER)
@require_POST
def pin_finding(request: HttpRequest, finding_id: int) -> HttpResponse:
    found = _finding(request, finding_id)

    def pin(flawed: bool, reason: str, stamp: str) -> None:
        decisions.pin(user_of(request), found, flawed, reason, found.version if stamp == str(found.version) else -1)

    return _pin(request, "finding", finding_id, pin)


@requires(Role.TRIAGER)
@require_POST
def lift_pin(request: HttpRequest, tally_id: int) -> HttpResponse:
    if pins.lift_pins(_tally(request, tally_id).sample):
        messages.success(request, "The pin is lifted, and is no longer a label.")
    return redirect(_address(request, "sample", tally_id))


@requires(Role.TRIAGER)
@require_POST
def repeat_sample(request: HttpRequest, tally_id: int) -> HttpResponse:
    tally = _tally(request, tally_id)
    return _repeat(request, "sample", tally_id, lambda *size: repeats.repeat_sample(user_of(request), tally, *size))


@requires(Role.TRIAGER)
@require_POST
def repeat_finding(request: HttpRequest, finding_id: int) -> HttpResponse:
    found = _finding(request, finding_id)
    return _repeat(request, "finding", finding_id, lambda *size: repeats.repeat_finding(user_of(request), found, *size))


def _tally(request: HttpRequest, tally_id: int) -> Tally:
    tallies = Tally.objects.exclude(arm__trial__purpose=Trial.Purpose.IMPORT).select_related(
        "sample__trial__corpus", "arm"
    )
    return visible_or_404(user_of(request), tallies, via="sample__trial__corpus", pk=tally_id)


def _finding(request: HttpRequest, finding_id: int) -> Finding:
    return visible_or_404(user_of(request), Finding.objects.select_related("corpus", "latest__scan"), pk=finding_id)


def _pin(request: HttpRequest, kind: str, item_id: int, pin: Callable[[bool, str, str], None]) -> HttpResponse:
    form = PinForm(request.POST)
    if not form.is_valid():
        show_errors(request, form)
        return redirect(_address(request, kind, item_id))
    following: Entry | None = _item(request, kind, item_id)["next"]
    given = form.cleaned_data
    try:
        pin(given["verdict"] == "flawed", given["reason"], given["stamp"])
    except (Conflict, InputError) as error:
        messages.error(request, sentence(error))
        return redirect(_address(request, kind, item_id))
    notice = format_html(
        '<a href="{}">That verdict</a> is pinned as {}. Later trials can use it as a label.',
        _address(request, kind, item_id),
        given["verdict"],
    )
    messages.success(request, notice)
    return redirect(_with_filters(request, following.url if following else reverse("trials:unstable")))


def _repeat(request: HttpRequest, kind: str, item_id: int, start: Callable[[int, Limits], Trial]) -> HttpResponse:
    form = RepeatForm(request.POST)
    try:
        if form.is_valid():
            start(form.cleaned_data["count"], form.limits())
        else:
            show_errors(request, form)
    except InputError as error:
        messages.error(request, sentence(error))
    return redirect(_address(request, kind, item_id))


def _item(request: HttpRequest, kind: str, item_id: int) -> dict[str, Any]:
    """An item's place in the queue as it is filtered, and its forms."""
    user = user_of(request)
    queue = waiting(user, QueueForm(request.GET, user).wanted())
    place = next((index for index, entry in enumerate(queue) if (entry.kind, entry.id) == (kind, item_id)), None)
    following = queue if place is None else queue[place + 1 :]
    return {
        "place": None if place is None else place + 1,
        "waiting": len(queue),
        "previous": queue[place - 1] if place else None,
        "next": following[0] if following else None,
        "repeat_form": RepeatForm(),
        "pin_url": _with_filters(request, reverse(f"trials:pin_{kind}", args=[item_id])),
        "repeat_url": _with_filters(request, reverse(f"trials:repeat_{kind}", args=[item_id])),
    }


def _address(request: HttpRequest, kind: str, item_id: int) -> str:
    return _with_filters(request, reverse(f"trials:unstable_{kind}", args=[item_id]))


def _with_filters(request: HttpRequest, path: str) -> str:
    return f"{path}?{request.GET.urlencode()}" if request.GET else path
