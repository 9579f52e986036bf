"""Asks a model for something other than a verdict, with a judge's retries, budget and cache."""

from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from scanner.judges.cache import Exchange, VerdictCache, verdict_key
from scanner.judges.client import Client
from scanner.judges.model import READINGS
from scanner.judges.provider import Prompt
from scanner.judges.reply import UnreadableReply

T = TypeVar("T")


class Asked(NamedTuple, Generic[T]):
    value: T | None
    fault: str = ""  # why there is no value
    model: str = ""


def text_of(prompt: Prompt) -> str:
    return f"{prompt.instructions}\n\n{prompt.material}"


def cache_key(identity: str, prompt: Prompt) -> str:
    return verdict_key(identity, text_of(prompt), 0)


def ask(client: Client, prompt: Prompt, read: Callable[[str], T], cache: VerdictCache | None = None) -> Asked[T]:
    """`read` raises `UnreadableReply`, and then the model is asked again. `JudgeStopped` passes through."""
    spec, fault = client.endpoint.spec, ""
    key = cache_key(spec.identity, prompt)
    if cache and (known := cache.get(key)):
        return Asked(read(known.reply), model=known.model)
    for _ in range(READINGS):
        attempt = client.ask(prompt)
        completion = attempt.completion
        if completion.outcome not in ("judged", "unparseable"):
            return Asked(None, completion.detail, completion.model)
        try:
            value = read(completion.text)
        except UnreadableReply as problem:
            fault = f"the reply {problem}"
            continue
        if cache:
            exchange = Exchange(
                judge=spec.name,
                settings=client.endpoint.settings(attempt.capabilities),
                prompt=text_of(prompt),
                reply=completion.text,
                model=completion.model,
                usage=attempt.usage,
            )
            cache.put(key, exchange)
        return Asked(value, model=completion.model)
    return Asked(None, fault)
