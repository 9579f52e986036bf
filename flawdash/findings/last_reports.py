"""What a new scan is compared with: each finding's last report, and the conditions that it was made under."""

from collections.abc import Sequence

import msgspec

from flawdash.findings.changes import Conditions, Earlier
from flawdash.findings.models import Finding, Occurrence, ScanTally, Seen
from flawdash.findings.sightings import sightings_of
from scanner.scan.worsening import with_all_entry_points


def last_reports(findings: Sequence[Finding], tool: str) -> dict[int, Earlier]:
    """By `tool`, or else the one that the finding shows."""
    by_scan: dict[int | None, list[tuple[Finding, str]]] = {}
    for finding in findings:
        scan_id, state = sightings_of(finding).get(tool) or (finding.reported_in_id, finding.state)
        by_scan.setdefault(scan_id, []).append((finding, state))
    earlier = {}
    for tally in ScanTally.objects.filter(scan__in=by_scan).select_related("scan__snapshot"):
        sighted, conditions = by_scan[tally.scan_id], conditions_of(tally)
        occurrences = _occurrences([finding for finding, _ in sighted], tally.scan_id)
        reports = [occurrence.reported for occurrence in occurrences]
        if not reports[0].exposures and (result := tally.scan.result()):
            reports = with_all_entry_points(reports, result.raw)
        for (finding, state), occurrence, report in zip(sighted, occurrences, reports, strict=True):
            seen = msgspec.convert(occurrence.seen, Seen)
            earlier[finding.pk] = Earlier(report, seen, conditions, occurrence.kind, state)
    return earlier


def conditions_of(tally: ScanTally) -> Conditions:
    scan = tally.scan
    return Conditions(
        scan.ref,
        scan.snapshot,
        tally.settings_hash,
        tally.judge,
        tally.model_versions,
        tally.files,
        tally.folder,
        scan.tool_name,
    )


def _occurrences(findings: Sequence[Finding], scan_id: int) -> list[Occurrence]:
    unshown = Occurrence.objects.filter(scan=scan_id).exclude(finding__reported_in=scan_id)
    some = any(finding.reported_in_id != scan_id for finding in findings)
    by_finding = {occurrence.finding_id: occurrence for occurrence in unshown} if some else {}
    return [by_finding.get(finding.pk) or finding.last_report for finding in findings]
