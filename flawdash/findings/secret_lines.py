"""The lines on which any tool found a secret. A model or another tool may know one that the masking does not."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from flawdash.findings.models import Occurrence
from flawdash.scans.models import Scan
from scanner.secrets import mask_literals

_Place = tuple[str, int]


def secret_lines(scan_id: int, paths: Collection[str]) -> set[_Place]:
    """By this scan, or by another tool's last of the same code."""
    found = _found_by([scan_id, *_other_tools_scans([scan_id]).get(scan_id, ())], paths)
    return set().union(*found.values())


def mask_other_tools_secrets(occurrences: Sequence[Occurrence]) -> None:
    """To send, never to save. A report quotes the lines of its flow, and has masked only its own tool's secrets."""
    others = _other_tools_scans({occurrence.scan_id for occurrence in occurrences})
    shared = [occurrence for occurrence in occurrences if others.get(occurrence.scan_id)]
    reports = [occurrence.reported for occurrence in shared]
    paths = {report.path for report in reports} | {step.path for report in reports for step in report.evidence}
    found = _found_by({pk for scans in others.values() for pk in scans}, paths)

    def masked(scan_id: int, place: _Place, code: str) -> str:
        return mask_literals(code) if any(place in found[pk] for pk in others[scan_id]) else code

    for occurrence in shared:
        report, scan_id = occurrence.reported, occurrence.scan_id
        steps = (replace(step, code=masked(scan_id, (step.path, step.line), step.code)) for step in report.evidence)
        code = masked(scan_id, (report.path, report.line), report.code)
        occurrence.reported = replace(report, code=code, evidence=tuple(steps))


def _other_tools_scans(scan_ids: Collection[int]) -> dict[int, list[int]]:
    snapshots = Scan.objects.filter(pk__in=scan_ids).values("snapshot")
    recorded = Scan.objects.filter(snapshot__in=snapshots, tally__isnull=False).order_by("pk")
    scans = list(recorded.values_list("pk", "snapshot", "tool"))
    last: dict[int, dict[str, int]] = defaultdict(dict)
    for pk, snapshot, tool in scans:
        last[snapshot][tool] = pk
    return {
        pk: [other for its_tool, other in last[snapshot].items() if its_tool != tool]
        for pk, snapshot, tool in scans
        if pk in scan_ids
    }


def _found_by(scan_ids: Collection[int], paths: Collection[str]) -> dict[int, set[_Place]]:
    found = defaultdict(set)
    for secret in Occurrence.objects.filter(scan__in=scan_ids, secret_path__in=paths, present=True):
        found[secret.scan_id].add((secret.reported.path, secret.reported.line))
    return found
