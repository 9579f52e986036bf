"""The methods of lists, dictionaries and buffers. One that changes its object assigns it anew."""

from collections.abc import Callable

from msgspec.structs import replace

from scanner.dataflow import conditions, text
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.declared_fields import as_declared
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import key_of
from scanner.dataflow.taint import ANY, KEYS
from scanner.dataflow.values import UNKNOWN, Value, constant, either, made_from, overlaid, record, sequence, taints_of
from scanner.model import ir
from scanner.program.outline import spelling

Method = Callable[[Frame, ir.Call, Value, Arguments], Value | None]


def _store(frame: Frame, node: ir.Call, changed: Value) -> Value:
    if isinstance(node.callee, ir.Attribute) and isinstance(node.callee.value, ir.Name | ir.Attribute | ir.Index):
        frame.assign(node.callee.value, changed)
    return UNKNOWN


def _get(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if not arguments.positional:
        return None
    if "type" in arguments.named and spelling(node.keywords[-1].value) in ("int", "float", "bool"):
        return UNKNOWN
    keys = [key_of(key) for key in arguments.positional]
    if owner.fields and keys[0] != ANY and (whole_key := "\n".join(keys)) in owner.fields:
        return owner.fields[whole_key]
    value = frame.member(owner, keys[0], node)
    if not owner.from_request:
        frame.assume(conditions.looked_up(arguments.positional[0], arguments.site))
    if value.taints and isinstance(node.callee, ir.Attribute):
        value = as_declared(frame, node.callee.value, keys[0], value)
    return either(value, arguments.at(1) or UNKNOWN)


def _set(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if len(arguments.positional) < 2 or arguments.more is not None:
        return None
    *keys, value = arguments.positional
    if all(key.is_constant for key in keys):
        return _store(frame, node, owner.with_field("\n".join(map(key_of, keys)), value))
    return _store(frame, node, owner.with_entry(made_from(*keys), value) if owner.fields else owner.holding(value))


def _set_feature(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if len(node.args) != 2 or len(arguments.positional) != 2:
        return None
    feature = arguments.positional[0].text or spelling(node.args[0])
    external = "external" in feature and "pes" not in feature and "parameter" not in feature
    return _store(frame, node, owner.with_field("external_entities" if external else feature, arguments.positional[1]))


def _set_default(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    _store(frame, node, owner.holding(*arguments.positional[1:]))
    return _get(frame, node, owner, arguments)


def _append(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    if owner.whole and arguments.more is None:
        return _store(frame, node, sequence((*(owner.items or ()), *arguments.positional)))
    return _store(frame, node, owner.holding(*arguments.all()))


def _extend(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    more = arguments.at(0) or UNKNOWN
    if owner.whole and more.whole:
        return _store(frame, node, sequence((*(owner.items or ()), *(more.items or ()))))
    return _store(frame, node, owner.holding(more))


def _write(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if not owner.library.startswith("io."):
        return None
    written = text.concatenated([owner, *arguments.positional], arguments.site)
    return _store(frame, node, replace(written, library=owner.library))


def _update(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    more = arguments.at(0) or UNKNOWN
    if owner.library or (owner.fields is None and (more.fields is None or len(arguments.positional) > 1)):
        return None
    return _store(frame, node, overlaid(overlaid(owner, more), record(arguments.named)))


def _view(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    """`keys()`, `values()` and `items()` of a Python dictionary."""
    if arguments.all() or frame.language.name != "python" or not (owner.taints or owner.depth):
        return None
    keys, entries = owner.own_keys(), frame.member(owner, ANY, node)
    name = spelling(node.callee)
    item = keys if name.endswith("keys") else entries if name.endswith("values") else sequence((keys, entries))
    return sequence([item], whole=False)


def _same_entries(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if arguments.positional or not (owner.taints or owner.depth):
        return None
    if arguments.named or spelling(node.callee).endswith("model_dump"):  # Pydantic's, whose model names the keys
        return owner.with_field(KEYS, UNKNOWN)
    return owner if owner.fields is not None else None


def _pop(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if owner.items is None:
        return _get(frame, node, owner, arguments) or frame.member(owner, ANY, node)
    shifts = isinstance(node.callee, ir.Attribute) and node.callee.name != "pop"
    index = (arguments.at(0) or constant(0 if shifts else -1)).constant
    items = list(owner.items)
    if not owner.whole or not isinstance(index, int) or not -len(items) <= index < len(items):
        return _shuffle(frame, node, owner, arguments)
    taken = items.pop(index)
    _store(frame, node, sequence(items))
    return taken


def _shuffle(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    """Any change after which the positions of a list's items are not known."""
    if owner.items is None:
        return None
    name = node.callee.name if isinstance(node.callee, ir.Attribute) else ""
    index = arguments.positional[0].constant if name == "insert" and arguments.positional else None
    if owner.whole and isinstance(index, int):
        return _store(frame, node, sequence((*owner.items[:index], *arguments.positional[1:], *owner.items[index:])))
    mixed = sequence((), whole=False, rest=taints_of([owner, *arguments.all()]))
    _store(frame, node, mixed)
    return Value(mixed.taints)


CONTAINER_METHODS: dict[str, Method] = {
    "get getlist get_all getall getone getfirst": _get,
    "set": _set,
    "setFeature": _set_feature,
    "setdefault": _set_default,
    "append push add appendleft": _append,
    "extend": _extend,
    "write": _write,
    "update": _update,
    "keys values items iteritems": _view,
    "dict model_dump to_dict": _same_entries,
    "pop shift popleft": _pop,
    "insert remove sort reverse unshift splice": _shuffle,
    "copy": lambda frame, node, owner, arguments: None if arguments.positional else owner,
}
