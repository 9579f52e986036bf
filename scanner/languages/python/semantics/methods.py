"""The methods of Python's strings, containers and buffers."""

from functools import partial

from msgspec.structs import replace

from scanner.dataflow import text
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.container_methods import append, get, pop, store
from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import Method
from scanner.dataflow.string_methods import (
    IN_ITS_FOLDER,
    cut,
    ends_with,
    format_braces,
    joined_by,
    replace_text,
    same_text,
    starts_with,
)
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import ANY, KEYS, RELATIVE
from scanner.dataflow.values import UNKNOWN, Value, made_from, sequence, taints_of
from scanner.model import ir
from scanner.program.syntax import original_spelling


def _set_feature(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if len(node.args) != 2 or len(arguments.positional) != 2:
        return None
    feature = arguments.positional[0].text or original_spelling(node.args[0])
    external = "external" in feature and "pes" not in feature and "parameter" not in feature
    return store(frame, node, owner.with_field("external_entities" if external else feature, arguments.positional[1]))


def _set_default(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    store(frame, node, owner.holding(*arguments.positional[1:]))
    return get(frame, node, owner, arguments)


def _write(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if not owner.library.startswith("io."):
        return None
    written = text.concatenated([owner, *arguments.positional], arguments.site)
    return store(frame, node, replace(written, library=owner.library))


def _view(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    """`keys()`, `values()` and `items()` of a dictionary."""
    if arguments.all() or not (owner.taints or owner.depth):
        return None
    keys, entries = owner.own_keys(), frame.member(owner, ANY, node)
    name = original_spelling(node.callee)
    item = keys if name.endswith("keys") else entries if name.endswith("values") else sequence((keys, entries))
    return sequence([item], whole=False)


def _same_entries(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if arguments.positional or not (owner.taints or owner.depth):
        return None
    if arguments.named or original_spelling(node.callee).endswith(
        "model_dump"
    ):  # Pydantic's, whose model names the keys
        return owner.with_field(KEYS, UNKNOWN)
    return owner if owner.fields is not None else None


def _split_extension(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    pieces = Value(tuple(taint.piece("splitext") for taint in taints_of(arguments.positional)))
    return sequence((pieces, pieces.mapped(lambda taint: taint.knowing(IN_ITS_FOLDER))))


def _strip(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    same = same_text(frame, node, owner, arguments)
    if same and "/" in ((arguments.at(0) or UNKNOWN).text or ""):
        return made_from(owner).mapped(lambda taint: taint.knowing(frozenset({RELATIVE})))
    return same


def _join(frame: Frame, node: ir.Call, separator: Value, arguments: Arguments) -> Value | None:
    parts = arguments.at(0) or UNKNOWN
    is_iterated = parts.items is None and separator.text is not None
    return joined_by(separator, frame.item_of(parts, node) if is_iterated else parts, arguments)


def _format(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    if arguments.all():
        frame.reach(arguments.site, Danger("format", "str.format"), owner.taints)
    return format_braces(frame, node, owner, arguments)


# Those that Python's templates can call too.
READING_METHODS: dict[str, Method] = {
    "getlist get_all getall getone getfirst": get,
    "dict model_dump to_dict": _same_entries,
    "lower upper rstrip title capitalize casefold ljust rjust center zfill removeprefix removesuffix expandtabs "
    "swapcase getvalue": same_text,
    "strip lstrip": _strip,
    "rsplit splitlines partition rpartition": cut,
    "startswith": starts_with,
    "endswith": ends_with,
}
OWN_METHODS: dict[str, Method] = {
    "setFeature": _set_feature,
    "setdefault": _set_default,
    "appendleft": append,
    "popleft": pop,
    "write": _write,
    "keys values items iteritems": _view,
    "splitext": _split_extension,
    "join": _join,
    "format format_map": _format,
    "replace": partial(replace_text, everywhere=True),
}
