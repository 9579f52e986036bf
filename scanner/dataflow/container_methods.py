"""The methods that the lists and maps of most languages have. One that changes its object assigns it anew."""

from msgspec.structs import replace

from scanner.dataflow import conditions
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import key_of
from scanner.dataflow.semantics import Method
from scanner.dataflow.tables import as_found, is_written_out
from scanner.dataflow.taint import ANY
from scanner.dataflow.values import UNKNOWN, Value, constant, either, made_from, overlaid, record, sequence, taints_of
from scanner.model import ir
from scanner.program.outline import spelling


def store(frame: Frame, node: ir.Call, changed: Value) -> Value:
    if isinstance(node.callee, ir.Attribute) and isinstance(node.callee.value, ir.Name | ir.Attribute | ir.Index):
        frame.mutate(node.callee.value, changed)
    return UNKNOWN


def get(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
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
        value = frame.as_declared(node.callee.value, keys[0], value)
    value, key = either(value, arguments.at(1) or UNKNOWN), arguments.positional[0]
    is_plain = bool(key.taints) and len(arguments.all()) == 1  # with no default
    if is_plain and isinstance(node.callee, ir.Attribute) and is_written_out(frame, node.callee.value):
        return as_found(frame, node, node.callee.value, owner, key, value)
    return value


def _set(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if len(arguments.positional) < 2 or arguments.more is not None:
        return None
    *keys, value = arguments.positional
    if all(key.is_constant for key in keys):
        return store(frame, node, owner.with_field("\n".join(map(key_of, keys)), value))
    return store(
        frame, node, owner.with_entry(made_from(*keys), value) if owner.fields is not None else owner.holding(value)
    )


def append(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    if owner.whole and arguments.more is None:
        return store(frame, node, sequence((*(owner.items or ()), *arguments.positional)))
    return store(frame, node, owner.holding(*arguments.all()))


def _extend(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    more = arguments.at(0) or UNKNOWN
    if owner.whole and more.whole:
        return store(frame, node, sequence((*(owner.items or ()), *(more.items or ()))))
    return store(frame, node, owner.holding(more))


def _update(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    more = arguments.at(0) or UNKNOWN
    if owner.library or (owner.fields is None and (more.fields is None or len(arguments.positional) > 1)):
        return None
    return store(frame, node, overlaid(overlaid(owner, more), record(arguments.named)))


def pop(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if owner.items is None:
        return get(frame, node, owner, arguments) or frame.member(owner, ANY, node)
    shifts = isinstance(node.callee, ir.Attribute) and node.callee.name != "pop"
    index = (arguments.at(0) or constant(0 if shifts else -1)).constant
    items = list(owner.items)
    if not owner.whole or not isinstance(index, int) or not -len(items) <= index < len(items):
        return _shuffle(frame, node, owner, arguments)
    taken = items.pop(index)
    store(frame, node, sequence(items))
    return taken


def _clear(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if arguments.all() or not owner.depth or owner.library:
        return None
    return store(frame, node, record({}) if owner.items is None else sequence(()))


def _remove(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    """Of a map by its key, and of a set by the item itself."""
    if len(arguments.all()) != 1 or not arguments.positional or not owner.depth or owner.library:
        return None
    gone = arguments.positional[0]
    if owner.items is None:
        return store(frame, node, owner.without(gone)) if gone.is_constant else None
    return store(frame, node, sequence((i for i in owner.items if i is not gone), whole=False, rest=owner.taints))


def _shuffle(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    """Any change after which the positions of a list's items are not known."""
    if owner.items is None:
        return None
    name = node.callee.name if isinstance(node.callee, ir.Attribute) else ""
    index = arguments.positional[0].constant if name == "insert" and arguments.positional else None
    if owner.whole and isinstance(index, int):
        return store(frame, node, sequence((*owner.items[:index], *arguments.positional[1:], *owner.items[index:])))
    if owner.whole and name == "reverse":
        store(frame, node, turned := sequence(owner.items[::-1]))
        return turned
    mixed = sequence((), whole=False, rest=taints_of([owner, *arguments.all()]))
    store(frame, node, mixed)
    return Value(mixed.taints)


CONTAINER_METHODS: dict[str, Method] = {
    "get": get,
    "set": _set,
    "append push add": append,
    "extend": _extend,
    "update": _update,
    "pop shift": pop,
    "insert remove sort reverse unshift splice": _shuffle,
    "copy": lambda frame, node, owner, arguments: None if arguments.positional else replace(owner),
    "clear": _clear,
    "discard delete": _remove,
}
