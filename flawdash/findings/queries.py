"""The questions that other parts of the dashboard ask about findings."""

from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec import Struct

from flawdash.accounts.access import visible
from flawdash.corpora.models import Corpus
from flawdash.findings.models import (
    COUNTS_AS_NEW,
    ENDED_STATES,
    OPEN_STATES,
    Change,
    Decision,
    Finding,
    Kind,
    Occurrence,
    State,
)
from flawdash.scans.models import Scan

COUNTED = Q(state__in=OPEN_STATES) & (Q(kind=Kind.ACTIVE) | Q(decision=Decision.CONFIRMED))


class TriageLabel(Struct, frozen=True):
    finding_id: int
    path: str
    line: int
    symbol: str
    cwe: int
    family: str
    severity: str
    flawed: bool


def standing_is(decision: str) -> Q:
    """As `Finding.standing`: an acceptance that has run out needs triage again."""
    today = timezone.localdate()
    if decision == Decision.OPEN:  # written with no "or" between columns, which would keep SQLite off its index
        running = Q(accepted_until__gte=today)
        return ~Q(decision__in=(Decision.CONFIRMED, Decision.FALSE_POSITIVE)) & ~running
    return Q(decision=decision, accepted_until__gte=today) if decision == Decision.ACCEPTED else Q(decision=decision)


def outstanding() -> Q:
    """On the default ref, in the default list, and not dismissed."""
    return COUNTED & (standing_is(Decision.OPEN) | Q(decision=Decision.CONFIRMED))


def unstable_findings(user: User) -> QuerySet[Finding]:
    """Findings that vanished, wavered or are contested, and that nobody has decided on since."""
    waiting = Finding.objects.filter(unstable=True, state__in=OPEN_STATES).select_related("corpus", "latest")
    return visible(user, waiting).order_by("priority", "pk")


def findings_of_sample(corpus: Corpus, path: str, symbol: str, family: str) -> QuerySet[Finding]:
    return corpus.findings.filter(path=path, symbol=symbol, family=family, state__in=OPEN_STATES).order_by("priority")


def new_in_scan(scan: Scan) -> QuerySet[Occurrence]:
    """Its active findings that the default ref did not have: unknown there, fixed there, or now worse."""
    back = Q(change=Change.RETURNED) & (
        Q(finding__state__in=(State.NEW, *ENDED_STATES)) | Q(finding__variant_of__state__in=ENDED_STATES)
    )
    return scan.occurrences.filter(COUNTS_AS_NEW | back, kind=Kind.ACTIVE)


def dismissed_fingerprints(scan: Scan) -> dict[str, str]:
    """The scan's findings that a decision dismisses, each with the reason."""
    decided = scan.occurrences.filter(present=True, finding__decision__in=(Decision.FALSE_POSITIVE, Decision.ACCEPTED))
    reasons = {o.reported.fingerprint: dismissal(o.finding, o) for o in decided.select_related("finding")}
    return {fingerprint: reason for fingerprint, reason in reasons.items() if reason}


def dismissal(finding: Finding, occurrence: Occurrence) -> str:
    """Why an occurrence does not count, or "" if it does. A ref that changes the flow does not inherit a decision."""
    if not finding.dismissed or (occurrence.reopens and occurrence.pk != finding.latest_id):
        return ""
    until = f" until {finding.accepted_until}" if finding.accepted_until else ""
    return ": ".join(filter(None, (f"{finding.standing.label}{until}", finding.reason)))


def triage_labels(corpus: Corpus) -> list[TriageLabel]:
    decided = corpus.findings.filter(state__in=OPEN_STATES, line__gt=0, cwe__gt=0).exclude(decision=Decision.OPEN)
    return [
        TriageLabel(f.pk, f.path, f.line, f.symbol, f.cwe, f.family, f.severity, f.decision != Decision.FALSE_POSITIVE)
        for f in decided.order_by("path", "line", "pk")
    ]
