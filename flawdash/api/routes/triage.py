"""Changing findings, one at a time or all that a filter selects."""

from datetime import date
from typing import Any, Literal
from uuid import UUID

from django.contrib.auth.models import User
from django.http import HttpRequest
from ninja import Query, Router, Schema, Status
from pydantic import Field

from flawdash.accounts.access import user_of
from flawdash.api.auth import TRIAGER
from flawdash.api.routes.findings import (
    DecisionName,
    EventOut,
    Filters,
    FindingOut,
    described,
    finding_or_404,
    selection_of,
)
from flawdash.api.shapes import LARGEST, NO_NUL, PROBLEMS, Body, Id, page_url
from flawdash.findings import decisions
from flawdash.findings.forms import EditForm
from flawdash.findings.models import TriageEvent
from flawdash.tickets.filing import ask_for_ticket
from scanner.model.errors import InputError
from scanner.model.findings import Severity

router = Router(tags=["findings"], auth=TRIAGER)

_CHANGED: dict[Any, type[Schema]] = {200: FindingOut, **PROBLEMS}


class Versioned(Body):
    version: int = Field(ge=0, le=LARGEST, description="As you read it; if the finding has changed since, 409")


class NewDecision(Versioned):
    decision: DecisionName
    reason: str = Field("", max_length=decisions.MAX_TEXT)
    until: date | None = Field(None, description="The last day of an acceptance")


class NewOwner(Versioned):
    owner: str | None = Field(max_length=150, pattern=NO_NUL, description="A user's name; null for nobody")


class NewSeverity(Versioned):
    severity: Severity | None = Field(description="Null for the scanner's own")
    reason: str = Field("", max_length=decisions.MAX_TEXT)


class NewComment(Body):
    text: str = Field(min_length=1, max_length=decisions.MAX_TEXT)


class Selected(Schema):
    count: int
    stamp: str = Field(description="To be sent back with the change")


class BulkChange(Body):
    action: Literal[DecisionName, "assign", "assign_suggested", "rate", "close"]
    stamp: str = Field(max_length=100, description="From a GET with the same filters; if anything changed since, 409")
    reason: str = Field("", max_length=decisions.MAX_TEXT)
    until: date | None = None
    owner: str | None = Field(None, max_length=150, pattern=NO_NUL)
    severity: Severity | None = None


class Changed(Schema):
    count: int
    batch: UUID | None = Field(description="To undo it with")


class Undone(Schema):
    restored: list[int]
    changed_since: int = Field(description="How many had changed again, and were left as they are")


@router.post("/findings/{int:finding_id}/decision", response=_CHANGED)
def decide(request: HttpRequest, finding_id: Id, body: NewDecision) -> FindingOut:
    finding = finding_or_404(request, finding_id)
    decisions.decide(user_of(request), finding, decisions.Choice(body.decision, body.reason, body.until), body.version)
    return described(request, finding)


@router.post("/findings/{int:finding_id}/owner", response=_CHANGED)
def assign(request: HttpRequest, finding_id: Id, body: NewOwner) -> FindingOut:
    finding = finding_or_404(request, finding_id)
    decisions.assign(user_of(request), finding, _named(body.owner), body.version)
    return described(request, finding)


@router.post("/findings/{int:finding_id}/severity", response=_CHANGED)
def rate(request: HttpRequest, finding_id: Id, body: NewSeverity) -> FindingOut:
    finding = finding_or_404(request, finding_id)
    decisions.edit_one(user_of(request), finding, decisions.rating(body.severity or "", body.reason), body.version)
    return described(request, finding)


@router.post("/findings/{int:finding_id}/close", response=_CHANGED)
def close(request: HttpRequest, finding_id: Id, body: Versioned) -> FindingOut:
    """For a finding whose file is no longer scanned."""
    finding = finding_or_404(request, finding_id)
    decisions.edit_one(user_of(request), finding, decisions.closing(), body.version)
    return described(request, finding)


@router.post("/findings/{int:finding_id}/comments", response={201: EventOut, **PROBLEMS})
def comment(request: HttpRequest, finding_id: Id, body: NewComment) -> Status[TriageEvent]:
    return Status(201, decisions.comment(user_of(request), finding_or_404(request, finding_id), body.text))


@router.post("/findings/{int:finding_id}/ticket", response=_CHANGED)
def file_ticket(request: HttpRequest, finding_id: Id) -> FindingOut:
    """Safe to repeat. A worker files it: read the finding until its ticket has a `url` or a `problem`."""
    ask_for_ticket(user_of(request), finding_or_404(request, finding_id), page_url(request, "/").rstrip("/"))
    return described(request, finding_or_404(request, finding_id))


@router.get("/findings/bulk", response={200: Selected, **PROBLEMS})
def select_for_bulk(request: HttpRequest, query: Query[Filters]) -> Selected:
    findings = selection_of(request).qs
    return Selected(stamp=decisions.stamp_of(findings), count=findings.count())


@router.post("/findings/bulk", response={200: Changed, **PROBLEMS})
def change_in_bulk(request: HttpRequest, query: Query[Filters], body: BulkChange) -> Changed:
    form = EditForm(body.model_dump() | {"owner": _named(body.owner)})
    events = form.apply_to_all(user_of(request), selection_of(request).qs, body.stamp)
    return Changed(count=len(events), batch=events[0].batch if events else None)


@router.post("/findings/undo/{uuid:batch}", response={200: Undone, **PROBLEMS})
def undo(request: HttpRequest, batch: UUID) -> decisions.Undone:
    """Take back a change of your own."""
    return decisions.undo(user_of(request), batch)


def _named(name: str | None) -> User | None:
    owner = User.objects.filter(username=name, is_active=True).first()
    if name is not None and owner is None:
        raise InputError(f"{name} cannot triage every one of these findings, so cannot own them.")
    return owner
