"""What a regular expression lets through, removes, and costs. It is parsed, never run."""

import re
import string
import warnings
from collections.abc import Iterator
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]  # the standard library has no public parser
from typing import Any

LONGEST_PATTERN = 1000
EVERYTHING = frozenset(map(chr, range(128)))

_DEEPEST_GROUP = 40
_MANY = 20  # a repeat with a higher bound is as good as endless
_CATEGORIES = {
    "DIGIT": frozenset(string.digits),
    "WORD": frozenset(string.ascii_letters + string.digits + "_"),
    "SPACE": frozenset(string.whitespace),
}
_Nodes = list[tuple[str, Any]]


@lru_cache(maxsize=512)
def _parsed(pattern: str) -> _Nodes | None:
    if len(pattern) > LONGEST_PATTERN or pattern.count("(") > _DEEPEST_GROUP:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _named(_parser.parse(re.sub(r"\(\?<(?=\w)", "(?P<", pattern)))
    except (re.error, OverflowError, ValueError):
        return None


def _named(nodes: Any) -> _Nodes:
    return [(str(operator), operand) for operator, operand in nodes]


def admitted(pattern: str, *, from_start: bool, to_end: bool) -> frozenset[str] | None:
    """The characters that a matching text can hold, or None if the pattern cannot be read."""
    nodes = _parsed(pattern)
    if not nodes:
        return None
    anchored = (from_start or _is_anchor(nodes[0], "BEGINNING")) and (to_end or _is_anchor(nodes[-1], "END"))
    return _alphabet(nodes) if anchored else EVERYTHING


def caught(pattern: str) -> frozenset[str]:
    """The characters that match wherever they stand: a text with no match holds none of them."""
    nodes = _parsed(pattern)
    return _caught(nodes) if nodes else frozenset()


def backtracks(pattern: str, *, is_whole: bool = False) -> bool:
    """Whether a repeated group can split one text in exponentially many ways, as `(a+)+` and `(\\w+\\s?)*` can."""
    nodes = _parsed(pattern) or []
    return any(map(_is_ambiguous, _repeated(nodes if is_whole else _without_last_repeat(nodes))))


def _without_last_repeat(nodes: _Nodes) -> _Nodes:
    """Nothing after it can fail, so it is never tried another way."""
    if nodes and nodes[-1][0] in ("BRANCH", "SUBPATTERN"):
        return [*nodes[:-1], *(node for child in _children(*nodes[-1]) for node in _without_last_repeat(child))]
    is_last = nodes and _is_endless(*nodes[-1]) and nodes[-1][1][0] < 2
    return [*nodes[:-1], *_children(*nodes[-1])[0]] if is_last else nodes


def _is_anchor(node: tuple[str, Any], side: str) -> bool:
    return node[0] == "AT" and side in str(node[1])


def _children(operator: str, operand: Any) -> list[_Nodes]:
    if operator == "BRANCH":
        return [_named(branch) for branch in operand[1]]
    if operator == "SUBPATTERN" or operator.endswith("_REPEAT"):
        return [_named(operand[-1])]
    return [_named(operand)] if operator == "ATOMIC_GROUP" else []


def _alphabet(nodes: _Nodes) -> frozenset[str]:
    found: set[str] = set()
    for operator, operand in nodes:
        found |= _characters(operator, operand)
        found.update(*map(_alphabet, _children(operator, operand)))
    return frozenset(found)


def _characters(operator: str, operand: Any) -> frozenset[str]:
    if operator == "LITERAL":
        return frozenset(chr(operand))
    if operator == "NOT_LITERAL":
        return EVERYTHING - {chr(operand)}
    if operator == "RANGE":
        return frozenset(map(chr, range(operand[0], min(operand[1], 127) + 1)))
    if operator == "CATEGORY":
        characters = _CATEGORIES.get(str(operand).rpartition("_")[2], EVERYTHING)
        return EVERYTHING - characters if "NOT" in str(operand) else characters
    if operator == "IN":
        members = _named(operand)
        return EVERYTHING - _alphabet(members) if members[0][0] == "NEGATE" else _alphabet(members)
    return EVERYTHING if operator == "ANY" else frozenset()


def _caught(nodes: _Nodes) -> frozenset[str]:
    if len(nodes) != 1:
        return frozenset()
    operator, operand = nodes[0]
    if operator.endswith("_REPEAT") and operand[0] > 1:
        return frozenset()
    return _characters(operator, operand).union(*map(_caught, _children(operator, operand)))


def _is_endless(operator: str, operand: Any) -> bool:
    return operator in ("MAX_REPEAT", "MIN_REPEAT") and operand[1] > _MANY


def _repeated(nodes: _Nodes) -> Iterator[_Nodes]:
    for operator, operand in nodes:
        for child in _children(operator, operand):
            if _is_endless(operator, operand):
                yield child
            yield from _repeated(child)


def _is_ambiguous(body: _Nodes) -> bool:
    """Whether an endless repeat in `body` can also match everything else that `body` must."""
    while len(body) == 1 and body[0][0] == "SUBPATTERN":
        body = _children(*body[0])[0]
    if len(body) == 1 and body[0][0] == "BRANCH":
        choices = _children(*body[0])
        return any(map(_is_ambiguous, choices)) or _overlap(choices)
    if len(body) > 1 and body[-1][0] == "BRANCH":  # the parser reads `a|aa` as `a(|a)`, and `a|a` as `a(|)`
        endings = _children(*body[-1])
        if endings.count([]) > 1 or ([] in endings and body[:-1] in endings):
            return True
    for index, node in enumerate(body):
        inner = _children(*node)[0] if node[0] == "SUBPATTERN" else [node]
        if len(inner) == 1 and _is_endless(*inner[0]) and len(_children(*inner[0])[0]) == 1:
            required = [other for other in body[:index] + body[index + 1 :] if not _is_optional(*other)]
            overlapping = all(_alphabet([other]) & _alphabet(inner) for other in required)
            if overlapping and not _has_separator(inner[0]):
                return True
    return False


def _overlap(choices: list[_Nodes]) -> bool:
    """Whether one choice can be matched by others that take a character each, as in `(\\\\.|[^"])*`."""
    plain = [[_characters(*node) for node in choice] for choice in choices]
    for index, choice in enumerate(plain):
        singles = (other[0] for place, other in enumerate(plain) if place != index and len(other) == 1)
        alone = frozenset().union(*singles) - {"\n", "\r"}  # which a dot does not match
        if choice and all(characters & alone for characters in choice):
            return True
    return False


def _has_separator(repeat: tuple[str, Any]) -> bool:
    """Whether what is repeated is a sequence, which is judged as a repeat of its own."""
    operator, operand = _children(*repeat)[0][0]
    return operator == "SUBPATTERN" and len(operand[-1]) > 1


def _is_optional(operator: str, operand: Any) -> bool:
    return operator in ("AT", "ASSERT", "ASSERT_NOT") or (operator.endswith("_REPEAT") and operand[0] == 0)
