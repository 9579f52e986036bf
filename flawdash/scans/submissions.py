"""Scans that ran elsewhere and were sent here. A job records each."""

from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt, LeaseLost
from flawdash.queue.registry import job
from flawdash.scans import recording
from flawdash.scans.models import PendingSubmission, Scan
from flawdash.scans.services import create_scan
from flawdash.site.storable import pack, storable, unpack
from scanner.context.scope import SCOPES
from scanner.formats.submission import Submission
from scanner.imports.reports import checked_tool
from scanner.judges.spec import JudgeSpec


def import_scan(corpus: Corpus, snapshot: Snapshot, submission: Submission, user: User) -> Scan:
    result, packed = submission.result, pack(submission)
    with transaction.atomic():
        scan = create_submitted_scan(corpus, snapshot, result.judge, result.pipeline, result.tool, packed, user)
        if result.reviewed and result.reviewed.scope in SCOPES:
            scan.scope = result.reviewed.scope
            scan.save(update_fields=["scope"])
        runs.enqueue(scan.run, record_submission)
    return scan


def create_submitted_scan(
    corpus: Corpus, snapshot: Snapshot, judge: str, pipeline: str, tool: str, pending: bytes, user: User | None
) -> Scan:
    """It cannot be resumed here, since its judge is the sender's."""
    spec = JudgeSpec(storable(judge))
    scan = create_scan(corpus, spec, snapshot=snapshot, pipeline=pipeline, user=user, submitted=True)
    if tool:
        # "semgrep" and "Semgrep" are one tool.
        known = corpus.scans.filter(tool__iexact=checked_tool(tool)).values_list("tool", flat=True).first()
        scan.tool, scan.pipeline = known or checked_tool(tool), pipeline
        scan.save(update_fields=["tool", "pipeline"])
    PendingSubmission.objects.create(scan=scan, packed=pending)
    return scan


@job("scans.record_submission")
def record_submission(attempt: Attempt) -> None:
    pending = pending_for(attempt)
    record(attempt, pending, unpack(pending.packed, Submission))


def pending_for(attempt: Attempt) -> PendingSubmission:
    pending = PendingSubmission.objects.select_related("scan__corpus").filter(scan__run=attempt.run).first()
    if pending is None:
        raise LeaseLost
    return pending


def record(attempt: Attempt, pending: PendingSubmission, submission: Submission) -> None:
    rows = [recording.chunk_row(pending.scan, at, result) for at, result in enumerate(submission.chunks)]
    with attempt.checkpoint():
        recording.store_chunks(rows)
    planned = recording.plan_recording(pending.scan, submission.result, submission.states, submission.settings_hash)
    with attempt.commit():
        recording.store_result(pending.scan, submission.result, planned)
        pending.delete()
