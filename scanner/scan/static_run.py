"""Runs the built-in judge over a whole workspace, on every core."""

from collections import Counter
from collections.abc import Callable
from time import perf_counter

from scanner.context.layout import Layout, Pipeline
from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.model.hashing import digest
from scanner.model.ir import UnitId
from scanner.model.results import UNCUT, ChunkResult
from scanner.scan.cache import Cache
from scanner.scan.loading import Progress
from scanner.scan.parallel import batches, map_in_processes
from scanner.scan.rescan import Ledger, Verdicts, verdicts_of
from scanner.scan.stopwatch import Stopwatch

LEAST_BATCH_SYMBOLS = 150  # fewer are done sooner than a process is started
_WHOLE_FILE = ""  # the baseline knows no symbols


class StaticRun:
    def __init__(
        self,
        workspace: Workspace,
        pipeline: Pipeline,
        layout: Layout,
        judge: BuiltinJudge,
        decide: Callable[[Presentation], ChunkResult],
        cache: Cache | None,
    ) -> None:
        self._workspace = Workspace(workspace.program, for_reading=False)
        self._pipeline: Pipeline = pipeline
        self._layout = layout
        self._judge = judge
        self._decide = decide
        self._cache = cache

    def blank_ledger(self) -> Ledger:
        symbols = (lambda _: [_WHOLE_FILE]) if self._pipeline == "baseline" else self._workspace.anchors
        return {path: dict.fromkeys(symbols(path)) for path in self._workspace.program.modules}

    def fill(
        self, ledger: Ledger, jobs: int, stopwatch: Stopwatch, progress: Progress, meanwhile: Callable[[], None]
    ) -> list[ChunkResult]:
        """Judges what the ledger lacks, and returns all of its results."""
        started = perf_counter()
        pending = [(path, [symbol for symbol, kept in by.items() if not kept]) for path, by in ledger.items()]
        pending = [(path, symbols) for path, symbols in pending if symbols]
        groups = batches(pending, lambda file: len(file[1]), LEAST_BATCH_SYMBOLS, jobs)
        done = len(ledger) - len(pending)
        worked: Counter[str] = Counter()
        if self._cache:
            self._cache.save()
        for files, seconds in map_in_processes(self._judge_files, groups, jobs, meanwhile):
            for path, fresh in files.items():
                ledger[path].update(fresh)
            worked.update(seconds)
            done += len(files)
            progress("judge", done, len(ledger))
        stopwatch.share_out(perf_counter() - started, worked)
        return [result for by in ledger.values() for kept in by.values() if kept for result in kept.results]

    def _judge_files(
        self, files: list[tuple[str, list[str]]]
    ) -> tuple[dict[str, dict[str, Verdicts]], dict[str, float]]:
        stopwatch = Stopwatch()
        fresh = {path: {symbol: self._verdicts(path, symbol, stopwatch) for symbol in todo} for path, todo in files}
        if self._cache:
            self._cache.save()
        return fresh, stopwatch.seconds

    def _verdicts(self, path: str, symbol: str, stopwatch: Stopwatch) -> Verdicts:
        with stopwatch.timing("chunk"):
            if self._is_beyond_doubt(path, symbol):
                return Verdicts((ChunkResult(path=path, symbols=(symbol,), prompt_hash=UNCUT, outcome="judged"),))
            chunks = self._workspace.try_cut(path, symbol or None, self._pipeline, self._layout)
        with stopwatch.timing("judge"):
            results = [self._judged(chunk) for chunk in chunks]
            return verdicts_of(self._workspace.program, chunks, results)

    def _is_beyond_doubt(self, path: str, symbol: str) -> bool:
        if self._pipeline not in ("graph", "vote"):  # without a header, the judge knows less than the program tells
            return False
        reviewed = [UnitId(path, unit.key) for unit in self._workspace.anchors(path)[symbol]]
        try:
            return self._judge.would_find_nothing(self._workspace.program, reviewed)
        except Exception:  # cutting it meets the fault too, and reports it
            return False

    def _judged(self, chunk: Presentation) -> ChunkResult:
        if self._cache is None:
            return self._decide(chunk)
        key = f"verdict:{digest(self._judge.identity, chunk.digest)}"
        result = None if self._cache.was_empty else self._cache.get(key, ChunkResult)
        if result is None:
            result = self._decide(chunk)
            if result.outcome == "judged":
                self._cache.put(key, result)
        return result
