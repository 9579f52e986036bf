"""Keeps a call's result small. Objects hand out objects without end, and each path would be followed by itself."""

from msgspec.structs import replace

from scanner.dataflow.taint import COMPARED, FILENAME, MARKUP, OPAQUE, QUOTED, SEAL, UNQUOTED, Taint
from scanner.dataflow.values import Value

_FEW = 4  # taints, up to which each keeps its own facts
_ADD_TO_THE_HARM = frozenset({MARKUP, COMPARED, QUOTED, UNQUOTED, FILENAME})


def widened(value: Value, kinds: frozenset[str]) -> Value:
    """What is left is harmful wherever any of the taints that it stands for was."""
    if value.fields:
        fields = {name: widened(field, kinds) for name, field in value.fields.items()}
        if any(fields[name] is not field for name, field in value.fields.items()):  # or it would be another object
            value = replace(value, fields=fields)
    is_crowded = len(value.taints) > _FEW
    if not is_crowded and all(len(taint.path) < 3 for taint in value.taints):
        return value
    kept: dict[object, Taint] = {}
    for taint in (_coarse(each, is_crowded) for each in value.taints if not (is_crowded and kinds <= each.facts)):
        key = (taint.root, taint.path, taint.exact, is_crowded or taint.facts)
        first = kept.setdefault(key, taint)
        if first is not taint:
            facts = (first.facts & taint.facts) | ((first.facts | taint.facts) & _ADD_TO_THE_HARM)
            kept[key] = replace(first if first.built_at or not taint.built_at else taint, facts=facts)
    return replace(value, taints=tuple(kept.values()))


def _coarse(taint: Taint, is_crowded: bool) -> Taint:
    """Of the calls that data went through, at most the last is told apart."""
    lost = next((index for index, name in enumerate(taint.path) if name == SEAL or name.endswith("()")), None)
    if lost is None or (taint.origin == "request" and not is_crowded):
        return taint
    is_named = not is_crowded and OPAQUE not in taint.facts and not taint.path[-1].endswith("()")
    return replace(taint, path=(*taint.path[: min(lost, 2)], SEAL, taint.path[-1] if is_named else "?"), exact=False)
