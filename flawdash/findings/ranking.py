"""The order of the list as one number, and a triager's own severity, which takes the scanner's place in it."""

from typing import Any

from django.db.models import Case, F, Value, When
from msgspec.structs import replace

from flawdash.findings.models import Action, Finding, Occurrence, TriageEvent
from scanner.model import findings as reported
from scanner.model.findings import REACHABILITIES, SEVERITIES, severity_rank
from scanner.scan.rank import doubt, set_back

_TOP = len(SEVERITIES) - 1


def priority(report: reported.Finding, severity: str) -> int:
    """0 is the most urgent. It is the order of `scanner.scan.rank`."""
    from_top = _TOP - severity_rank(severity)  # type: ignore[arg-type]
    return 1000 * set_back(report) + 100 * from_top + 10 * doubt(report) + REACHABILITIES.index(report.reachability)


def overriding(severity: str) -> dict[str, Any]:
    """The columns of findings that are given `severity` or, with "", the scanner's again."""
    rank = Value(SEVERITIES.index(severity)) if severity else F("severity_rank")
    reported_name = Case(*(When(severity_rank=index, then=Value(name)) for index, name in enumerate(SEVERITIES)))
    in_order = F("priority") / 1000 * 1000 + (_TOP - rank) * 100 + F("priority") % 100
    return {"override": severity, "severity": severity or reported_name, "priority": in_order}


def lapse_override(finding: Finding, report: reported.Finding, worse: str) -> TriageEvent | None:
    """A lowered severity was given to a lesser flaw than the one that the scan now reports."""
    if not (worse and finding.override and SEVERITIES.index(finding.override) < severity_rank(report.severity)):
        return None
    summary = f"took back the severity “{finding.override}”, because {worse}"
    finding.override = finding.override_reason = ""
    finding.version += 1
    return TriageEvent(finding=finding, action=Action.RATED, summary=summary, version=finding.version)


def as_rated(finding: Finding, occurrence: Occurrence) -> Occurrence:
    """To show, never to save: its latest report, with the triager's severity."""
    if finding.override and occurrence.pk == finding.latest_id:
        occurrence.severity = finding.override
        occurrence.reported = replace(occurrence.reported, severity=finding.override)
    return occurrence
