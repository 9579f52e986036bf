"""Taking in an archive, and the job that unpacks it. Its bytes are kept no longer than that takes."""

import tempfile
from collections.abc import Sequence
from datetime import timedelta
from typing import IO

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from flawdash.corpora.intake.archives import check_archive, read_archive
from flawdash.corpora.locations import checked_commit, checked_ref
from flawdash.corpora.models import Corpus, Upload, UploadPart
from flawdash.corpora.services import add_corpus
from flawdash.corpora.snapshots import latest_snapshot, store_snapshot
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt, LeaseLost
from flawdash.queue.models import Run
from flawdash.queue.registry import chore, job
from flawdash.scans.imports import start_imports
from flawdash.scans.services import start_scan
from flawdash.site import limits
from flawdash.site.storable import pack, storable
from flawdash.site.storable import unpack as unpack_stored
from scanner.imports.fitting import FittedRun, fit
from scanner.imports.reports import ToolRun
from scanner.model.errors import InputError
from scanner.scan.inputs import snapshot_of
from scanner.sources.snapshot import Snapshot as Tree

PART_BYTES = limits.MIB  # each is one short write, and all that is held in memory
ABANDONED_AFTER = timedelta(days=1)


def start_upload(
    corpus: Corpus,
    archive: IO[bytes],
    user: User,
    *,
    ref: str = "",
    commit: str = "",
    unwrap: bool = True,
    scan_now: bool = False,
    report: Sequence[ToolRun] = (),
) -> Upload:
    """Hand a zip or a tar to a job. What is plainly wrong is refused at once, and the rest by the job."""
    ref, commit = checked_ref(ref or corpus.default_ref), checked_commit(commit)
    check_archive(archive)
    upload = corpus.uploads.create(ref=ref, commit=commit, unwrap=unwrap, scan_now=scan_now, created_by=user)
    upload.report = pack(report) if report else None
    archive.seek(0)
    try:
        while part := archive.read(PART_BYTES):
            upload.parts.create(data=part)
        with transaction.atomic():
            upload.run = runs.create(f"Upload to {corpus.name}", Run.Priority.SCAN, corpus, upload.get_absolute_url())
            upload.save(update_fields=["run", "report"])
            runs.enqueue(upload.run, unpack)
    except Exception:
        upload.delete()  # on a full disk, that gives the room back
        raise
    return upload


def add_uploaded_corpus(corpus: Corpus, user: User, archive: IO[bytes], scan_now: bool) -> Upload:
    """An archive that is refused at once leaves no corpus behind."""
    add_corpus(corpus, user)
    try:
        return start_upload(corpus, archive, user, scan_now=scan_now)
    except Exception:
        corpus.delete()
        raise


@job("corpora.unpack")
def unpack(attempt: Attempt) -> None:
    upload = Upload.objects.select_related("corpus", "created_by").filter(run=attempt.run).first()
    if upload is None:
        raise LeaseLost
    report = unpack_stored(upload.report, tuple[ToolRun, ...]) if upload.report else ()
    fitted: list[FittedRun] = []
    try:
        tree = _unpacked(upload)
        source = snapshot_of(tree.files, upload.corpus.excludes, tree.skipped, ["*"]) if report else tree
        fitted = [fit(run, source) for run in report]  # first, so that a report that is refused leaves no code
        upload.snapshot = store_snapshot(upload.corpus, tree, upload.ref, upload.commit, upload.created_at)
    except InputError as refusal:
        upload.refusal = storable(str(refusal))
    with attempt.commit():
        if upload.snapshot and (upload.scan_now or fitted):
            _start_its_scan(upload, fitted)
        upload.report = None
        upload.save()
        upload.parts.all().delete()


@chore
def forget_abandoned_uploads() -> None:
    """Those whose server died while it stored them, or whose job failed and was not retried."""
    old = UploadPart.objects.filter(upload__created_at__lt=timezone.now() - ABANDONED_AFTER)
    abandoned = old.exclude(upload__run__state__in=Run.ACTIVE)
    if abandoned.exists():  # or every look would take SQLite's lock
        Upload.objects.filter(parts__in=abandoned).update(report=None)
        abandoned.delete()


def _unpacked(upload: Upload) -> Tree:
    with tempfile.TemporaryFile() as archive:
        archive.writelines(upload.parts.order_by("pk").values_list("data", flat=True).iterator(chunk_size=1))
        if not archive.tell():
            raise InputError("the archive is no longer kept; upload it again")
        return read_archive(archive, upload.unwrap)


def _start_its_scan(upload: Upload, fitted: Sequence[FittedRun]) -> None:
    Corpus.objects.select_for_update(no_key=True).get(pk=upload.corpus_id)  # scans count in the order of their ids
    if latest_snapshot(upload.corpus, upload.ref) != upload.snapshot:
        upload.refusal = "newer code of this ref has been uploaded since"
        return
    if upload.snapshot and fitted:
        upload.scan = start_imports(upload.corpus, upload.snapshot, fitted, upload.created_by)[0]
        return
    try:
        upload.scan = start_scan(upload.corpus, snapshot=upload.snapshot, user=upload.created_by, estimate_first=True)
    except InputError as refusal:  # its judge has been deleted, for one
        upload.refusal = storable(str(refusal))
