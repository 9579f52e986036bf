"""Asking for a ticket, and for its comment. Nothing here talks to a tracker: `jobs` does."""

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from flawdash.findings.models import Action, Change, Finding, ScanTally, State
from flawdash.scans.models import Scan
from flawdash.tickets.jobs import wake_trackers
from flawdash.tickets.models import Ticket, Tracker
from scanner.model.errors import InputError


def ask_for_ticket(user: User, finding: Finding, site: str) -> None:
    """Safe to repeat: a finding has one ticket, and one that is not filed yet is tried again."""
    with transaction.atomic():
        Finding.objects.select_for_update(no_key=True).get(pk=finding.pk)
        ticket = Ticket.objects.filter(finding=finding).first()
        if ticket and ticket.key:
            return
        if (tracker := Tracker.objects.filter(corpus=finding.corpus_id).first()) is None:
            raise InputError("This corpus has no tracker yet. An admin can set one under Settings.")
        if ticket is None:
            ticket = Ticket.objects.create(finding=finding, site=site)
            summary = f"asked for a ticket in {tracker}"
            finding.events.create(actor=user, action=Action.TICKETED, summary=summary, version=finding.version)
        unfiled = Ticket.objects.filter(pk=ticket.pk, key="")
        unfiled.filter(tracker=None).update(tracker=tracker, project=tracker.project)
        unfiled.filter(due_at=None).update(due_at=timezone.now(), problem="")
    wake_trackers()


def follow_scan(scan: Scan, tally: ScanTally, **signal: object) -> None:
    """Called inside the transaction that records a scan."""
    if not tally.sets_state:
        return
    tickets = Ticket.objects.filter(finding__corpus=scan.corpus_id)
    for pk, original in tickets.filter(finding__state=State.MERGED).values_list("pk", "finding__variant_of"):
        if not Ticket.objects.filter(finding=original).exists():
            Ticket.objects.filter(pk=pk).update(finding=original)
    fixes = scan.occurrences.filter(finding=OuterRef("finding"), change=Change.FIXED)
    fixed = tickets.filter(Exists(fixes), finding__state=State.FIXED)
    fixed.update(fixed_in=scan)
    fixed.exclude(key="").update(due_at=timezone.now())
