"""Read a model's reply as models really write it. Whatever is in doubt is unreadable, and never clean."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from scanner.model.cwe import parse_cwe
from scanner.model.findings import SEVERITIES, Severity

MAX_REPLY_CHARACTERS = 200_000
MAX_FINDINGS = 200
_MAX_FALSE_STARTS = 200  # brackets that open no JSON value; each may cost a pass over the reply

_THOUGHT_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.I)
_VALUE_OPENS = re.compile(r'\{\s*"|\[\s*\{')
_FINDING_KEY = re.compile(r"""(?:findings|quote|cwe)["']?\s*:""", re.I)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*[\]}])', re.S)
_SEVERITY_WORDS: dict[str, Severity] = {
    **{severity: severity for severity in SEVERITIES},
    "moderate": "medium",
    "info": "low",
    "informational": "low",
}


class UnreadableReply(Exception):
    """The message completes "the reply ..."."""


class Reported(Struct, frozen=True):
    """A finding in the model's words, not yet located."""

    quote: str
    reason: str
    cwe: int
    severity: Severity
    symbol: str = ""


def read_reply(reply: str) -> tuple[Reported, ...]:
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise UnreadableReply(f"is longer than {MAX_REPLY_CHARACTERS:,} characters")
    text = _without_thoughts(reply.lstrip("\ufeff"))
    if not text.strip():
        raise UnreadableReply("is empty")
    try:
        findings = _findings_in(text)
    except UnreadableReply:
        findings = _findings_in(_without_trailing_commas(text))
    if len(findings) > MAX_FINDINGS:
        raise UnreadableReply(f"holds more than {MAX_FINDINGS} findings")
    return tuple(map(_reported, findings))


def read_analysis(reply: str) -> str:
    """Of a reply that `read_reply` has accepted."""
    return next((_text(each.get("analysis")) for each in reversed(_objects_in(reply))), "")


def object_with_list(reply: str, key: str) -> dict[str, Any]:
    """The last JSON object of the reply that has a list under `key`."""
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise UnreadableReply(f"is longer than {MAX_REPLY_CHARACTERS:,} characters")
    found = [each for each in _objects_in(reply) if isinstance(each.get(key), list)]
    if not found:
        raise UnreadableReply(f'holds no JSON object with a "{key}" list')
    return found[-1]


def _objects_in(reply: str) -> list[dict[str, Any]]:
    values = _json_values(_without_trailing_commas(_without_thoughts(reply)))
    return [value for _, _, value in values if isinstance(value, dict)]


def _without_thoughts(text: str) -> str:
    """Some servers put the opening tag in the prompt, so a closing tag may stand alone. A quoted tag is code."""
    values = [range(start, stop) for start, stop, _ in _json_values(_without_trailing_commas(text))]
    tags = [tag for tag in _THOUGHT_TAG.finditer(text) if not any(tag.start() in value for value in values)]
    if tags and not tags[-1][1]:
        raise UnreadableReply("ends in the middle of the model's reasoning")
    if tags and text.lstrip().startswith(("{", "```")):  # what comes before the reasoning may be the answer
        return text
    return text[tags[-1].end() :] if tags else text


def _without_trailing_commas(text: str) -> str:
    prose, brace, rest = text.partition("{")
    return prose + brace + _STRING_OR_LAST_COMMA.sub(lambda match: match.group(1) or " ", rest)


def _findings_in(text: str) -> list[Any]:
    """Every list of findings, joined. An empty last one counts only if nothing else looks like a finding."""
    lists, rest, position = [], [], 0
    for start, stop, value in _json_values(text):
        findings = value.get("findings") if isinstance(value, dict) else value
        if isinstance(findings, list) and (isinstance(value, dict) or "quote" in findings[0]):
            lists.append(findings)
            rest.append(text[position:start])
            position = stop
    rest.append(text[position:])
    if not lists:
        raise UnreadableReply('holds no JSON object with a "findings" list')
    if not lists[-1] and (any(lists) or any(map(_FINDING_KEY.search, rest))):
        raise UnreadableReply("gives both an empty list of findings and something else")
    return [finding for findings in lists[:-1] for finding in findings if finding not in lists[-1]] + lists[-1]


def _json_values(text: str) -> Iterator[tuple[int, int, Any]]:
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_object)
    position = false_starts = 0
    while opening := _VALUE_OPENS.search(text, position):
        try:
            value, position = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            position, false_starts = opening.start() + 1, false_starts + 1
            if false_starts > _MAX_FALSE_STARTS:
                raise UnreadableReply("is not JSON") from None
        else:
            if isinstance(value, list) and "findings" in value[0]:  # the object, wrapped in a list
                position = opening.start() + 1
            else:
                yield opening.start(), position, value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Keys in any letter case. Of a repeated key, the first that holds something: a later `[]` erases nothing."""
    merged: dict[str, Any] = {}
    for key, value in pairs:
        if not merged.get(name := key.strip().lower()):
            merged[name] = value
    return merged


def _reported(finding: object) -> Reported:
    if not isinstance(finding, dict):
        raise UnreadableReply("holds a finding that is not an object")
    quote, written_cwe = _text(finding.get("quote")), finding.get("cwe", finding.get("cwe_id"))
    cwe = parse_cwe(written_cwe[0] if isinstance(written_cwe, list) and written_cwe else written_cwe)
    severity = _SEVERITY_WORDS.get(_text(finding.get("severity")).lower())
    if not quote:
        raise UnreadableReply("holds a finding with no quote")
    if cwe is None:
        raise UnreadableReply("holds a finding with no CWE number")
    if severity is None:
        raise UnreadableReply(f"holds a finding whose severity is none of {', '.join(SEVERITIES)}")
    return Reported(quote, _text(finding.get("reason")), cwe, severity, _text(finding.get("symbol")))


def _text(value: object) -> str:
    return storable(value).strip() if isinstance(value, str) else ""


def storable(text: str) -> str:
    """JSON can spell a NUL or half a surrogate pair, which databases and encoders refuse."""
    return text.replace("\0", "\ufffd").encode("utf-8", "replace").decode()
