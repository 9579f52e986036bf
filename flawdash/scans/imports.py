"""Other scanners' reports that are sent here as SARIF. Each tool's run becomes a scan, whose `tool` names it."""

from collections.abc import Sequence

from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.registry import job
from flawdash.scans.models import Scan
from flawdash.scans.submissions import create_submitted_scan, pending_for, record
from flawdash.site.storable import pack, unpack
from scanner.imports.fitting import FittedRun, fit
from scanner.imports.pipeline import submission_from
from scanner.imports.reports import ToolRun
from scanner.scan.loading import load_workspace
from scanner.scan.options import WHOLE


def fitted_to(snapshot: Snapshot, report: Sequence[ToolRun]) -> list[FittedRun]:
    """Raises InputError. It is slow, so it comes before any transaction."""
    source = load_snapshot(snapshot, snapshot.corpus.excludes)
    return [fit(run, source) for run in report]


def start_imports(corpus: Corpus, snapshot: Snapshot, fitted: Sequence[FittedRun], user: User | None) -> list[Scan]:
    scans, packed = [], [pack(run) for run in fitted]
    with transaction.atomic():
        for run, pending in zip(fitted, packed, strict=True):
            scans.append(create_submitted_scan(corpus, snapshot, run.tool, WHOLE, run.tool, pending, user))
            runs.enqueue(scans[-1].run, import_run)
    return scans


@job("scans.import")
def import_run(attempt: Attempt) -> None:
    pending = pending_for(attempt)
    corpus, snapshot = pending.scan.corpus, pending.scan.snapshot
    assert snapshot is not None
    source = load_snapshot(snapshot, corpus.excludes)
    workspace = load_workspace(source, corpus_rules(corpus.rules))[0]
    record(attempt, pending, submission_from(unpack(pending.packed, FittedRun), workspace, source))
