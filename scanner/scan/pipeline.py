"""A scan, from sources to its result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import Judge
from scanner.model.errors import INTERNAL_ERROR
from scanner.model.ir import TOP_LEVEL
from scanner.model.results import ChunkResult, ScanResult, Skip, SymbolState, Usage
from scanner.program.rulebook import Rules
from scanner.scan.analysis import Verdict
from scanner.scan.cache import Cache
from scanner.scan.loading import Progress, load, no_progress, require_source
from scanner.scan.options import WHOLE, ScanOptions
from scanner.scan.postprocess import postprocess
from scanner.scan.review import Review, ballot_usage
from scanner.scan.stopwatch import Stopwatch
from scanner.scan.symbol_states import analysed_states, reviewed_states, showing_of
from scanner.sources.snapshot import Snapshot
from scanner.sources.unread import unread_source

DEFAULT_OPTIONS = ScanOptions()


class Scanned(NamedTuple):
    result: ScanResult
    chunks: Sequence[ChunkResult]  # the judge's verdicts: on chunks or, with no pipeline, on symbols
    review: Review

    def states(self) -> tuple[SymbolState, ...]:
        review = self.review
        if review.pipeline is None:
            return analysed_states(review.workspace, self.chunks)
        chunks = (chunk for path in review.loaded.paths for chunk in review.chunks([path]))
        return reviewed_states(review.workspace, map(showing_of, chunks), self.chunks, review.scope)


def scan(
    snapshot: Snapshot, judge: Judge, rules: Rules, options: ScanOptions = DEFAULT_OPTIONS, cache: Cache | None = None
) -> ScanResult:
    return run_scan(snapshot, judge, rules, options, cache).result


def run_scan(
    snapshot: Snapshot,
    judge: Judge,
    rules: Rules,
    options: ScanOptions = DEFAULT_OPTIONS,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    approve: Callable[[Review], None] = lambda review: None,
) -> Scanned:
    """`approve` is called before anything is sent to a model, and may raise."""
    review = prepare(snapshot, judge, rules, options, cache, progress)
    verdicts = review.analysis(progress)
    if review.pipeline:  # a review runs on many threads, and may be cut short
        review.loaded.finish()
    approve(review)
    scanned = conclude(review, verdicts, review.run(progress))
    review.loaded.finish()
    return scanned


def prepare(
    snapshot: Snapshot,
    judge: Judge,
    rules: Rules,
    options: ScanOptions = DEFAULT_OPTIONS,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> Review:
    """Parses and links the sources."""
    stopwatch, analysed_only = Stopwatch(), isinstance(judge, BuiltinJudge)
    for_analysis = not (analysed_only and options.pipeline) and (cache is not None or options.jobs > 1)
    loaded = load(
        snapshot,
        rules,
        options.jobs,
        cache,
        progress,
        stopwatch,
        analysed_only=analysed_only,
        for_analysis=for_analysis,
    )
    require_source(loaded.paths, loaded.skipped)
    return Review(loaded, judge, options, stopwatch)


def conclude(review: Review, verdicts: Sequence[Verdict], reviews: Sequence[ChunkResult]) -> Scanned:
    """Matches the analysis's claims with the review's, and makes findings of them."""
    loaded, options = review.loaded, review.options
    claims = [claim for verdict in verdicts for claim in verdict.claims]
    with review.stopwatch.timing("postprocess"):
        outcome = postprocess(
            review.workspace, reviews, options.honour_suppressions, options.confidence, claims, options.jobs
        )
    chunks = reviews if review.pipeline else [verdict.as_chunk() for verdict in verdicts]
    # A file that was lost to a fault of ours is no ordinary skip: it leaves the scan incomplete.
    faults = [Verdict(s.path, TOP_LEVEL, fault=s.reason) for s in loaded.skipped if s.reason.startswith(INTERNAL_ERROR)]
    faults += (verdict for verdict in verdicts if verdict.fault and review.pipeline)
    results = [*chunks, *(fault.as_chunk() for fault in faults)]
    limits = (Skip(each.path, f"limit: {limit} in {each.symbol}") for each in verdicts for limit in each.limits)
    gaps = (*loaded.skipped, *loaded.partly_parsed, *limits)
    answers = [answer for result in reviews for answer in result.answers]
    result = ScanResult(
        judge=review.judge.name,
        pipeline=review.pipeline or WHOLE,
        findings=outcome.findings,
        raw=outcome.raw,
        contested=outcome.contested,
        suppressed=outcome.suppressed,
        hidden=outcome.hidden,
        scanned=loaded.paths,
        skipped=loaded.skipped,
        partly_parsed=loaded.partly_parsed,
        unread=unread_source(review.workspace.program.languages, loaded.snapshot, gaps),
        malformed_suppressions=loaded.malformed_suppressions,
        chunks=len(results),
        reviewed=review.reviewed(reviews),
        unjudged=tuple(result for result in results if result.outcome != "judged"),
        stopped=str(review.stop or ""),
        models=tuple(sorted({answer.model for answer in answers if answer.model})),
        usage=sum((answer.usage for answer in answers), Usage()),
        vote_usage=ballot_usage(reviews),
        seconds=dict(review.stopwatch.seconds),
    )
    return Scanned(result, chunks, review)
