"""Rescanning corpora on a schedule."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.judges.runs import spec_for
from flawdash.queue import runs
from flawdash.queue.models import Run
from flawdash.queue.registry import chore
from flawdash.scans import stages
from flawdash.scans.services import create_scan
from scanner.judges.budget import Limits
from scanner.judges.spec import JudgeSpec
from scanner.model.errors import InputError


@chore
def start_due_rescans() -> None:
    """Of workers that call this at once, the one that moves a corpus's time forward starts its scan."""
    now = timezone.now()
    due = Corpus.objects.filter(Q(rescan_at__lte=now) | Q(rescan_at=None), rescan_hours__gt=0)
    for corpus in due.all():
        next_time = now + timedelta(hours=corpus.rescan_hours or 0)
        with transaction.atomic():
            busy = corpus.scans.filter(ref=corpus.default_ref, rehearsal=False, tool="", run__state__in=Run.ACTIVE)
            if due.filter(pk=corpus.pk).update(rescan_at=next_time) and not busy.exists():
                _rescan(corpus)


def _rescan(corpus: Corpus) -> None:
    try:
        limits = Limits(corpus.rescan_max_requests, corpus.rescan_max_cost)
        scan = create_scan(corpus, spec_for(corpus.judge), limits=limits, label=corpus.judge)
    except InputError as error:
        # Nobody is watching, so the failure is left where it will be seen: among the scans.
        scan = create_scan(corpus, JudgeSpec())
        runs.halt(scan.run, Run.State.FAILED, f"{error} Resuming this scan uses the built-in judge.")
    runs.enqueue(scan.run, stages.plan)
