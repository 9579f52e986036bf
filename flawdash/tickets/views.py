"""A finding's ticket, and the admin's pages for trackers."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from flawdash.accounts.access import Role, requires, user_of
from flawdash.corpora.models import Corpus
from flawdash.findings.views.browse import finding_or_404
from flawdash.findings.views.triage import answer
from flawdash.tickets.filing import ask_for_ticket
from flawdash.tickets.forms import TrackerForm
from flawdash.tickets.models import Ticket, Tracker
from flawdash.ui.editing import one_save_at_a_time
from scanner.model.errors import InputError

_TROUBLES_SHOWN = 50


@requires(Role.TRIAGER)
@require_POST
def file(request: HttpRequest, finding_id: int) -> HttpResponse:
    finding = finding_or_404(request, finding_id)
    try:
        ask_for_ticket(user_of(request), finding, settings.SITE_URL or request.build_absolute_uri("/").rstrip("/"))
    except InputError as refusal:
        return answer(request, finding, refusal=str(refusal))
    return answer(request, finding, news="Its ticket is on its way. The link appears under Ticket.")


@requires(Role.VIEWER)
@require_safe
def state(request: HttpRequest, finding_id: int) -> HttpResponse:
    return render(request, "tickets/ticket.html", {"finding": finding_or_404(request, finding_id)})


@requires(Role.ADMIN)
@require_safe
def trackers(request: HttpRequest) -> HttpResponse:
    filed = Count("tracker__tickets", filter=Q(tracker__tickets__key__gt=""))
    corpora = Corpus.objects.select_related("tracker").annotate(filed=filed).order_by("name")
    troubled = Ticket.objects.exclude(problem="").exclude(tracker=None).select_related("finding").order_by("-pk")
    return render(request, "tickets/trackers.html", {"corpora": corpora, "troubled": troubled[:_TROUBLES_SHOWN]})


@requires(Role.ADMIN)
@one_save_at_a_time
def edit(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = get_object_or_404(Corpus, pk=corpus_id)
    stored = Tracker.objects.filter(corpus=corpus).first()
    form = TrackerForm(request.POST if request.method == "POST" else None, instance=stored or Tracker(corpus=corpus))
    if form.is_valid():
        messages.success(request, f"Tickets of {corpus.name} go to {form.save()}. Press t on a finding to file one.")
        return redirect("tickets:trackers")
    return render(request, "tickets/tracker.html", {"form": form, "corpus": corpus, "stored": stored})


@requires(Role.ADMIN)
@require_POST
@one_save_at_a_time
def delete(request: HttpRequest, corpus_id: int) -> HttpResponse:
    Ticket.objects.filter(tracker=corpus_id).update(due_at=None)
    Tracker.objects.filter(corpus=corpus_id).delete()
    messages.success(request, "The tracker is removed. Its tickets keep their links, and are no longer followed.")
    return redirect("tickets:trackers")
