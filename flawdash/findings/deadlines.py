"""A finding is due so many days after it opened, by its severity. Changing the days moves every deadline."""

from datetime import date, timedelta

from django.db.models import Q
from django.utils import timezone

from flawdash.findings.models import OPEN_STATES, Deadlines, Finding, Kind
from flawdash.findings.moments import days_ago
from flawdash.findings.queries import outstanding
from scanner.model.findings import SEVERITIES

SOON_DAYS = 7
AGES = {"0-7": (0, 7), "8-30": (8, 30), "31-90": (31, 90), "91-": (91, None)}  # in days, both ends included


def current() -> Deadlines:
    return Deadlines.objects.first() or Deadlines(pk=1)


def due_date(finding: Finding, deadlines: Deadlines) -> date | None:
    """The last day for its fix. Only an outstanding finding has one."""
    days, counted = getattr(deadlines, finding.severity), finding.kind == Kind.ACTIVE or finding.decision == "confirmed"
    if days is None or finding.dismissed or finding.state not in OPEN_STATES or not counted:
        return None
    return timezone.localdate(finding.opened_at) + timedelta(days=days)


def due_test(due: str) -> Q:
    """`due` is "overdue", or "soon" for a last day from today on."""
    deadlines, test = current(), Q(pk__in=[])
    for severity in SEVERITIES:
        if (days := getattr(deadlines, severity)) is not None:
            ages = (days + 1, None) if due == "overdue" else (days - SOON_DAYS, days)
            test |= Q(severity=severity) & age_test(*ages)
    return outstanding() & test


def age_test(least: int, most: int | None) -> Q:
    return Q(opened_at__lt=days_ago(least - 1)) & (Q() if most is None else Q(opened_at__gte=days_ago(most)))


def age_label(name: str) -> str:
    least, most = AGES[name]
    return f"Over {least - 1} days" if most is None else f"{least} to {most} days"
