"""Assignments that do harm: a response's body, and a write that a client can steer into `Object.prototype`."""

import re

from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import OPAQUE, Taint
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.javascript.semantics.responses import assign_body
from scanner.model import ir
from scanner.program.outline import outline_of, spelling

_MINDS_PROTOTYPES = re.compile(r"__proto__|[hH]asOwn|Object\.create\(null|isPlainObject|(?i:unsafe|forbidden|blocked)")
_POLLUTION = Danger("prototype", "a computed property")


def note_assignment(frame: Frame, target: ir.Attribute | ir.Index, owner: Value, key: Value, value: Value) -> None:
    if isinstance(target, ir.Attribute):
        if target.name == "body" and owner.library == "koa.Context":
            assign_body(frame, target, value)
    elif _chosen(key) and not _MINDS_PROTOTYPES.search("\n".join(frame.unit.text)):
        for picked in _picks(frame, target.value):
            frame.reach(frame.site(target), _POLLUTION, _chosen(frame.seen.get(id(picked.key), UNKNOWN)))
        if _descends(frame, target):
            frame.reach(frame.site(target), _POLLUTION, _chosen(key))


def _chosen(key: Value) -> list[Taint]:
    """Text around a key keeps it from being `__proto__`."""
    return [taint for taint in key.taints if taint.built_at is None and (taint.exact or OPAQUE not in taint.facts)]


def _picks(frame: Frame, owner: ir.Expr) -> list[ir.Index]:
    """The computed reads that may have given the object that is written to."""
    origins = outline_of(frame.unit).origins.get(owner.id, ()) if isinstance(owner, ir.Name) else ()
    written = [owner, *(origin.value for origin in origins)]
    written += [each.left for each in written if isinstance(each, ir.Binary) and each.op == "or"]
    return [each for each in written if isinstance(each, ir.Index)]


def _descends(frame: Frame, target: ir.Index) -> bool:
    """Whether the function calls itself on the very member that it assigns, as a deep merge does."""
    place = spelling(target.value), spelling(target.key)
    for call in outline_of(frame.unit).calls:
        callee = frame.callees.get(spelling(call.callee))
        if callee is not None and callee.unit_id == frame.unit_id:
            picks = (pick for argument in call.args for pick in _picks(frame, argument))
            if any((spelling(pick.value), spelling(pick.key)) == place for pick in picks):
                return True
    return False
