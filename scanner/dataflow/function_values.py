"""Functions as values: one that is passed or returned keeps its code, and the variables that it can see."""

from copy import copy
from itertools import count, takewhile

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule, call_unknown
from scanner.dataflow.names import PROJECT
from scanner.dataflow.outer_variables import shared_with
from scanner.dataflow.project_calls import call_project, essence
from scanner.dataflow.summary import Callee, OpenCall
from scanner.dataflow.taint import CALLED
from scanner.dataflow.values import UNKNOWN, Closure, Value, either, made_from, record
from scanner.model import ir
from scanner.program.indirect_calls import wrapper_at
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name

_MOST_OPEN_CALLS = 32  # of one function. The others are taken for calls to unknown code.
_MOST_OPEN_METHODS = 3
_LONGEST_OPEN_PATH = 2  # `self.options.done`
_DEEPEST_INVOCATION = 5


def as_value(frame: Frame, written: ir.Expr | None, value: Value) -> Value:
    """`value`, or the function of the project that `written` names."""
    is_named = frame.callees and not value.code and isinstance(written, ir.Name | ir.Attribute | ir.Nested)
    callee = frame.callees.get(spelling(written)) if is_named else None
    if callee is None or callee.summary.sort != "function":
        return value
    seen = shared_with(frame, callee)
    if isinstance(written, ir.Attribute) and callee.summary.receiver:
        owner = frame.seen.get(id(written.value), PROJECT)
        seen |= {} if owner is PROJECT else {callee.summary.receiver: owner}
    return _closure(Closure(callee.unit_id), seen)


def with_arguments(frame: Frame, written: ir.Expr, leading: list[Value], named: dict[str, Value]) -> Value | None:
    """The function that `written` names, with some of its arguments given."""
    function, callee = as_value(frame, written, UNKNOWN), frame.callees.get(spelling(written))
    if function.code is None or callee is None:
        return None
    given = dict(zip(callee.summary.positional, leading, strict=False)) | named
    return replace(record((function.fields or {}) | given), code=function.code)


def run_wrappers(frame: Frame, node: ir.Call, callee: Callee, arguments: Arguments) -> None:
    """A decorator may use the arguments itself, or add some from the request."""
    keys = takewhile(frame.callees.__contains__, (wrapper_at(spelling(node.callee), index) for index in count()))
    for wrapper in map(frame.callees.__getitem__, keys):
        summary = wrapper.summary
        adding = [call for call in summary.open_calls if made_from(*call.positional, call.named).from_request]
        if summary.hits or adding:
            passed, inner = copy(arguments), as_value(frame, node.callee, UNKNOWN)
            if callee.summary.receiver and not summary.receiver:
                passed.positional = [arguments.receiver or UNKNOWN, *arguments.positional]
            before, ended, frame.state = frame.state, frame.ended, frame.state.assuming()
            call_project(
                frame, ir.Call(node.row, ir.Unknown(node.row)), wrapper, passed, {c.root: inner for c in adding}
            )
            frame.state, frame.ended = before, ended


def closed(frame: Frame, value: Value, variables: dict[str, Value]) -> Value:
    """`value`, or for a lambda a closure, which can be called once its scope has ended."""
    if not 0 <= value.function < len(frame.lambdas):
        return value
    function = frame.lambdas[value.function]
    ordinal = next((n for n, each in enumerate(outline_of(frame.unit).lambdas) if each is function), None)
    if ordinal is None:
        return UNKNOWN
    own = {parameter.name for parameter in function.parameters}
    names = dict.fromkeys(node.id for node in ir.walk(function.body) if isinstance(node, ir.Name))
    seen = {name: variables.get(name) or frame.outer_names.get(name, UNKNOWN) for name in names if name not in own}
    return _closure(Closure(frame.unit_id, ordinal), seen)


def _closure(code: Closure, seen: dict[str, Value]) -> Value:
    kept = {name: value for name, value in seen.items() if value.function >= 0 or essence(value) is not UNKNOWN}
    return replace(record(kept) if kept else UNKNOWN, code=code)


def invoke(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """The result of calling a value, or None if nothing is known of it."""
    if function.function >= 0:
        return frame.run_lambda(function.function, arguments.flat())
    if function.code is None:
        if function.library in frame.rules.described:
            return call_by_rule(frame, node, function.library, function, arguments)
        return call_open(frame, node, function, arguments)
    if frame.invoking >= _DEEPEST_INVOCATION or not frame.program.has(function.code.unit_id):
        return None
    frame.invoking += 1
    result = _run(frame, node, function.code, function.fields or {}, arguments)
    frame.invoking -= 1
    return result


def _run(frame: Frame, node: ir.Call, code: Closure, seen: dict[str, Value], arguments: Arguments) -> Value | None:
    unit_id, ordinal = code.unit_id, code.ordinal
    if ordinal is not None and unit_id == frame.unit_id:
        return frame.run_lambda(frame.index_of(outline_of(frame.unit).lambdas[ordinal]), arguments.flat(), seen)
    if frame.summaries is None:
        return None
    if ordinal is None:
        return call_project(frame, node, frame.summaries.callee(unit_id), arguments, seen)
    inner = type(frame)(frame.program, unit_id, frame.summaries.callees(unit_id), frame.summaries)
    inner.invoking, inner.hits, inner.open_calls, inner.limits = (
        frame.invoking, frame.hits, frame.open_calls, frame.limits
    )  # fmt: skip
    variables = frame.state.variables
    result = inner.run_lambda(
        inner.index_of(outline_of(inner.unit).lambdas[ordinal]),
        [closed(frame, value, variables) for value in arguments.flat()],
        {name: closed(frame, value, variables) for name, value in seen.items()},
    )
    frame.steps += inner.steps
    return essence(result)


def call_open(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """Leave to the caller a call of what it passed. The result stands for what that returns."""
    taint = function.taints[0] if len(function.taints) == 1 else None
    if taint is None or taint.origin != "parameter" or not taint.exact or len(taint.path) > _LONGEST_OPEN_PATH:
        return None
    if taint.path and not any(value.all_taints() for value in arguments.all()):
        return None
    call = OpenCall(
        taint.root,
        taint.path,
        tuple(essence(closed(frame, value, frame.state.variables)) for value in arguments.positional),
        essence(arguments.as_record()),
        arguments.more and essence(arguments.more),
    )
    key = (call.root, call.path, len(call.positional))
    if before := frame.open_calls.get(key):
        positional = tuple(map(either, before.positional, call.positional))
        call = replace(
            call, positional=positional, named=either(before.named, call.named), more=call.more or before.more
        )
    elif len(frame.open_calls) >= (_MOST_OPEN_METHODS if taint.path else _MOST_OPEN_CALLS):
        if not taint.path:
            frame.limits.add("too many callbacks")
        return None
    frame.open_calls[key] = call
    if taint.path:  # most such calls are of a library's methods
        return None
    guessed = call_unknown(frame, node, called_name(node), function, arguments)
    own = (each for each in guessed.taints if each.origin != "parameter")
    return replace(guessed, taints=(*own, taint.member(CALLED)))
