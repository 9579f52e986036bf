"""What becomes of a record once it is fetched: whether it is shown, changed or only tested."""

import re

from scanner.checks.records import is_deleted, sends, sql_of
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.ir import Expr
from scanner.program.name_hints import Words
from scanner.program.syntax import called_name, chain, chain_names, last_name
from scanner.secrets.names import words_of

_FETCHES_TO_CHANGE = re.compile(r"delete|update|remove|pop|findByIdAnd|findOneAnd")
_CHANGES = Words("del delete save update destroy remove delete_one update_one set_password setattr")
SHOWS = Words("render jsonify response json info debug print")
_ENCODES_TO_THE_REPLY = ("Encode", "HTML", "Execute", "ExecuteTemplate", "Fprintf", "addAttribute", "addObject")
_ACTS = Words("update delete remove edit modify cancel approve reject refund close archive revoke")


def is_shown(code: TracedCode, result: Expr) -> bool:
    """Whether anything of the record gets into the reply."""
    onward = code.index.onward(result, lambda call, _: "redirect" not in called_name(call).lower())
    return any(
        isinstance(holder, ir.Return)
        or (
            isinstance(holder, ir.Call)
            and "redirect" not in called_name(holder).lower()
            and (sends(holder) or called_name(holder) in _ENCODES_TO_THE_REPLY or SHOWS.within(called_name(holder)))
        )
        for holder, _ in onward
    )


def is_acted_on(code: TracedCode, result: Expr) -> bool:
    """Whether the record itself is handed to a function, or one of its methods is called."""
    for use in (use for bound in code.index.bindings if bound.value is result for use in bound.uses):
        holder = code.index.parent(use)
        holder = code.index.parent(holder) if isinstance(holder, ir.Keyword) else holder
        if isinstance(holder, ir.Attribute):
            holder = (
                outer if isinstance(outer := code.index.parent(holder), ir.Call) and outer.callee is holder else None
            )
        if isinstance(holder, ir.Call):
            return True
    return False


def is_only_tested(code: TracedCode, result: Expr) -> bool:
    """Whether all that is learnt is that the record exists."""
    holders = [holder for holder, _ in code.index.onward(result, lambda *_: True) if not isinstance(holder, ir.Assign)]
    tested = bool(holders) and all(isinstance(holder, ir.If | ir.Unary | ir.Binary) for holder in holders)
    tested = tested and not (isinstance(result, ir.Index) and is_deleted(code, result))
    return tested or last_name(result) in ("exists", "count")


def is_changed(code: TracedCode, result: Expr) -> bool:
    if not _CHANGES.isdisjoint(chain_names(result)) or _FETCHES_TO_CHANGE.match(last_name(result)):
        return True
    if isinstance(result, ir.Index) and is_deleted(code, result):
        return True
    statement = code.written(result.args[0])[1] if isinstance(result, ir.Call) and result.args else None
    if isinstance(statement, ir.Call) and chain_names(statement)[:1] in (["update"], ["delete"]):
        return True
    if isinstance(result, ir.Call) and (
        code.operation(result, "writes records") or code.operation(result, "deletes records")
    ):
        return True
    if isinstance(result, ir.Call) and sql_of(code, result).lstrip()[:6].lower() in ("update", "delete"):
        return True
    onward = list(code.index.onward(result, lambda *_: False))
    edits = [holder for holder, part in onward if isinstance(holder, ir.Assign) and part is not holder.value]
    only_counts = bool(edits) and all(map(_counts_up, edits))
    return any(
        _changes(code, holder, part) and not (only_counts and last_name(holder) == "save") for holder, part in onward
    )


def _changes(code: TracedCode, holder: ir.Node, part: ir.Node) -> bool:
    if isinstance(holder, ir.Assign):
        return not _counts_up(holder) and any(
            part is target and not _is_a_literal(code, target) for target in holder.targets
        )
    if isinstance(holder, ir.Keyword):
        return holder.name == "instance" and ".save(" in code.text
    if not isinstance(holder, ir.Call) or _is_a_literal(code, holder.callee):
        return False
    name = called_name(holder)
    return name.lower() in _CHANGES or not _ACTS.isdisjoint(words_of(name)[:1]) or _is_edited_by(code, holder, part)


def _is_edited_by(code: TracedCode, call: ir.Call, given: ir.Node) -> bool:
    """Whether a function of the project sets a field of this argument."""
    callee = code.callee(call) if isinstance(given, ir.Name) else None
    if callee is None:
        return False
    names = {name for name, value in code.passed(call, callee) if value is given}
    return any(each.how == "field" and ir.dotted_name(each.holder) in names for each in code.other(callee).index.stores)


def _counts_up(assignment: ir.Assign) -> bool:
    """`post.views += 1` is done for every reader."""
    value = assignment.value
    return isinstance(value, ir.Binary) and isinstance(value.right, ir.Const) and value.right.value == 1


def _is_a_literal(code: TracedCode, expr: Expr) -> bool:
    """Whether `expr` is part of a dictionary that was written out here, and that merely holds the record."""
    *_, root = chain(expr)
    bindings = code.index.reaching(root) if isinstance(root, ir.Name) else ()
    return any(each.exact and isinstance(each.value, ir.Entries) for each in bindings)
