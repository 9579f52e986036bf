"""One warning in many places. The list gathers them, and they can be decided together; each keeps its own decision."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from django.contrib.auth.models import User
from django.db.models import Count
from django.urls import reverse

from flawdash.findings.filters import FindingFilter, Row, decision_test, list_url
from flawdash.findings.models import Decision, Finding


class Places(NamedTuple):
    total: int
    undecided: int
    list_url: str
    bulk_url: str


def gathered(rows: Sequence[Row]) -> list[list[Row]]:
    """Each warning's places, where the first of them stood."""
    warnings: dict[object, list[Row]] = {}
    for finding, shown in rows:
        is_a_place = finding.warning and shown.pk == finding.latest_id
        # A triager may have rated one of them apart, and it then has its own place in the order.
        key = (finding.corpus_id, finding.warning, finding.severity) if is_a_place else finding.pk
        warnings.setdefault(key, []).append((finding, shown))
    return list(warnings.values())


def places_of(user: User, finding: Finding) -> Places | None:
    if not finding.warning:
        return None
    chosen = {"corpus": finding.corpus_id, "warning": finding.warning}
    undecided = Count("pk", filter=decision_test(Decision.OPEN))
    counts = FindingFilter(chosen, user=user).matching().aggregate(total=Count("pk"), undecided=undecided)
    bulk_url = f"{reverse('findings:bulk')}?{urlencode(chosen | {'decision': Decision.OPEN.value})}"
    return Places(**counts, list_url=list_url(**chosen), bulk_url=bulk_url) if counts["total"] > 1 else None
