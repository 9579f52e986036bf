"""Reads the rules that a model proposes. Only a name that it was shown, and words from fixed lists, get into one."""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from scanner.assist.unknowns import Unknown, Use
from scanner.judges.reply import object_with_list

ROLES = ("source", "entry", "sink", "sanitiser", "validator", "guard")
GUARD_KINDS = ("authentication", "authorization", "csrf", "throttle")

_ROLES_OF: dict[Use, tuple[str, ...]] = {
    "call": ("source", "sink", "sanitiser", "validator"),
    "value": ("source",),
    "layer": ("guard",),
    "decorator": ("entry",),
    "method": ("entry",),
}
_ARGUMENT = re.compile(r"\d{1,2}|\*\*?|[A-Za-z_$][\w$]{0,60}", re.ASCII)
_MOST_ARGUMENTS = 12
_MOST_PROPOSALS = 300  # in one reply


class Proposal(Struct, frozen=True, order=True):
    language: str
    role: str
    name: str
    settings: tuple[str, ...]  # lines of TOML
    reason: str  # untrusted

    def toml(self, *, named_language: bool) -> str:
        table = f"{self.language}.{self.role}" if named_language else self.role
        return "\n".join([f"[[{table}]]", _setting("names", [self.name]), *self.settings])


class Proposed(NamedTuple):
    proposals: list[Proposal]
    refused: list[str]  # why; untrusted


class _Refused(Exception):
    pass


def roles_for(unknown: Unknown) -> list[str]:
    return [role for role in ROLES if any(role in _ROLES_OF[use] for use in unknown.uses)]


def read_proposals(reply: str, shown: Sequence[Unknown], kinds: Collection[str]) -> Proposed:
    listed = object_with_list(reply, "rules")["rules"]
    proposed = Proposed([], [])
    for each in listed[:_MOST_PROPOSALS]:
        try:
            proposed.proposals.append(_proposal(each if isinstance(each, dict) else {}, shown, kinds))
        except _Refused as cause:
            proposed.refused.append(str(cause))
    if len(listed) > _MOST_PROPOSALS:
        proposed.refused.append(f"all after the first {_MOST_PROPOSALS} of one reply")
    return proposed


def distinct(proposals: Iterable[Proposal]) -> list[Proposal]:
    """A name may be a sink of several kinds. Of any other role, a second rule would replace the first."""
    kept: dict[object, Proposal] = {}
    for each in proposals:
        kept.setdefault((each.language, each.role, each.name, each.role == "sink" and each.settings), each)
    return sorted(kept.values(), key=lambda each: (each.language, ROLES.index(each.role), each))


def _proposal(written: dict[str, Any], shown: Sequence[Unknown], known_kinds: Collection[str]) -> Proposal:
    name, role, reason = written.get("name"), written.get("role"), written.get("reason")
    unknown = next((each for each in shown if each.name == name), None)
    if unknown is None:
        raise _Refused(f"{str(name)[:80]}: the model was shown no such name")
    role = "sanitiser" if role == "sanitizer" else role
    if role not in roles_for(unknown):
        raise _Refused(f"{name}: it can only be a {' or '.join(roles_for(unknown))}")
    try:
        settings = _settings(str(role), written, unknown, known_kinds)
    except _Refused as cause:
        raise _Refused(f"{name}: {cause}") from None
    lines = tuple(_setting(key, value) for key, value in settings.items())
    return Proposal(unknown.language, str(role), unknown.name, lines, reason if isinstance(reason, str) else "")


def _settings(role: str, written: dict[str, Any], unknown: Unknown, known_kinds: Collection[str]) -> dict[str, object]:
    label = f"`{unknown.name.removeprefix('*.')}`"
    if role == "source":
        return {"label": label}
    if role == "entry":
        return {"on": "decorator" if "decorator" in unknown.uses else "method", "label": label}
    kinds, allowed = written.get("kinds"), GUARD_KINDS if role == "guard" else list(known_kinds)
    if not isinstance(kinds, list) or not kinds or not all(kind in allowed for kind in kinds):
        raise _Refused(f"a {role} needs kinds that the rules know")
    if role in ("sink", "guard") and len(set(kinds)) > 1:
        raise _Refused(f"a {role} has one kind")
    settings: dict[str, object] = {"kind": kinds[0]} if role in ("sink", "guard") else {"clears": sorted(set(kinds))}
    if role in ("sink", "validator"):
        settings["arguments"] = _arguments(written.get("arguments") or [0])
    if role == "validator" and written.get("raises") is True:
        settings["raises"] = True
    return settings


def _arguments(written: object) -> list[int | str]:
    if not isinstance(written, list) or len(written) > _MOST_ARGUMENTS:
        raise _Refused("its arguments are not a short list")
    if not all(type(each) in (int, str) and _ARGUMENT.fullmatch(str(each)) for each in written):
        raise _Refused("an argument is neither a position nor a keyword")
    return [int(each) if each.isdecimal() else each for each in dict.fromkeys(map(str, written))]


def _setting(key: str, value: object) -> str:
    """For plain names, numbers and lists of them, JSON is TOML."""
    return f"{key} = {json.dumps(value)}"
