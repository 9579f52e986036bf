"""Runs a plan's steps. A step's result depends on the plan and the judge alone, not on what ran before it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from time import perf_counter

from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.model.errors import InputError
from scanner.model.findings import Family
from scanner.sources.snapshot import Snapshot
from scanner.trials.attribution import Experiment
from scanner.trials.conditions import UNCHANGED, conditions_of
from scanner.trials.early_stop import SETTLED_AFTER, is_settled
from scanner.trials.examiner import Decisions, Examiner, Reading
from scanner.trials.mutation import mutate
from scanner.trials.plan import Batch, Plan
from scanner.trials.steps import Attribution, BatchResult, Exchange, MutantResult
from scanner.trials.verdicts import Row, Spent, Tally, Verdict, tally
from scanner.trials.views import Stage, View, units_of, view_of


class BatchInterrupted(KeyboardInterrupt):
    """Ctrl-C in the middle of a batch. `result` keeps what was already paid for."""

    def __init__(self, result: BatchResult) -> None:
        super().__init__()
        self.result = result


class Engine:
    """Keep one for a whole trial, since it remembers the edited programs. Call it from one thread at a time."""

    def __init__(
        self, plan: Plan, snapshot: Snapshot, workspace: Workspace, judges: Mapping[str, Judge], concurrency: int = 8
    ) -> None:
        self.plan = plan
        self._snapshot = snapshot
        self._workspace = workspace
        self._concurrency = concurrency
        self._stage = Stage(snapshot, workspace, plan.settings)
        static = BuiltinJudge(workspace.program.rules)
        self._decisions: dict[str, Decisions] = {static.identity: {}}
        self._static = Examiner(static, vote=False, shared=self._decisions[static.identity])
        self._examiners: dict[int, Examiner] = {}
        self._judges: dict[str, Judge] = {}
        self.use_judges(judges)

    def use_judges(self, judges: Mapping[str, Judge]) -> None:
        """Replace judges, as a job must that opens its own connection to a model."""
        for index, arm in enumerate(self.plan.settings.arms):
            judge = judges.get(arm.judge)
            if judge is None or judge is self._judges.get(arm.judge):
                continue
            if arm.pipeline == "ceiling" and not judge.deterministic:
                raise InputError(f"the ceiling has no size limit, so only the built-in judge takes it, not {arm.judge}")
            self._examiners[index] = Examiner(
                judge,
                vote=arm.pipeline == "vote",
                static=self._static,
                concurrency=self._concurrency,
                shared=self._decisions.setdefault(judge.identity, {}),
            )
        self._judges |= judges

    def run_batch(self, batch: Batch, done: Iterable[Row] = (), pause: Callable[[], bool] | None = None) -> BatchResult:
        """Judge the repeats that `done` lacks, until `pause` turns true or the judge stops."""
        settings = self.plan.settings
        work = _Work(self, batch.arm, range(batch.start, batch.stop), done, pause)
        if settings.early_stop and settings.repeats > SETTLED_AFTER:
            work.judge(work.rows, range(SETTLED_AFTER))
            work.judge([s for s, rows in work.rows.items() if not is_settled(rows)], range(settings.repeats))
        else:
            work.judge(work.rows, range(settings.repeats))
        return work.result()

    def attribute(self, unstable: Tally) -> Attribution:
        sample, examiner = self.plan.samples[unstable.sample], self._examiners[unstable.arm]
        started = perf_counter()
        attribution = Experiment(self._stage, examiner, self.plan.settings, sample, unstable).run()
        spent = replace(examiner.take_spent(), seconds={"attribution": perf_counter() - started})
        static = self._static.read(self._stage.view(sample, "graph", UNCHANGED), sample.family)
        return replace(attribution, static=_verdict(static), spent=spent)

    def run_mutant(self, index: int) -> tuple[MutantResult, ...]:
        """The original and the mutant, each judged once in every arm."""
        mutant, settings = self.plan.mutants[index], self.plan.settings
        sample = self.plan.samples[mutant.sample]
        mutation = mutate(self._snapshot, self._workspace.program, sample, mutant.kind)
        assert mutation is not None, "the plan holds only mutants that can be made"
        mutated = self._workspace.with_modules(mutation.modules)
        original_units = units_of(self._workspace.program.modules[sample.path], sample.symbol)
        results = []
        for number, arm in enumerate(settings.arms):
            started, examiner = perf_counter(), self._examiners[number]
            layout = UNCHANGED.layout(settings.layout, arm.pipeline)
            before = examiner.read(view_of(self._workspace, original_units, arm.pipeline, layout), sample.family)
            after = examiner.read(view_of(mutated, mutation.units, arm.pipeline, layout), sample.family)
            spent = replace(examiner.take_spent(), seconds={"mutation": perf_counter() - started})
            results.append(MutantResult(number, index, _verdict(before), _verdict(after), spent))
        return tuple(results)

    def view(self, arm: int, sample: int, repeat: int) -> View:
        shown, settings = self.plan.samples[sample], self.plan.settings
        return self._stage.view(shown, settings.arms[arm].pipeline, conditions_of(settings, shown.path, repeat))

    def presentations(self, arm: int, sample: int, repeat: int) -> tuple[Presentation, ...]:
        return self.view(arm, sample, repeat).presentations

    def examiner(self, arm: int) -> Examiner:
        return self._examiners[arm]


class _Work:
    """The rows of some samples in one arm, as they come in."""

    def __init__(
        self, engine: Engine, arm: int, samples: Iterable[int], done: Iterable[Row], pause: Callable[[], bool] | None
    ) -> None:
        self._engine = engine
        self._arm = arm
        self._pause = pause
        self.rows: dict[int, dict[int, Row]] = {sample: {} for sample in samples}
        for row in done:
            self.rows[row.sample][row.repeat] = row
        self._new: list[Row] = []
        self._exchanges: list[Exchange] = []
        self._cutting = 0.0
        self._paused = False
        self._stop: JudgeStopped | None = None

    def judge(self, samples: Iterable[int], repeats: range) -> None:
        if self._paused or self._stop:
            return
        readings = self._engine.examiner(self._arm).read_all(self._questions(samples, repeats))
        try:
            for (sample, repeat, shown), reading in readings:
                cwe, severity = reading.verdict.cwe, reading.verdict.severity
                row = Row(
                    sample, repeat, reading.outcome, cwe, severity, reading.raw, shown, reading.tokens, reading.seconds
                )
                self.rows[sample][repeat] = row
                self._new.append(row)
                for answer in reading.answers:
                    self._exchanges.append(Exchange(sample, repeat, answer))
        except JudgeStopped as stop:
            self._stop = stop
        except KeyboardInterrupt:
            self._paused = True
            raise BatchInterrupted(self.result()) from None

    def _questions(self, samples: Iterable[int], repeats: range) -> Iterator[tuple[tuple[int, int, str], View, Family]]:
        asked = bool(self._new)  # every call makes some progress, however soon it is paused
        for sample in samples:
            family, rows = self._engine.plan.samples[sample].family, self.rows[sample]
            for repeat in repeats:
                if repeat in rows:
                    continue
                if asked and self._pause and self._pause():
                    self._paused = True
                    return
                asked, started = True, perf_counter()
                view = self._engine.view(self._arm, sample, repeat)
                self._cutting += perf_counter() - started
                yield (sample, repeat, view.digest), view, family

    def result(self) -> BatchResult:
        started = perf_counter()
        tallies = tuple(tally(self._arm, sample, list(rows.values())) for sample, rows in self.rows.items() if rows)
        own = Spent(seconds={"chunk": self._cutting, "postprocess": perf_counter() - started})
        return BatchResult(
            rows=tuple(sorted(self._new, key=lambda row: (row.sample, row.repeat))),
            tallies=tallies,
            spent=own + self._engine.examiner(self._arm).take_spent(),
            finished=not (self._paused or self._stop),
            stopped=str(self._stop or ""),
            misconfigured=bool(self._stop and self._stop.misconfigured),
            exchanges=tuple(self._exchanges),
        )


def _verdict(reading: Reading) -> Verdict | None:
    return reading.verdict if reading.outcome == "judged" else None
