"""What the scan pages show."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import QueryDict

from flawdash.accounts.access import visible
from flawdash.charts.latency import latency_chart
from flawdash.findings.decisions import stamp_of
from flawdash.findings.models import UNSCANNED, Occurrence, ScanTally
from flawdash.scans.models import Chunk, Scan
from scanner.judges.estimate import Estimate, describe_cost
from scanner.model.findings import Finding
from scanner.model.results import ScanResult

FIRST_ROWS = 10
OUTCOME_MEANINGS = {
    "unparseable": "The reply could not be read, or quoted code that was not shown.",
    "refused": "The model declined to answer.",
    "truncated": "The reply was cut off. Raise the judge's token limit.",
    "too_long": "The prompt does not fit the model's context.",
    "failed": "No reply came, or the scan stopped before asking.",
}


class FindingRow(NamedTuple):
    finding: Finding
    rank: int | None
    fate: str  # why it is not itself among the ranked findings
    finding_id: int | None


def visible_scans(user: User) -> QuerySet[Scan]:
    return visible(user, Scan.objects.select_related("corpus", "run", "tally", "created_by"))


def scan_overview(scan: Scan) -> dict[str, Any]:
    result = scan.result()
    estimate = msgspec.convert(scan.estimate, Estimate) if scan.estimate else None
    context: dict[str, Any] = {"result": result, "estimate": estimate}
    if estimate:
        context["estimated_cost"] = describe_cost(estimate.cost)
    if scan.judge_run:
        context["spent"] = describe_cost(scan.judge_run.cost)
    if result:
        unjudged = Counter(chunk.outcome for chunk in result.unjudged)
        context |= {
            "unscanned": _unscanned(scan),
            "ranked": finding_rows(scan, result, result.findings[:FIRST_ROWS]),
            "unjudged": [(outcome, count, OUTCOME_MEANINGS.get(outcome)) for outcome, count in unjudged.most_common()],
            "latency": latency_chart({str(scan): result.seconds}),
        }
    return context


def _unscanned(scan: Scan) -> dict[str, Any]:
    """The open findings of files that it left out, if it is the scan that they now rest on."""
    current = ScanTally.objects.filter(scan__corpus=scan.corpus_id, scan__tool=scan.tool, sets_state=True)
    if current.order_by("-scan_id").values_list("scan_id", flat=True).first() != scan.pk:
        return {}
    findings, query = scan.corpus.findings.filter(UNSCANNED), f"corpus={scan.corpus_id}&state=unscanned&kind=any"
    return {"count": findings.count(), "stamp": stamp_of(findings), "query": query}


def finding_rows(scan: Scan, result: ScanResult, findings: Sequence[Finding]) -> list[FindingRow]:
    """Each of `findings`, raw or ranked, with what became of it."""
    ranks = {finding.fingerprint: rank for rank, finding in enumerate(result.findings, start=1)}
    kept = {(finding.fingerprint, finding.prompt_hash) for finding in result.findings}
    occurrences = Occurrence.objects.filter(scan=scan, data__fingerprint__in=[f.fingerprint for f in findings])
    stored = dict(occurrences.filter(present=True).values_list("data__fingerprint", "finding_id"))

    def fate(finding: Finding) -> str:
        if (finding.fingerprint, finding.prompt_hash) in kept:
            return ""
        if finding.suppression:
            return "Suppressed"
        return f"Merged into {ranks[finding.fingerprint]}" if finding.fingerprint in ranks else "Merged"

    return [FindingRow(f, ranks.get(f.fingerprint), fate(f), stored.get(f.fingerprint)) for f in findings]


def filtered_chunks(scan: Scan, query: QueryDict) -> QuerySet[Chunk]:
    chunks = scan.chunks.defer("presentation").order_by("path", "position")
    outcome = query.get("outcome", "")
    if outcome == "flagged":
        return chunks.filter(claim_count__gt=0)
    return chunks.filter(outcome=outcome) if outcome == "judged" or outcome in OUTCOME_MEANINGS else chunks


def outcome_counts(scan: Scan) -> list[tuple[str, int]]:
    counts = scan.chunks.values_list("outcome").annotate(count=Count("pk")).order_by("-count", "outcome")
    return [("flagged", scan.chunks.filter(claim_count__gt=0).count()), *counts]
