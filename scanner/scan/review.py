"""A judge's review of a program, chunk by chunk. The dashboard's workers each do a share of one."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from threading import Lock
from time import perf_counter

from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.context.questions import questions
from scanner.context.scope import Scope
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.cache import VerdictCache
from scanner.judges.estimate import Estimate, estimate_scan
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.judges.spec import JudgeSpec
from scanner.judges.vote import decide, stopped_chunk
from scanner.model.errors import internal_error
from scanner.model.findings import Claim
from scanner.model.results import ChunkResult, Reviewed, Usage
from scanner.scan.analysis import Verdict, analyse, analyse_unit
from scanner.scan.loading import Loaded, Progress, no_progress
from scanner.scan.options import ScanOptions, pipeline_for
from scanner.scan.parallel import batches, map_in_processes
from scanner.scan.postprocess import unsuppressed
from scanner.scan.stopwatch import Stopwatch

LEAST_BATCH_FILES = 10


class Review:
    """With no `pipeline` it has no chunks, and asks nothing."""

    def __init__(self, loaded: Loaded, judge: Judge, options: ScanOptions, stopwatch: Stopwatch) -> None:
        self.loaded, self.judge, self.options, self.stopwatch = loaded, judge, options, stopwatch
        self.workspace = loaded.workspace
        self.pipeline = pipeline_for(judge.name, options.pipeline)
        self.by_model = not isinstance(judge, BuiltinJudge)
        # The built-in judge under a pipeline shows what that pipeline is worth, so nothing is added to its answers.
        self.needs_analysis = self.by_model or self.pipeline is None
        self.stop: JudgeStopped | None = None
        self.scope: Scope = options.scope if self.by_model else "all"
        self._analysing = Lock()
        self._secrets: frozenset[str] = frozenset()
        self._verdicts: list[Verdict] | None = None

    def analysis(self, progress: Progress = no_progress) -> list[Verdict]:
        """Runs the dataflow and the checks, once."""
        if self._verdicts is None:
            with self.stopwatch.timing("judge"):
                program = self.workspace.program
                self._verdicts = analyse(program, self.options.jobs, progress) if self.needs_analysis else []
        return self._verdicts

    def of_others(self, claims: Sequence[Claim], secrets: frozenset[str]) -> "Review":
        """Second opinions on another scanner's claims. `secrets` are those that it found, and are masked too."""
        review = Review(self.loaded, self.judge, replace(self.options, scope="findings"), Stopwatch())
        review._verdicts, review._secrets = [Verdict("", "", tuple(claims))], secrets
        return review

    @cached_property
    def in_question(self) -> dict[str, list[Claim]]:
        """What a model is asked its opinion of, by file. A suppression has already settled its finding."""
        claims = list(dict.fromkeys(claim for verdict in self.analysis() for claim in verdict.claims))
        return unsuppressed(self.workspace.program, claims, self.options.honour_suppressions)

    def chunks(self, paths: Iterable[str] | None = None) -> list[Presentation]:
        if self.pipeline is None:
            return []
        claims = self.in_question if self.by_model else {}
        workspace, pipeline, layout, chunks = self.workspace, self.pipeline, self.options.layout, []
        with self.stopwatch.timing("chunk"):
            for path in sorted(self.loaded.paths if paths is None else paths):
                chunks += questions(workspace, claims.get(path, ()), pipeline, layout)
                if self.scope == "risky":
                    chunks += workspace.risky_chunks(path, pipeline, layout)
                elif self.scope == "all":
                    chunks += workspace.chunks(pipeline, layout, [path])
        return [chunk.hiding(self._secrets) for chunk in chunks] if self._secrets else chunks

    def likely_chunks(self, path: str) -> int:
        """A guess that cuts nothing. It is 0 only if the file is sure to have none."""
        asked = len(self.in_question.get(path, ())) if self.by_model else 0
        if self.scope != "all":
            return asked + (len(self.workspace.risky_symbols(path)) if self.scope == "risky" else 0)
        windows = self.workspace.program.modules[path].line_count // self.options.layout.window_lines
        return asked + max(len(self.workspace.anchors(path)), windows, 1)

    def reviewed(self, results: Iterable[ChunkResult]) -> Reviewed | None:
        """Counts what was under review, and not what was only shown as its context."""
        if not self.by_model:
            return None
        judged = [result for result in results if result.outcome == "judged"]
        symbols = {(result.path, symbol) for result in judged if not result.about for symbol in result.symbols}
        asked = {result.about[0].unit_id for result in judged if result.about}
        lines = of_lines = 0
        for path in self.loaded.paths:
            for unit in (unit for units in self.workspace.anchors(path).values() for unit in units):
                of_lines += len(unit.text)
                lines += len(unit.text) * ((path, unit.symbol) in symbols or (path, unit.key) in asked)
        return Reviewed(self.scope, lines, of_lines)

    def run(self, progress: Progress = no_progress) -> list[ChunkResult]:
        if self.pipeline is None:
            return []
        return self._ask_model(progress) if self.by_model else self._ask_builtin(progress)

    def estimate(self, spec: JudgeSpec, chunks: Iterable[Presentation], cache: VerdictCache | None) -> Estimate:
        if self.pipeline is None:
            return Estimate(files=len(self.loaded.paths))
        return estimate_scan(spec, chunks, vote=self.pipeline == "vote", static=self.static_claims, cache=cache)

    def judge_chunk(self, chunk: Presentation) -> ChunkResult:
        """Safe from any thread. If the judge stops, the chunk ends as failed and `stop` says why."""
        if chunk.fault:
            return _failed(chunk, chunk.fault)
        if not self.by_model:
            try:
                return decide(self.judge, chunk, vote=False, static_claims=None)
            except Exception as error:
                return _failed(chunk, internal_error(error))
        try:
            return decide(self.judge, chunk, vote=self.pipeline == "vote", static_claims=self.static_claims(chunk))
        except JudgeStopped as stop:
            self.stop = self.stop or stop
            return stopped_chunk(chunk, stop)

    def static_claims(self, chunk: Presentation) -> list[Claim]:
        """What the analysis finds from the units under review, as far as the chunk shows its sink."""
        if chunk.question:
            return []
        program, claims = self.workspace.program, []
        with self._analysing, suppress(Exception):  # the analysis meets the same fault, and reports it
            analysed = (unit_id for unit_id in chunk.reviewed if program.language(unit_id.path).analysed)
            claims = [claim for unit_id in analysed for claim in analyse_unit(program, unit_id).claims]
        shown = {site for section in chunk.sections for site, _ in section.rows()} if claims else ()
        return [claim for claim in claims if claim.site in shown]

    def _ask_builtin(self, progress: Progress) -> list[ChunkResult]:
        def judge_files(paths: list[str]) -> list[ChunkResult]:
            assert self.pipeline
            return list(map(self.judge_chunk, self.workspace.chunks(self.pipeline, self.options.layout, paths)))

        groups = batches(self.loaded.paths, lambda _: 1, LEAST_BATCH_FILES, self.options.jobs)
        results: list[ChunkResult] = []
        with self.stopwatch.timing("judge"):
            for done, judged in enumerate(map_in_processes(judge_files, groups, self.options.jobs), start=1):
                results += judged
                progress("judge", done, len(groups))
        return results

    def _ask_model(self, progress: Progress) -> list[ChunkResult]:
        from concurrent.futures import ThreadPoolExecutor, as_completed

        progress("chunk", 0, 0)
        chunks = self.chunks()
        started = perf_counter()
        pool = ThreadPoolExecutor(self.options.concurrency)
        try:
            futures = [pool.submit(self.judge_chunk, chunk) for chunk in chunks]
            for done, future in enumerate(as_completed(futures), start=1):
                future.result()
                progress("judge", done, len(chunks))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after Ctrl-C, closing the judge ends the rest
        results = [future.result() for future in futures]
        first_answers = sum(answer.usage.seconds for result in results for answer in result.answers[:1])
        worked = {"judge": first_answers or 1e-9, "vote": ballot_usage(results).seconds}
        self.stopwatch.share_out(perf_counter() - started, worked)
        return results


def ballot_usage(results: Sequence[ChunkResult]) -> Usage:
    return sum((answer.usage for result in results for answer in result.answers[1:]), Usage())


def _failed(chunk: Presentation, fault: str) -> ChunkResult:
    return ChunkResult(path=chunk.path, symbols=chunk.symbols, prompt_hash=chunk.digest, outcome="failed", detail=fault)
