"""OpenAI-compatible chat completions: OpenAI, Azure, vLLM, Ollama, llama.cpp."""

import json
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from scanner.judges.provider import Capabilities, Completion, Prompt, count, sampling_fields
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome, Usage

_ENDINGS: dict[str | None, Outcome] = {
    "length": "truncated",
    "content_filter": "refused",
    "abort": "failed",
    "error": "failed",
}


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message | None = None
    finish_reason: str | None = None


class _Response(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    model: str | None = None
    system_fingerprint: str | None = None
    usage: Any = None


def url(spec: JudgeSpec, route: str = "chat/completions") -> str:
    parts = urlsplit(spec.address)
    path = parts.path.removesuffix(f"/{route}")
    if _is_azure(spec) and path in ("", "/openai"):
        dated = "/openai" if route == "responses" else f"/openai/deployments/{spec.model}"
        path = dated if parts.query else "/openai/v1"
    return parts._replace(path=f"{path or '/v1'}/{route}").geturl()


def headers(spec: JudgeSpec, key: str) -> dict[str, str]:
    if not key:
        return {}
    return {"api-key": key} if _is_azure(spec) else {"authorization": f"Bearer {key}"}


def full_capabilities(spec: JudgeSpec) -> Capabilities:
    # Other servers may ignore the newer field, leaving a reply and its cost unbounded. The older is never ignored.
    knows_newer = spec.host == "api.openai.com" or _is_azure(spec)
    return Capabilities(limit_field="max_completion_tokens" if knows_newer else "max_tokens")


def plainer_format(server: Capabilities) -> Capabilities | None:
    if server.reply_format == "text":
        return None
    return replace(server, reply_format="json" if server.reply_format == "schema" else "text")


def messages(prompt: Prompt, server: Capabilities) -> list[dict[str, str]]:
    if server.system_role:
        return [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.material}]
    return [{"role": "user", "content": f"{prompt.instructions}\n\n{prompt.material}"}]


def body(spec: JudgeSpec, prompt: Prompt, server: Capabilities) -> dict[str, Any]:
    request: dict[str, Any] = {"model": spec.model, "messages": messages(prompt, server)}
    request |= {server.limit_field: server.reply_limit(spec), **sampling_fields(spec, server)}
    if "effort" in request:
        request["reasoning_effort"] = request.pop("effort")
    if server.reply_format == "schema":
        schema = {"name": "review", "strict": True, "schema": prompt.schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif server.reply_format == "json":
        request["response_format"] = {"type": "json_object"}
    return request


def completion(content: bytes) -> Completion:
    response = msgspec.convert(json.loads(content), _Response)
    choice = response.choices[0]
    message = choice.message or _Message()
    parts = message.content if isinstance(message.content, list) else [_Part(text=message.content or "")]
    model = response.model or ""
    return Completion(
        text="".join(part.text for part in parts if part.type == "text"),
        outcome="refused" if message.refusal else _ENDINGS.get(choice.finish_reason, "judged"),
        detail=message.refusal or choice.finish_reason or "",
        model=f"{model} ({response.system_fingerprint})" if response.system_fingerprint else model,
        usage=usage_of(response.usage, "prompt_tokens", "completion_tokens"),
    )


def usage_of(usage: object, prompt: str, reply: str) -> Usage:
    """Some servers count a model's thinking only in the total."""
    tokens_in = count(usage, prompt)
    tokens_out = max(count(usage, reply), count(usage, "total_tokens") - tokens_in)
    return Usage(1, tokens_in, tokens_out, cache_writes=count(usage, f"{prompt}_details", "cache_write_tokens"))


def _is_azure(spec: JudgeSpec) -> bool:
    return spec.host.endswith(".azure.com") or "api-version=" in spec.address
