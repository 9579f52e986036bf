"""OpenAI's Responses API, which alone serves some models."""

import json
from typing import Any

import msgspec
from msgspec import Struct

from scanner.judges import openai
from scanner.judges.provider import Capabilities, Completion, Prompt, sampling_fields
from scanner.judges.spec import JudgeSpec
from scanner.model.results import Outcome

headers = openai.headers
plainer_format = openai.plainer_format


class _Part(Struct):
    type: str = ""
    text: str = ""
    refusal: str = ""


class _Item(Struct):
    type: str = ""
    content: list[_Part] | None = None


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    output: list[_Item]
    status: str | None = None
    incomplete_details: _Incomplete | None = None
    model: str | None = None
    usage: Any = None


def url(spec: JudgeSpec) -> str:
    return openai.url(spec, "responses")


def full_capabilities(spec: JudgeSpec) -> Capabilities:
    return Capabilities(limit_field="max_output_tokens", refused=frozenset({"seed"}))  # the protocol has none


def body(spec: JudgeSpec, prompt: Prompt, server: Capabilities) -> dict[str, Any]:
    request: dict[str, Any] = {
        "model": spec.model,
        "input": openai.messages(prompt, server),
        "max_output_tokens": server.reply_limit(spec),
        "store": False,  # or the provider keeps the code
        **sampling_fields(spec, server),
    }
    if "effort" in request:
        request["reasoning"] = {"effort": request.pop("effort")}
    if server.reply_format == "schema":
        request["text"] = {"format": {"type": "json_schema", "name": "review", "strict": True, "schema": prompt.schema}}
    elif server.reply_format == "json":
        request["text"] = {"format": {"type": "json_object"}}
    return request


def completion(content: bytes) -> Completion:
    response = msgspec.convert(json.loads(content), _Response)
    parts = [part for item in response.output if item.type == "message" for part in item.content or ()]
    refusal = "".join(part.refusal for part in parts)
    reason = response.incomplete_details and response.incomplete_details.reason
    endings: dict[str | None, Outcome] = {None: "judged", "completed": "judged", "incomplete": "truncated"}
    return Completion(
        text="".join(part.text for part in parts if part.type == "output_text"),
        outcome="refused" if refusal or reason == "content_filter" else endings.get(response.status, "failed"),
        detail=refusal or reason or response.status or "",
        model=response.model or "",
        usage=openai.usage_of(response.usage, "input_tokens", "output_tokens"),
    )
