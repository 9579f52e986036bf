"""Asks a model for something other than a verdict, with a judge's retries, budget and cache."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from scanner.judges.cache import Exchange, VerdictCache, verdict_key
from scanner.judges.client import Client
from scanner.judges.model import READINGS
from scanner.judges.provider import Prompt
from scanner.judges.reply import (
    MAX_REPLY_CHARACTERS,
    UnreadableReply,
    _json_values,
    _without_thoughts,
    _without_trailing_commas,
)
from scanner.model.hashing import digest

T = TypeVar("T")


class Asked(NamedTuple, Generic[T]):
    value: T | None
    fault: str = ""  # why there is no value
    model: str = ""


def fenced(material: str) -> str:
    """The marker is a hash of what it fences, so the code cannot hold it and close the fence early."""
    marker = digest(material)[:16]
    return f"BEGIN MATERIAL {marker}\n{material}\nEND MATERIAL {marker}"


def strict_object(**properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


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


def object_with_list(reply: str, key: str) -> dict[str, Any]:
    """The last JSON object of the reply that has a list under `key`."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise UnreadableReply(f"is longer than {MAX_REPLY_CHARACTERS:,} characters")
    values = _json_values(_without_trailing_commas(_without_thoughts(reply)))
    found = [value for _, _, value in values if isinstance(value, dict) and isinstance(value.get(key), list)]
    if not found:
        raise UnreadableReply(f'holds no JSON object with a "{key}" list')
    return found[-1]
