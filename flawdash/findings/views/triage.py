"""Changes to findings. With htmx they answer with the pane and the row; without it, with a redirect."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect, replace_url, reswap

from flawdash.accounts.access import Role, requires, user_of, visible
from flawdash.accounts.submissions import acted
from flawdash.findings import decisions
from flawdash.findings.detail import detail
from flawdash.findings.forms import EditForm
from flawdash.findings.listing import listing, tabs_of
from flawdash.findings.models import Action, Decision, Finding, TriageEvent
from flawdash.findings.views.browse import finding_or_404, selection_of
from scanner.model.errors import InputError

_REFUSALS = (decisions.Conflict, InputError)


@requires(Role.TRIAGER)
@require_POST
def edit(request: HttpRequest, finding_id: int) -> HttpResponse:
    finding = finding_or_404(request, finding_id)
    try:
        change = EditForm(request.POST).edit([finding.corpus_id])
        event = decisions.edit_one(user_of(request), finding, change, _number(request, "version"))
    except _REFUSALS as refusal:
        typed = request.POST if request.POST.get("action") in Decision.values else None
        return answer(request, finding, refusal=str(refusal), typed=typed)
    following = visible(user_of(request), Finding.objects.filter(pk=_number(request, "next"))).first()
    return answer(request, finding, following if event.action == Action.DECIDED else None, event=event)


@requires(Role.TRIAGER)
@require_POST
def comment(request: HttpRequest, finding_id: int) -> HttpResponse:
    finding = finding_or_404(request, finding_id)
    try:
        decisions.comment(user_of(request), finding, request.POST.get("text", ""))
    except InputError as refusal:
        return answer(request, finding, refusal=str(refusal), typed=request.POST)
    return answer(request, finding)


@requires(Role.TRIAGER)
@require_POST
def undo(request: HttpRequest, batch: UUID) -> HttpResponse:
    try:
        undone = decisions.undo(
            user_of(request), batch, _number(request, "finding") if "finding" in request.POST else None
        )
    except _REFUSALS as refusal:
        if "HX-Request" in request.headers:
            return reswap(render(request, "findings/toast.html", {"refusal": refusal, "swapped": True}), "none")
        messages.error(request, str(refusal))
        return redirect(_with_filters(request, reverse("findings:list")))
    if len(undone.restored) == 1 and not undone.changed_since:
        return answer(request, finding_or_404(request, undone.restored[0]), news="Undone.")
    left = f" {undone.changed_since:,} had changed again since, and stay as they are." if undone.changed_since else ""
    messages.success(request, f"Undone on {len(undone.restored):,} findings.{left}")
    address = _with_filters(request, reverse("findings:list"))
    return HttpResponseClientRedirect(address) if "HX-Request" in request.headers else redirect(address)


@requires(Role.TRIAGER)
@require_http_methods(["GET", "POST"])
def bulk(request: HttpRequest) -> HttpResponse:
    selection, form, refusal = selection_of(request), EditForm(request.POST or None), ""
    if request.method == "POST":
        try:
            _offer_undo(request, form.apply_to_all(user_of(request), selection.qs, request.POST.get("stamp", "")))
            return redirect(_with_filters(request, reverse("findings:list")))
        except _REFUSALS as error:
            refusal = str(error)
    form.offer_owners(list(selection.qs.order_by().values_list("corpus_id", flat=True).distinct()))
    context: dict[str, Any] = {"stamp": decisions.stamp_of(selection.qs), "filters": selection.described()}
    context |= listing(selection, request.GET) | {"edit_form": form, "refusal": refusal}
    context["decided"] = selection.qs.exclude(decision=Decision.OPEN).count()
    return render(request, "findings/bulk.html", context)


def _offer_undo(request: HttpRequest, events: list[TriageEvent]) -> None:
    if events:
        request.session["bulk_edit"] = {"batch": str(events[0].batch), "count": len(events)}


def answer(request: HttpRequest, changed: Finding, following: Finding | None = None, **outcome: Any) -> HttpResponse:
    """Shows `following` if there is one, so that a run of decisions needs no other key."""
    changed = finding_or_404(request, changed.pk)
    selection, shown = selection_of(request), following or changed
    address = _with_filters(request, shown.get_absolute_url())
    if "HX-Request" not in request.headers and "refusal" not in outcome:
        return redirect(address)
    context = detail(user_of(request), shown, selection.chosen.get("scan")) | outcome | {"chosen": True}
    if "HX-Request" not in request.headers:
        return render(request, "findings/browse.html", context | listing(selection, request.GET), status=409)
    context |= {"changed": selection.rows([changed])[0], "tabs": tabs_of(selection), "selection": selection}
    page = replace_url(render(request, "findings/edited.html", context), address)
    return page if "refusal" in outcome else acted(page, address)


def _with_filters(request: HttpRequest, path: str) -> str:
    return f"{path}?{request.GET.urlencode()}".removesuffix("?")


def _number(request: HttpRequest, name: str) -> int:
    text = request.POST.get(name, "")
    return int(text) if text.isascii() and text.isdigit() and len(text) < 18 else -1
