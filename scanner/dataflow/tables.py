"""A key that is found in one of the project's own tables is one of a few known values."""

from msgspec.structs import replace

from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.program.outline import outline_of
from scanner.program.targets import Variable

_INHERITED_KEYS = frozenset({"prototype", "reflection"})  # `__proto__` and `constructor` are found in any object


def as_found(frame: Frame, node: ir.Node, table: Value, key: Value, entry: Value) -> Value:
    """`entry`, which proves as much as `key in table` where it is true."""
    if not key.taints or table.all_taints():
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
