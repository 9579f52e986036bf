"""Runs a whole trial on one machine: verdicts, then mutants, then attribution."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from time import monotonic
from typing import TypeVar

from msgspec.structs import replace

from scanner.judges.protocol import JudgeStopped
from scanner.scan.loading import Progress, no_progress
from scanner.scan.parallel import map_in_processes
from scanner.trials.engine import BatchInterrupted, Engine
from scanner.trials.figures import TrialReport
from scanner.trials.journal import Journal
from scanner.trials.plan import Batch, batches
from scanner.trials.report import Prices, build_report
from scanner.trials.steps import Attribution, BatchResult, MutantResult
from scanner.trials.verdicts import Row, Spent, Tally

BUILTIN_BATCH_SAMPLES = 25
MODEL_BATCH_VERDICTS = 100  # few, so that a budget is spread over all arms
SAVE_EVERY_SECONDS = 30.0

Step = TypeVar("Step")
Result = TypeVar("Result")


class TrialRun:
    def __init__(
        self, engine: Engine, *, jobs: int = 1, journal: Journal | None = None, progress: Progress = no_progress
    ) -> None:
        self._engine = engine
        self._journal = journal or Journal()
        self._progress = progress
        arms = engine.plan.settings.arms
        self._deterministic = {arm.judge for index, arm in enumerate(arms) if engine.examiner(index).deterministic}
        self._has_model = any(arm.judge not in self._deterministic for arm in arms)
        self._jobs = 1 if self._has_model else jobs  # a budget is shared between threads, not processes
        self.tallies: list[Tally] = []
        self.attributions: list[Attribution] = []
        self.mutants: list[MutantResult] = []
        self.spent: defaultdict[int, Spent] = defaultdict(Spent)
        self.stop: JudgeStopped | None = None

    def run(self, on_rows: Callable[[int, Sequence[Row]], None] = lambda arm, rows: None) -> "TrialRun":
        """`on_rows` is given each batch's arm and rows, which are not kept here."""
        try:
            self._judge(on_rows)
            for results in self._each("mutate", self._mutant, range(len(self._engine.plan.mutants))):
                self.mutants += results
            for attribution in self._each("attribute", self._attribution, [t for t in self.tallies if t.unstable]):
                self.attributions.append(attribution)
        except JudgeStopped as stop:
            self.stop = stop
        else:
            self._journal.clear()
        return self

    def report(self, prices: Prices | None = None) -> TrialReport:
        return build_report(
            self._engine.plan,
            self.tallies,
            deterministic=self._deterministic,
            attributions=self.attributions,
            mutants=self.mutants,
            spent=self.spent,
            prices=prices,
            stopped=str(self.stop or ""),
        )

    def _judge(self, on_rows: Callable[[int, Sequence[Row]], None]) -> None:
        plan = self._engine.plan
        size = MODEL_BATCH_VERDICTS if self._has_model else BUILTIN_BATCH_SAMPLES * plan.settings.repeats
        # All arms of some samples go to one process, which then cuts their chunks only once.
        every, arms = batches(plan, size), len(plan.settings.arms)
        groups = [every[start : start + arms] for start in range(0, len(every), arms)]
        for group, results in zip(groups, self._each("judge", self._batches, groups), strict=False):
            for batch, result in zip(group, results, strict=False):
                self.tallies += result.tallies
                self.spent[batch.arm] += result.spent
                on_rows(batch.arm, result.rows)
                if result.stopped:
                    raise JudgeStopped(result.stopped, misconfigured=result.misconfigured)

    def _each(self, stage: str, work: Callable[[Step], Result], steps: Sequence[Step]) -> Iterator[Result]:
        self._progress(stage, 0, len(steps))
        # The first step builds the edited programs, which forked processes then inherit.
        yield from map(work, steps[:1])
        for done, result in enumerate(map_in_processes(work, steps[1:], self._jobs), start=2):
            self._progress(stage, done, len(steps))
            yield result

    def _batches(self, group: list[Batch]) -> list[BatchResult]:
        results: list[BatchResult] = []
        for batch in group:
            if not results or results[-1].finished:
                results.append(self._batch(batch))
        return results

    def _batch(self, batch: Batch) -> BatchResult:
        step = f"verdicts-{batch.arm}-{batch.start}-{batch.stop}"
        whole = self._journal.get(step, BatchResult) or BatchResult(finished=False)
        whole = replace(whole, stopped="")
        while not whole.finished and not whole.stopped:
            try:
                whole = self._save(step, whole, self._engine.run_batch(batch, whole.rows, _after(SAVE_EVERY_SECONDS)))
            except BatchInterrupted as interrupted:
                self._save(step, whole, interrupted.result)
                raise
        return whole

    def _save(self, step: str, earlier: BatchResult, part: BatchResult) -> BatchResult:
        rows = tuple(sorted(earlier.rows + part.rows, key=lambda row: (row.sample, row.repeat)))
        whole = replace(part, rows=rows, spent=earlier.spent + part.spent, exchanges=())
        if part.rows or part.finished:
            self._journal.put(step, whole)
        return whole

    def _mutant(self, index: int) -> tuple[MutantResult, ...]:
        step = f"mutant-{index}"
        if (results := self._journal.get(step, tuple[MutantResult, ...])) is None:
            self._journal.put(step, results := self._engine.run_mutant(index))
        return results

    def _attribution(self, tally: Tally) -> Attribution:
        step = f"attribution-{tally.arm}-{tally.sample}"
        if (attribution := self._journal.get(step, Attribution)) is None:
            self._journal.put(step, attribution := self._engine.attribute(tally))
        return attribution


def _after(seconds: float) -> Callable[[], bool]:
    deadline = monotonic() + seconds
    return lambda: monotonic() > deadline
