"""Get one completion out of a model, through retries and fallbacks, or a named reason why there is none."""

import random
import re

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.layout import estimate_tokens
from scanner.judges.budget import Budget
from scanner.judges.endpoint import Endpoint
from scanner.judges.faults import Fault, without_rejected_field
from scanner.judges.protocol import JudgeStopped
from scanner.judges.provider import Capabilities, Completion, Prompt
from scanner.judges.spec import JudgeSpec
from scanner.judges.throttle import Throttle
from scanner.model.results import Usage

_MAX_RETRY_AFTER = 120.0
_FAILURES_TO_STOP = 16  # chunks in a row
_FAILURES_TO_STOP_UNANSWERED = 3  # where the server has yet to answer any
_RUNS = re.compile(r"(.)\1{2,}", re.S)
_USUAL_CONTEXTS = (2048, 4096, 8192, 16384, 32768)  # a cut prompt fills one, or half of one plus 2 tokens


class RetryPolicy(Struct, frozen=True, kw_only=True):
    attempts: int = 10  # where 30% of requests fail, six chunks in a million run out of them
    attempts_without_response: int = 3  # for timeouts, which may be billed, and a server that never answered
    first_wait: float = 0.25
    longest_wait: float = 4.0
    longest_rate_limit_wait: float = 30.0


class FinalAttempt(Struct, frozen=True):
    completion: Completion
    usage: Usage  # of every attempt
    capabilities: Capabilities


class ServerState:
    """What has been learnt about a server. It may outlive one client."""

    def __init__(self) -> None:
        self.capabilities: Capabilities | None = None  # the last that it answered with
        self.has_finished_a_reply = False
        self.cut_off_in_a_row = 0
        self.throttle = Throttle()


class Client:
    def __init__(self, spec: JudgeSpec, budget: Budget, retries: RetryPolicy, state: ServerState) -> None:
        self.endpoint = Endpoint(spec, budget, state.throttle)
        self._retries = retries
        self._state = state
        self._failures_in_a_row = 0

    def ask(self, prompt: Prompt) -> FinalAttempt:
        spec = self.endpoint.spec
        server = self._state.capabilities or self.endpoint.provider.full_capabilities(spec)
        usage, failures, silences = Usage(), 0, 0
        try:
            while True:
                attempt = self.endpoint.send(prompt, server)
                result, usage = attempt.result, usage + attempt.usage
                if isinstance(result, Completion):
                    self._note(result, server)
                    return FinalAttempt(_explained(result, prompt, server.reply_limit(spec)), usage, server)
                self._stop_if_hopeless(result)
                if result.kind in ("rejected", "too_long") and (plainer := self._plainer(result, server)):
                    server = plainer
                    continue
                failures += 1
                silences += result.kind == "timeout" or (result.kind == "unreachable" and not self._state.capabilities)
                exhausted = failures >= self._retries.attempts or silences >= self._retries.attempts_without_response
                if exhausted or result.kind in ("rejected", "too_long", "refused", "forbidden", "final"):
                    return FinalAttempt(self._give_up(result), usage, server)
                self.endpoint.pause(self._wait(result, failures))
        except JudgeStopped as stop:
            stop.usage += usage
            raise

    def _note(self, completion: Completion, server: Capabilities) -> None:
        state, cut_off = self._state, completion.outcome == "truncated"
        state.capabilities, self._failures_in_a_row = server, 0
        state.has_finished_a_reply |= completion.outcome == "judged"
        state.cut_off_in_a_row = state.cut_off_in_a_row + 1 if cut_off else 0
        if state.cut_off_in_a_row >= (
            _FAILURES_TO_STOP if state.has_finished_a_reply else _FAILURES_TO_STOP_UNANSWERED
        ):
            self.endpoint.stop(
                f"reply after reply is cut off at {server.reply_limit(self.endpoint.spec):,} tokens, thinking "
                "included: lower the effort (--effort), or allow a longer reply (--max-tokens)"
            )

    def _plainer(self, fault: Fault, server: Capabilities) -> Capabilities | None:
        """A server that names no field is most likely refusing the schema, unless it has taken it before."""
        provider = self.endpoint.provider
        if named := without_rejected_field(fault, server, self.endpoint.spec, provider):
            return named
        known = server == self._state.capabilities or fault.kind != "rejected"
        return None if known else provider.plainer_format(server)

    def _stop_if_hopeless(self, fault: Fault) -> None:
        spec = self.endpoint.spec
        causes = {
            "key": f"the server refused the key in {spec.key_name}",
            "model": f"the server at {self.endpoint.url} does not serve the model {spec.model}",
            "quota": "the account's quota or credit is used up",
        }
        if not self._state.capabilities:
            causes["forbidden"] = causes["key"]
        if fault.kind in causes:
            raise self.endpoint.stop(f"{causes[fault.kind]} ({fault.detail})", misconfigured=True)
        if fault.kind == "rate_limit" and (fault.wait or 0) > _MAX_RETRY_AFTER:
            raise self.endpoint.stop(f"the server asks for a wait of {fault.wait:,.0f} s ({fault.detail})")

    def _give_up(self, fault: Fault) -> Completion:
        if fault.kind in ("too_long", "refused", "forbidden"):
            return Completion(outcome="too_long" if fault.kind == "too_long" else "refused", detail=fault.detail)
        # A chunk that the server always rejects says nothing about the others, once some have been answered.
        if not (self._state.capabilities and fault.kind in ("rejected", "final")):
            self._failures_in_a_row += 1
        if self._failures_in_a_row >= (_FAILURES_TO_STOP if self._state.capabilities else _FAILURES_TO_STOP_UNANSWERED):
            self.endpoint.stop(f"the server at {self.endpoint.url} keeps failing ({fault.detail})")
        return Completion(outcome="failed", detail=fault.detail)

    def _wait(self, fault: Fault, failures: int) -> float:
        retries = self._retries
        if fault.wait is not None:
            return min(fault.wait, _MAX_RETRY_AFTER) + random.uniform(0, retries.first_wait)
        longest = retries.longest_rate_limit_wait if fault.kind == "rate_limit" else retries.longest_wait
        return min(retries.first_wait * 2.0 ** (failures - 1), longest) * random.uniform(0.5, 1)


def _explained(completion: Completion, prompt: Prompt, max_tokens: int) -> Completion:
    if _was_cut(prompt, completion.usage.tokens_in):
        detail = f"the server read only {completion.usage.tokens_in:,} tokens of the prompt: raise its context size"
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


def _was_cut(prompt: Prompt, tokens_read: int) -> bool:
    """Some servers drop what does not fit and answer as usual. Their own count of the prompt is the only sign."""
    # Indentation and rules of dashes make few tokens, so runs are shortened before the estimate.
    sent = estimate_tokens(len(prompt.instructions) + len(_RUNS.sub(r"\1\1", prompt.material)))
    fills_a_context = any(abs(tokens_read - size) <= 4 for size in _USUAL_CONTEXTS)
    return 0 < tokens_read < sent * (0.8 if fills_a_context else 0.5)
