"""Runs a plan's steps. A step's result depends on the plan and the judge alone, not on what ran before it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from time import perf_counter

from msgspec.structs import replace

from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.model.errors import InputError
from scanner.model.findings import Family
from scanner.sources.snapshot import Snapshot
from scanner.trials.arm_judge import ArmJudge, Decisions, Judgement
from scanner.trials.attribution import Experiment
from scanner.trials.conditions import UNCHANGED, conditions_of
from scanner.trials.early_stop import SETTLED_AFTER, is_settled
from scanner.trials.mutation import mutate
from scanner.trials.plan import Plan
from scanner.trials.steps import Attribution, Batch, Exchange, Flip, MutantResult, Paid, Step, StepResult
from scanner.trials.verdicts import Row, Spent, Tally, Verdict, tally
from scanner.trials.views import View, ViewBuilder, units_of, view_of


class StepInterrupted(KeyboardInterrupt):
    """Ctrl-C in the middle of a step. `result` keeps what was already paid for."""

    def __init__(self, result: StepResult) -> None:
        self.result = result


class Engine:
    """Keep one for a whole trial, since it remembers the edited programs. Call it from one thread at a time."""

    def __init__(
        self, plan: Plan, snapshot: Snapshot, workspace: Workspace, judges: Mapping[str, Judge], concurrency: int = 8
    ) -> None:
        self.plan = plan
        self.judges: dict[int, ArmJudge] = {}
        self._snapshot = snapshot
        self._workspace = workspace
        self._concurrency = concurrency
        self._views = ViewBuilder(snapshot, workspace, plan.settings)
        self._decisions: Decisions = {}
        self._static = ArmJudge(BuiltinJudge(workspace.program.rules), self._decisions)
        self.use_judges(judges)

    def use_judges(self, judges: Mapping[str, Judge]) -> None:
        """Replace judges, as a job must that opens its own connection to a model."""
        for index, arm in enumerate(self.plan.settings.arms):
            if (judge := judges.get(arm.judge)) is None:
                continue
            if arm.pipeline == "ceiling" and not judge.deterministic:
                raise InputError(f"the ceiling has no size limit, so only the built-in judge takes it, not {arm.judge}")
            vote = arm.pipeline == "vote"
            self.judges[index] = ArmJudge(judge, self._decisions, vote, self._static, self._concurrency, index)

    def run(
        self,
        step: Step,
        done: Iterable[Row] = (),
        tallies: Iterable[Tally] = (),
        pause: Callable[[], bool] = bool,
        paid: Sequence[Paid] = (),
    ) -> StepResult:
        """A batch judges the repeats that `done` lacks, until `pause` turns true. A flip's tally is among `tallies`."""
        for judge in self.judges.values():
            judge.begin(paid)
        if isinstance(step, Batch):
            return self._judge(step, done, pause)
        try:
            if isinstance(step, Flip):
                unstable = next(t for t in tallies if (t.arm, t.sample) == (step.arm, step.sample))
                return StepResult(attributions=(self._attribute(unstable),))
            return StepResult(mutants=tuple(self._judge_mutant(step.index)))
        except JudgeStopped as stop:
            return self._unfinished().ended_by(stop)
        except KeyboardInterrupt:
            raise StepInterrupted(self._unfinished()) from None

    def _unfinished(self) -> StepResult:
        """An attribution or a mutant starts again, with every answer that it had."""
        return StepResult(
            paid=tuple(p for judge in self.judges.values() for p in judge.used + judge.waiting), finished=False
        )

    def view(self, arm: int, sample: int, repeat: int) -> View:
        shown, settings = self.plan.samples[sample], self.plan.settings
        return self._views.view(shown, settings.arms[arm].pipeline, conditions_of(settings, shown.path, repeat))

    def _judge(self, batch: Batch, done: Iterable[Row], pause: Callable[[], bool]) -> StepResult:
        settings, judge = self.plan.settings, self.judges[batch.arm]
        rows: dict[int, dict[int, Row]] = {sample: {} for sample in range(batch.start, batch.stop)}
        for row in done:
            rows[row.sample][row.repeat] = row
        new: list[Row] = []
        exchanges: list[Exchange] = []
        cutting = 0.0

        def missing(repeats: int) -> Iterator[tuple[int, int]]:
            unsettled = (sample for sample, own in rows.items() if not (settings.early_stop and is_settled(own)))
            return ((sample, r) for sample in unsettled for r in range(repeats) if r not in rows[sample])

        def questions(repeats: int) -> Iterator[tuple[tuple[int, int, str], View, Family]]:
            nonlocal cutting
            for asked, (sample, repeat) in enumerate(missing(repeats), len(new)):
                if asked and pause():  # every call makes some progress, however soon it is paused
                    return
                started = perf_counter()
                view = self.view(batch.arm, sample, repeat)
                cutting += perf_counter() - started
                yield (sample, repeat, view.digest), view, self.plan.samples[sample].family

        def result() -> StepResult:
            finished = not any(missing(settings.repeats))
            return StepResult(
                rows=tuple(sorted(new, key=lambda row: (row.sample, row.repeat))),
                exchanges=tuple(exchanges),
                tallies=tuple(tally(batch.arm, sample, list(own.values())) for sample, own in rows.items() if own),
                spent=Spent(seconds={"chunk": cutting}) + judge.take_spent(finished),
                paid=tuple(judge.waiting),
                finished=finished,
            )

        try:
            for repeats in (min(SETTLED_AFTER, settings.repeats),) * settings.early_stop + (settings.repeats,):
                for (sample, repeat, shown), judgement in judge.read_all(questions(repeats)):
                    rows[sample][repeat] = row = judgement.row(sample, repeat, shown)
                    new.append(row)
                    exchanges += [Exchange(sample, repeat, answer) for answer in judgement.answers]
        except JudgeStopped as stop:
            return result().ended_by(stop)
        except KeyboardInterrupt:
            raise StepInterrupted(result()) from None
        return result()

    def _attribute(self, unstable: Tally) -> Attribution:
        sample, judge, started = self.plan.samples[unstable.sample], self.judges[unstable.arm], perf_counter()
        attribution = Experiment(self._views, judge, self.plan.settings, sample, unstable).run()
        spent = replace(judge.take_spent(), seconds={"attribution": perf_counter() - started})
        static = self._static.read(self._views.view(sample, "graph", UNCHANGED), sample.family)
        return replace(attribution, static=_verdict(static), spent=spent)

    def _judge_mutant(self, index: int) -> Iterator[MutantResult]:
        """The original and the mutant, each judged once in every arm."""
        mutant, settings = self.plan.mutants[index], self.plan.settings
        sample = self.plan.samples[mutant.sample]
        mutation = mutate(self._snapshot, self._workspace.program, sample, mutant.kind)
        assert mutation is not None, "the plan holds only mutants that can be made"
        mutated = self._workspace.with_modules(mutation.modules)
        original_units = units_of(self._workspace.program.modules[sample.path], sample.symbol)
        for number, arm in enumerate(settings.arms):
            started, judge = perf_counter(), self.judges[number]
            layout = UNCHANGED.layout(settings.layout, arm.pipeline)
            before = judge.read(view_of(self._workspace, original_units, arm.pipeline, layout), sample.family)
            after = judge.read(view_of(mutated, mutation.units, arm.pipeline, layout), sample.family)
            spent = replace(judge.take_spent(), seconds={"mutation": perf_counter() - started})
            yield MutantResult(number, index, _verdict(before), _verdict(after), spent)


def _verdict(judgement: Judgement) -> Verdict | None:
    return judgement.verdict if judgement.outcome == "judged" else None
