"""Get one completion out of a model, through retries and fallbacks, or a named reason why there is none."""

import random
import re

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.layout import estimate_tokens
from scanner.judges.budget import Budget
from scanner.judges.endpoint import Endpoint
from scanner.judges.faults import Fault, without_what_was_named
from scanner.judges.provider import Completion, Dialect, Question
from scanner.judges.spec import JudgeSpec
from scanner.judges.throttle import Throttle
from scanner.model.results import Usage

_MAX_RETRY_AFTER = 120.0
_FAILURES_TO_STOP = 16  # chunks in a row
_FAILURES_TO_STOP_UNANSWERED = 3  # where the server has yet to answer any
_RUNS = re.compile(r"(.)\1{2,}", re.S)
_USUAL_CONTEXTS = (2048, 4096, 8192, 16384, 32768)


class Patience(Struct, frozen=True, kw_only=True):
    attempts: int = 10  # where 30% of requests fail, six chunks in a million run out of them
    attempts_without_response: int = 3  # for timeouts, which may be billed, and a server that never answered
    first_wait: float = 0.25
    longest_wait: float = 4.0
    longest_rate_limit_wait: float = 30.0


class Asked(Struct, frozen=True):
    completion: Completion
    usage: Usage  # of every attempt
    dialect: Dialect


class Rapport:
    """What has been learnt about a server. It may outlive one client."""

    def __init__(self) -> None:
        self.dialect: Dialect | None = None  # the last that it answered in
        self.throttle = Throttle()


class Client:
    def __init__(self, spec: JudgeSpec, budget: Budget, patience: Patience, rapport: Rapport) -> None:
        self.endpoint = Endpoint(spec, budget, rapport.throttle)
        self._patience = patience
        self._rapport = rapport
        self._failures_in_a_row = 0

    def ask(self, question: Question) -> Asked:
        dialect = self._rapport.dialect or self.endpoint.provider.first_dialect(self.endpoint.spec)
        usage, failures, silences = Usage(), 0, 0
        while True:
            attempt = self.endpoint.send(question, dialect)
            result, usage = attempt.result, usage + attempt.usage
            if isinstance(result, Completion):
                self._rapport.dialect, self._failures_in_a_row = dialect, 0
                return Asked(_explained(result, question, self.endpoint.spec.max_tokens), usage, dialect)
            self._stop_if_hopeless(result)
            if result.kind == "rejected" and (plainer := self._plainer(result, dialect)):
                dialect = plainer
                continue
            failures += 1
            silences += result.kind == "timeout" or (result.kind == "unreachable" and not self._rapport.dialect)
            exhausted = failures >= self._patience.attempts or silences >= self._patience.attempts_without_response
            if exhausted or result.kind in ("rejected", "too_long", "refused", "final"):
                return Asked(self._give_up(result), usage, dialect)
            self.endpoint.pause(self._wait(result, failures))

    def _plainer(self, fault: Fault, dialect: Dialect) -> Dialect | None:
        """A server that names no field is most likely refusing the schema, unless it has taken it before."""
        provider = self.endpoint.provider
        if named := without_what_was_named(fault, dialect, self.endpoint.spec, provider):
            return named
        return None if dialect == self._rapport.dialect else provider.plainer_format(dialect)

    def _stop_if_hopeless(self, fault: Fault) -> None:
        spec = self.endpoint.spec
        causes = {
            "key": f"the server refused the key in {spec.key_name}",
            "model": f"the server at {self.endpoint.url} does not serve the model {spec.model}",
            "quota": "the account's quota or credit is used up",
        }
        if fault.kind in causes:
            raise self.endpoint.stop(f"{causes[fault.kind]} ({fault.detail})", misconfigured=True)
        if fault.kind == "rate_limit" and (fault.wait or 0) > _MAX_RETRY_AFTER:
            raise self.endpoint.stop(f"the server asks for a wait of {fault.wait:,.0f} s ({fault.detail})")

    def _give_up(self, fault: Fault) -> Completion:
        if fault.kind == "too_long" or fault.kind == "refused":
            return Completion(outcome=fault.kind, detail=fault.detail)
        # A chunk that the server always rejects says nothing about the others, once some have been answered.
        if not (self._rapport.dialect and fault.kind in ("rejected", "final")):
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= (_FAILURES_TO_STOP if self._rapport.dialect else _FAILURES_TO_STOP_UNANSWERED):
            self.endpoint.stop(f"the server at {self.endpoint.url} keeps failing ({fault.detail})")
        return Completion(outcome="failed", detail=fault.detail)

    def _wait(self, fault: Fault, failures: int) -> float:
        patience = self._patience
        if fault.wait is not None:
            return min(fault.wait, _MAX_RETRY_AFTER) + random.uniform(0, patience.first_wait)
        longest = patience.longest_rate_limit_wait if fault.kind == "rate_limit" else patience.longest_wait
        return min(patience.first_wait * 2.0 ** (failures - 1), longest) * random.uniform(0.5, 1)


def _explained(completion: Completion, question: Question, max_tokens: int) -> Completion:
    if _was_cut(question, completion.tokens_in):
        detail = f"the server read only {completion.tokens_in:,} tokens of the prompt: raise its context size"
        return replace(completion, outcome="too_long", detail=detail)
    causes = {
        "truncated": f"the reply was cut short, with a limit of {max_tokens:,} tokens",
        "refused": "the model refused",
        "too_long": "the prompt and the reply do not fit the model's context",
        "unparseable": "the server sent no readable reply",
        "failed": "the server gave up",
    }
    cause = causes.get(completion.outcome)
    return replace(completion, detail=f"{cause} ({completion.detail})" if cause else "")


def _was_cut(question: Question, tokens_read: int) -> bool:
    """Some servers drop what does not fit and answer as usual. Their own count of the prompt is the only sign."""
    # Indentation and rules of dashes make few tokens, so runs are shortened before the estimate.
    sent = estimate_tokens(len(question.instructions) + len(_RUNS.sub(r"\1\1", question.material)))
    fills_a_context = any(size - 4 <= tokens_read <= size for size in _USUAL_CONTEXTS)
    return 0 < tokens_read < sent * (0.8 if fills_a_context else 0.5)
