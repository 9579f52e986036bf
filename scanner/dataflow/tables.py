"""A key that is found in one of the project's own tables is one of a few known values."""

from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import Frame
from scanner.dataflow.taint import Constraint
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.program.outline import outline_of
from scanner.program.targets import Record, Variable

_INHERITED_KEYS = frozenset({"prototype", "reflection"})  # `__proto__` and `constructor` are found in any object


def found_in(frame: Frame, table: ir.Expr, owner: Value, key: Value) -> tuple[Constraint, ...]:
    """What holds where the entry that `table` gives for `key` is true."""
    if not key.taints or owner.all_taints() or not isinstance(table, ir.Name | ir.Attribute):
        return ()
    if not _is_written_out(frame, table):
        return ()
    return checks_on(key, frame.rules.all_kinds - _INHERITED_KEYS, frame.site(table), "checked against known values")


def _is_written_out(frame: Frame, table: ir.Expr) -> bool:
    target = frame.program.resolve(frame.unit_id, table)
    if not isinstance(target, Variable):
        return False
    if isinstance(held := frame.program.resolver.follow(target, set()), Record):
        return bool(held.literal.entries)
    origins = outline_of(frame.program.unit(target.unit_id)).origins.get(target.name, ())
    return len(origins) == 1 and isinstance(origins[0].value, ir.Entries) and bool(origins[0].value.entries)
