"""Finding the cause of a flip by experiment: swap one factor at a time, and judge afresh."""

from collections.abc import Callable
from difflib import unified_diff
from itertools import combinations

from msgspec import Struct

from scanner.trials.arm_judge import ArmJudge, Judgement
from scanner.trials.conditions import Conditions, conditions_of
from scanner.trials.plan import Sample, Settings
from scanner.trials.steps import FACTORS, Attribution, Cause, Example, Factor, Swap
from scanner.trials.verdicts import Count, Tally, Verdict
from scanner.trials.views import View, ViewBuilder

RUNS = 12  # fresh verdicts on each side of a swap
SCREENING_LEAD = 3  # an example is kept, or dropped, once one answer is this far ahead
MOST_SCREENING_RUNS = 9
# A doubtful swap gets a second round. Pocock's bound keeps the two looks together at 2.5%, one-sided.
SIGNIFICANCE = 0.0147
DOUBTFUL = 0.3

_CHANGES: dict[Factor, str] = {
    "boundary": "where the chunks are cut",
    "truncation": "the context budget",
    "order": "the order of the sections",
}


class _Side(Struct, frozen=True):
    repeat: int
    verdict: Verdict
    conditions: Conditions
    view: View
    reason: str


class _Undecided(Exception):
    """The experiment cannot go on. The message says why."""


class Experiment:
    def __init__(
        self, views: ViewBuilder, judge: ArmJudge, settings: Settings, sample: Sample, unstable: Tally
    ) -> None:
        self._views = views
        self._arm = judge
        self._settings = settings
        self._sample = sample
        self._tally = unstable
        self._runs = 1 if judge.deterministic else RUNS
        self._calls = 0
        self._fresh: dict[str, list[list[Verdict]]] = {}
        self._reasons: dict[tuple[str, Verdict], str] = {}
        self._swaps: dict[tuple[Factor, ...], Swap] = {}
        self._usual, self._other = (self._sides(count) for count in unstable.counts[:2])
        self._first, self._second = self._usual[0], self._other[0]

    def run(self) -> Attribution:
        try:
            cause, factors, explanation = self._find_cause()
        except _Undecided as undecided:
            cause, factors, explanation = "unexplained", (), str(undecided)
        first, second = self._shown(self._first), self._shown(self._second)
        names = f"repeat {first.repeat}", f"repeat {second.repeat}"
        return Attribution(
            arm=self._tally.arm,
            sample=self._tally.sample,
            cause=cause,
            factors=factors,
            explanation=explanation,
            first=first,
            second=second,
            diff="\n".join(unified_diff(first.text.split("\n"), second.text.split("\n"), *names, lineterm="")),
            swaps=tuple(self._swaps[factors] for factors in sorted(self._swaps, key=len)),
            calls=self._calls,
            budget=self._settings.attribution_calls,
        )

    def _find_cause(self) -> tuple[Cause, tuple[Factor, ...], str]:
        both = f"{self._first.verdict} and {self._second.verdict}"
        if self._tally.presentations == 1:
            return "sampling", (), f"The same prompt gave both {both}."
        # An example may owe its verdict to noise, and a swap between such a pair would find nothing.
        second = self._reproducible(self._other, lambda verdict: verdict != self._first.verdict)
        first = second and self._reproducible(self._usual, lambda verdict: verdict == self._first.verdict)
        self._first, self._second = first or self._first, second or self._second
        if not first or not second:
            return "sampling", (), f"Judged afresh, the prompts that gave {both} did not give them again."
        differing = tuple(f for f in FACTORS if first.conditions.taking([f], second.conditions) != first.conditions)
        if not differing or not self._swap(differing).flipped:
            return "sampling", (), f"Judged afresh, the prompts that gave {both} differ no more than by chance."
        for size in (1, 2):
            swaps = [self._swap(factors) for factors in combinations(differing, size)]
            if flips := [swap for swap in swaps if swap.flipped]:
                factors = min(flips, key=lambda swap: swap.kept / swap.calls).factors
                changed = " together with ".join(_CHANGES[factor] for factor in factors)
                explanation = f"Changing only {changed} overturned the verdict {first.verdict}."
                return factors[0] if size == 1 else "interaction", factors, explanation
        raise _Undecided("The prompts differ in their verdicts, but no one factor or pair of them is enough.")

    def _sides(self, count: Count) -> list[_Side]:
        met = {repeat: conditions_of(self._settings, self._sample.path, repeat) for repeat in count.examples}
        return [_Side(repeat, count.verdict, c, self._view(c), count.reason) for repeat, c in met.items()]

    def _view(self, conditions: Conditions) -> View:
        return self._views.view(self._sample, self._settings.arms[self._tally.arm].pipeline, conditions)

    def _reproducible(self, sides: list[_Side], wanted: Callable[[Verdict], bool]) -> _Side | None:
        if self._arm.deterministic:
            return sides[0]
        for side in sides:
            lead = runs = 0
            while abs(lead) < SCREENING_LEAD and runs < MOST_SCREENING_RUNS:
                runs += (more := SCREENING_LEAD - abs(lead))
                lead += sum(1 if wanted(verdict) else -1 for verdict in self._judge(side.view, more))
            if lead > 0:
                return side
        return None

    def _swap(self, factors: tuple[Factor, ...]) -> Swap:
        if factors not in self._swaps:
            view = self._view(self._first.conditions.taking(factors, self._second.conditions))
            swap = self._swaps[factors] = self._test(factors, view, rounds=1)
            if swap.p_value is not None and SIGNIFICANCE <= swap.p_value < DOUBTFUL:
                self._swaps[factors] = self._test(factors, view, rounds=2)
        return self._swaps[factors]

    def _test(self, factors: tuple[Factor, ...], view: View, rounds: int) -> Swap:
        control = self._swaps[()] = Swap((), *self._kept(self._first.view, rounds), None, False)
        kept, calls = self._kept(view, rounds)
        if self._arm.deterministic:
            return Swap(factors, kept, calls, None, kept < control.kept)
        from scipy.stats import fisher_exact  # slow to import, and the built-in judge never needs it

        table = [[control.kept, control.calls - control.kept], [kept, calls - kept]]
        p_value = float(fisher_exact(table, alternative="greater").pvalue)
        return Swap(factors, kept, calls, p_value, p_value < SIGNIFICANCE)

    def _kept(self, view: View, rounds: int) -> tuple[int, int]:
        """How often `view` gives the first side's verdict. A swap that changes nothing shown costs nothing."""
        fresh = self._fresh.setdefault(view.digest, [])
        while len(fresh) < rounds:
            fresh.append(self._judge(view, self._runs))
        verdicts = [verdict for one_round in fresh for verdict in one_round]
        if 2 * len(verdicts) <= self._runs * len(fresh):
            raise _Undecided("Too many calls failed to tell the cause.")
        return verdicts.count(self._first.verdict), len(verdicts)

    def _judge(self, view: View, runs: int) -> list[Verdict]:
        if self._calls + runs > self._settings.attribution_calls:
            raise _Undecided(
                f"The budget of {self._settings.attribution_calls} calls ran out before a cause was found."
            )
        self._calls += runs
        judgements: list[Judgement] = [r for _, r in self._arm.read_all([(None, view, self._sample.family)] * runs)]
        judged = [judgement for judgement in judgements if judgement.outcome == "judged"]
        if not judged and runs >= SCREENING_LEAD:
            raise _Undecided("Too many calls failed to tell the cause.")
        self._reasons |= {(view.digest, judgement.verdict): judgement.reason for judgement in judged}
        return [judgement.verdict for judgement in judged]

    def _shown(self, side: _Side) -> Example:
        conditions = side.conditions.describe(self._settings.layout)
        reason = self._reasons.get((side.view.digest, side.verdict)) or side.reason
        return Example(side.repeat, side.verdict, conditions, side.view.text, reason)
