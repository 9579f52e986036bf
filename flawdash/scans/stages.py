"""A scan's jobs: one that plans, many that judge side by side, and one that analyses and finishes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec
from msgspec.structs import replace

from flawdash.corpora.rules import corpus_rules
from flawdash.corpora.sources import current_snapshot
from flawdash.judges.runs import judge_for, stored_verdicts
from flawdash.queue.attempts import Attempt, LeaseLost
from flawdash.queue.registry import RunStopped, job
from flawdash.scans import batches, recording
from flawdash.scans.batches import Batch, Placed
from flawdash.scans.models import Scan
from flawdash.scans.reviews import review_for
from flawdash.site.storable import storable
from scanner.judges.budget import Limits
from scanner.judges.estimate import Estimate, require_limit
from scanner.model.errors import InputError
from scanner.model.results import SymbolState
from scanner.scan.pipeline import Scanned, conclude
from scanner.scan.review import Review
from scanner.scan.symbol_states import reviewed_states


@job("scans.estimate")
def estimate(attempt: Attempt) -> None:
    """Work out what a model would be sent, and send nothing."""
    with _opened(attempt) as (scan, review):
        expected = _estimate(scan, review)
    with attempt.commit():
        Scan.objects.filter(pk=scan.pk).update(estimate=msgspec.to_builtins(expected))


@job("scans.plan")
def plan(attempt: Attempt) -> None:
    with _opened(attempt) as (scan, review):
        planned = batches.plan_batches(review)
        if scan.judge_run is not None and scan.spec.remote and not scan.judge_run.limits.any:
            _require_budget(attempt, scan, _estimate(scan, review))
    attempt.fan_out(judge_batch, [{"batch": batch} for batch in planned])
    attempt.then(finish)
    with attempt.commit():
        recording.add_seconds(scan, review.stopwatch.seconds)


@job("scans.judge")
def judge_batch(attempt: Attempt, batch: Batch) -> None:
    with _opened(attempt) as (scan, review):
        chunks = _unjudged_chunks(scan, review, batch)
        results = batches.judge_chunks(review, chunks, attempt.check)
    if review.stop and review.stop.misconfigured:
        raise RunStopped(str(review.stop))
    rows = [
        recording.chunk_row(scan, at, result, shown, seconds)
        for (at, shown), (result, seconds) in zip(chunks, results, strict=True)
    ]
    with attempt.commit():
        recording.store_chunks(rows)
        recording.add_seconds(scan, review.stopwatch.seconds)
        if review.stop:  # the scan still finishes, incomplete, with what it has paid for
            Scan.objects.filter(pk=scan.pk, stopped="").update(stopped=storable(str(review.stop)))


@job("scans.finish")
def finish(attempt: Attempt) -> None:
    with _opened(attempt) as (scan, review):
        results = recording.stored_results(scan) if review.pipeline else []
        scanned = conclude(review, review.analysis(lambda *_: attempt.check()), results)
        result, states = scanned.result, _symbol_states(scanned, results)
    if review.pipeline is None:
        with attempt.checkpoint():
            recording.store_chunks([recording.chunk_row(scan, at, each) for at, each in enumerate(scanned.chunks)])
    result = replace(result, stopped=scan.stopped if result.unjudged else "", cost=0.0)
    if scan.judge_run is not None:  # retries and lost attempts were paid for too
        result = replace(result, usage=scan.judge_run.usage, cost=scan.judge_run.cost)
    planned = recording.plan_recording(scan, result, states, recording.settings_hash(scan))
    with attempt.commit():
        recording.add_seconds(scan, review.stopwatch.seconds)
        recording.store_result(scan, replace(result, seconds=scan.seconds), planned)


@contextmanager
def _opened(attempt: Attempt) -> Iterator[tuple[Scan, Review]]:
    scan = Scan.objects.select_related("corpus", "snapshot", "judge_run").filter(run=attempt.run).first()
    if scan is None:
        raise LeaseLost
    if scan.snapshot is None:
        scan.snapshot = current_snapshot(scan.corpus, scan.ref)
        scan.commit = scan.snapshot.commit
        with attempt.checkpoint():
            scan.save(update_fields=["snapshot", "commit"])
    with judge_for(scan.judge_run, scan.spec, corpus_rules(scan.rules), cancelled=attempt.is_lost_now) as judge:
        yield scan, review_for(scan, judge)


def _unjudged_chunks(scan: Scan, review: Review, batch: Batch) -> list[Placed]:
    """All of them, unless the scan has finished once, incomplete, and is being resumed."""
    stored = scan.chunks.filter(outcome="judged") if scan.finished_at else scan.chunks.none()
    judged = set(stored.filter(path__in=[path for path, _, _ in batch]).values_list("path", "position"))
    chunks = batches.chunks_of(review, batch)
    return [chunk for chunk in chunks if (chunk.presentation.path, chunk.position) not in judged]


def _symbol_states(scanned: Scanned, results: Sequence[recording.StoredResult]) -> tuple[SymbolState, ...]:
    """From what each batch kept: cutting is most of a review's own work, and here one worker would do it all again."""
    showings = [result.showing for result in results if result.showing]
    if not showings or len(showings) < len(results):
        return scanned.states()
    return reviewed_states(scanned.review.workspace, showings, results, scanned.review.scope)


def _estimate(scan: Scan, review: Review) -> Estimate:
    chunks = (chunk for batch in batches.plan_batches(review) for chunk in _unjudged_chunks(scan, review, batch))
    return review.estimate(scan.spec, (chunk.presentation for chunk in chunks), stored_verdicts(scan.corpus))


def _require_budget(attempt: Attempt, scan: Scan, expected: Estimate) -> None:
    with attempt.checkpoint():
        Scan.objects.filter(pk=scan.pk).update(estimate=msgspec.to_builtins(expected))
    try:
        require_limit(expected, Limits())
    except InputError as refusal:
        raise RunStopped(str(refusal)) from None
