"""From a view to a verdict, through the same `decide` that a scan uses."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from time import perf_counter
from typing import TypeVar

from msgspec import Struct

from scanner.context.presentation import Presentation
from scanner.judges.builtin import BuiltinJudge
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.judges.vote import decide
from scanner.model.cwe import family_of
from scanner.model.findings import Claim, Family, without_leads
from scanner.model.results import Answer, Outcome, Usage
from scanner.secrets import mask_text
from scanner.trials.paid_answers import Replaying, spent_on
from scanner.trials.steps import Paid
from scanner.trials.verdicts import CLEAN, Row, Spent, Verdict, reduce_verdicts
from scanner.trials.views import View

_MOST_REMEMBERED = 20_000

Tag = TypeVar("Tag")


class Judgement(Struct, frozen=True):
    outcome: Outcome
    verdict: Verdict
    raw: bool
    tokens: int
    seconds: float
    reason: str
    answers: tuple[Answer, ...]  # a model's

    def row(self, sample: int, repeat: int, shown: str) -> Row:
        verdict, reason = (self.verdict.cwe, self.verdict.severity), mask_text(self.reason) if self.answers else ""
        return Row(sample, repeat, self.outcome, *verdict, self.raw, shown, self.tokens, self.seconds, reason)


class _Decision(Struct, frozen=True):
    outcome: Outcome
    accepted: tuple[Claim, ...]
    first: tuple[Claim, ...]
    tokens: int
    seconds: float
    answers: tuple[Answer, ...] = ()


_FAULTY = _Decision("failed", (), (), 0, 0.0)  # the analysis failed on this code; a scan of it names the fault

# What a deterministic judge decided of each presentation, and what that took. The vote cannot sway it, so arms share.
Decisions = dict[tuple[str, str], tuple[_Decision, Spent]]


class ArmJudge:
    """One arm's judge. A deterministic judge's answer is reused for an identical presentation; a model's never is."""

    def __init__(
        self,
        judge: Judge,
        shared: Decisions,
        vote: bool = False,
        static: "ArmJudge | None" = None,
        concurrency: int = 1,
        arm: int = 0,
    ) -> None:
        self.deterministic = judge.deterministic
        self._judge = judge
        self._vote = vote
        self._static = None if isinstance(judge, BuiltinJudge) else static
        self._concurrency = concurrency
        self._shared = shared if isinstance(judge, BuiltinJudge) else {}
        self._decisions: dict[str, _Decision] = {}
        self._judgements: dict[tuple[str, int, Family], Judgement] = {}
        self._spent = Spent()
        self._arm = arm
        self.waiting: list[Paid] = []  # in no verdict yet
        self.used: list[Paid] = []  # in this step's verdicts

    def begin(self, paid: Iterable[Paid]) -> None:
        self.waiting, self.used, self._spent = [each for each in paid if each.arm == self._arm], [], Spent()

    def take_spent(self, finished: bool = True) -> Spent:
        """What was used since the last call. A finished step is charged for the answers that it did not need, too."""
        if finished:
            self._spent += spent_on(self.waiting)
            self.used, self.waiting = self.used + self.waiting, []
        spent, self._spent = self._spent, Spent()
        return spent

    def static_claims(self, presentation: Presentation) -> tuple[Claim, ...] | None:
        return self._static._recall(presentation).accepted if self._static else None

    def read(self, view: View, family: Family) -> Judgement:
        if not self.deterministic:
            return next(self.read_all([(None, view, family)]))[1]
        key = view.digest, hash(view.units), family
        if (judgement := self._judgements.get(key)) is None:
            if len(self._judgements) == _MOST_REMEMBERED:
                self._judgements.clear()
            judgement = self._judgements[key] = _judgement(view, family, [self._recall(p) for p in view.presentations])
        return judgement

    def read_all(self, asked: Iterable[tuple[Tag, View, Family]]) -> Iterator[tuple[Tag, Judgement]]:
        """Judgements in any order. If the judge stops, those in flight still arrive before `JudgeStopped` does."""
        if self.deterministic:
            return ((tag, self.read(view, family)) for tag, view, family in asked)
        return self._read_in_threads(iter(asked))

    def _read_in_threads(self, asked: Iterator[tuple[Tag, View, Family]]) -> Iterator[tuple[Tag, Judgement]]:
        flying: dict[Future[tuple[list[_Decision], Spent]], tuple[Tag, View, Family, Replaying]] = {}
        stop: JudgeStopped | None = None
        broken_off: list[Paid] = []
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            while True:
                while stop is None and len(flying) < self._concurrency and (question := next(asked, None)):
                    shown = [(p, self.static_claims(p)) for p in question[1].presentations]
                    judge = Replaying(self._judge, self._arm, self.waiting)
                    flying[pool.submit(self._decide_all, judge, shown)] = (*question, judge)
                if not flying:
                    break
                for future in wait(flying, return_when=FIRST_COMPLETED).done:
                    tag, view, family, judge = flying.pop(future)
                    try:
                        decisions, spent = future.result()
                    except JudgeStopped as stopped:
                        stop, broken_off = stop or stopped, broken_off + judge.given
                        continue
                    self._spent += spent
                    self.used += judge.given
                    yield tag, _judgement(view, family, decisions)
        finally:
            # After Ctrl-C, threads may be waiting out a rate limit; they wake when the judge is closed.
            pool.shutdown(wait=False, cancel_futures=True)
            self.waiting = [
                *self.waiting,
                *broken_off,
                *(paid for *_, judge in flying.values() for paid in judge.given),
            ]
        if stop:
            raise stop

    def _decide_all(
        self, judge: Judge, shown: list[tuple[Presentation, tuple[Claim, ...] | None]]
    ) -> tuple[list[_Decision], Spent]:
        decisions, total = list[_Decision](), Spent()
        for presentation, static_claims in shown:
            decision, spent = self._decide(judge, presentation, static_claims)
            decisions.append(decision)
            total += spent
            if decision.outcome != "judged":  # there will be no verdict, so the rest would be paid for in vain
                break
        return decisions, total

    def _recall(self, presentation: Presentation) -> _Decision:
        if (decision := self._decisions.get(presentation.digest)) is None:
            if len(self._decisions) == _MOST_REMEMBERED:
                self._decisions.clear()
                self._shared.clear()
            if (key := (self._judge.identity, presentation.digest)) not in self._shared:
                self._shared[key] = self._decide(self._judge, presentation, self.static_claims(presentation))
            decision, spent = self._shared[key]
            self._decisions[presentation.digest] = decision
            self._spent += spent  # each arm is charged as if it ran alone
        return decision

    def _decide(
        self, judge: Judge, presentation: Presentation, static_claims: tuple[Claim, ...] | None
    ) -> tuple[_Decision, Spent]:
        if presentation.fault:
            return _FAULTY, Spent()
        started = perf_counter()
        try:
            result = decide(judge, presentation, vote=self._vote, static_claims=static_claims)
        except Exception:
            if not isinstance(self._judge, BuiltinJudge):
                raise
            return _FAULTY, Spent()
        seconds = max(perf_counter() - started, sum(a.usage.seconds for a in result.answers))  # some may be replayed
        first, *ballots = result.answers
        vote_usage = sum((ballot.usage for ballot in ballots), Usage())
        voting = min(vote_usage.seconds, seconds)
        models = tuple(sorted({answer.model for answer in result.answers if answer.model}))
        spent = Spent(first.usage + vote_usage, vote_usage, {"judge": seconds - voting, "vote": voting}, models)
        accepted = without_leads(tallied.claim for tallied in result.accepted)
        tokens = presentation.tokens * len(result.answers)
        answers = () if self.deterministic else result.answers
        return _Decision(result.outcome, accepted, without_leads(first.claims), tokens, seconds, answers), spent


def _judgement(view: View, family: Family, decisions: list[_Decision]) -> Judgement:
    def counts(claim: Claim) -> bool:
        return claim.site.unit_id in view.units and family_of(claim.cwe) == family

    outcome: Outcome = next((d.outcome for d in decisions if d.outcome != "judged"), "judged")
    reasons = {Verdict(c.cwe, c.severity): c.message for d in decisions for c in d.accepted if counts(c)}
    verdict = reduce_verdicts(reasons) if outcome == "judged" else CLEAN
    return Judgement(
        outcome,
        verdict,
        raw=outcome == "judged" and (verdict.flagged or any(counts(c) for d in decisions for c in d.first)),
        tokens=sum(decision.tokens for decision in decisions),
        seconds=sum(decision.seconds for decision in decisions),
        reason=reasons.get(verdict, ""),
        answers=tuple(answer for decision in decisions for answer in decision.answers),
    )
