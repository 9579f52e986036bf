"""A key that is found in one of the project's own tables is one of a few known values."""

from collections.abc import Iterator

from msgspec.structs import replace

from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.program.memo import Query
from scanner.program.outline import Outline, outline_of, spelling
from scanner.program.symbols import Program
from scanner.program.targets import Variable

_INHERITED_KEYS = frozenset({"prototype", "reflection"})  # `__proto__` and `constructor` are found in any object
_ADD_KEYS = frozenset({"set", "setdefault", "update", "put", "putAll", "putIfAbsent", "computeIfAbsent"})
_FILL_THEIR_ARGUMENT = frozenset({"Object.assign", "Object.defineProperty", "Reflect.set"})


def as_found(frame: Frame, node: ir.Node, named: ir.Expr, table: Value, key: Value, entry: Value) -> Value:
    """`entry`, which proves as much as `key in table` where it is true."""
    if not key.taints or table.all_taints() or _grows(frame, named):
        return entry
    kinds = frame.rules.all_kinds - _INHERITED_KEYS
    return replace(entry, when_true=checks_on(key, kinds, frame.site(node), "checked against known values"))


def is_written_out(frame: Frame, table: ir.Expr) -> bool:
    """As opposed to a cache or a store, which has a `get` too."""
    target = frame.program.resolve(frame.unit_id, table)
    if not isinstance(target, Variable):
        return False
    origins = outline_of(frame.program.unit(target.unit_id)).origins.get(target.name, ())
    return len(origins) == 1 and isinstance(origins[0].value, ir.Entries) and bool(origins[0].value.entries)


def is_a_store(frame: Frame, table: ir.Expr) -> bool:
    """A module's table that gains keys, so that `key in table` proves nothing."""
    target = frame.program.resolve(frame.unit_id, table)
    is_shared = isinstance(target, Variable) and frame.program.unit(target.unit_id).kind == "statement"
    return is_shared and _grows(frame, table)


def _grows(frame: Frame, table: ir.Expr) -> bool:
    """Whether any code adds keys that are not written out, which a client may have chosen."""
    return any(name in _growing(frame.program, "") for name in _names_of(frame.program, frame.unit_id, table))


def _names_of(program: Program, at: ir.UnitId, table: ir.Expr) -> Iterator[str]:
    """The variable or field that holds the table, and those that it is another name for."""
    pending, seen = [(at, table)], set()
    for unit_id, each in pending:  # grows as it goes
        target = program.resolve(unit_id, each) if isinstance(each, ir.Name | ir.Attribute) else None
        if isinstance(each, ir.Index):
            pending.append((unit_id, each.value))
        elif isinstance(each, ir.Attribute):
            yield f".{each.name}"
        if isinstance(target, Variable) and target not in seen:
            seen.add(target)
            yield f"{target.unit_id.path} {target.unit_id.key} {target.name}"
            origins = outline_of(program.unit(target.unit_id)).origins.get(target.name, ())
            pending += ((target.unit_id, it.value) for it in origins if isinstance(it.value, ir.Name | ir.Attribute))


def _given_computed_keys(outline: Outline) -> Iterator[ir.Expr]:
    for member, _ in outline.stores:
        if isinstance(member, ir.Index) and not _is_fixed(member.key):
            yield member.value
    for call in outline.calls:
        if isinstance(call.callee, ir.Attribute) and call.args:
            if spelling(call.callee) in _FILL_THEIR_ARGUMENT:
                yield from call.args[:1] if not all(map(_is_fixed, call.args[1:])) else ()
            elif call.callee.name in _ADD_KEYS and not _is_fixed(call.args[0]):
                yield call.callee.value


def _is_fixed(keys: ir.Expr) -> bool:
    if isinstance(keys, ir.Entries):
        return all(isinstance(key, ir.Const) for key, _ in keys.entries)
    return isinstance(keys, ir.Const)


def _find_growing(program: Program, path: str) -> list[str]:
    units = program.scope(path).units.items()
    tables = ((ir.UnitId(path, key), each) for key, unit in units for each in _given_computed_keys(outline_of(unit)))
    return sorted({name for at, table in tables for name in _names_of(program, at, table)})


def _all_growing(program: Program, _: str) -> dict[str, bool]:
    paths = (path for path in program.modules if path not in program.paths.templates and not program.is_test(path))
    return {name: True for path in paths for name in _growing_in(program, path)}


_growing_in = Query("tables that grow in", _find_growing, list[str])
_growing = Query("tables that grow", _all_growing, dict[str, bool])
