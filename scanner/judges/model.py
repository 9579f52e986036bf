"""A language model as a judge."""

from collections.abc import Callable
from threading import Condition
from typing import Self

from msgspec.structs import replace

from scanner.context.presentation import Presentation
from scanner.judges.answers import answer_from, recall
from scanner.judges.budget import Budget, LocalBudget
from scanner.judges.cache import Exchange, VerdictCache, verdict_key
from scanner.judges.client import Client, RetryPolicy, ServerState
from scanner.judges.prompt import INSTRUCTIONS, material_text, prompt_text, reply_schema
from scanner.judges.protocol import JudgeStopped
from scanner.judges.provider import Prompt
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Answer, Usage

READINGS = 3  # how often a prompt is sent before its replies are called unparseable

Recorder = Callable[[Presentation, int, Exchange, bool], None]  # presentation, ballot, exchange, whether cached


class ModelJudge:
    deterministic = False

    def __init__(
        self,
        spec: JudgeSpec,
        budget: Budget | None = None,
        cache: VerdictCache | None = None,
        *,
        record: Recorder | None = None,
        retries: RetryPolicy | None = None,
        state: ServerState | None = None,
    ) -> None:
        self.name = spec.name
        self.identity = spec.identity
        self.client = Client(spec, budget or LocalBudget(), retries or RetryPolicy(), state or ServerState())
        self._spec = spec
        self._cache = cache
        self._record: Recorder = record or (lambda *_: None)
        self._calls = 0
        self._idle = Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.client.endpoint.close()

    def judge(self, presentation: Presentation, ballot: int = 0) -> Answer:
        with self._idle:
            self._calls += 1
        try:
            return self._recall_or_ask(presentation, ballot)
        finally:
            with self._idle:
                self._calls -= 1
                self._idle.notify_all()

    def drain(self, seconds: float) -> None:
        """Send nothing more, and give the replies that are on their way this long to arrive."""
        self.client.endpoint.stop("the run has ended")
        with self._idle:
            self._idle.wait_for(lambda: not self._calls, seconds)

    def _recall_or_ask(self, presentation: Presentation, ballot: int) -> Answer:
        if known := recall(self._cache, self._spec, presentation, ballot):
            answer, exchange = known
            self._record(presentation, ballot, exchange, True)
            return answer
        usage = Usage()
        for _ in range(READINGS):
            try:
                answer = self.judge_once(presentation, ballot)
            except JudgeStopped as stop:
                stop.usage += usage
                raise
            usage += answer.usage
            if answer.outcome != "unparseable":
                break
        return replace(answer, usage=usage)

    def judge_once(self, presentation: Presentation, ballot: int = 0) -> Answer:
        exchange = self._ask(presentation)
        answer = answer_from(exchange, presentation)
        if self._cache and answer.outcome == "judged":
            self._cache.put(verdict_key(self.identity, exchange.prompt, ballot), exchange)
        self._record(presentation, ballot, replace(exchange, outcome=answer.outcome, detail=answer.detail), False)
        return answer

    def _ask(self, presentation: Presentation) -> Exchange:
        schema = reply_schema(presentation, tight=self._spec.tight_schema)
        asked = self.client.ask(Prompt(INSTRUCTIONS, material_text(presentation), schema))
        return Exchange(
            judge=self.name,
            settings=self.client.endpoint.settings(asked.capabilities),
            prompt=prompt_text(presentation),
            reply=asked.completion.text,
            model=asked.completion.model,
            outcome=asked.completion.outcome,
            detail=asked.completion.detail,
            usage=asked.usage,
        )
