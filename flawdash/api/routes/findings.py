"""Listing findings, and deciding on them."""

from datetime import date, datetime
from typing import Literal

import msgspec
from django.http import HttpRequest
from ninja import Query, Router, Schema, Status
from pydantic import Field

from flawdash.accounts.access import user_of, visible_or_404
from flawdash.api.auth import TRIAGER
from flawdash.api.shapes import LARGEST, PROBLEMS, Body, Id, Window, page_url
from flawdash.findings import decisions
from flawdash.findings.filters import FindingFilter
from flawdash.findings.models import Finding, Occurrence, TriageEvent
from scanner.model.errors import InputError
from scanner.model.findings import Confidence, Family, Severity

router = Router(tags=["findings"])

DecisionName = Literal["open", "confirmed", "false_positive", "accepted"]
_REPORTED = (
    "fingerprint",
    "path",
    "line",
    "symbol",
    "cwe",
    "family",
    "severity",
    "confidence",
    "message",
    "rule",
    "code",
    "fix",
)


def _choices(name: str) -> str:
    return "One of: " + ", ".join(value for value, _ in FindingFilter.base_filters[name].extra["choices"] if value)


class FindingQuery(Window):
    """The filters of the findings page, under the same names."""

    q: str | None = Field(None, description="Words to search for")
    corpus: Id | None = None
    scan: Id | None = Field(None, description="That scan's findings, as it reported them")
    change: str | None = Field(None, description=f"With `scan`. {_choices('change')}")
    severity: str | None = Field(None, description=_choices("severity"))
    confidence: str | None = Field(None, description=f"By default, medium and high. {_choices('confidence')}")
    family: Family | None = None
    cwe: str | None = None
    state: str | None = Field(None, description=f"By default, all but fixed. {_choices('state')}")
    since: str | None = Field(None, description="A day, an ISO 8601 time, or days ago such as 7d")
    before: str | None = Field(None, description="As `since`")
    event: str | None = Field(None, description=f"What happened then. By default, new or back. {_choices('event')}")
    kind: str | None = Field(None, description=f"By default, active. {_choices('kind')}")
    decision: str | None = Field(None, description=_choices("decision"))
    owner: str | None = Field(None, description="A user's name, me or nobody")
    tool: str | None = Field(None, description="Reported by this scanner")
    only: str | None = Field(None, description="Reported by this scanner, and no other")
    sort: str | None = Field(None, description=f"By default, most urgent first. {_choices('sort')}")


class EvidenceOut(Schema):
    path: str
    line: int
    note: str
    role: str


class FindingOut(Schema):
    id: int
    url: str
    corpus: int
    fingerprint: str
    path: str
    line: int
    symbol: str
    cwe: int
    family: Family
    severity: Severity
    confidence: Confidence
    message: str
    rule: str
    tools: list[str] = Field(description="Every scanner that has reported it")
    code: str
    fix: str
    evidence: list[EvidenceOut]
    entry_points: list[str]
    kind: str
    state: str
    decision: DecisionName = Field(description="As it holds today: an acceptance that has run out is open")
    reason: str
    accepted_until: date | None
    owner: str | None
    stability: str
    first_seen: datetime
    version: int = Field(description="To be sent back with a decision")


class Findings(Schema):
    count: int
    items: list[FindingOut]


class EventOut(Schema):
    at: datetime
    actor: str | None = Field(description="Null for a scan")
    action: str
    summary: str
    text: str

    @staticmethod
    def resolve_actor(event: TriageEvent) -> str | None:
        return event.actor.username if event.actor else None


class NewDecision(Body):
    decision: DecisionName
    version: int = Field(ge=0, le=LARGEST, description="As you read it; if the finding has changed since, 409")
    reason: str = Field("", max_length=decisions.MAX_TEXT)
    until: date | None = Field(None, description="The last day of an acceptance")


class NewComment(Body):
    text: str = Field(min_length=1, max_length=decisions.MAX_TEXT)


@router.get("/findings", response={200: Findings, **PROBLEMS})
def list_findings(request: HttpRequest, query: Query[FindingQuery]) -> Findings:
    chosen = FindingFilter(request.GET, user=user_of(request))
    if not chosen.is_valid():
        raise InputError("; ".join(f"{name}: {' '.join(errors)}" for name, errors in chosen.errors.items()))
    rows = chosen.rows(list(chosen.qs.select_related("owner")[query.rows]))
    return Findings(count=chosen.qs.count(), items=[_described(request, *row) for row in rows])


@router.get("/findings/{int:finding_id}", response={200: FindingOut, **PROBLEMS})
def get_finding(request: HttpRequest, finding_id: Id) -> FindingOut:
    finding = _finding(request, finding_id)
    return _described(request, finding, finding.last_report)


@router.post("/findings/{int:finding_id}/decision", response={200: FindingOut, **PROBLEMS}, auth=TRIAGER)
def decide(request: HttpRequest, finding_id: Id, body: NewDecision) -> FindingOut:
    finding = _finding(request, finding_id)
    decisions.decide(user_of(request), finding, decisions.Choice(body.decision, body.reason, body.until), body.version)
    return _described(request, finding, finding.last_report)


@router.post("/findings/{int:finding_id}/comments", response={201: EventOut, **PROBLEMS}, auth=TRIAGER)
def comment(request: HttpRequest, finding_id: Id, body: NewComment) -> Status[TriageEvent]:
    return Status(201, decisions.comment(user_of(request), _finding(request, finding_id), body.text))


@router.get("/findings/{int:finding_id}/events", response={200: list[EventOut], **PROBLEMS})
def list_events(request: HttpRequest, finding_id: Id) -> list[TriageEvent]:
    """The finding's log of decisions and comments, oldest first."""
    return list(_finding(request, finding_id).events.select_related("actor"))


def _finding(request: HttpRequest, finding_id: int) -> Finding:
    return visible_or_404(user_of(request), Finding.objects.select_related("latest", "owner"), pk=finding_id)


def _described(request: HttpRequest, finding: Finding, occurrence: Occurrence) -> FindingOut:
    reported = occurrence.reported
    return FindingOut(
        **{name: getattr(reported, name) for name in _REPORTED},
        id=finding.pk,
        url=page_url(request, finding.get_absolute_url()),
        corpus=finding.corpus_id,
        evidence=msgspec.to_builtins(reported.evidence),
        entry_points=list(reported.entry_points),
        tools=finding.tool_names,
        kind=occurrence.kind,
        state=finding.state,
        decision=finding.standing.value,  # type: ignore[arg-type]
        reason=finding.reason,
        accepted_until=finding.accepted_until,
        owner=finding.owner.username if finding.owner else None,
        stability=finding.stability,
        first_seen=finding.first_seen,
        version=finding.version,
    )
