"""Evaluates a call's arguments, and hands it to whoever knows what it does."""

from itertools import count, takewhile

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.container_methods import CONTAINER_METHODS
from scanner.dataflow.entries import request_values
from scanner.dataflow.folding import folded_method
from scanner.dataflow.frame import TEMPLATE_PREFIX, Frame
from scanner.dataflow.function_values import as_value, call_open, invoke, run_wrappers
from scanner.dataflow.library_calls import call_by_rule, call_unknown, inherited_rule, own_rule
from scanner.dataflow.project_calls import call_one_of, call_project, note_delegation
from scanner.dataflow.regex_calls import call_regex
from scanner.dataflow.semantics import by_name, semantics_of
from scanner.dataflow.string_methods import STRING_METHODS
from scanner.dataflow.summary import Callee
from scanner.dataflow.taint import ANY, KEYS
from scanner.dataflow.templates import ANY_RENDERER, call_in_template, render
from scanner.dataflow.values import UNKNOWN, Closure, Value, any_of, either, made_from, record, taints_of
from scanner.model import ir
from scanner.program.collaborators import collaborator_of
from scanner.program.indirect_calls import choice_at
from scanner.program.links import call_at
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name

# Their result is what the function that they are given returns.
_MAPPING = frozenset({"map", "then", "flatMap", "catch", "reduce"})
_COMMON_METHODS = by_name(CONTAINER_METHODS, STRING_METHODS)


def call(frame: Frame, node: ir.Call, receiver: Value | None, function: Value) -> Value:
    callee = _callee(frame, node)
    arguments = _arguments(frame, node, receiver, takes_functions=bool(callee or function.code or function.taints))
    name = called_name(node)
    if (function.function >= 0 or function.code) and (result := invoke(frame, node, function, arguments)):
        return result
    if frame.unit.kind == "template" and (result := call_in_template(frame, node, name, arguments)):
        return result
    semantics = semantics_of(frame.language)
    result = semantics.after_call(frame, node, name, arguments, _result(frame, node, callee, function, arguments))
    calls_back = callee and not callee.summary.hands_back and any(not each.path for each in callee.summary.open_calls)
    if calls_back or semantics.has_run_callback(frame, name, arguments):
        return result
    return _after_callbacks(frame, node, name, arguments, result, runs_named=callee is None)


def _callee(frame: Frame, node: ir.Call) -> Callee | None:
    spelt = spelling(node.callee) if frame.callees else ""
    return (frame.callees.get(call_at(spelt, node.row)) or frame.callees.get(spelt)) if spelt else None


def _result(frame: Frame, node: ir.Call, callee: Callee | None, function: Value, arguments: Arguments) -> Value:
    rules, name = frame.rules, called_name(node)
    spelt = spelling(node.callee) if frame.callees else ""
    holder = collaborator_of(frame.unit, node)
    delegated = name if spelt == f"{frame.language.receivers[0]}.{name}" else holder and f"{holder}.{name}"
    if delegated:
        note_delegation(frame, delegated, callee, arguments)
    links = frame.program.links(frame.unit_id) if frame.summaries else None
    if links and links.lambdas and (kept := links.lambdas.get(call_at(spelt, node.row))):
        closures = (Value(code=Closure(each.unit_id, each.ordinal)) for each in kept)
        returned = any_of([invoke(frame, node, each, arguments) or UNKNOWN for each in closures])
        if not callee and choice_at(spelt, node.row, 0) not in frame.callees:
            return returned
    if spelt and choice_at(spelt, node.row, 0) in frame.callees:
        keys = takewhile(frame.callees.__contains__, (choice_at(spelt, node.row, index) for index in count()))
        chosen = _call_options(frame, node, delegated, [frame.callees[key] for key in keys], arguments)
        return either(call_project(frame, node, callee, arguments), chosen) if callee else chosen
    if links and links.inferred and not function.library and not callee:
        library = links.inferred.get(call_at(spelling(node.callee), node.row))
        function = replace(function, library=library) if library else function
    if callee:
        rule = own_rule(frame, callee) or inherited_rule(frame, callee)
        if rule:
            return call_by_rule(frame, node, rule, Value(), arguments)
        if _makes_the_page(frame, node, arguments):
            render(frame, node, arguments, ANY_RENDERER)
        run_wrappers(frame, node, callee, arguments)
        return call_project(frame, node, callee, arguments)
    if result := semantics_of(frame.language).call(frame, node, name, function, arguments):
        return result
    if result := call_regex(frame, function.library, arguments):
        return result
    if function.library in rules.described:
        return call_by_rule(frame, node, function.library, function, arguments)
    if result := _call_builtin(frame, node, name, arguments):
        return result
    if f"*.{name}" in rules.described and (arguments.receiver is not None or f"*.{name}" in rules.sanitisers):
        return call_by_rule(frame, node, f"*.{name}", function, arguments)
    return call_open(frame, node, function, arguments) or call_unknown(frame, node, name, function, arguments)


def _call_builtin(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    """A call that is part of the language, and so needs no rule."""
    semantics, receiver = semantics_of(frame.language), arguments.receiver
    if receiver and receiver.text is not None and (folded := folded_method(receiver.text, name, arguments.positional)):
        return folded
    builtin = semantics.methods.get(name, _COMMON_METHODS.get(name)) if receiver else semantics.functions.get(name)
    return builtin(frame, node, receiver or arguments.at(0) or UNKNOWN, arguments) if builtin else None


def _makes_the_page(frame: Frame, node: ir.Call, arguments: Arguments) -> bool:
    """Whether a helper is given a template's name, and its result is the answer, not a mail or a message."""
    names = (f"{TEMPLATE_PREFIX}{value.text}" for value in arguments.positional if value.text)
    return any(name in frame.callees for name in names) and any(
        node is each for each in outline_of(frame.unit).returned
    )


def _call_options(frame: Frame, node: ir.Call, delegated: str, options: list[Callee], arguments: Arguments) -> Value:
    """A caller that passed the data may know which of them runs, so the sinks are left to it."""
    taints = taints_of(arguments.all())
    is_passed = bool(delegated and taints) and all(taint.origin == "parameter" for taint in taints)
    if not is_passed or frame.language.declares_types or request_values(frame.program, frame.unit_id):
        return call_one_of(frame, node, options, arguments)
    note_delegation(frame, delegated, None, arguments)
    frame.options[delegated] = tuple(each.unit_id for each in options)
    kept, frame.hits, frame.passings = (frame.hits, frame.passings), {}, {}
    result = call_one_of(frame, node, options, arguments)
    frame.hits, frame.passings = kept
    return result


def _arguments(frame: Frame, node: ir.Call, receiver: Value | None, *, takes_functions: bool) -> Arguments:
    arguments = Arguments(frame.rules, frame.site(node), receiver)
    for written in node.args:
        value = frame.evaluate(written)
        value = as_value(frame, written, value) if takes_functions else value
        spread = isinstance(written, ir.Spread)
        if arguments.more is not None:
            arguments.more = made_from(arguments.more, value)
        elif spread and not value.whole:
            arguments.more = frame.member(value, ANY, node)
        else:
            arguments.positional += (value.items or ()) if spread else (value,)
    for keyword in node.keywords:
        value = frame.evaluate(keyword.value)
        value = as_value(frame, keyword.value, value) if takes_functions else value
        if keyword.name is not None:
            arguments.named[keyword.name] = value
        else:
            fields = value.fields or {}
            arguments.named |= {name: field for name, field in fields.items() if name not in (ANY, KEYS)}
            computed = {name: fields[name] for name in (ANY, KEYS) if name in fields}
            rest = record(computed, value.taints) if computed else Value(value.taints)
            arguments.more_named = either(arguments.more_named or UNKNOWN, rest)
    return arguments


def _after_callbacks(
    frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value, *, runs_named: bool
) -> Value:
    """Run the functions that the call was given, on the data that it has."""
    returned, semantics = [], semantics_of(frame.language)
    written = (*node.args, *(keyword.value for keyword in node.keywords)) if node.keywords else node.args
    for index, expr in enumerate(written):
        value = frame.seen.get(id(expr), UNKNOWN)
        if value.code is not None and runs_named:
            passed = _passed_on(frame, node, name, arguments, index, result)
            returned.append(invoke(frame, ir.Call(node.row, expr), value, passed) or UNKNOWN)
        elif value.function >= 0:
            returned.append(
                frame.run_lambda(value.function, [_callback_data(frame, node, name, arguments, result)] * 3)
            )
        elif value is not UNKNOWN and semantics.is_continuation(value):
            frame.handed_back.append(_callback_data(frame, node, name, arguments, result))
        elif (
            name in semantics.runs_elsewhere
            and value.library in frame.rules.sinks
            and index < len(arguments.positional)
        ):
            passed = _passed_on(frame, node, name, arguments, index, result)
            call_by_rule(frame, ir.Call(node.row, expr), value.library, value, passed)
        elif runs_named and frame.callees and isinstance(expr, ir.Name | ir.Attribute | ir.Nested):
            callee = frame.callees.get(spelling(expr))
            if callee is not None and callee.summary.sort == "function":
                passed = _passed_on(frame, node, name, arguments, index, result)
                returned.append(call_project(frame, ir.Call(node.row, expr), callee, passed))
    if not returned:
        return result
    return any_of(returned) if name in _MAPPING else either(result, made_from(*returned))


def _callback_data(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    receiver = arguments.receiver
    if receiver is not None and name == "then":
        return receiver
    if receiver is not None and receiver.depth and not receiver.library:
        return frame.member(receiver, ANY, node)
    return Value(result.all_taints())


def _passed_on(frame: Frame, node: ir.Call, name: str, arguments: Arguments, index: int, result: Value) -> Arguments:
    """What a function gets from `submit(f, x)`, `Thread(target=f, args=(x,))` or `items.map(f)`."""
    passed = Arguments(frame.rules, arguments.site)
    listed = arguments.named.get("args")
    if listed is not None:
        passed.positional, passed.more = list(listed.items or ()), Value(listed.taints)
    elif arguments.positional[index + 1 :] and name not in _MAPPING:
        passed.positional, passed.named = arguments.positional[index + 1 :], arguments.named
    else:
        passed.more = _callback_data(frame, node, name, arguments, result)
    return passed
