"""YAML and JSON documents as trees of nodes that know their lines. No tag is ever constructed into an object."""

import re

import yaml

from scanner.model.limits import MAX_DEPTH, UnscannableError, too_deep

# libyaml is some ten times faster, where it is installed.
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_JSON_COMMENT = re.compile(r"^[ \t]*+//.*", re.MULTILINE)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F][0-9a-fA-F]{2}")


def compose(text: str) -> list[yaml.Node]:
    """Each document. JSON is YAML, but for its tabs, its surrogate escapes and the comments that people add."""
    text = _UNPRINTABLE.sub(" ", text)
    if (plain := _JSON_COMMENT.sub("", text)).lstrip().startswith("{"):
        text = _SURROGATE_ESCAPE.sub("?", plain.replace("\t", " "))
    try:
        _check_depth(text)
        return list(yaml.compose_all(text, _Loader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise UnscannableError(f"not valid YAML or JSON{f' at line {mark.line + 1}' if mark else ''}") from error


def _check_depth(text: str) -> None:
    """Composing recurses, in C, so the depth is checked on the stream of events first."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise too_deep()


def entries_of(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """A mapping's entries, with those that `<<` merges in."""
    entries = _own_entries(node)
    merged = entries.pop("<<", None)
    for source in (merged, *items_of(merged)):
        entries = _own_entries(source) | entries
    return entries


def _own_entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {scalar_of(key): value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def items_of(node: yaml.Node | None) -> list[yaml.Node]:
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []


def scalar_of(node: yaml.Node | None) -> str:
    return str(node.value).encode(errors="replace").decode() if isinstance(node, yaml.ScalarNode) else ""


def line_of(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
