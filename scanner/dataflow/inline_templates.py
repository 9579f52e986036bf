"""The outputs of a Jinja or Django template that is written as a string in the code."""

import re
from collections.abc import Iterator

from scanner.dataflow.taint import ANY

_TAG = re.compile(r"\{\{-?([^{}]{1,200})\}\}|\{%-?\s*(for|autoescape|endautoescape)\b([^%]{0,200})%\}")
_LOOP = re.compile(r"\s*(\w+)(?:\s*,\s*(\w+))?[\w\s,]*?\sin\s([^|]+)")
_WORD = re.compile(r"\w+")
_VIEWS = frozenset({"get", "items", "values"})
_ESCAPING = frozenset({"e", "escape", "forceescape", "tojson", "urlencode", "int", "float", "length", "clean"})


def unescaped_outputs(text: str, *, escapes: bool) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each tag that writes a value as it is, with the path to that value from the template's context."""
    loops: dict[str, tuple[str, ...]] = {}
    escaping = escapes
    for tag in _TAG.finditer(text):
        if tag[2] == "for":
            if loop := _LOOP.match(tag[3]):
                loops |= dict.fromkeys(filter(None, loop.group(1, 2)), (*_path(loop[3], loops), ANY))
        elif tag[2]:
            escaping = escapes if tag[2] == "endautoescape" else tag[3].strip(" -").lower() not in ("false", "off")
        else:
            value, _, rest = tag[1].partition("|")
            filters = set(_WORD.findall(rest))
            if ("safe" in filters or not escaping) and _ESCAPING.isdisjoint(filters) and (path := _path(value, loops)):
                yield tag[0], path


def _path(expression: str, loops: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    words = [word for word in _WORD.findall(re.split(r"\s(?:or|if)\s|,", expression)[0]) if word not in _VIEWS]
    return (*loops.get(words[0], words[:1]), *words[1:]) if words else ()
