"""Answers outlive a stop in the middle of a verdict, an attribution or a mutant."""

from collections.abc import Iterable
from threading import Lock

from scanner.context.presentation import Presentation
from scanner.judges.protocol import Judge, JudgeStopped
from scanner.model.results import Answer, Usage
from scanner.trials.steps import Paid
from scanner.trials.verdicts import Spent

_taking = Lock()


class Replaying:
    """The judge of one verdict. It takes each answer out of `waiting`, or else asks, and notes all that it gave."""

    deterministic = False

    def __init__(self, judge: Judge, arm: int, waiting: list[Paid]) -> None:
        self.name, self.identity = judge.name, judge.identity
        self.given: list[Paid] = []
        self._judge, self._arm, self._waiting = judge, arm, waiting

    def judge(self, presentation: Presentation, ballot: int = 0) -> Answer:
        key = presentation.digest, ballot
        try:
            answer = self._take(key) or self._judge.judge(presentation, ballot)
        except JudgeStopped as stop:
            self.given += [Paid(self._arm, *key, Answer("failed", usage=stop.usage))] if stop.usage.requests else []
            raise
        self.given.append(Paid(self._arm, *key, answer))
        return answer

    def _take(self, key: tuple[str, int]) -> Answer | None:
        with _taking:
            for index, paid in enumerate(self._waiting):
                if (paid.presentation, paid.ballot) == key and paid.answer.outcome not in ("failed", "truncated"):
                    return self._waiting.pop(index).answer
        return None


def spent_on(paid: Iterable[Paid]) -> Spent:
    return sum((Spent(each.answer.usage, each.answer.usage if each.ballot else Usage()) for each in paid), Spent())
