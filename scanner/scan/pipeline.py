"""A scan: parse, preprocess, chunk, judge, vote, postprocess."""

from collections.abc import Iterable, Sequence
from functools import partial
from time import perf_counter

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.layout import Layout, Pipeline
from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.judges.vote import decide, stopped_chunk
from scanner.languages import LANGUAGES
from scanner.model.errors import INTERNAL_ERROR, internal_error
from scanner.model.findings import Confidence
from scanner.model.ir import TOP_LEVEL
from scanner.model.results import UNCUT, ChunkResult, ScanResult, Skip, SymbolState, Usage
from scanner.program.rulebook import Rules
from scanner.scan.cache import Cache
from scanner.scan.loading import (
    Loaded,
    Progress,
    load_workspace,
    lower_files,
    no_progress,
    partly_parsed,
    prepare_program,
    require_source,
)
from scanner.scan.postprocess import postprocess
from scanner.scan.rescan import LastScan
from scanner.scan.static_run import StaticRun
from scanner.scan.stopwatch import Stopwatch
from scanner.scan.symbol_states import showing_of, symbol_states
from scanner.sources.snapshot import Snapshot, SourceFile
from scanner.sources.unread import unread_source

__all__ = ["ScanOptions", "Scanner", "load_workspace", "scan"]

NOT_ANALYSED = "not analysed: the built-in judge does not read this language, but a model judge does"


class ScanOptions(Struct, frozen=True):
    pipeline: Pipeline = "vote"
    layout: Layout = Layout()
    jobs: int = 1
    concurrency: int = 8
    honour_suppressions: bool = True
    confidence: Confidence = "medium"  # the least that is reported


DEFAULT_OPTIONS = ScanOptions()


def scan(
    snapshot: Snapshot,
    judge: Judge,
    rules: Rules,
    options: ScanOptions = DEFAULT_OPTIONS,
    cache: Cache | None = None,
    progress: Progress = no_progress,
) -> ScanResult:
    return Scanner(snapshot, judge, rules, options, cache, progress).run()


class Scanner:
    """The stages of one scan. `run` does them all; the dashboard's workers each do a share."""

    def __init__(
        self,
        snapshot: Snapshot,
        judge: Judge,
        rules: Rules,
        options: ScanOptions = DEFAULT_OPTIONS,
        cache: Cache | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.judge = judge
        self.options = options
        self.stop: JudgeStopped | None = None
        self._snapshot = snapshot
        self._cache = cache
        self._progress = progress
        self._stopwatch = Stopwatch()
        self.seconds = self._stopwatch.seconds
        # A model's answers are set beside the static analysis, which also finds the secrets that it is not shown.
        self.static = None if isinstance(judge, BuiltinJudge) else BuiltinJudge(rules)
        with self._stopwatch.timing("parse"):
            unread = {f.path for f in snapshot.files if not self.static and not _is_analysed(f)}
            files = [file for file in snapshot.files if file.path not in unread]
            self._last_scan = None
            if cache and not self.static and options.pipeline != "baseline":  # whose windows move with every comment
                self._last_scan = LastScan(files, rules, cache, (judge.identity, options.pipeline, options.layout))
        with self._stopwatch.timing("preprocess"):
            resumed = self._last_scan.resume(options.jobs) if self._last_scan else None
        self._loaded = resumed[0] if resumed else self._load(files, rules)
        self._ledger = resumed[1] if resumed else None
        self.workspace = Workspace(self._loaded.program)
        self.paths = tuple(self._loaded.program.modules)
        not_analysed = (Skip(path, NOT_ANALYSED) for path in unread)
        self.skipped = tuple(sorted({*snapshot.skipped, *self._loaded.skipped, *not_analysed}))
        require_source([path for path in self.paths if not LANGUAGES.is_manifest(path)], self.skipped)

    def _load(self, files: Sequence[SourceFile], rules: Rules) -> Loaded:
        with self._stopwatch.timing("parse"):
            modules, skips = lower_files(files, self.options.jobs, self._cache, self._progress)
        self._progress("preprocess", 0, 0)
        with self._stopwatch.timing("preprocess"):
            program, faults = prepare_program(modules, rules, self.options.jobs, self._cache)
        return Loaded(program, (*skips, *faults), partly_parsed(program.modules.values()))

    def run(self) -> ScanResult:
        return self.assemble(self.judge_all())

    def judge_all(self) -> list[ChunkResult]:
        try:
            return self._ask_builtin(self.judge) if isinstance(self.judge, BuiltinJudge) else self._ask_model()
        finally:
            if self._cache:
                self._cache.save()

    def chunks(self, paths: Iterable[str] | None = None) -> list[Presentation]:
        with self._stopwatch.timing("chunk"):
            return self.workspace.chunks(self.options.pipeline, self.options.layout, paths)

    def judge_chunk(self, presentation: Presentation) -> ChunkResult:
        """Safe from any thread. If the judge stops, the chunk ends as failed and `stop` says why."""
        if presentation.fault:
            return _failed(presentation, presentation.fault)
        language = self.workspace.program.modules[presentation.path].language
        try:
            if self.static is None:
                return decide(self.judge, presentation, vote=False, static_claims=None)
            static_claims = self.static.judge(presentation).claims if LANGUAGES[language].analysed else ()
        except Exception as error:
            return _failed(presentation, internal_error(error))
        try:
            return decide(self.judge, presentation, vote=self.options.pipeline == "vote", static_claims=static_claims)
        except JudgeStopped as stop:
            self.stop = self.stop or stop
            return stopped_chunk(presentation, stop)

    def assemble(self, results: Sequence[ChunkResult]) -> ScanResult:
        analysed = self._analyse(self.static) if self.static else []
        claims = [tallied.claim for result in analysed for tallied in result.accepted]
        with self._stopwatch.timing("postprocess"):
            options = self.options
            outcome = postprocess(self.workspace, results, options.honour_suppressions, options.confidence, claims)
        results = [*results, *(result for result in analysed if result.outcome != "judged")]
        answers = [answer for result in results for answer in result.answers]
        # A file that was lost to a fault of ours is no ordinary skip: it leaves the scan incomplete.
        faults = (skip for skip in self.skipped if skip.reason.startswith(INTERNAL_ERROR))
        results = [*results, *(_failed(Presentation(skip.path, (TOP_LEVEL,), ()), skip.reason) for skip in faults)]
        return ScanResult(
            judge=self.judge.name,
            pipeline=self.options.pipeline,
            findings=outcome.findings,
            raw=outcome.raw,
            contested=outcome.contested,
            suppressed=outcome.suppressed,
            hidden=outcome.hidden,
            scanned=self.paths,
            skipped=self.skipped,
            partly_parsed=self._loaded.partly_parsed,
            unread=unread_source(LANGUAGES, self._snapshot, (*self.skipped, *self._loaded.partly_parsed)),
            chunks=len(results),
            unjudged=tuple(result for result in results if result.outcome != "judged"),
            stopped=str(self.stop or ""),
            models=tuple(sorted({answer.model for answer in answers if answer.model})),
            usage=sum((answer.usage for answer in answers), Usage()),
            vote_usage=_ballot_usage(results),
            seconds=dict(self.seconds),
        )

    def symbol_states(self, results: Sequence[ChunkResult]) -> tuple[SymbolState, ...]:
        chunks = (
            c for path in self.paths for c in self.workspace.chunks(self.options.pipeline, self.options.layout, [path])
        )
        uncut = {(result.path, result.symbols) for result in results if result.prompt_hash == UNCUT}
        showings = (
            replace(showing_of(c), prompt_hash=UNCUT) if (c.path, c.symbols) in uncut else showing_of(c) for c in chunks
        )
        return symbol_states(self.workspace, showings, results)

    def _ask_builtin(self, judge: BuiltinJudge) -> list[ChunkResult]:
        options = self.options
        run = StaticRun(self.workspace, options.pipeline, options.layout, judge, self.judge_chunk, self._cache)
        ledger = self._ledger or run.blank_ledger()
        last = self._last_scan
        meanwhile = partial(last.take_image, self.workspace.program) if last else lambda: None
        results = run.fill(ledger, options.jobs, self._stopwatch, self._progress, meanwhile)
        if last:
            with self._stopwatch.timing("postprocess"):
                last.keep(self._loaded, ledger)
        return results

    def _analyse(self, judge: BuiltinJudge) -> list[ChunkResult]:
        """What a default scan finds, whatever a model is shown."""

        def judged(chunk: Presentation) -> ChunkResult:
            try:
                return decide(judge, chunk, vote=False, static_claims=None)
            except Exception as error:
                return _failed(chunk, internal_error(error))

        run = StaticRun(self.workspace, "graph", Layout(), judge, judged, self._cache)
        return run.fill(run.blank_ledger(), self.options.jobs, self._stopwatch, no_progress, lambda: None)

    def _ask_model(self) -> list[ChunkResult]:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        self._progress("chunk", 0, 0)
        chunks = self.chunks()
        started = perf_counter()
        pool = ThreadPoolExecutor(self.options.concurrency)
        try:
            futures = [pool.submit(self.judge_chunk, chunk) for chunk in chunks]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                self._progress("judge", done, len(chunks))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, closing the judge ends the rest
        results = [future.result() for future in futures]
        first_answers = sum(answer.usage.seconds for result in results for answer in result.answers[:1])
        worked = {"judge": first_answers or 1e-9, "vote": _ballot_usage(results).seconds}
        self._stopwatch.share_out(perf_counter() - started, worked)
        return results


def _failed(chunk: Presentation, fault: str) -> ChunkResult:
    return ChunkResult(path=chunk.path, symbols=chunk.symbols, prompt_hash=chunk.digest, outcome="failed", detail=fault)


def _ballot_usage(results: Sequence[ChunkResult]) -> Usage:
    return sum((answer.usage for result in results for answer in result.answers[1:]), Usage())


def _is_analysed(file: SourceFile) -> bool:
    language = LANGUAGES.of_file(file.path, file.data)
    return language is not None and language.analysed
