"""A trial's steps, and what they return. Every part converts to and from JSON with msgspec."""

from typing import Literal, get_args

from msgspec import Struct
from msgspec.structs import replace

from scanner.judges.protocol import JudgeStopped
from scanner.model.results import Answer
from scanner.trials.verdicts import Row, Spent, Tally, Verdict

Factor = Literal["boundary", "truncation", "order"]
Cause = Literal["boundary", "truncation", "order", "sampling", "interaction", "unexplained"]

FACTORS: tuple[Factor, ...] = get_args(Factor)
CAUSES: tuple[Cause, ...] = get_args(Cause)


class Batch(Struct, frozen=True, tag="judge"):
    """Every repeat of the samples `start` to `stop`, in one arm."""

    arm: int
    start: int
    stop: int


class Flip(Struct, frozen=True, tag="attribute"):
    arm: int
    sample: int


class MutantStep(Struct, frozen=True, tag="mutate"):
    index: int


Step = Batch | Flip | MutantStep


class Exchange(Struct, frozen=True):
    """One of a model's answers behind a verdict."""

    sample: int
    repeat: int
    answer: Answer


class Paid(Struct, frozen=True):
    """A model's answer that a stop kept out of any result. Its step uses it, once, when it goes on."""

    arm: int
    presentation: str  # its digest
    ballot: int
    answer: Answer


class Example(Struct, frozen=True):
    """One side of a flip."""

    repeat: int
    verdict: Verdict
    conditions: str  # in words
    text: str  # the presentations, secrets masked
    reason: str = ""  # the judge's message, where it flagged the sample on a fresh call


class Swap(Struct, frozen=True):
    """The first side with `factors` taken from the second, judged afresh. With no factor it is the control."""

    factors: tuple[Factor, ...]
    kept: int  # how often the first side's verdict came back
    calls: int
    p_value: float | None  # against the control; None where one answer is certain
    flipped: bool


class Attribution(Struct, frozen=True, kw_only=True):
    arm: int
    sample: int
    cause: Cause
    factors: tuple[Factor, ...] = ()  # the swap that flipped the verdict
    explanation: str
    first: Example
    second: Example
    diff: str  # unified
    swaps: tuple[Swap, ...] = ()
    calls: int = 0
    budget: int = 0
    static: Verdict | None = None  # the static analysis's verdict on the unedited sample
    spent: Spent = Spent()


class MutantResult(Struct, frozen=True):
    arm: int
    mutant: int
    original: Verdict | None  # None where the call failed
    mutated: Verdict | None
    spent: Spent = Spent()


class StepResult(Struct, frozen=True, kw_only=True):
    rows: tuple[Row, ...] = ()  # new ones only
    exchanges: tuple[Exchange, ...] = ()  # empty for a deterministic judge
    tallies: tuple[Tally, ...] = ()  # over old and new rows; final if `finished`
    attributions: tuple[Attribution, ...] = ()
    mutants: tuple[MutantResult, ...] = ()
    spent: Spent = Spent()  # by a batch
    paid: tuple[Paid, ...] = ()  # all that the step holds now; not in `spent`
    finished: bool = True
    stopped: str = ""  # why the judge can take no more requests
    misconfigured: bool = False

    def ended_by(self, stop: JudgeStopped) -> "StepResult":
        return replace(self, finished=False, stopped=str(stop), misconfigured=stop.misconfigured)
