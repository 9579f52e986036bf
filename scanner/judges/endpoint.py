"""One paid request to a model: within the budget and the throttle, and with the key kept out of what comes back."""

import json
import os
import time
from threading import Event

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.layout import estimate_tokens
from scanner.judges.budget import Budget
from scanner.judges.faults import Fault, fault_of
from scanner.judges.protocol import JudgeStopped
from scanner.judges.provider import Capabilities, Completion, Prompt, provider_of, sampling_fields
from scanner.judges.reply import storable
from scanner.judges.spec import PROVIDER_ADDRESSES, JudgeSpec
from scanner.judges.throttle import Throttle
from scanner.judges.transport import NoResponse, Response, Transport
from scanner.model.results import Usage

_FRAMING_TOKENS = 500  # an allowance for what a server adds: a chat template, its own words about the schema
_SHORTEST_SECRET_KEY = 8  # local servers are given keys such as "x", which are no secret and occur in any text
_MAX_DETAIL_CHARACTERS = 300
_MAX_MODEL_CHARACTERS = 200


class Attempt(Struct, frozen=True):
    result: Completion | Fault
    usage: Usage


class Endpoint:
    def __init__(self, spec: JudgeSpec, budget: Budget, throttle: Throttle) -> None:
        self.spec = spec
        self.provider = provider_of(spec)
        self.url = self.provider.url(spec)
        self._throttle = throttle
        self._budget = budget
        self._key = os.environ.get(spec.key_name, "").strip()
        self._transport = Transport(self.url, spec.timeout, use_proxies=not spec.on_loopback)
        self._longest_billed = 0  # some servers let a model think beyond the reply's limit
        self._stopped = Event()
        self._stop: JudgeStopped | None = None

    def send(self, prompt: Prompt, server: Capabilities) -> Attempt:
        self._check_key()
        body = self.provider.body(self.spec, prompt, server)
        worst_cost = self._worst_cost(prompt, server)
        with self._throttle.slot() as turn:
            self._raise_if_stopped()
            ticket = self._budget.reserve(worst_cost)
            cost, usage = 0.0, Usage()
            try:
                self._raise_if_stopped()  # the budget may have kept this thread waiting
                cost, started = worst_cost, time.perf_counter()
                response = self._transport.post(body, self.provider.headers(self.spec, self._key))
                result = self._read(response)
                usage = replace(_usage(prompt, result), seconds=time.perf_counter() - started)
                cost = self._cost(response, result, worst_cost, server)
                self._longest_billed = max(self._longest_billed, usage.tokens_out)
            finally:
                self._budget.settle(ticket, cost, usage)
            if isinstance(result, Completion):
                self._throttle.speed_up()
            elif result.kind == "rate_limit":
                self._throttle.slow_down(turn)
        return Attempt(result, usage)

    def settings(self, server: Capabilities) -> str:
        sent = {"reply_format": server.reply_format, "max_tokens": server.reply_limit(self.spec)}
        return json.dumps(sent | sampling_fields(self.spec, server), sort_keys=True)

    def pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self._raise_if_stopped()

    def stop(self, cause: str, *, misconfigured: bool = False) -> JudgeStopped:
        """Send nothing more, and wake every thread that waits to retry. The first cause is the one that is kept."""
        self._stop = self._stop or JudgeStopped(cause, misconfigured=misconfigured)
        self._stopped.set()
        return JudgeStopped(str(self._stop), misconfigured=self._stop.misconfigured)

    def close(self) -> None:
        """Also breaks off the requests in flight; to let them finish, `stop` and wait first."""
        self.stop("the run has ended")
        self._transport.close()

    def _raise_if_stopped(self) -> None:
        if self._stop:
            raise self.stop("")

    def _check_key(self) -> None:
        spec = self.spec
        if not self._key and (spec.key_variable or spec.address == PROVIDER_ADDRESSES[spec.provider]):
            raise self.stop(f"{spec.name} needs a key, and {spec.key_name} is not set", misconfigured=True)
        if not (self._key.isascii() and self._key.isprintable()):
            raise self.stop(f"{spec.key_name} holds characters that no key has", misconfigured=True)

    def _read(self, response: Response | NoResponse) -> Completion | Fault:
        result = self._interpret(response)
        result = replace(result, detail=self._cleaned(result.detail)[:_MAX_DETAIL_CHARACTERS])
        if isinstance(result, Fault):
            return result
        return replace(
            result, text=self._cleaned(result.text), model=self._cleaned(result.model)[:_MAX_MODEL_CHARACTERS]
        )

    def _interpret(self, response: Response | NoResponse) -> Completion | Fault:
        if isinstance(response, NoResponse):
            return Fault(response.kind, response.detail)
        try:
            completion = self.provider.completion(response.content)
        except (ValueError, RecursionError):
            completion = Completion(
                text=response.content[:10_000].decode("utf-8", "replace"),
                outcome="unparseable",
                detail=f"not a response of the {self.spec.provider} protocol",
            )
        fault = fault_of(response)
        return replace(fault, usage=completion.usage) if fault else completion

    def _cleaned(self, text: str) -> str:
        return storable(text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET_KEY else text)

    def _worst_cost(self, prompt: Prompt, server: Capabilities) -> float:
        """No tokenizer makes more than one token of a byte."""
        size = len(f"{prompt.instructions}{prompt.material}{json.dumps(prompt.schema)}".encode()) + _FRAMING_TOKENS
        longest = max(server.reply_limit(self.spec), self._longest_billed)
        return self.spec.cost(Usage(1, size, longest, cache_writes=size)) or 0.0

    def _cost(
        self, response: Response | NoResponse, result: Completion | Fault, worst_cost: float, server: Capabilities
    ) -> float:
        """What the budget is charged. A request whose bill is unknown is charged its worst case."""
        if isinstance(response, NoResponse):
            return 0.0 if response.kind == "unreachable" else worst_cost
        usage = result.usage
        if isinstance(result, Completion):
            if not usage.tokens_in:
                return worst_cost
            if not usage.tokens_out and (result.text or result.outcome == "truncated"):
                usage = replace(usage, tokens_out=server.reply_limit(self.spec))
        return self.spec.cost(usage) or 0.0


def _usage(prompt: Prompt, result: Completion | Fault) -> Usage:
    usage = replace(result.usage, requests=1)
    if isinstance(result, Fault):
        return usage
    tokens_in = usage.tokens_in or estimate_tokens(len(prompt.instructions) + len(prompt.material))
    return replace(usage, tokens_in=tokens_in, tokens_out=usage.tokens_out or estimate_tokens(len(result.text)))
