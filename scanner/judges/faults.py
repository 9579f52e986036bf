"""What a server's error means: try again, ask more plainly, give up on this chunk, or stop the run."""

import json
import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from scanner.judges.provider import Capabilities, Provider, sampling_fields
from scanner.judges.spec import JudgeSpec
from scanner.judges.transport import Response
from scanner.model.results import Usage

FaultKind = Literal[
    "transient", "rate_limit", "unreachable", "timeout",  # tried again
    "rejected",  # tried again only in a plainer request
    "too_long", "refused", "final",  # end the chunk
    "forbidden",  # ends the chunk if the key has worked, else the run
    "key", "model", "quota",  # end the run
]  # fmt: skip

# Not the bare word "quota": providers use it for limits per minute too.
_QUOTA = re.compile(
    r"insufficient[_ ](quota|credit|balance)|billing_(error|hard_limit)|credit balance|spend_limit|key limit exceeded"
)
_KEY = re.compile(r"invalid_api_key|authentication_error|api key not valid|(invalid|incorrect) api key")
_MODEL = re.compile(r"model_not_found|(unknown|invalid) model|model\b.{0,80}\b(not found|does not exist)")
_TOO_LONG = re.compile(
    r"context[_ ](length|size|window|limit)|exceed_context|(prompt|input) is too long|request[_ ]too[_ ]large"
    r"|too many (input )?tokens|maximum model length|string_above_max_length"
)
_REFUSED = re.compile(r"content_filter|(content|cyber|content management)[_ ]policy|invalid_prompt|moderation|flagged")
_FORMAT = re.compile(r"response_format|output_config|json_schema|json_object|structured output|grammar|\bschema\b")
_SYSTEM_ROLE = re.compile(r"system.{0,40}(not|un)\W?support|(not |un)support.{0,40}\bsystem\b")
_LIMIT_TOO_HIGH = re.compile(r"max_\w*tokens.{0,60}(too large|exceed|>|at most|less than)|in the completion")
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_STATUS_OF_WORDS = {"rate_limit": 429, "overloaded": 529, "authentication": 401, "invalid": 400, "not_found": 404}
SHORT_REPLY_TOKENS = 4096  # a limit that every server takes


class Fault(Struct, frozen=True):
    kind: FaultKind
    detail: str
    wait: float | None = None  # seconds, where the server asked for them
    words: str = ""  # all that the server said, in lower case
    usage: Usage = Usage()


def fault_of(response: Response) -> Fault | None:
    """None for a reply. Some gateways send their errors with status 200."""
    status, error = response.status, _error_in(response)
    if status == 200 and not error:
        return None
    fields = error if isinstance(error, dict) else {"message": error}
    message = fields.get("message") or fields.get("detail") or ""
    if isinstance(message, list):  # a validation report repeats the request, whose code must not be searched
        message = [(item.get("loc"), item.get("msg")) for item in message if isinstance(item, dict)]
    message = " ".join(str(message)[:2000].split())
    words = " ".join([*(str(fields.get(name) or "") for name in ("type", "code", "param")), message]).lower()
    if status == 200:
        code = str(fields.get("code"))
        named = next((named for word, named in _STATUS_OF_WORDS.items() if word in words), 500)
        status = int(code) if re.fullmatch(r"[45]\d\d", code) else named
    detail = f"HTTP {response.status}: {message}" if message else f"HTTP {response.status}"
    return Fault(_kind(status, words, response.headers), detail, retry_after(response.headers), words)


def _kind(status: int, words: str, headers: Mapping[str, str]) -> FaultKind:
    should_retry = headers.get("x-should-retry")
    if status == 402 or _QUOTA.search(words):
        return "quota"
    if status != 429 and _REFUSED.search(words):
        return "refused"
    if status == 403 and not _KEY.search(words):
        return "forbidden"
    if status in (401, 403, 407) or (status == 400 and _KEY.search(words)):
        return "key"
    if 300 <= status < 400 or status in (404, 405) or (status == 400 and _MODEL.search(words)):
        return "model"
    if status == 413 or (status != 429 and _TOO_LONG.search(words)):
        return "too_long"
    if status in (429, 529) and should_retry != "false":
        return "rate_limit"
    if should_retry == "true":
        return "transient"
    if status in (400, 422, 501) or (status == 500 and (_FORMAT.search(words) or _SYSTEM_ROLE.search(words))):
        return "rejected"
    return "transient" if should_retry != "false" and (status in (408, 409) or status >= 500) else "final"


def retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * scale
        except ValueError:
            continue
        if 0 <= seconds < math.inf:
            return seconds
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def without_rejected_field(
    fault: Fault, server: Capabilities, spec: JudgeSpec, provider: Provider
) -> Capabilities | None:
    """The capabilities less the part that the server's complaint names, if it names one."""
    words = fault.words
    if _LIMIT_TOO_HIGH.search(words):
        too_high = server.reply_limit(spec) > SHORT_REPLY_TOKENS
        return replace(server, longest_reply=SHORT_REPLY_TOKENS) if too_high else None
    if fault.kind != "rejected":
        return None
    optional = {*sampling_fields(spec, server), "cache_control"} - server.refused
    if named := {field for field in optional if field in words}:
        return replace(server, refused=server.refused | named)
    if server.limit_field in words and server.limit_field in _LIMIT_FIELDS and server.refused.isdisjoint(_LIMIT_FIELDS):
        other = next(field for field in _LIMIT_FIELDS if field != server.limit_field)
        return replace(server, limit_field=other, refused=server.refused | {server.limit_field})
    if server.system_role and _SYSTEM_ROLE.search(words):
        return replace(server, system_role=False)
    return provider.plainer_format(server) if _FORMAT.search(words) else None


def _error_in(response: Response) -> Any:
    try:
        body = json.loads(response.content)
    except (ValueError, RecursionError):
        body = response.content[:2000].decode("utf-8", "replace")
    match body[0] if isinstance(body, list) and body else body:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]}:
            return error
        case other:
            return None if response.status == 200 else other
