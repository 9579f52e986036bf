"""What the pane beside the list shows of one finding."""

from datetime import date
from typing import Any

from django.contrib.auth.models import User

from flawdash.accounts.access import Role, has_role, triagers_of
from flawdash.findings import deadlines
from flawdash.findings.excerpts import excerpts_of, paths_of, steps_of
from flawdash.findings.filters import FAMILY_LABELS
from flawdash.findings.forms import default_until
from flawdash.findings.models import Change, Finding, Occurrence
from flawdash.findings.owners import Suggestions
from flawdash.findings.places import places_of
from flawdash.findings.ranking import as_rated
from flawdash.findings.sightings import sightings_of
from flawdash.scans.models import Scan
from scanner.model.cwe import cwe_url
from scanner.model.findings import SEVERITIES

MAX_HISTORY = 30
MAX_EVENTS = 200
_REACHABILITY = {
    "public": "From a route with no guard",
    "guarded": "Only from guarded routes",
    "unknown": "No route to it was found",
    "test": "It is test code",
}


def occurrence_to_show(finding: Finding, scan: Scan | None) -> Occurrence:
    """As `scan` reported it. A scan that missed it has no code to show for it, so then as it was last reported."""
    reports = finding.occurrences.filter(present=True).select_related("scan__snapshot", "scan__tally")
    return (reports.filter(scan=scan).first() if scan else None) or reports.get(pk=finding.latest_id or 0)


def detail(user: User, finding: Finding, scan: Scan | None) -> dict[str, Any]:
    occurrence = occurrence_to_show(finding, scan)
    report = (occurrence if scan else as_rated(finding, occurrence)).reported
    finding.due = deadlines.due_date(finding, deadlines.current())
    suggestion = Suggestions(finding.corpus_id).of(finding.path)
    can_triage = has_role(user, Role.TRIAGER)
    changes = finding.occurrences.exclude(change=Change.UNCHANGED).select_related("scan__tally").defer("data", "seen")
    events = list(finding.events.select_related("actor").order_by("-pk")[:MAX_EVENTS])
    undoable = (e for e in events if e.batch and e.actor == user and e.version == finding.version)
    return {
        "finding": finding,
        "occurrence": occurrence,
        "report": report,
        "family": FAMILY_LABELS[report.family],
        "cwe_url": cwe_url(report.cwe),
        "reachability": _REACHABILITY[report.reachability],
        "sightings": sightings_of(finding),
        "places": places_of(user, finding) if occurrence.pk == finding.latest_id else None,
        "steps": steps_of(report),
        "excerpts": excerpts_of(occurrence, paths_of(report)),
        "history": changes.order_by("-scan_id")[:MAX_HISTORY],
        "times_reported": finding.occurrences.filter(present=True).count(),
        "events": events[::-1],
        "undoable": next(undoable, None) if can_triage else None,
        "can_triage": can_triage,
        "suggestion": suggestion,
        "owners": dict.fromkeys((*suggestion.users, *triagers_of(finding.corpus_id))) if can_triage else (),
        "other_severities": [level for level in SEVERITIES[::-1] if level != finding.severity],
        "until": max(default_until(), finding.accepted_until or date.min),
    }
