"""What a later report means for a finding as it stands: whether it is news, and whether its decision still holds."""

from typing import Any

from flawdash.findings.changes import Difference, Earlier
from flawdash.findings.models import ENDED_STATES, OPEN_STATES, Change, Decision, Finding, Kind, State
from scanner.model import findings as reported
from scanner.model.findings import severity_rank


def news_of(
    finding: Finding, earlier: Earlier, report: reported.Finding, kind: Kind, difference: Difference
) -> dict[str, Any]:
    """The fields of an occurrence that say how it differs from the finding."""
    worse = difference.worse
    if finding.dismissed:
        worse = why_reopened(finding, report, difference)
    elif kind == Kind.ACTIVE and finding.kind == Kind.LEAD:
        worse = f"its confidence rose to {report.confidence}"
    elif kind == Kind.ACTIVE != finding.kind:
        worse = worse or f"it is no longer {Kind(finding.kind).label.lower()}"
    differs = bool(worse) or difference.another_version or is_new_verdict(earlier, report, kind, difference)
    is_known_by_another = finding.state in OPEN_STATES and (difference.joins or earlier.state == State.BRANCH)
    change = _change(State.UNCHANGED if is_known_by_another else State(earlier.state), differs)
    causes = () if change in (Change.NEW, Change.UNCHANGED) else difference.causes
    return {"change": change, "causes": causes, "worse": worse if finding.state in OPEN_STATES else ""}


def why_reopened(finding: Finding, report: reported.Finding, difference: Difference) -> str:
    """Why the finding's decision does not hold for this report, or "". A confirmed flaw is one whatever its flow."""
    if finding.decision == Decision.OPEN or difference.regraded:
        return ""
    if finding.decision != Decision.CONFIRMED and difference.needs_second_look:
        return difference.worse or "its flow changed"
    if not difference.leads or (difference.joins and finding.decision == Decision.CONFIRMED):
        return ""  # another tool's grade is no news
    wavered = finding.pinned and not {"code", "context"} & set(difference.causes)
    rose = severity_rank(report.severity) > finding.decided_rank and not wavered
    return f"its severity rose to {report.severity}" if rose else ""


def is_new_verdict(earlier: Earlier, report: reported.Finding, kind: Kind, difference: Difference) -> bool:
    differs = (earlier.finding.cwe, earlier.finding.severity, earlier.kind) != (report.cwe, report.severity, kind)
    return differs and not (difference.regraded or difference.joins)


def _change(state: State, differs: bool) -> Change:
    if state == State.BRANCH:
        return Change.NEW
    if state in (*ENDED_STATES, State.VANISHED):
        return Change.RETURNED
    return Change.CHANGED if differs else Change.UNCHANGED
