"""The order of a trial's work: every verdict, then the cause of each flip, then the mutants.

The command and the dashboard's jobs both ask `next_round` what is left, have the engine run it, and store the results.
"""

from collections import defaultdict

from msgspec import Struct, field

from scanner.model.results import Outcome
from scanner.trials.plan import Plan
from scanner.trials.steps import Attribution, Batch, Flip, MutantResult, MutantStep, Paid, Step, StepResult
from scanner.trials.verdicts import Spent, Tally

# A model's batches are small, so that a budget is spread over all arms. The built-in judge's cost lies in each sample.
MODEL_BATCH_VERDICTS = 100
BUILTIN_BATCH_VERDICTS = 12_500
BUILTIN_BATCH_SAMPLES = 25


class Results(Struct):
    """What a trial has so far."""

    unfinished: list[Batch] = []
    tallies: list[Tally] = []
    attributions: list[Attribution] = []
    mutants: list[MutantResult] = []
    spent: defaultdict[int, Spent] = field(default_factory=lambda: defaultdict(Spent))  # by each arm's batches
    paid: dict[Step, tuple[Paid, ...]] = {}

    def add(self, step: Step, result: StepResult) -> None:
        self.tallies += result.tallies
        self.attributions += result.attributions
        self.mutants += result.mutants
        self.paid[step] = result.paid
        if isinstance(step, Batch):
            self.spent[step.arm] += result.spent
            if result.finished:
                self.unfinished.remove(step)


def outcomes_to_retry(any_judged: bool) -> tuple[Outcome, ...]:
    """On resuming. An outage is no verdict, nor is a reply that a wrong limit cut off, as it did all others."""
    return ("failed",) if any_judged else ("failed", "truncated")


def batches(plan: Plan, has_model: bool) -> list[Batch]:
    """Arms take turns, so that a trial that is cut short is still paired."""
    verdicts = MODEL_BATCH_VERDICTS if has_model else BUILTIN_BATCH_VERDICTS
    size = max(1, min(BUILTIN_BATCH_SAMPLES, verdicts // plan.settings.repeats))
    return [
        Batch(arm, start, min(start + size, len(plan.samples)))
        for start in range(0, len(plan.samples), size)
        for arm in range(len(plan.settings.arms))
    ]


def next_round(plan: Plan, results: Results, has_model: bool) -> list[list[Step]]:
    """Groups of steps that may run side by side, or none once the trial is done."""
    explained = {(found.arm, found.sample) for found in results.attributions}
    flips = sorted((t.sample, t.arm) for t in results.tallies if t.unstable and (t.arm, t.sample) not in explained)
    mutants = sorted(set(range(len(plan.mutants))) - {result.mutant for result in results.mutants})
    steps: list[Step] = [*results.unfinished]
    steps = steps or [Flip(arm, sample) for sample, arm in flips]
    steps = steps or [MutantStep(index) for index in mutants]
    # All arms of some samples go to one process, which then cuts their chunks only once.
    size = 1 if has_model else len(plan.settings.arms) if results.unfinished else BUILTIN_BATCH_SAMPLES
    return [steps[start : start + size] for start in range(0, len(steps), size)]
