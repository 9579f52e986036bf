"""Scans that ran on the command line and were sent here."""

from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.queue import runs
from flawdash.scans import stages
from flawdash.scans.models import PendingSubmission, Scan
from flawdash.scans.services import create_scan
from flawdash.site.storable import pack, storable
from scanner.formats.submission import Submission
from scanner.judges.spec import JudgeSpec


def import_scan(corpus: Corpus, snapshot: Snapshot, submission: Submission, user: User) -> Scan:
    """A job records it. It cannot be resumed here, since its judge is the sender's."""
    result, packed = submission.result, pack(submission)
    with transaction.atomic():
        spec = JudgeSpec(storable(result.judge))
        scan = create_scan(corpus, spec, snapshot=snapshot, pipeline=result.pipeline, user=user, submitted=True)
        PendingSubmission.objects.create(scan=scan, packed=packed)
        runs.enqueue(scan.run, stages.record_submission)
    return scan
