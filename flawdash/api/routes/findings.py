"""Listing, reading and exporting findings."""

from datetime import date, datetime
from functools import cache
from typing import Literal
from uuid import UUID

import msgspec
from django.http import HttpRequest, HttpResponse
from ninja import Query, Router, Schema
from pydantic import Field

from flawdash.accounts.access import user_of, visible_or_404
from flawdash.api.shapes import PROBLEMS, Id, Window, page_url
from flawdash.findings.exports import FORMATS
from flawdash.findings.filters import FindingFilter
from flawdash.findings.models import Finding, Occurrence, TriageEvent
from flawdash.findings.owners import Suggestions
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
_RELATED = ("owner", "decided_by", "ticket")
_TYPES = {each.content_type.partition(";")[0]: {"schema": {"description": each.file_name}} for each in FORMATS.values()}
_FILE = {"responses": {200: {"description": "The file, as the findings page exports it", "content": _TYPES}}}


def _choices(name: str) -> str:
    return "One of: " + ", ".join(value for value, _ in FindingFilter.base_filters[name].extra["choices"] if value)


class Filters(Schema):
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
    due: str | None = Field(None, description=_choices("due"))
    age: str | None = Field(None, description=f"In days. {_choices('age')}")
    owner: str | None = Field(None, description="A user's name, me or nobody")
    tool: str | None = Field(None, description="Reported by this scanner")
    only: str | None = Field(None, description="Reported by this scanner, and no other")
    warning: str | None = Field(None, description="The places of a repeated warning, by the first one's fingerprint")
    sort: str | None = Field(None, description=f"By default, most urgent first. {_choices('sort')}")


class FindingQuery(Filters, Window):
    pass


class EvidenceOut(Schema):
    path: str
    line: int
    note: str
    role: str


class TicketOut(Schema):
    name: str = Field(description="Empty, as `url` is, until it is filed")
    url: str
    state: str = Field(description="In the tracker's own words")
    problem: str = Field(description="Why the last request for it failed")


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
    opened_at: datetime = Field(description="When it reached the default ref, or last came back")
    due: date | None
    overdue: bool
    unchecked: str = Field(description="Why the latest scan could not tell whether it is still there")
    decided_by: str | None
    decided_at: datetime | None
    suggested_owners: list[str] = Field(description="As CODEOWNERS names them")
    scanner_severity: Severity
    severity_reason: str = Field(description="Given if a triager has set `severity`")
    ticket: TicketOut | None
    version: int = Field(description="To be sent back with a change")


class Findings(Schema):
    count: int
    items: list[FindingOut]


class EventOut(Schema):
    at: datetime
    actor: str | None = Field(description="Null for a scan")
    action: str
    summary: str
    text: str
    batch: UUID | None = Field(description="With which its actor can undo it")

    @staticmethod
    def resolve_actor(event: TriageEvent) -> str | None:
        return event.actor.username if event.actor else None


@router.get("/findings", response={200: Findings, **PROBLEMS})
def list_findings(request: HttpRequest, query: Query[FindingQuery]) -> Findings:
    chosen, suggestions = selection_of(request), cache(Suggestions)
    rows = chosen.rows_to_send(list(chosen.qs.select_related(*_RELATED)[query.rows]))
    items = [_described(request, finding, shown, suggestions(finding.corpus_id)) for finding, shown in rows]
    return Findings(count=chosen.qs.count(), items=items)


@router.get("/findings/{int:finding_id}", response={200: FindingOut, **PROBLEMS})
def get_finding(request: HttpRequest, finding_id: Id) -> FindingOut:
    return described(request, finding_or_404(request, finding_id))


@router.get("/findings/{int:finding_id}/events", response={200: list[EventOut], **PROBLEMS})
def list_events(request: HttpRequest, finding_id: Id) -> list[TriageEvent]:
    """The finding's log of decisions and comments, oldest first."""
    return list(finding_or_404(request, finding_id).events.select_related("actor"))


@router.get("/findings/export/{format_name}", response=PROBLEMS, openapi_extra=_FILE)
def export(request: HttpRequest, format_name: Literal["sarif", "gitlab", "csv"], query: Query[Filters]) -> HttpResponse:
    return HttpResponse(FORMATS[format_name].write(selection_of(request)), FORMATS[format_name].content_type)


def selection_of(request: HttpRequest) -> FindingFilter:
    chosen = FindingFilter(request.GET, user=user_of(request))
    if not chosen.is_valid():
        raise InputError("; ".join(f"{name}: {' '.join(errors)}" for name, errors in chosen.errors.items()))
    return chosen


def finding_or_404(request: HttpRequest, finding_id: int) -> Finding:
    return visible_or_404(user_of(request), Finding.objects.select_related(*_RELATED), pk=finding_id)


def described(request: HttpRequest, finding: Finding) -> FindingOut:
    [row] = FindingFilter({}, user=user_of(request)).rows_to_send([finding])
    return _described(request, *row, Suggestions(finding.corpus_id))


def _described(request: HttpRequest, finding: Finding, occurrence: Occurrence, suggestions: Suggestions) -> FindingOut:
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
        opened_at=finding.opened_at,
        due=finding.due,
        overdue=finding.overdue,
        unchecked=finding.unchecked,
        decided_by=finding.decided_by.username if finding.decided_by else None,
        decided_at=finding.decided_at,
        suggested_owners=suggestions.of(finding.path).names,
        scanner_severity=finding.scanner_severity,  # type: ignore[arg-type]
        severity_reason=finding.override_reason,
        ticket=TicketOut.from_orm(finding.ticket) if hasattr(finding, "ticket") else None,
        version=finding.version,
    )
