"""Evaluates a call's arguments, and hands it to whoever knows what it does."""

from collections.abc import Iterable

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on
from scanner.dataflow.databases import note_statement
from scanner.dataflow.declared_fields import as_parsed, loaded
from scanner.dataflow.frame import TEMPLATE_PREFIX, Frame
from scanner.dataflow.library_calls import call_by_rule, call_unknown, own_rule
from scanner.dataflow.methods import call_builtin
from scanner.dataflow.project_calls import call_project, note_delegation
from scanner.dataflow.regex_calls import call_regex
from scanner.dataflow.schema_wrappers import through_schema
from scanner.dataflow.summary import WRAPPED, Callee
from scanner.dataflow.taint import ANY, KEYS
from scanner.dataflow.templates import call_in_template, render
from scanner.dataflow.values import UNKNOWN, Value, any_of, either, made_from, record
from scanner.languages.javascript.semantics import call_javascript, is_callback, runs_its_callback
from scanner.model import ir
from scanner.program.collaborators import collaborator_of
from scanner.program.indirect_calls import MOST_CHOICES, choice_at
from scanner.program.links import call_at
from scanner.program.outline import outline_of, spelling
from scanner.rules.schema import Renderer

# Their result is what the function that they are given returns.
_MAPPING = frozenset({"map", "then", "flatMap", "catch", "reduce"})
_RUN_ELSEWHERE = frozenset({"to_thread", "run_in_executor", "run_in_threadpool", "submit", "add_task"})
_ANY_RENDERER = Renderer(names=("the project's own",))
_LOADS = frozenset({"load", "model_validate", "parse_obj"})
_HARM_BY_CONTENT = frozenset({"archive", "deserialization", "xml", "expansion"})
_HTTP_METHODS = frozenset({"get", "post", "put", "patch", "delete", "head"})
_WEB_CLIENTS = frozenset({"http", "http_client", "http_session", "httpx_client", "client_session"})
_LOOKUPS = frozenset({"get_by", "filter", "get_or_none"})


def call(frame: Frame, node: ir.Call, receiver: Value | None, function: Value) -> Value:
    arguments = _arguments(frame, node, receiver)
    callee = node.callee
    name = callee.name if isinstance(callee, ir.Attribute) else callee.id if isinstance(callee, ir.Name) else ""
    if function.function >= 0:
        return frame.run_lambda(function.function, arguments.positional)
    if frame.unit.kind == "template" and (result := call_in_template(frame, node, name, arguments)):
        return result
    result = _result(frame, node, name, function, arguments)
    if arguments.named and name in _LOOKUPS:
        result = _found_by_address(result, arguments)
    return (
        result if runs_its_callback(frame, name, arguments) else _after_callbacks(frame, node, name, arguments, result)
    )


def _found_by_address(result: Value, arguments: Arguments) -> Value:
    """Where `RedirectUri.get_by(uri=target)` finds a record, the target is a registered one."""
    addresses = made_from(*(value for name, value in arguments.named.items() if name.endswith(("uri", "url"))))
    checks = checks_on(addresses, frozenset({"redirect"}), arguments.site, "found among stored addresses")
    return replace(result, when_true=result.when_true + checks) if checks else result


def _result(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value:
    rules = frame.rules
    spelt = spelling(node.callee) if frame.callees else ""
    callee = spelt and (frame.callees.get(call_at(spelt, node.row)) or frame.callees.get(spelt))
    if node.args or node.keywords:
        if spelt == f"self.{name}":
            note_delegation(frame, name, callee or None, arguments)
        elif holder := collaborator_of(frame.unit, node):
            note_delegation(frame, f"{holder}.{name}", callee or None, arguments)
        elif function.taints and frame.unit.parent and isinstance(node.callee, ir.Name):
            note_delegation(frame, WRAPPED, callee or None, arguments)
    if spelt and not callee and choice_at(spelt, node.row, 0) in frame.callees:
        chosen = (frame.callees.get(choice_at(spelt, node.row, index)) for index in range(MOST_CHOICES))
        return _any_call(frame, node, filter(None, chosen), arguments)
    if callee:
        rule = own_rule(frame, callee)
        if rule:
            return call_by_rule(frame, node, rule, Value(), arguments)
        if _makes_the_page(frame, node, arguments):
            render(frame, node, arguments, _ANY_RENDERER)
        returned = call_project(frame, node, callee, arguments)
        return through_schema(frame, node, returned) if frame.language.rules == "javascript" else returned
    if frame.language.rules == "javascript" and (result := call_javascript(frame, node, name, function, arguments)):
        return result
    library = function.library
    if frame.language.name == "python" and arguments.positional and arguments.positional[0].taints:
        note_statement(frame, node, name, library, arguments)
        if name in _LOADS and (result := loaded(frame, node, arguments.positional[0])):
            return result
    if name == "save" and arguments.receiver is not None and arguments.receiver.taints:
        _note_saved(frame, node, arguments.receiver)
    if result := call_regex(frame, library, arguments):
        return result
    if library in rules.described:
        result = call_by_rule(frame, node, library, function, arguments)
        return as_parsed(frame, node, result) if name == "parse_args" else result
    if name in _HTTP_METHODS and not library and frame.language.name == "python" and _is_a_web_client(node):
        return call_by_rule(frame, node, f"requests.{name}", function, arguments)
    if result := call_builtin(frame, node, name, arguments):
        return result
    if f"*.{name}" in rules.described and (arguments.receiver is not None or f"*.{name}" in rules.sanitisers):
        return call_by_rule(frame, node, f"*.{name}", function, arguments)
    return call_unknown(frame, node, name, function, arguments)


def _is_a_web_client(node: ir.Call) -> bool:
    """Whether the names say so, for an object that was handed over: `self.http.get(x)`, `client.post(url)`."""
    holder = _last_word(node.callee.value if isinstance(node.callee, ir.Attribute) else None)
    is_given_an_address = any(keyword.name == "url" for keyword in node.keywords) or any(
        _last_word(first).endswith("url") for first in node.args[:1]
    )
    return holder in _WEB_CLIENTS or (holder in ("client", "session") and is_given_an_address)


def _last_word(expr: ir.Expr | None) -> str:
    """`url` for `url`, `self._url` and `hook["url"]`."""
    match expr:
        case ir.Name(id=word) | ir.Attribute(name=word) | ir.Index(key=ir.Const(value=str(word))):
            return word.strip("_")
    return ""


def _makes_the_page(frame: Frame, node: ir.Call, arguments: Arguments) -> bool:
    """Whether a helper is given a template's name, and its result is the answer, not a mail or a message."""
    names = (f"{TEMPLATE_PREFIX}{value.text}" for value in arguments.positional if value.text)
    return any(name in frame.callees for name in names) and any(
        node is each for each in outline_of(frame.unit).returned
    )


def _any_call(frame: Frame, node: ir.Call, callees: Iterable[Callee], arguments: Arguments) -> Value:
    """One of them runs, so what any one checks or refuses holds of nothing."""
    before, results = frame.state, []
    for callee in callees:
        frame.state = before.assuming()
        results.append(call_project(frame, node, callee, arguments))
    frame.state, frame.ended = before, False
    return any_of(results)


def _note_saved(frame: Frame, node: ir.Call, upload: Value) -> None:
    """From here on, the path that an upload was saved at leads to what the client sent."""
    path = node.args[0] if node.args else None
    if isinstance(path, ir.Name) and upload.library == "web.Upload":
        content = made_from(upload).mapped(lambda taint: taint.knowing(frame.rules.all_kinds - _HARM_BY_CONTENT))
        frame.assign(path, frame.evaluate(path).holding(content))


def _arguments(frame: Frame, node: ir.Call, receiver: Value | None) -> Arguments:
    arguments = Arguments(frame.rules, frame.site(node), receiver)
    for written in node.args:
        value = frame.evaluate(written)
        spread = isinstance(written, ir.Spread)
        if arguments.more is not None:
            arguments.more = made_from(arguments.more, value)
        elif spread and not value.whole:
            arguments.more = frame.member(value, ANY, node)
        else:
            arguments.positional += (value.items or ()) if spread else (value,)
    for keyword in node.keywords:
        value = frame.evaluate(keyword.value)
        if keyword.name is not None:
            arguments.named[keyword.name] = value
        else:
            fields = value.fields or {}
            arguments.named |= {name: field for name, field in fields.items() if name not in (ANY, KEYS)}
            computed = {name: fields[name] for name in (ANY, KEYS) if name in fields}
            rest = record(computed, value.taints) if computed else Value(value.taints)
            arguments.more_named = either(arguments.more_named or UNKNOWN, rest)
    return arguments


def _after_callbacks(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    """Run the functions that the call was given, on the data that it has."""
    returned = []
    written = (*node.args, *(keyword.value for keyword in node.keywords)) if node.keywords else node.args
    for index, expr in enumerate(written):
        value = frame.seen.get(id(expr), UNKNOWN)
        if value.function >= 0:
            returned.append(
                frame.run_lambda(value.function, [_callback_data(frame, node, name, arguments, result)] * 3)
            )
        elif frame.language.rules == "javascript" and is_callback(value):
            frame.handed_back.append(_callback_data(frame, node, name, arguments, result))
        elif name in _RUN_ELSEWHERE and value.library in frame.rules.sinks and index < len(arguments.positional):
            passed = _passed_on(frame, node, name, arguments, index, result)
            call_by_rule(frame, ir.Call(node.row, expr), value.library, value, passed)
        elif frame.callees and isinstance(expr, ir.Name | ir.Attribute | ir.Nested):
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
