"""What a filter selects, in the scanner's own formats."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone
from msgspec.structs import replace

from flawdash.findings.coverage import Coverage, coverage_of
from flawdash.findings.filters import FindingFilter, Row
from flawdash.findings.models import Kind, ScanTally, State
from flawdash.findings.queries import dismissal
from scanner.formats.csv import COLUMNS, LATER_COLUMNS, csv_table
from scanner.formats.gitlab import to_gitlab
from scanner.formats.repository_paths import from_root
from scanner.formats.sarif import to_sarif
from scanner.model.results import ScanResult

_TRIAGE_COLUMNS = ("corpus", "kind", "state", "decision", "reason", "accepted_until", "owner", "stability", "id")
_LATER_TRIAGE_COLUMNS = ("first_seen", "decided_by", "decided_at", "due", "scanner_severity", "tools")


class Format(NamedTuple):
    file_name: str
    content_type: str
    write: Callable[[FindingFilter], str]


def coverage(selection: FindingFilter) -> Coverage:
    return coverage_of(selection.user, selection.chosen.get("corpus"), selection.chosen.get("scan"))


def _result(selection: FindingFilter, rows: Sequence[Row]) -> ScanResult:
    covered = coverage(selection)
    tallies = covered.tallies
    by_kind = {kind: tuple(o.reported for _, o in rows if o.kind == kind) for kind in Kind}
    return ScanResult(
        judge=_listed(tally.judge for tally in tallies),
        pipeline=_listed(tally.pipeline for tally in tallies),
        findings=by_kind[Kind.ACTIVE] + by_kind[Kind.LEAD],
        contested=by_kind[Kind.CONTESTED],
        suppressed=by_kind[Kind.SUPPRESSED],
        stopped=covered.failure,
        unread=covered.unread(),
    )


def _listed(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names))


def _distinct(rows: Iterable[Row]) -> list[Row]:
    """With paths from the root. Two corpora may hold the same code, and one's decision is not the other's."""
    rows, taken = list(rows), set()
    folders = dict(ScanTally.objects.exclude(folder="").values_list("scan_id", "folder"))
    for finding, occurrence in rows:
        report = occurrence.reported = from_root(occurrence.reported, folders.get(occurrence.scan_id, ""))
        if report.fingerprint in taken:
            occurrence.reported = replace(report, fingerprint=f"{report.fingerprint}-{finding.pk}")
        taken.add(report.fingerprint)
    return rows


def _sarif(selection: FindingFilter) -> str:
    rows = _distinct(selection.all_rows())
    dismissed = {o.reported.fingerprint: reason for finding, o in rows if (reason := dismissal(finding, o))}
    return to_sarif(_result(selection, rows), dismissed, list_all=True)


def _gitlab(selection: FindingFilter) -> str:
    """The format cannot mark a finding as dismissed, so it lists one only if the filter names a decision."""
    rows, now = _distinct(selection.all_rows()), timezone.now()
    rows = [row for row in rows if selection.chosen.get("decision") or not dismissal(*row)]
    result = replace(_result(selection, ()), findings=tuple(occurrence.reported for _, occurrence in rows))
    tallies = coverage(selection).tallies
    started = min((tally.scan.created_at for tally in tallies), default=now)
    return to_gitlab(result, started, max((tally.recorded for tally in tallies), default=now))


def _csv(selection: FindingFilter) -> str:
    rows = (
        [
            *(getattr(occurrence.reported, column) for column in COLUMNS),
            finding.corpus.name,
            occurrence.kind,
            State(finding.state).label,
            finding.standing.label,
            finding.reason,
            finding.accepted_until or "",
            finding.owner or "",
            finding.stability,
            finding.pk,
            *(getattr(occurrence.reported, column) for column in LATER_COLUMNS),
            _time(finding.first_seen),
            finding.decided_by or "",
            _time(finding.decided_at),
            finding.due or "",
            finding.scanner_severity,
            ", ".join(finding.tool_names),
        ]
        for finding, occurrence in selection.all_rows()
    )
    return csv_table((*COLUMNS, *_TRIAGE_COLUMNS, *LATER_COLUMNS, *_LATER_TRIAGE_COLUMNS), rows)


def _time(moment: datetime | None) -> str:
    return timezone.localtime(moment).isoformat(timespec="seconds") if moment else ""


FORMATS = {
    "sarif": Format("findings.sarif", "application/sarif+json", _sarif),
    "gitlab": Format("gl-sast-report.json", "application/json", _gitlab),
    "csv": Format("findings.csv", "text/csv; charset=utf-8", _csv),
}
