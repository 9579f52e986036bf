"""Calls that are part of the language: promises, callbacks, and the functions of `Object`."""

import re
from collections.abc import Callable
from functools import reduce

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.function_values import as_value, call_open, invoke, with_arguments
from scanner.dataflow.library_calls import call_by_rule, reach_sinks
from scanner.dataflow.names import PROJECT
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import ANY, KEYS, OPAQUE, TEXT
from scanner.dataflow.values import (
    UNKNOWN,
    Value,
    any_of,
    either,
    made_from,
    mapping,
    overlaid,
    record,
    sequence,
    taints_of,
)
from scanner.languages.javascript.semantics.arrays import ARRAY_METHODS, RUN_A_FUNCTION
from scanner.languages.javascript.semantics.conditions import has_own, is_a_number, is_not_a_number
from scanner.languages.javascript.semantics.databases import STATEMENT, call_database
from scanner.languages.javascript.semantics.events import LISTENS, listen, listener_is_given, members_of_a_zip
from scanner.languages.javascript.semantics.libraries import LIBRARY_CALLS, download_named, query_of
from scanner.languages.javascript.semantics.pages import PAGE_METHODS, call_on_page
from scanner.languages.javascript.semantics.pollution import keys_of_copies
from scanner.languages.javascript.semantics.processes import names_a_program, spawn
from scanner.languages.javascript.semantics.responses import call_on_response
from scanner.languages.javascript.semantics.schemas import validated
from scanner.languages.javascript.semantics.strings import TEXT_METHODS, call_on_text
from scanner.model import ir
from scanner.program.import_aliases import parameter_names
from scanner.program.outline import spelling
from scanner.program.syntax import called_name, own_name, receiver_of

_RESOLVE = Value(library="<resolve>")
_CALLBACK_NAME = re.compile(r"cb|done|fn|\w*[cC]allback")
_ASSERTIONS = frozenset({"assert", "assert.ok", "ctx.assert", "invariant"})
_MAKES_AN_ADDRESS = re.compile(r"\w*(?:[aA]uth\w*|[lL]og(?:in|out)|[sS]ession|[sS]igned)U(?:rl|RL|ri)")
# Wrappers of a shell are too many to list. One that no rule knows is told by its name and by the text that it gets.
_RUNS_A_SHELL = re.compile(r"(?i)\w*exec(?:ute)?(?:a?sync|p|promise|command|cmd)?|sh|shell|run(?:sync|command|cmd)?")
_COMMAND_LINE = re.compile(
    r"(?:sudo|git|npm|yarn|docker|curl|ssh|rm|cat|cd|ls|kill|ping|ffmpeg) |[\w./-]+ (?:[\w-]+ )*--?[a-z]"
)
_PROGRAM = re.compile(r"[a-z][\w.-]+ ")
_COPIES_FIELDS = re.compile(
    r"_*(?:x?extends?|(?:object)?assign(?:in)?|(?:deep)?merge|defaults(?:deep)?|deepextend|objectspread2?)",
    re.IGNORECASE,
)
_HAS_TOOLS = re.compile(r"(?i)_|lodash\S*|underscore|jquery|util|angular|\S*hoek|tslib")
_IN_A_QUERY_STRING = frozenset({"ssrf", "redirect", "path", "html", "header", TEXT})


def call_javascript(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
    """The call's result, or None to leave it to the rules."""
    if len(frame.unit.parameters) == 3 and parameter_names(frame.unit) == ["req", "file", own_name(node.callee)]:
        _name_an_upload(frame, arguments)
    if is_callback(function):
        # Node's callbacks take an error first.
        frame.handed_back += arguments.positional[1:] or arguments.positional
        return call_open(frame, node, function, arguments) or UNKNOWN
    if special := _FUNCTIONS.get(spelling(node.callee)):
        return special(frame, node, arguments)
    receiver, first = arguments.receiver, arguments.at(0) or UNKNOWN
    if ir.dotted_name(node.callee) in _ASSERTIONS:
        frame.assume(first.when_true)
        return UNKNOWN
    if function.library in LIBRARY_CALLS and (result := LIBRARY_CALLS[function.library](frame, node, arguments)):
        return result
    if name in ("promisify", "promisifyAll", "denodeify", "pify", "thenify"):
        return first
    if name in LISTENS and (result := listen(frame, node, name, arguments)):
        return result
    if _RUNS_A_SHELL.fullmatch(name) and not function.library and _is_a_command_line(name, first.start):
        return call_by_rule(frame, node, "child_process.exec", function, arguments)
    if function.library not in LIBRARY_CALLS and len(node.args) > 1 and names_a_program(arguments):
        spawn(frame, node, arguments)
    if name == "AsyncFunction":  # which has no global name, and is got in many ways
        return call_by_rule(frame, node, "Function", function, arguments)
    if name in ("get", "getHeader") and (result := download_named(frame, node, receiver or UNKNOWN, first)):
        return result
    if name in PAGE_METHODS and (result := call_on_page(frame, node, name, arguments)):
        return result
    if len(node.args) > 1 and _copies_fields(frame, node, name):
        reach_sinks(frame, frame.rules.sinks.get(function.library, []), arguments, spelling(node.callee))
        return _assign(frame, node, arguments)
    if receiver is None:
        return _set_state(frame, name, first)
    if name in ("call", "apply") and (result := _call_on(frame, node, receiver, arguments)):
        return result
    if name == "forEach":
        receiver = members_of_a_zip(frame, receiver_of(node)) or receiver
    is_of_a_module = first.taints and not (receiver.taints or receiver.depth) and len(node.args) > 1  # `_.filter(x, f)`
    of_arrays = None if is_of_a_module and name != "concat" else ARRAY_METHODS.get(name)
    if of_arrays and (result := of_arrays(frame, node, receiver, first)):
        return result
    if name in TEXT_METHODS and (result := call_on_text(frame, node, name, receiver, arguments)):
        return result
    if isinstance(node.callee, ir.Attribute) and spelling(node.callee.value).endswith("earchParams"):
        return _search_parameters(name, receiver)
    if _MAKES_AN_ADDRESS.fullmatch(name) and first.depth:  # a provider's own, with the options in its query string
        return made_from(first).mapped(lambda taint: taint.knowing(_IN_A_QUERY_STRING))
    if name == "bind" and isinstance(node.callee, ir.Attribute):
        return with_arguments(frame, node.callee.value, arguments.positional[1:], {}) or receiver
    return (
        call_on_response(frame, node, name, receiver, arguments)
        or validated(frame, node, name, arguments)
        or call_database(frame, node, name, function, arguments)
    )


def _name_an_upload(frame: Frame, arguments: Arguments) -> None:
    units = frame.program.scope(frame.unit_id.path).children(None)
    is_filtered = any("fileFilter" in row for unit in units for row in unit.text)
    for danger in (Danger("path", "Multer's storage"), Danger("upload", "Multer's storage", lead=is_filtered)):
        frame.reach(arguments.site, danger, taints_of(arguments.positional[1:]))


def _is_a_command_line(runner: str, text: str) -> bool:
    is_any_program = runner in ("exec", "execSync") and _PROGRAM.match(text) and not STATEMENT.match(text)
    return bool(is_any_program or _COMMAND_LINE.match(text))


def _call_on(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """`f.call(object, x)` and `f.apply(object, [x])`, where `f` is known to be a function."""
    written = receiver_of(node)
    function = as_value(frame, written, function)
    if written is None or not node.args or (function.code is None and function.function < 0):
        return None
    passed = Arguments(frame.rules, arguments.site, arguments.at(0))
    passed.positional, passed.more = arguments.positional[1:], arguments.more
    if called_name(node) == "apply":
        listed = arguments.at(1) or sequence(())
        passed.positional, passed.more = (
            list(listed.items or ()),
            None if listed.whole else frame.member(listed, ANY, node),
        )
    call = ir.Call(
        node.row, ir.Attribute(node.row, node.args[0], "<function>"), node.args[1:] * (called_name(node) == "call")
    )
    return invoke(frame, call, function, passed)


def _waterfall(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """Each function gets what the one before gave to its callback."""
    results: list[Value] = []
    for step in (arguments.at(0) or UNKNOWN).items or ():
        if step.function >= 0:
            before, wanted = len(frame.handed_back), len(frame.lambdas[step.function].parameters) - 1
            frame.run_lambda(step.function, [any_of(results)] * wanted + [_RESOLVE])
            results = frame.handed_back[before:]
            del frame.handed_back[before:]
    return any_of(results)


def _copies_fields(frame: Frame, node: ir.Call, name: str) -> bool:
    if not _COPIES_FIELDS.fullmatch(name):
        return False
    owner = receiver_of(node)
    return (
        owner is None
        or own_name(owner) == "$"
        or bool(_HAS_TOOLS.fullmatch(frame.program.library_name(frame.unit_id, owner) or ""))
    )


def has_run_callback(frame: Frame, name: str, arguments: Arguments) -> bool:
    if name in LISTENS:
        return (arguments.at(1) or UNKNOWN).function >= 0 and listener_is_given(frame, name, arguments) is not None
    return (arguments.at(0) or UNKNOWN).function >= 0 and (name == "Promise" or name in RUN_A_FUNCTION)


def is_callback(value: Value) -> bool:
    parameters = (taint for taint in value.taints if taint.origin == "parameter" and taint.exact and not taint.path)
    return value.library == _RESOLVE.library or any(_CALLBACK_NAME.fullmatch(taint.root) for taint in parameters)


def _set_state(frame: Frame, name: str, value: Value) -> Value | None:
    """React's `setTitle(x)` gives `title` its value for the next time that the component is drawn."""
    state = name[3:4].lower() + name[4:]
    if not name.startswith("set") or state not in frame.state.variables or value.function >= 0:
        return None
    frame.state.variables[state] = either(frame.state.variables[state], value)
    return UNKNOWN


def _itself(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    return replace(arguments.positional[0]) if len(arguments.positional) == 1 else None


def _set(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    given = arguments.at(0) or sequence(())
    return sequence(given.items, whole=given.whole, rest=given.taints) if given.items is not None else None


def _search_parameters(name: str, parameters: Value) -> Value | None:
    if name in ("set", "append"):  # encoded, and after the host
        return UNKNOWN
    return query_of(parameters) if name in ("get", "getAll") else None


def _promise(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    before = len(frame.handed_back)
    if (executor := (arguments.at(0) or UNKNOWN).function) >= 0:
        frame.run_lambda(executor, [_RESOLVE])
    resolved = any_of(frame.handed_back[before:])
    del frame.handed_back[before:]
    return resolved


def _keys(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    owner = arguments.at(0) or UNKNOWN
    return made_from(frame.member(owner, KEYS, node), Value(keys_of_copies(frame, owner)))


def _values(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    return made_from(frame.member(arguments.at(0) or UNKNOWN, ANY, node))


def _entries(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    entry = frame.member(arguments.at(0) or UNKNOWN, ANY, node)
    return sequence([sequence([_keys(frame, node, arguments), entry])], whole=False)


def _from_entries(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    pairs = arguments.at(0) or UNKNOWN
    if node.args and spelling(node.args[0]).endswith("earchParams"):
        return query_of(pairs)
    pair = frame.member(pairs, ANY, node)
    return mapping(pair.items[0], pair.items[1]) if pair.items and len(pair.items) == 2 else None


def _assign(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """jQuery's takes a flag first, and to `defaults` the earlier value is the one that stays."""
    given = [each for each in arguments.all() if not each.is_constant]
    merged = reduce(overlaid, given[::-1] if "defaults" in spelling(node.callee) else given, record({}))
    target = next((each for each in node.args if not isinstance(each, ir.Const)), None)
    if isinstance(target, ir.Name | ir.Attribute) and frame.seen.get(id(target)) is not PROJECT:
        frame.assign(target, merged)
    return merged


def _stringify(frame: Frame, node: ir.Call, arguments: Arguments) -> Value:
    """Sent by itself it is data, not a page. In a script it is a literal."""
    return made_from(*arguments.positional[:1]).mapped(lambda taint: taint.knowing(frozenset({TEXT, OPAQUE, "code"})))


def _query_string(frame: Frame, node: ir.Call, arguments: Arguments) -> Value | None:
    given = arguments.at(0) or UNKNOWN
    return made_from(given).mapped(lambda taint: taint.knowing(_IN_A_QUERY_STRING)) if given.depth else None


_FUNCTIONS: dict[str, Callable[[Frame, ir.Call, Arguments], Value | None]] = {
    "Promise": _promise,
    "Map": lambda frame, node, arguments: None if node.args else record({}),
    "Set": _set,
    "async.waterfall": _waterfall,
    **dict.fromkeys(("Object.keys", "Object.getOwnPropertyNames", "Reflect.ownKeys"), _keys),
    "Object.values": _values,
    "Object.entries": _entries,
    "Object.fromEntries": _from_entries,
    "Object.assign": _assign,
    "JSON.stringify": _stringify,
    "URLSearchParams": _query_string,
    "Object.hasOwn": has_own,
    **dict.fromkeys(("Promise.all", "Promise.resolve", "Array.from", "structuredClone"), _itself),
    **dict.fromkeys(("isNaN", "Number.isNaN"), is_not_a_number),
    **dict.fromkeys(("Number.isInteger", "Number.isSafeInteger", "Number.isFinite"), is_a_number),
    "typeof": lambda frame, node, arguments: UNKNOWN,
}
