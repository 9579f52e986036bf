"""The figures of the printable summary."""

from collections import Counter
from typing import Any

from django.db.models import Count

from flawdash.findings.ageing import FIXED_WITHIN_DAYS, ageing_tables
from flawdash.findings.exports import coverage
from flawdash.findings.filters import FAMILY_LABELS, FindingFilter
from scanner.model.findings import SEVERITIES

MAX_LISTED = 500


def summary(selection: FindingFilter) -> dict[str, Any]:
    counts: Counter[tuple[str, str]] = Counter()
    if scan := selection.chosen.get("scan"):
        occurrences = scan.occurrences.filter(finding__in=selection.qs.order_by().values("pk"))
        groups = occurrences.values_list("finding__family", "severity")
    else:
        groups = selection.qs.values_list("family", "severity")
    for family, severity, count in groups.annotate(count=Count("pk")).order_by():
        counts[family, severity] = count
    severities = SEVERITIES[::-1]
    families = [
        (family, label, [(s, counts[family, s]) for s in severities]) for family, label in FAMILY_LABELS.items()
    ]
    return {
        "total": counts.total(),
        "severities": [(s, sum(counts[family, s] for family in FAMILY_LABELS)) for s in severities],
        "families": [(family, label, cells) for family, label, cells in families if any(n for _, n in cells)],
        "rows": selection.rows(list(selection.qs.select_related("corpus", "owner")[:MAX_LISTED])),
        "tallies": coverage(selection).tallies,
        "chosen": selection.chosen,
        "ageing": [] if scan else ageing_tables(selection),
        "fixed_within_days": FIXED_WITHIN_DAYS,
        "filters": selection.described(),
    }
