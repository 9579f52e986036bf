"""Calls to Python's libraries whose effect no rule can say."""

import re
import string

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.characters import harmless_without, keeping
from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import HARMED_BY_CONTENT, Frame
from scanner.dataflow.function_values import with_arguments
from scanner.dataflow.library_calls import call_by_rule, call_unknown
from scanner.dataflow.members import library_value
from scanner.dataflow.semantics import by_name
from scanner.dataflow.summary import Danger
from scanner.dataflow.values import UNKNOWN, Value, constant, made_from
from scanner.languages.python.semantics.commands import COMMAND_CALLS, note_wrapped_command
from scanner.languages.python.semantics.databases import note_statement, queries_a_data_frame
from scanner.languages.python.semantics.declared_fields import as_parsed, loaded
from scanner.languages.python.semantics.markup import MARKUP_CALLS, as_escaped
from scanner.languages.python.semantics.origins import (
    ORIGIN_CALLS,
    is_disposition,
    load,
    suggested_name,
)
from scanner.model import ir
from scanner.model.findings import Step
from scanner.program.outline import spelling
from scanner.program.syntax import last_name, option, receiver_of

_LOADS = frozenset({"load", "model_validate", "parse_obj"})
_LOOKUPS = frozenset({"get_by", "filter", "get_or_none"})
_SWITCHES = frozenset({"shell", "allow_pickle", "resolve_entities"})
_OF_AN_HTTP_CLIENT = frozenset({"headers", "verify", "allow_redirects", "follow_redirects", "stream", "proxies"})
_AN_HTTP_CLIENT = re.compile(r"(?i)(?:session|client|http)$")
_A_DATA_FRAME = re.compile(r"(?i)(?:^|_)(?:df|data_?frame)$")
_BY_POSITION = re.compile(r", \*?\w+\)? = |\)\[1\]")


def call_library(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
    if arguments.positional and arguments.positional[0].taints:
        note_statement(frame, node, name, function.library, arguments)
        if name in _LOADS and (result := loaded(frame, node, arguments.positional[0])):
            return result
    for switch in _SWITCHES.intersection(arguments.named) if arguments.named else ():
        if _is_on_by_default(frame, option(node, switch)):
            arguments.named[switch] = constant(True)
    special = _SPECIAL.get("render" if name.startswith("render_") else name)
    return special(frame, node, function, arguments) if special else None


def after_call(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    callee, named = node.callee, arguments.named
    if isinstance(callee, ir.Call) and ir.dotted_name(callee.callee) == "getattr" and len(callee.args) > 1:
        chosen = frame.seen.get(id(callee.args[1]), UNKNOWN)
        # With a constant start, it picks among functions that are meant for it.
        frame.reach(arguments.site, Danger("reflection", "getattr"), () if chosen.start else chosen.taints)
    if arguments.positional:
        note_wrapped_command(frame, node, arguments)
    if result.taints:
        result = as_escaped(name, arguments, result)
    return _found_by_address(result, arguments) if named and name in _LOOKUPS else result


def _is_on_by_default(frame: Frame, given: ir.Expr | None) -> bool:
    defaults = (each.default for each in frame.unit.parameters if isinstance(given, ir.Name) and each.name == given.id)
    return any(isinstance(default, ir.Const) and default.value is True for default in defaults)


def _found_by_address(result: Value, arguments: Arguments) -> Value:
    """Where `RedirectUri.get_by(uri=target)` finds a record, the target is a registered one."""
    addresses = made_from(*(value for name, value in arguments.named.items() if name.endswith(("uri", "url"))))
    checks = checks_on(addresses, frozenset({"redirect"}), arguments.site, "found among stored addresses")
    return replace(result, when_true=result.when_true + checks) if checks else result


def _partial(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    return with_arguments(frame, node.args[0], arguments.positional[1:], arguments.named) if node.args else None


def _quote(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """The characters that are called safe are kept, and with them what they can do."""
    kept = (arguments.named.get("safe") or arguments.at(1) or UNKNOWN).text
    if not kept or not function.library.startswith("urllib.") or not arguments.positional:
        return None
    facts = harmless_without(set(string.printable) - set(string.ascii_letters + string.digits + "_.-~%" + kept))
    facts |= {"ssrf"} if ":" not in kept else set()
    facts = keeping(facts, (".", "/") if "/" in kept else (".",))
    step = Step(arguments.site, f"passes through `{spelling(node.callee)}`", "sanitiser")
    return made_from(arguments.positional[0]).mapped(lambda taint: taint.knowing(facts, step))


def _convert(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> None:
    """The error quotes the text that could not be read."""
    if function.library and (text := arguments.at(0)) and text.from_request:
        frame.note_raised("ValueError", made_from(text))


def _save(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> None:
    """From here on, the path that an upload was saved at leads to what the client sent."""
    path, upload = node.args[0] if node.args else None, arguments.receiver or UNKNOWN
    if isinstance(path, ir.Name) and upload.taints and upload.library == "web.Upload":
        content = made_from(upload).mapped(lambda taint: taint.knowing(frame.rules.all_kinds - HARMED_BY_CONTENT))
        frame.assign(path, frame.evaluate(path).holding(content))


def _parse_args(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    if function.library in frame.rules.described:
        return as_parsed(frame, node, call_by_rule(frame, node, function.library, function, arguments))
    return None


def _clean(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """A form's returns its `cleaned_data`, and a model's nothing."""
    is_inherited = spelling(receiver_of(node)) == "super()" and not arguments.all()
    return library_value(frame.rules, "*.cleaned_data", arguments.site) if is_inherited else None


def _from_string(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """On a class or a package, it parses one of their objects, and makes no template."""
    owner = last_name(receiver_of(node))
    imported = frame.program.library_name(frame.unit_id, receiver_of(node)) or ""
    is_an_acronym = imported.endswith(f".{owner}") and owner.isalnum() and "ENV" not in owner  # else a constant
    is_a_class_name = owner[:1].isupper() and (is_an_acronym or not owner.isupper())
    is_on_a_class = is_a_class_name and not isinstance(receiver_of(node), ir.Call)
    is_on_a_package = imported.isidentifier()
    return call_unknown(frame, node, "from_string", function, arguments) if is_on_a_class or is_on_a_package else None


def _get(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    is_named = arguments.positional and is_disposition(arguments.receiver or UNKNOWN, arguments.positional[0])
    return suggested_name(frame, arguments.site) if is_named else _fetch(frame, node, function, arguments)


def _fetch(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """A client that was made out of sight gives itself away by the address or the options that it takes."""
    is_for_an_address = len(node.args) == 1 and last_name(node.args[0]).lower().endswith(("url", "uri"))
    is_for_an_address |= len(node.args) == 1 and ").json()" in frame.unit.text[node.row]
    if function.library or (_OF_AN_HTTP_CLIENT.isdisjoint(arguments.named) and not is_for_an_address):
        return None
    is_a_client = _AN_HTTP_CLIENT.search(last_name(receiver_of(node))) and not frame.program.is_test(frame.unit_id.path)
    return call_by_rule(frame, node, "requests.get", function, arguments) if is_a_client else None


def _paginate(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    is_of_a_bucket = option(node, "Bucket") is not None
    return call_by_rule(frame, node, "*.list_objects", function, arguments) if is_of_a_bucket else None


def _members(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """Only a tar archive is asked for its members with no argument."""
    is_of_a_tar = not (arguments.all() or function.library)
    return call_by_rule(frame, node, "tarfile.open().getmembers", function, arguments) if is_of_a_tar else None


def _query(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """Data frames are seldom made in sight, and nearly always go by one name."""
    is_of_a_frame = bool((arguments.at(0) or UNKNOWN).taints) and queries_a_data_frame("\n".join(frame.unit.text))
    if function.library or not (is_of_a_frame or _A_DATA_FRAME.search(last_name(receiver_of(node)))):
        return load(frame, node, function, arguments)
    return call_by_rule(frame, node, "pandas.DataFrame().query", function, arguments)


def _parse_address(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> Value | None:
    """Its second item is its `netloc`."""
    if function.library not in frame.rules.propagators or not _BY_POSITION.search(frame.unit.text[node.row]):
        return None
    parts = call_by_rule(frame, node, function.library, function, arguments)
    return parts.with_field("1", frame.member(parts, "netloc", node)) if parts.taints else parts


def _fill_message(frame: Frame, node: ir.Call, function: Value, arguments: Arguments) -> None:
    if function.library.startswith("google.protobuf.") and len(node.args) > 1 and isinstance(node.args[1], ir.Name):
        frame.assign(node.args[1], Value((arguments.at(0) or UNKNOWN).taints))


_SPECIAL = by_name(
    COMMAND_CALLS,
    MARKUP_CALLS,
    ORIGIN_CALLS,
    {
        "partial": _partial,
        "save": _save,
        "parse_args": _parse_args,
        "eval query": _query,
        "get getheader": _get,
        "post head": _fetch,
        "getmembers": _members,
        "paginate": _paginate,
        "urlparse urlsplit": _parse_address,
        "quote quote_plus": _quote,
        "int float strptime fromisoformat": _convert,
        "ParseDict Parse": _fill_message,
        "clean": _clean,
        "from_string": _from_string,
    },
)
