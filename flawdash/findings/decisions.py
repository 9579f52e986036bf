"""What people do to findings. Each change names the version that it was made on, and adds a line to the log.

Callers check the user's role and corpus.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cache
from typing import Any
from uuid import UUID, uuid4

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.utils import timezone
from msgspec import Struct

from flawdash.accounts.access import triagers_of, visible
from flawdash.findings import ranking, timeline
from flawdash.findings.models import UNSCANNED, Action, Decision, Finding, State, TriageEvent
from flawdash.findings.owners import Suggestions
from scanner.model.errors import InputError
from scanner.model.findings import SEVERITIES
from scanner.model.hashing import digest

MAX_TEXT = 10_000
_BATCH = 500
_SUMMARIES = {
    Decision.OPEN: "reopened it",
    Decision.CONFIRMED: "confirmed it",
    Decision.FALSE_POSITIVE: "marked it a false positive",
    Decision.ACCEPTED: "accepted the risk until {until}",
}


class Conflict(Exception):
    """The findings changed after the user saw them. Nothing was saved."""


class Choice(Struct, frozen=True):
    decision: str
    reason: str = ""
    until: date | None = None


class Edit(Struct, frozen=True):
    action: Action
    summary: str
    text: str
    values: dict[str, Any]
    needs: tuple[Q, str] | None = None  # what must hold of each finding, and the refusal otherwise

    @property
    def replaces(self) -> list[str]:
        return [*self.values, *(("decided_by_id", "decided_at") if "decision" in self.values else ())]


class Undone(Struct, frozen=True):
    restored: list[int]  # finding ids
    changed_since: int


def decide(user: User, finding: Finding, choice: Choice, version: int) -> TriageEvent:
    return edit_one(user, finding, deciding(choice), version)


def pin(user: User, finding: Finding, flawed: bool, reason: str, version: int) -> TriageEvent:
    """Decide, and keep the finding out of the unstable queue however its verdict wavers."""
    decision = deciding(Choice(Decision.CONFIRMED if flawed else Decision.FALSE_POSITIVE, reason))
    summary = f"pinned the verdict as {'flawed' if flawed else 'safe'}"
    edit = Edit(Action.PINNED, summary, decision.text, decision.values | {"pinned": True})
    return edit_one(user, finding, edit, version)


def assign(user: User, finding: Finding, owner: User | None, version: int) -> TriageEvent:
    return edit_one(user, finding, assigning(owner, [finding.corpus_id]), version)


def comment(user: User, finding: Finding, text: str) -> TriageEvent:
    if not (text := _checked(text, "comment")):
        raise InputError("The comment is empty.")
    return finding.events.create(
        actor=user, action=Action.COMMENTED, summary="commented", text=text, version=finding.version
    )


def deciding(choice: Choice) -> Edit:
    if choice.decision not in Decision.values:
        raise InputError(f"Choose a decision: {', '.join(Decision.values)}.")
    decision, reason = Decision(choice.decision), _checked(choice.reason, "reason")
    until = choice.until if decision == Decision.ACCEPTED else None
    if decision == Decision.ACCEPTED and (until is None or until < timezone.localdate()):
        raise InputError("A risk is accepted until a date, which cannot be in the past.")
    values: dict[str, Any] = {"decision": decision, "reason": reason, "accepted_until": until, "pinned": False}
    values["decided_rank"] = F("severity_rank")
    if not reason:  # the same decision again, such as an acceptance extended, keeps its reason
        values["reason"] = Case(When(decision=decision, then=F("reason")), default=Value(""), output_field=TextField())
    if decision != Decision.OPEN:
        values["unstable"] = False
    return Edit(Action.DECIDED, _SUMMARIES[decision].format(until=until), reason, values)


def assigning(owner: User | None, corpus_ids: Iterable[int]) -> Edit:
    if owner and not all(triagers_of(corpus_id).contains(owner) for corpus_id in corpus_ids):
        raise InputError(f"{owner.username} cannot triage every one of these findings, so cannot own them.")
    summary = f"assigned it to {owner.username}" if owner else "removed its owner"
    return Edit(Action.ASSIGNED, summary, "", {"owner_id": owner.pk if owner else None})


def rating(severity: str, reason: str) -> Edit:
    """With no severity, the scanner's holds again."""
    if severity and severity not in SEVERITIES:
        raise InputError(f"Choose a severity: {', '.join(SEVERITIES)}.")
    if not (reason := _checked(reason, "reason")) and severity:
        raise InputError("Give a reason for the new severity.")
    summary = f"set its severity to {severity}" if severity else "gave it the scanner's severity again"
    values = ranking.overriding(severity) | {"override_reason": reason if severity else ""}
    return Edit(Action.RATED, summary, reason, values)


def closing() -> Edit:
    """A scan cannot tell whether such a finding is fixed, so this does not say that it is."""
    values = {"state": State.CLOSED, "unchecked": "", "unstable": False}
    needs = UNSCANNED, "Only a finding whose file is no longer scanned can be closed."
    return Edit(Action.DECIDED, "closed it, because its file is no longer scanned", "", values, needs)


def edit_one(user: User, finding: Finding, edit: Edit, version: int) -> TriageEvent:
    with transaction.atomic():
        rows = _locked(Finding.objects.filter(pk=finding.pk), edit.replaces)
        if not rows or rows[0]["version"] != version:
            last = finding.events.filter(version__gt=version).exclude(action=Action.COMMENTED).last()
            raise Conflict(f"{last or 'A scan changed it'} while you were looking. Your change was not saved.")
        [event] = _apply(user, rows, edit, uuid4())
    finding.refresh_from_db()
    return event


@transaction.atomic
def edit_all(user: User, findings: QuerySet[Finding], edit: Edit, stamp: str) -> list[TriageEvent]:
    """`stamp` is the `stamp_of` these findings when the user was shown them."""
    return _apply(user, _locked_as_seen(findings, edit.replaces, stamp), edit, uuid4())


@transaction.atomic
def assign_as_suggested(user: User, findings: QuerySet[Finding], stamp: str) -> list[TriageEvent]:
    """Give each finding that has no owner the first triager whom CODEOWNERS names for it."""
    suggestions, batch = cache(Suggestions), uuid4()
    by_owner: dict[User, list[dict[str, Any]]] = {}
    for row in _locked_as_seen(findings, ("owner_id", "corpus_id", "path"), stamp):
        if not row["owner_id"] and (users := suggestions(row["corpus_id"]).of(row["path"]).users):
            by_owner.setdefault(users[0], []).append(row)
    if not by_owner:
        raise InputError("CODEOWNERS names no triager for any of these findings that lacks an owner.")
    return [event for owner, rows in by_owner.items() for event in _apply(user, rows, assigning(owner, ()), batch)]


def stamp_of(findings: QuerySet[Finding]) -> str:
    return digest(list(findings.order_by("pk").values_list("pk", "version")))


@transaction.atomic
def undo(user: User, batch: UUID, finding_id: int | None = None) -> Undone:
    """Take back one of the user's own changes, on each of its findings that has not changed since, or on one."""
    events = visible(user, TriageEvent.objects.filter(batch=batch, actor=user), via="finding__corpus")
    events = events if finding_id is None else events.filter(finding_id=finding_id)
    findings = Finding.objects.filter(pk__in=events.values("finding_id")).select_for_update(no_key=True)
    versions = dict(findings.order_by("pk").values_list("pk", "version"))
    if not versions:
        raise InputError("There is no such change of yours to undo.")
    current = [event for event in events if versions[event.finding_id] == event.version]
    if not current:
        raise Conflict("It has changed again since, so it was left as it is.")
    alike: dict[str, list[TriageEvent]] = {}
    for event in current:
        alike.setdefault(digest(event.before), []).append(event)
    for group in alike.values():
        for findings in _in_batches([event.finding_id for event in group]):
            findings.update(version=F("version") + 1, **group[0].before)
            timeline.take_back(findings, group[0].at)
    shared = {"actor": user, "action": Action.UNDONE}
    undoings = [
        TriageEvent(finding_id=e.finding_id, summary=f"undid “{e.summary}”", version=e.version + 1, **shared)
        for e in current
    ]
    TriageEvent.objects.bulk_create(undoings, _BATCH)
    return Undone([event.finding_id for event in current], len(versions) - len(current))


def _locked(findings: QuerySet[Finding], columns: Sequence[str]) -> list[dict[str, Any]]:
    rows = findings.select_for_update(no_key=True).order_by("pk").values("id", "version", *columns)
    return [dict(row) for row in rows]


def _locked_as_seen(findings: QuerySet[Finding], columns: Sequence[str], stamp: str) -> list[dict[str, Any]]:
    rows = _locked(Finding.objects.filter(pk__in=findings.order_by().values("pk")), columns)
    if digest([(row["id"], row["version"]) for row in rows]) != stamp:
        raise Conflict("These findings changed while you were looking, so nothing was saved. Check them again.")
    return rows


def _apply(user: User, rows: list[dict[str, Any]], edit: Edit, batch: UUID) -> list[TriageEvent]:
    now, values = timezone.now(), dict(edit.values)
    if "decision" in values:
        decided = values["decision"] != Decision.OPEN
        values |= {"decided_by": user if decided else None, "decided_at": now if decided else None}
    for findings in _in_batches([row["id"] for row in rows]):
        if edit.needs and findings.exclude(edit.needs[0]).exists():
            raise InputError(edit.needs[1])
        findings.update(version=F("version") + 1, **values)
        timeline.update(findings, now)
    shared = {"actor": user, "action": edit.action, "summary": edit.summary, "text": edit.text, "batch": batch}
    events = [
        TriageEvent(finding_id=row["id"], version=row["version"] + 1, before=_before(row, edit), at=now, **shared)
        for row in rows
    ]
    return TriageEvent.objects.bulk_create(events, _BATCH)


def _before(row: dict[str, Any], edit: Edit) -> dict[str, Any]:
    return {name: row[name].isoformat() if isinstance(row[name], date) else row[name] for name in edit.replaces}


def _in_batches(ids: Sequence[int]) -> Iterator[QuerySet[Finding]]:
    for start in range(0, len(ids), _BATCH):
        yield Finding.objects.filter(pk__in=ids[start : start + _BATCH])


def _checked(text: str, name: str) -> str:
    if len(text) > MAX_TEXT:
        raise InputError(f"The {name} is longer than {MAX_TEXT:,} characters.")
    return text.replace("\0", "").replace("\r\n", "\n").encode(errors="replace").decode().strip()
