"""Keeps what was checked of an object's fields when the whole object is handed to another function."""

from scanner.dataflow.members import member
from scanner.dataflow.state import checked
from scanner.dataflow.taint import Constraint
from scanner.dataflow.values import MOST_FIELDS, Value, record
from scanner.rules.index import RuleIndex


def narrowed(rules: RuleIndex, value: Value, checks: tuple[Constraint, ...]) -> Value:
    """`value`, with a field of its own for each member that `checks` are about."""
    if not checks or value.items is not None or not (value.taints or value.fields):
        return value
    fields = {name: narrowed(rules, field, checks) for name, field in (value.fields or {}).items()}
    for taint in value.taints:
        depth = len(taint.path)
        for check in checks if taint.exact else ():
            is_inside = check.root == taint.root and len(check.path) > depth and check.path[:depth] == taint.path
            if is_inside and (name := check.path[depth]).isidentifier() and name not in fields:
                field = checked(member(rules, value, name, check.step.site), checks)
                fields[name] = narrowed(rules, field, checks)
    if fields == (value.fields or {}) or len(fields) > MOST_FIELDS:
        return value
    return record(fields, value.taints, value.library)
