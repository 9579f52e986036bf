"""Other scanners' reports that are sent here as SARIF. Each tool's run becomes a scan, whose `tool` names it."""

from collections.abc import Sequence
from contextlib import ExitStack

import msgspec
from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.snapshots import load_snapshot
from flawdash.judges.runs import judge_for, open_run, spec_for
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.registry import job
from flawdash.scans.models import Scan
from flawdash.scans.services import checked_limits
from flawdash.scans.submissions import create_submitted_scan, pending_for, record
from flawdash.site.storable import pack, unpack
from scanner.context.workspace import DEFAULT_LAYOUT
from scanner.imports.fitting import FittedRun, fit
from scanner.imports.pipeline import submission_from
from scanner.imports.reports import ToolRun
from scanner.judges.estimate import estimate_requests, require_limit
from scanner.scan.loading import load
from scanner.scan.options import WHOLE, ScanOptions
from scanner.scan.review import Review
from scanner.scan.stopwatch import Stopwatch


def fitted_to(snapshot: Snapshot, report: Sequence[ToolRun]) -> list[FittedRun]:
    """Raises InputError. It is slow, so it comes before any transaction."""
    source = load_snapshot(snapshot, snapshot.corpus.excludes)
    return [fit(run, source) for run in report]


def start_imports(
    corpus: Corpus,
    snapshot: Snapshot,
    fitted: Sequence[FittedRun],
    user: User | None,
    judge: str = "",
    max_requests: int | None = None,
    max_cost: float | None = None,
) -> list[Scan]:
    """`judge` is the model to ask for second opinions, if any."""
    spec = spec_for(judge or "builtin")
    limits = checked_limits(spec, max_requests, max_cost)
    scans, packed = [], [pack(run) for run in fitted]
    with transaction.atomic():
        for run, pending in zip(fitted, packed, strict=True):
            scans.append(scan := create_submitted_scan(corpus, snapshot, run.tool, WHOLE, run.tool, pending, user))
            if spec.is_model:
                require_limit(estimate_requests(spec, len(run.results), DEFAULT_LAYOUT.budget_tokens), limits)
                scan.judge_spec, scan.judge_run = msgspec.to_builtins(spec), open_run(corpus, limits, judge)
                scan.scope = "findings"
                scan.save(update_fields=["judge_spec", "judge_run", "scope"])
            runs.enqueue(scan.run, import_run)
    return scans


@job("scans.import")
def import_run(attempt: Attempt) -> None:
    pending = pending_for(attempt)
    scan, rules = pending.scan, corpus_rules(pending.scan.corpus.rules)
    assert scan.snapshot is not None
    source = load_snapshot(scan.snapshot, scan.corpus.excludes)
    loaded, review = load(source, rules), None
    with ExitStack() as stack:
        if scan.judge_run:
            judge = stack.enter_context(judge_for(scan.judge_run, scan.spec, rules, cancelled=attempt.is_lost_now))
            review = Review(loaded, judge, ScanOptions(concurrency=settings.JUDGE_CONCURRENCY), Stopwatch())
        submission = submission_from(unpack(pending.packed, FittedRun), loaded.workspace, source, review)
    record(attempt, pending, submission)
