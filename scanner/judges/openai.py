"""OpenAI-compatible chat completions: OpenAI, Azure, vLLM, Ollama, llama.cpp."""

import json
from typing import Annotated, Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from scanner.judges.provider import Completion, Dialect, Question, count, sampling_fields, token_counts
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome

CACHE_WRITE_SURCHARGE = 0.0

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


def url(spec: JudgeSpec) -> str:
    parts = urlsplit(spec.address)
    path = parts.path.removesuffix("/chat/completions")
    if _is_azure(spec) and path in ("", "/openai"):
        path = f"/openai/deployments/{spec.model}" if parts.query else "/openai/v1"
    return parts._replace(path=f"{path or '/v1'}/chat/completions").geturl()


def headers(spec: JudgeSpec, key: str) -> dict[str, str]:
    if not key:
        return {}
    return {"api-key": key} if _is_azure(spec) else {"authorization": f"Bearer {key}"}


def first_dialect(spec: JudgeSpec) -> Dialect:
    # Other servers may ignore the newer field, leaving a reply and its cost unbounded. The older is never ignored.
    knows_newer = spec.host == "api.openai.com" or _is_azure(spec)
    return Dialect(limit_field="max_completion_tokens" if knows_newer else "max_tokens")


def plainer_format(dialect: Dialect) -> Dialect | None:
    if dialect.reply_format == "text":
        return None
    return replace(dialect, reply_format="json" if dialect.reply_format == "schema" else "text")


def body(spec: JudgeSpec, question: Question, dialect: Dialect) -> dict[str, Any]:
    messages = [{"role": "system", "content": question.instructions}, {"role": "user", "content": question.material}]
    if not dialect.system_role:
        messages = [{"role": "user", "content": f"{question.instructions}\n\n{question.material}"}]
    request = {"model": spec.model, "messages": messages, dialect.limit_field: spec.max_tokens}
    if dialect.reply_format == "schema":
        schema = {"name": "review", "strict": True, "schema": question.schema}
        request["response_format"] = {"type": "json_schema", "json_schema": schema}
    elif dialect.reply_format == "json":
        request["response_format"] = {"type": "json_object"}
    return request | sampling_fields(spec, dialect)


def completion(content: bytes) -> Completion:
    response = msgspec.convert(json.loads(content), _Response)
    choice, usage = response.choices[0], token_counts(response.usage)
    message = choice.message or _Message()
    parts = message.content if isinstance(message.content, list) else [_Part(text=message.content or "")]
    model = response.model or ""
    return Completion(
        text=message.refusal or "".join(part.text for part in parts if part.type == "text"),
        outcome="refused" if message.refusal else _ENDINGS.get(choice.finish_reason, "judged"),
        detail="refusal" if message.refusal else choice.finish_reason or "",
        model=f"{model} ({response.system_fingerprint})" if response.system_fingerprint else model,
        tokens_in=count(usage.get("prompt_tokens")),
        tokens_out=count(usage.get("completion_tokens")),
    )


def _is_azure(spec: JudgeSpec) -> bool:
    return spec.host.endswith(".azure.com") or "api-version=" in spec.address
