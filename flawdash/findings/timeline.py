"""When each finding was outstanding. What changes a state or a decision calls `update`, holding the lock."""

from datetime import date, datetime, timedelta
from functools import cache
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, OuterRef, Q, QuerySet
from django.utils import timezone

from flawdash.findings.models import Change, Decision, Finding, Occurrence, Period, State
from flawdash.findings.moments import start_of
from flawdash.findings.queries import COUNTED, outstanding
from flawdash.scans.models import Scan
from flawdash.site.prepared import Table

EVENTS = {
    "new": "New or worse",
    "returned": "Came back",
    "opened": "Opened or reopened",
    "fixed": "Fixed",
    "dismissed": "Dismissed or closed",
    "outstanding": "Outstanding",
}
_LAST_DAY = date(9000, 1, 1)  # an acceptance may run to the end of the calendar


def update(findings: QuerySet[Finding], now: datetime, scan: Scan | None = None) -> None:
    """End the periods of findings that are no longer outstanding, and begin one for each that has become so."""
    periods = Period.objects.filter(finding__in=findings)
    periods.filter(opened_at__gt=now).delete()
    running = Period.objects.filter(finding=OuterRef("pk"), closed_at=None)
    ended = findings.exclude(outstanding()).filter(Exists(running))
    for ending, which in ((Period.Ending.FIXED, ended.filter(state=State.FIXED)), (Period.Ending.DISMISSED, ended)):
        Period.objects.filter(finding__in=which, closed_at=None).update(closed_at=now, ending=ending)
    _begin(findings.filter(COUNTED, ~Exists(running)).exclude(decision=Decision.FALSE_POSITIVE), now, scan)


def take_back(findings: QuerySet[Finding], at: datetime) -> None:
    """A change that was undone leaves no mark on the trend."""
    now, periods = timezone.now(), Period.objects.filter(finding__in=findings)
    periods.filter(Q(opened_at=at) | Q(opened_at__gt=now)).delete()
    later = Period.objects.filter(finding=OuterRef("finding"), opened_at__gt=at)
    periods.filter(~Exists(later), closed_at=at).update(closed_at=None, ending="")
    update(findings, now)


def happened(event: str, since: datetime | None, before: datetime | None) -> Q:
    """The findings that one of `EVENTS` happened to in that time. With no event: those that are new, worse or back."""
    now = timezone.now()
    before = min(before or now, now)

    def within(column: str) -> Q:
        return Q(**{f"{column}__lt": before}) & (Q(**{f"{column}__gte": since}) if since else Q())

    def had_a_period(test: Q) -> Q:
        return Q(pk__in=Period.objects.filter(test).values("finding"))

    if event == "outstanding":
        return had_a_period(Q(opened_at__lt=before) & (Q(closed_at=None) | Q(closed_at__gte=before)))
    if event == "opened":
        return had_a_period(within("opened_at"))
    if event in Period.Ending.values:
        return had_a_period(within("closed_at") & Q(ending=event))
    returned = had_a_period(within("opened_at") & Q(beginning=Period.Beginning.RETURNED))
    if event == "returned":
        return returned
    its_own_ref = Q(scan__tally__sets_state=True) | Q(finding__state=State.BRANCH)
    worse = Occurrence.objects.filter(within("scan__tally__recorded"), its_own_ref, worse__gt="")
    news = (within("opened_at") & Q(variant_of=None)) | Q(pk__in=worse.values("finding"))
    return news & ~returned if event == "new" else news | returned


def _begin(findings: QuerySet[Finding], now: datetime, scan: Scan | None) -> None:
    """For a risk that is accepted, the period begins when the acceptance runs out."""
    known = Exists(Period.objects.filter(finding=OuterRef("pk")))
    back = Q(state=State.NEW, latest__scan=scan, latest__change=Change.RETURNED) if scan else Q(pk=0)
    findings = findings.annotate(known=known, back=ExpressionWrapper(back, BooleanField()))
    if scan:
        findings.filter(outstanding(), Q(known=False) | Q(back=True)).update(opened_at=now)
    table = Table(Period)

    @cache  # preparing a row costs more than storing it, and most are alike
    def row(corpus_id: int, until: date | None, known: bool, back: bool) -> list[Any]:
        period = Period(corpus_id=corpus_id, opened_at=now, beginning=Period.Beginning.REOPENED)
        if until and until >= timezone.localdate(now):
            period.opened_at = start_of(min(until, _LAST_DAY) + timedelta(days=1))
        elif back or not known:
            period.beginning = Period.Beginning.RETURNED if back else Period.Beginning.NEW
        return table.row(period)

    assert table.columns[0] == "finding_id"
    found = findings.values_list("pk", "corpus_id", "accepted_until", "known", "back")
    table.insert([[pk, *row(*facts)[1:]] for pk, *facts in found])
