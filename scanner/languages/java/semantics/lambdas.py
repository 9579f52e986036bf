"""What libraries pass to the lambdas that they are given, and what they make of the results."""

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.state import checked
from scanner.dataflow.taint import ANY
from scanner.dataflow.values import UNKNOWN, Value, any_of, either, made_from
from scanner.languages.java.declarations import property_of
from scanner.languages.java.semantics.containers import content, some_of
from scanner.model import ir
from scanner.program.links import call_at
from scanner.program.outline import spelling

_RUN_IT = frozenset({"apply", "accept", "test", "call", "run"})
_COMBINE = frozenset({"andThen", "compose", "negate", "and", "or", "start"})
_MAP = frozenset(
    {"map", "flatMap", "flatMapMany", "concatMap", "mapNotNull", "thenApply", "thenApplyAsync", "thenCompose"}
)
_SUPPLY = frozenset({"supplyAsync", "submit", "fromCallable", "fromSupplier", "defer", "withInitial"})
_LOOK = frozenset(
    {
        "filter",
        "peek",
        "doOnNext",
        "ifPresent",
        "ifPresentOrElse",
        "thenAccept",
        "thenAcceptAsync",
        "subscribe",
        "whenComplete",
    }
)
_TEST = frozenset({"anyMatch", "allMatch", "noneMatch"})


def invoked(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
    """A functional interface has one method, whatever its name."""
    is_a_function = bool(function.function >= 0 or function.code) and name not in _COMBINE
    if 0 <= function.function < len(frame.lambdas) and property_of(name):  # an anonymous class may inherit accessors
        is_a_function = len(frame.lambdas[function.function].parameters) == len(arguments.positional)
    is_passed = name in _RUN_IT and [(taint.origin, taint.path) for taint in function.taints] == [("parameter", ())]
    return frame.invoke(node, function, arguments) if is_a_function or (is_passed and not function.library) else None


def run_given(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    owner = arguments.receiver or UNKNOWN
    functions = [value.function for value in arguments.positional if value.function >= 0]
    if name == "forEach":
        item = frame.member(owner, ANY, node)
        is_a_map = len(frame.lambdas[functions[0]].parameters) > 1
        return frame.run_lambda(functions[0], [owner.own_keys(), item] if is_a_map else [item])
    if name in _MAP or name in _LOOK or name in _TEST:
        item = content(frame, node, owner)
        made = frame.run_lambda(functions[0], [item])
        if name in _MAP:
            return made if owner.items is None else some_of(content(frame, node, made))
        if name in _TEST:
            return Value(when_true=made.when_true) if name != "noneMatch" else Value(when_false=made.when_true)
        return _passing(owner, made) if name == "filter" else owner
    callee = frame.callees.get(call_at(spelling(node.callee), node.row))
    if callee and callee.summary.open_calls:
        return result  # its summary has said what it passes
    given = made_from(result, *(arguments.positional if callee else ()))
    made = any_of(frame.run_lambda(function, [given] * 3) for function in functions)
    return made if name in _SUPPLY else either(result, replace(made, is_constant=False, constant=None, function=-1))


def _passing(items: Value, test: Value) -> Value:
    return checked(items, test.when_true) if test.when_true else items
