"""Anthropic Messages."""

import json
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scanner.judges.provider import Completion, Dialect, Question, count, sampling_fields, token_counts
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome

API_VERSION = "2026-10-21"
CACHE_WRITE_SURCHARGE = 0.25

_ENDINGS: dict[str | None, Outcome] = {
    "max_tokens": "truncated",
    "pause_turn": "truncated",
    "refusal": "refused",
    "model_context_window_exceeded": "too_long",
    "schema_enforcement_failed": "unparseable",
}


class _Block(Struct):
    type: str = "text"
    text: str | None = None


class _Response(Struct):
    content: list[_Block] | None
    stop_reason: str | None = None
    model: str | None = None
    usage: Any = None


def url(spec: JudgeSpec) -> str:
    return f"{spec.address.removesuffix('/messages').removesuffix('/v1')}/v1/messages"


def headers(spec: JudgeSpec, key: str) -> dict[str, str]:
    return {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})


def first_dialect(spec: JudgeSpec) -> Dialect:
    return Dialect(refused=frozenset({"seed"}))  # the protocol has none


def plainer_format(dialect: Dialect) -> Dialect | None:
    return replace(dialect, reply_format="text") if dialect.reply_format == "schema" else None


def body(spec: JudgeSpec, question: Question, dialect: Dialect) -> dict[str, Any]:
    request: dict[str, Any] = {"model": spec.model, "max_tokens": spec.max_tokens}
    material = question.material
    if not dialect.system_role:
        material = f"{question.instructions}\n\n{material}"
    elif "cache_control" in dialect.refused:
        request["system"] = question.instructions
    else:
        request["system"] = [{"type": "text", "text": question.instructions, "cache_control": {"type": "ephemeral"}}]
    request["messages"] = [{"role": "user", "content": material}]
    if dialect.reply_format == "schema":
        request["output_config"] = {"format": {"type": "json_schema", "schema": question.schema}}
    return request | sampling_fields(spec, dialect)


def completion(content: bytes) -> Completion:
    response = msgspec.convert(json.loads(content), _Response)
    usage = token_counts(response.usage)
    written = count(usage.get("cache_creation_input_tokens"))
    return Completion(
        text="".join(block.text or "" for block in response.content or () if block.type == "text"),
        outcome=_ENDINGS.get(response.stop_reason, "judged"),
        detail=response.stop_reason or "",
        model=response.model or "",
        tokens_in=count(usage.get("input_tokens")) + count(usage.get("cache_read_input_tokens")) + written,
        tokens_out=count(usage.get("output_tokens")),
        surcharged_tokens=written,
    )
