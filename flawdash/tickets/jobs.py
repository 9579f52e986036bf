"""Making the requests that a tracker's tickets are due. A tracker has one job at a time, and no job waits out a fault.

Neither service can be told to take a request only once. So each write is noted before it is sent, and one whose answer
was lost is looked for, by its marker, before it is sent again.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Case, F, Q, Value, When
from django.utils import timezone

from flawdash.findings.models import State
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.models import Run
from flawdash.queue.registry import chore, job
from flawdash.site.storable import storable
from flawdash.tickets import wording
from flawdash.tickets.models import Ticket, Tracker
from flawdash.tickets.services import SERVICES
from flawdash.tickets.services.base import Issue, Service, Trouble, Unanswered, Unavailable

T = TypeVar("T")

SECONDS_BETWEEN_WRITES = 1.0  # as GitHub asks
_TICKETS_A_JOB = 10
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)
_CLOCK_SKEW = timedelta(minutes=10)


class _TooSoonToTell(Trouble):
    pass


@chore
def wake_trackers() -> None:
    now = timezone.now()
    due = Tracker.objects.filter(pk__in=Ticket.objects.filter(due_at__lte=now).values("tracker"), paused_until__lte=now)
    # A job that failed in a way of its own stays on the status page for a while, and is not tried every few seconds.
    failed_lately = Q(run__state=Run.State.FAILED, run__ended_at__gt=now - _HOUR)
    idle = due.exclude(Q(run__state__in=Run.ACTIVE) | failed_lately)
    for pk in idle.values_list("pk", flat=True):
        with transaction.atomic():
            locked = Tracker.objects.select_for_update(no_key=True).filter(pk=pk).first()
            if locked and idle.filter(pk=pk).exists():
                _wake(locked)


@job("tickets.sync")
def sync(attempt: Attempt) -> None:
    tickets = Ticket.objects.filter(tracker__run=attempt.run).select_related("tracker")
    writes_first = Case(When(Q(key="") | Q(fixed_in__isnull=False), then=0), default=1)
    for _ in range(_TICKETS_A_JOB):
        now = timezone.now()
        due = tickets.filter(due_at__lte=now, tracker__paused_until__lte=now)
        if (ticket := due.order_by(writes_first, "due_at").first()) is None:
            return
        _Turn(attempt, ticket).take()


def _wake(tracker: Tracker) -> None:
    if tracker.run:
        tracker.run.delete()  # its tickets hold all that there is to tell
    tracker.run = runs.create(f"Tickets of {tracker.corpus.name}", Run.Priority.SCAN, tracker.corpus, "/trackers/")
    tracker.save(update_fields=["run"])
    runs.enqueue(tracker.run, sync)


class _Turn:
    def __init__(self, attempt: Attempt, ticket: Ticket) -> None:
        assert ticket.tracker is not None
        self._attempt, self._ticket, self._tracker = attempt, ticket, ticket.tracker
        self._service: Service = SERVICES[self._tracker.service](self._tracker, ticket.project)
        self._row = Ticket.objects.filter(pk=ticket.pk)

    def take(self) -> None:
        try:
            if not self._ticket.key:
                self._file()
            elif self._ticket.fixed_in:
                self._tell_of_the_fix()
            else:
                self._store(self._service.read(self._ticket.key))
        except Trouble as trouble:
            self._put_off(trouble)

    def _file(self) -> None:
        ticket, service = self._ticket, self._service
        title, blocks = wording.title_of(ticket), wording.description_of(ticket)
        issue = service.find(wording.issue_marker(ticket), ticket.created_at - _CLOCK_SKEW) if ticket.sent_at else None
        if issue is None:
            service.check_destination()
            issue = self._write(lambda: service.create(title, blocks))
        self._store(issue, sent_at=None)

    def _tell_of_the_fix(self) -> None:
        ticket, service, scan = self._ticket, self._service, self._ticket.fixed_in
        assert scan is not None
        told = ticket.sent_at and service.has_comment(ticket.key, wording.comment_marker(ticket, scan))
        if not told and ticket.finding.state == State.FIXED:  # it may have come back while the tracker was down
            self._write(lambda: service.comment(ticket.key, wording.comment_on_fix(ticket, scan)))
        with self._attempt.checkpoint():
            self._row.filter(fixed_in=scan).update(fixed_in=None)
            self._row.update(sent_at=None, problem="", failures=0)

    def _write(self, send: Callable[[], T]) -> T:
        earlier = self._ticket.sent_at
        if earlier and timezone.now() < earlier + self._service.settles_in:
            raise _TooSoonToTell("may have taken the last request, and is watched for it so that nothing is made twice")
        time.sleep(SECONDS_BETWEEN_WRITES)
        self._save(sent_at=timezone.now())
        try:
            return send()
        except Trouble as trouble:
            if not isinstance(trouble, Unanswered):
                self._save(sent_at=earlier)
            raise

    def _store(self, issue: Issue, **values: Any) -> None:
        now = timezone.now()
        later = now + (_DAY if issue.closed else _HOUR) if issue.state or self._ticket.key else now
        due_at = Case(When(fixed_in=None, then=Value(later)), default=Value(now))
        values |= {"url": issue.url, "state": storable(issue.state)[:100], "key": self._ticket.key or issue.key}
        self._save(due_at=due_at, problem="", failures=0, **values)

    def _put_off(self, trouble: Trouble) -> None:
        now, ticket = timezone.now(), self._ticket
        wait = min(timedelta(seconds=15 * 2 ** min(ticket.failures, 8)), _HOUR)
        if isinstance(trouble, Unavailable):
            wait = max(wait, timedelta(seconds=min(trouble.wait, _DAY.total_seconds())))
            Tracker.objects.filter(pk=self._tracker.pk).update(paused_until=now + wait)
        passing = isinstance(trouble, Unavailable | _TooSoonToTell)
        due_at = now + wait if passing else now + _DAY if ticket.key else None
        problem = storable(f"{self._tracker.get_service_display()} {str(trouble).rstrip('.')}.")
        self._save(problem=problem, failures=F("failures") + 1, due_at=due_at)

    def _save(self, **values: Any) -> None:
        with self._attempt.checkpoint():
            self._row.update(**values)
