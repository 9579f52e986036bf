"""What is new, and what waits for someone. Each figure is counted by the filter that its link opens."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, F, Max, Q

from flawdash.accounts.access import visible, visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.findings.coverage import ended_badly
from flawdash.findings.filters import EXPIRING_DAYS, FindingFilter, decision_test, list_url
from flawdash.findings.models import Finding
from flawdash.findings.moments import in_address
from flawdash.scans.models import Scan
from flawdash.trials.unstable import QueueFilter, waiting

LISTED = 5


class Selected:
    def __init__(self, user: User, **filters: object) -> None:
        self._findings = FindingFilter(filters, user=user).qs
        self.url = list_url(**filters)
        self.query = self.url.partition("?")[2]

    @cached_property
    def count(self) -> int:
        return int(self._findings.count())

    @cached_property
    def first(self) -> list[Finding]:
        return list(self._findings.select_related("corpus", "owner", "reported_in")[:LISTED])


def attention(user: User, since: datetime, corpus: Corpus | None) -> dict[str, Any]:
    scope = {"corpus": corpus.pk} if corpus else {}
    lately = {"since": in_address(since)}
    figures = {
        "new": lately | {"event": "new", "decision": "outstanding"},
        "new_high": lately | {"event": "new", "decision": "outstanding", "severity": "high-up"},
        "returned": lately | {"event": "returned", "decision": "outstanding"},
        "on_branches": lately | {"state": "branch", "decision": "outstanding"},
        "fixed": lately | {"event": "fixed", "state": "fixed", "kind": "any"},
        "urgent": {"severity": "high-up", "decision": "open"},
        "confirmed": {"decision": "confirmed"},
        "overdue": {"due": "overdue"},
        "expiring": {"decision": "expiring", "sort": "expiry"},
        "unscanned": {"state": "unscanned", "decision": "outstanding"},
    }
    failed = ended_badly(visible(user, Scan.objects.all())).filter(**scope)
    on_default_ref = Q(ref=F("corpus__default_ref"))
    return {
        **{name: Selected(user, **scope, **filters) for name, filters in figures.items()},
        "expiring_days": EXPIRING_DAYS,
        "unstable": len(waiting(user, QueueFilter(corpus=corpus))),
        "incomplete": list(failed.filter(on_default_ref)),
        # Nobody may ever scan such a ref again, and no standing finding rests on it: it is news, and no alarm.
        "failed_elsewhere": list(failed.filter(~on_default_ref, created_at__gte=since)),
        "corpus": corpus,
        "corpora": _corpora(user, corpus),
    }


def _corpora(user: User, only: Corpus | None) -> list[dict[str, Any]]:
    outstanding = FindingFilter({"decision": "outstanding"}, user=user).qs.order_by().values("corpus")
    counts = outstanding.annotate(
        waiting=Count("pk", filter=decision_test("open")),
        **{level: Count("pk", filter=Q(severity=level)) for level in ("critical", "high", "medium", "low")},
    )
    by_corpus = {row["corpus"]: row for row in counts}
    last_scan = Max("scans__tally__recorded", filter=Q(scans__tally__sets_state=True))
    corpora = visible_corpora(user).filter(Q(pk=only.pk) if only else Q()).values("pk", "name")
    rows = [{**row, **by_corpus.get(row["pk"], {})} for row in corpora.annotate(scanned=last_scan).order_by("name")]
    return sorted(rows, key=lambda row: (-row.get("critical", 0), -row.get("high", 0)))
