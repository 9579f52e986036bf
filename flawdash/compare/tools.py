"""Scanners side by side, by what the team decided on their findings. Each count is that of the list it links to."""

from datetime import timedelta
from typing import NamedTuple

from django.contrib.auth.models import User
from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from flawdash.accounts.access import visible
from flawdash.corpora.models import Corpus
from flawdash.findings.filters import FindingFilter, decision_test, list_url
from flawdash.findings.models import Change, Occurrence, tool_list
from flawdash.scans.models import Scan

STEADINESS_DAYS = 90
_DECISIONS = ("confirmed", "false_positive", "accepted", "open")


class Figure(NamedTuple):
    number: int
    url: str


class ToolRow(NamedTuple):
    name: str
    last_run: Scan
    figures: dict[str, Figure]
    repeats: int  # how often it had to say again what it had said before
    flips: int  # and said something else, with nothing changed

    @property
    def judged(self) -> int:
        return self.real + self.figures["false_positive"].number

    @property
    def real(self) -> int:
        return self.figures["confirmed"].number + self.figures["accepted"].number

    @property
    def real_percent(self) -> int:
        return 100 * self.real // self.judged

    @property
    def steady_percent(self) -> int:
        return 100 * (self.repeats - self.flips) // self.repeats


def tool_rows(user: User, corpus: Corpus | None) -> list[ToolRow]:
    """The tool with the most confirmed findings comes first."""
    scans = visible(user, Scan.objects.filter(tally__isnull=False))
    scans = scans.filter(corpus=corpus) if corpus else scans
    last = scans.filter(pk__in=scans.order_by().values("tool").annotate(last=Max("pk")).values("last"))
    rows = [
        ToolRow(run.tool_name, run, _figures(user, corpus, run.tool_name), *_steadiness(scans.filter(tool=run.tool)))
        for run in last.select_related("run")
    ]
    return sorted(rows, key=lambda row: (-row.figures["confirmed"].number, row.name))


def _figures(user: User, corpus: Corpus | None, tool: str) -> dict[str, Figure]:
    scope = {"corpus": corpus.pk if corpus else "", "state": "any"}
    alone = Q(tools=tool_list([tool]))
    columns: dict[str, tuple[Q, dict[str, str]]] = {
        "reported": (Q(), {"tool": tool}),
        **{decision: (decision_test(decision), {"tool": tool, "decision": decision}) for decision in _DECISIONS},
        "alone": (alone, {"only": tool}),
        "confirmed_alone": (alone & decision_test("confirmed"), {"only": tool, "decision": "confirmed"}),
    }
    findings = FindingFilter(scope | {"tool": tool}, user=user).matching()
    counts = findings.aggregate(**{name: Count("pk", filter=test) for name, (test, _) in columns.items()})
    return {name: Figure(counts[name], list_url(**scope, **chosen)) for name, (_, chosen) in columns.items()}


def _steadiness(scans: QuerySet[Scan]) -> tuple[int, int]:
    since = timezone.now() - timedelta(days=STEADINESS_DAYS)
    reports = Occurrence.objects.filter(scan__in=scans.filter(tally__sets_state=True, tally__recorded__gte=since))
    unexplained = Q(causes=[], worse="")
    counts = reports.aggregate(
        reports=Count("pk", filter=Q(present=True) | (unexplained & Q(change=Change.VANISHED))),
        firsts=Count("finding", distinct=True, filter=Q(present=True)),
        flips=Count("pk", filter=unexplained & Q(change__in=(Change.VANISHED, Change.CHANGED, Change.RETURNED))),
    )
    return max(counts["reports"] - counts["firsts"], counts["flips"]), counts["flips"]
