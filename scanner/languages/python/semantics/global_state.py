"""Globals in which requests leave data for each other: those that start empty, or with records."""

from scanner.dataflow.free_text import is_free_text
from scanner.model import ir


def is_filled_later(unit: ir.Unit, name: str, initial: object) -> bool:
    if isinstance(initial, ir.Const):
        return initial.value == "" and name.islower() and unit.kind == "statement"
    if not isinstance(initial, ir.Items | ir.Entries):
        return False
    members = initial.items if isinstance(initial, ir.Items) else [entry for _, entry in initial.entries]
    if isinstance(initial, ir.Entries) and any(isinstance(each, ir.Items) and not each.items for each in members):
        return True
    if members and isinstance(members[0], ir.Entries):
        return any(isinstance(key, ir.Const) and is_free_text(str(key.value)) for key, _ in members[0].entries)
    return not members or (name.islower() and is_free_text(name) and isinstance(initial, ir.Items))
