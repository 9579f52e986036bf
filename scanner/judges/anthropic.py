"""Anthropic Messages."""

import json
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scanner.judges.provider import Capabilities, Completion, Prompt, count, sampling_fields
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome, Usage

API_VERSION = "2026-10-21"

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


class _StopDetails(Struct):
    category: str | None = None
    explanation: str | None = None


class _Response(Struct):
    content: list[_Block] | None
    stop_reason: str | None = None
    stop_details: _StopDetails | None = None
    model: str | None = None
    usage: Any = None


def url(spec: JudgeSpec) -> str:
    return f"{spec.address.removesuffix('/messages').removesuffix('/v1')}/v1/messages"


def headers(spec: JudgeSpec, key: str) -> dict[str, str]:
    return {"anthropic-version": API_VERSION} | ({"x-api-key": key} if key else {})


def full_capabilities(spec: JudgeSpec) -> Capabilities:
    return Capabilities(refused=frozenset({"seed"}))  # the protocol has none


def plainer_format(server: Capabilities) -> Capabilities | None:
    return replace(server, reply_format="text") if server.reply_format == "schema" else None


def body(spec: JudgeSpec, prompt: Prompt, server: Capabilities) -> dict[str, Any]:
    request: dict[str, Any] = {
        "model": spec.model,
        "max_tokens": server.reply_limit(spec),
        **sampling_fields(spec, server),
    }
    material = prompt.material
    if not server.system_role:
        material = f"{prompt.instructions}\n\n{material}"
    elif "cache_control" in server.refused:
        request["system"] = prompt.instructions
    else:
        request["system"] = [{"type": "text", "text": prompt.instructions, "cache_control": {"type": "ephemeral"}}]
    request["messages"] = [{"role": "user", "content": material}]
    output = {"effort": request.pop("effort")} if "effort" in request else {}
    if server.reply_format == "schema":
        output["format"] = {"type": "json_schema", "schema": prompt.schema}
    return request | ({"output_config": output} if output else {})


def completion(content: bytes) -> Completion:
    response = msgspec.convert(json.loads(content), _Response)
    usage, why = response.usage, response.stop_details or _StopDetails()
    written = count(usage, "cache_creation_input_tokens")
    tokens_in = count(usage, "input_tokens") + count(usage, "cache_read_input_tokens") + written
    return Completion(
        text="".join(block.text or "" for block in response.content or () if block.type == "text"),
        outcome=_ENDINGS.get(response.stop_reason, "judged"),
        detail=why.explanation or why.category or response.stop_reason or "",
        model=response.model or "",
        usage=Usage(1, tokens_in, count(usage, "output_tokens"), cache_writes=written),
    )
