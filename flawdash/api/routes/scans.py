"""Starting, sending, polling and reading scans."""

from datetime import datetime
from typing import Any, Literal

import msgspec
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile
from ninja.errors import HttpError
from pydantic import Field

from flawdash.accounts.access import user_of, visible, visible_or_404
from flawdash.api.auth import TRIAGER
from flawdash.api.routes.corpora import corpus_or_404, snapshot_of
from flawdash.api.shapes import PROBLEMS, Budget, Id, Name, Progress, Ref, Window, contents_of, page_url
from flawdash.findings.comparison import comparison_of
from flawdash.findings.queries import dismissed_fingerprints
from flawdash.queue import runs
from flawdash.scans import imports, services, submissions
from flawdash.scans.models import Scan
from scanner.context.layout import Pipeline
from scanner.context.scope import DEFAULT_SCOPE, Scope
from scanner.formats.report import to_json
from scanner.formats.sarif import to_sarif
from scanner.formats.submission import read_submission
from scanner.imports.reports import is_sarif, read_report

router = Router(tags=["scans"])


class NewScan(Budget):
    snapshot: Id | None = Field(None, description="By default, the ref as it is now")
    ref: Ref = ""
    judge: Name = Field("", description="A name from /judges; by default, the corpus's own")
    pipeline: Pipeline | Literal["whole"] = Field("whole", description="For a model, `whole` means `vote`")
    scope: Scope = Field(DEFAULT_SCOPE, description="What a model is shown")


class ScanOut(Schema):
    id: int
    url: str
    corpus: int
    snapshot: int | None
    ref: str
    commit: str
    tool: str = Field(description="FlawDash, or the scanner whose report was imported")
    judge: str
    pipeline: str
    scope: str
    status: str = Field(description="Only `complete` means that every chunk got a verdict")
    cause: str = Field(description="Why it stopped or failed")
    progress: Progress
    findings: int
    unread: int = Field(description="Source files that no judge read whole; the report lists them")
    created_at: datetime
    finished_at: datetime | None


class ScanQuery(Window):
    corpus: Id | None = None


class Scans(Schema):
    count: int
    items: list[ScanOut]


@router.post("/corpora/{int:corpus_id}/scans", response={202: ScanOut, **PROBLEMS}, auth=TRIAGER)
def start_scan(request: HttpRequest, corpus_id: Id, body: NewScan) -> Status[ScanOut]:
    corpus = corpus_or_404(request, corpus_id)
    snapshot = snapshot_of(corpus, body.snapshot) if body.snapshot else None
    options = body.model_dump(exclude={"snapshot"})
    scan = services.start_scan(corpus, snapshot=snapshot, user=user_of(request), **options)
    return Status(202, _described(request, scan))


@router.post("/corpora/{int:corpus_id}/scans/import", response={202: ScanOut, **PROBLEMS}, auth=TRIAGER)
def import_scan(
    request: HttpRequest,
    corpus_id: Id,
    snapshot: Form[Id],
    submission: File[UploadedFile],
    tool: Form[str] = "",
    judge: Form[str] = "",
    max_requests: Form[int | None] = None,
    max_cost: Form[float | None] = None,
) -> Status[ScanOut]:
    """Record a scan that ran elsewhere: any scanner's SARIF, or what `flawdash scan --server` sends.

    SARIF of several tools gives a scan for each, and the last is returned. `tool` replaces their names.
    `judge` names a model that gives a second opinion on each of SARIF's findings, within a budget for each tool.
    """
    corpus = corpus_or_404(request, corpus_id)
    scanned, (data,) = snapshot_of(corpus, snapshot), contents_of([submission])
    if is_sarif(data):
        fitted = imports.fitted_to(scanned, read_report(data, "the report", tool))
        scan = imports.start_imports(corpus, scanned, fitted, user_of(request), judge, max_requests, max_cost)[-1]
    else:
        scan = submissions.import_scan(corpus, scanned, read_submission(data), user_of(request))
    return Status(202, _described(request, scan))


@router.get("/scans", response={200: Scans, **PROBLEMS})
def list_scans(request: HttpRequest, query: Query[ScanQuery]) -> Scans:
    """Newest first."""
    scans = visible(user_of(request), _scans())
    scans = scans.filter(corpus_id=query.corpus) if query.corpus else scans
    return Scans(count=scans.count(), items=[_described(request, scan) for scan in scans[query.rows]])


@router.get("/scans/{int:scan_id}", response={200: ScanOut, **PROBLEMS})
def get_scan(request: HttpRequest, scan_id: Id) -> ScanOut:
    return _described(request, _scan(request, scan_id))


@router.post("/scans/{int:scan_id}/cancel", response={200: ScanOut, **PROBLEMS}, auth=TRIAGER)
def cancel_scan(request: HttpRequest, scan_id: Id) -> ScanOut:
    scan = _scan(request, scan_id)
    if not runs.cancel(scan.run):
        raise HttpError(409, "The scan has already ended.")
    return _described(request, scan)


@router.post("/scans/{int:scan_id}/resume", response={202: ScanOut, **PROBLEMS}, auth=TRIAGER)
def resume_scan(request: HttpRequest, scan_id: Id, body: Budget) -> Status[ScanOut]:
    """Judge what has no verdict yet. The budget counts from now."""
    scan = _scan(request, scan_id)
    if not scan.resumable:
        raise HttpError(409, f"The scan is {scan.status}, and cannot be resumed.")
    services.resume_scan(scan, body.max_requests, body.max_cost)
    return Status(202, _described(request, _scan(request, scan_id)))


@router.get("/scans/{int:scan_id}/report", response={200: dict[str, Any], **PROBLEMS})
def get_scan_report(request: HttpRequest, scan_id: Id, format: Literal["json", "sarif"] = "json") -> HttpResponse:
    """As `flawdash scan --format` writes it."""
    scan = _scan(request, scan_id)
    result = scan.result()
    if result is None:
        raise HttpError(409, f"The scan is {scan.status}, and has no report.")
    report = to_sarif(result, dismissed_fingerprints(scan)) if format == "sarif" else to_json(result)
    return HttpResponse(report, content_type="application/json")


@router.get("/scans/{int:scan_id}/dismissed", response={200: dict[str, str], **PROBLEMS})
def list_dismissed(request: HttpRequest, scan_id: Id) -> dict[str, str]:
    """The fingerprints of the scan's false positives and accepted risks, each with the reason."""
    return dismissed_fingerprints(_scan(request, scan_id))


@router.get("/scans/{int:scan_id}/comparison", response={200: dict[str, Any], **PROBLEMS})
def get_comparison(request: HttpRequest, scan_id: Id) -> dict[str, Any]:
    """What the default ref already has of a branch's scan. Empty for the default ref, and while that has no scan."""
    comparison = comparison_of(_scan(request, scan_id))
    return msgspec.to_builtins(comparison) if comparison else {}


def _scans() -> QuerySet[Scan]:
    return Scan.objects.select_related("run")


def _scan(request: HttpRequest, scan_id: int) -> Scan:
    return visible_or_404(user_of(request), _scans(), pk=scan_id)


def _described(request: HttpRequest, scan: Scan) -> ScanOut:
    return ScanOut(
        id=scan.pk,
        url=page_url(request, scan.get_absolute_url()),
        corpus=scan.corpus_id,
        snapshot=scan.snapshot_id,
        ref=scan.ref,
        commit=scan.commit,
        tool=scan.tool_name,
        judge=scan.judge_name,
        pipeline=scan.pipeline,
        scope=scan.scope,
        status=scan.status,
        cause=scan.run.cause or scan.stopped,
        progress=Progress.of(scan.run),
        findings=scan.finding_count,
        unread=scan.unread_count,
        created_at=scan.created_at,
        finished_at=scan.finished_at,
    )
