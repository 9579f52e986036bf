"""Calls to Python's libraries whose effect no rule can say."""

import re

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on
from scanner.dataflow.frame import HARMED_BY_CONTENT, Frame
from scanner.dataflow.function_values import with_arguments
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import INDIRECT, Taint
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value, made_from
from scanner.languages.python.semantics.databases import note_statement
from scanner.languages.python.semantics.declared_fields import as_parsed, loaded
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site

_LOADS = frozenset({"load", "model_validate", "parse_obj"})
_UNPACKING = ("tarfile.open().extractall", "tarfile.open().extract")
_TESTS_MEMBERS = re.compile(
    r"(?m)^\s*(?:if|assert) .*(?:within|is_?safe|relative_to|startswith|commonp|isabs|\.\.['\"])"
)
_LOOKUPS = frozenset({"get_by", "filter", "get_or_none"})


def call_library(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
    if arguments.positional and arguments.positional[0].taints:
        note_statement(frame, node, name, function.library, arguments)
        if name in _LOADS and (result := loaded(frame, node, arguments.positional[0])):
            return result
    if name == "partial" and node.args:
        return with_arguments(frame, node.args[0], arguments.positional[1:], arguments.named)
    if function.library in ("html.escape", "cgi.escape") and (quote := arguments.named.get("quote") or arguments.at(1)):
        return call_by_rule(frame, node, "cgi.escape" if quote.truth is False else "html.escape", function, arguments)
    if function.library in _UNPACKING and arguments.receiver is not None:
        arguments.receiver = _as_an_archive(frame, arguments.receiver, arguments.site)
    if name == "save" and arguments.receiver is not None and arguments.receiver.taints:
        _note_saved(frame, node, arguments.receiver)
    if name == "parse_args" and function.library in frame.rules.described:
        return as_parsed(frame, node, call_by_rule(frame, node, function.library, function, arguments))
    return None


def after_call(frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
    callee = node.callee
    if isinstance(callee, ir.Call) and ir.dotted_name(callee.callee) == "getattr" and len(callee.args) > 1:
        chosen = frame.seen.get(id(callee.args[1]), UNKNOWN)
        # With a constant start, it picks among functions that are meant for it.
        frame.reach(arguments.site, Danger("reflection", "getattr"), () if chosen.start else chosen.taints)
    return _found_by_address(result, arguments) if arguments.named and name in _LOOKUPS else result


def _as_an_archive(frame: Frame, archive: Value, site: Site) -> Value:
    """Someone else made it, wherever it came from. A test of its members cannot be proved to catch every link."""
    if not archive.from_request:
        step = Step(site, "reads an archive", "source")
        archive = replace(archive, taints=(Taint("request", "archive", facts=frozenset({INDIRECT}), steps=(step,)),))
    is_tested = _TESTS_MEMBERS.search("\n".join(frame.unit.text))
    return archive.mapped(lambda taint: taint.knowing(unproven("archive"))) if is_tested else archive


def _found_by_address(result: Value, arguments: Arguments) -> Value:
    """Where `RedirectUri.get_by(uri=target)` finds a record, the target is a registered one."""
    addresses = made_from(*(value for name, value in arguments.named.items() if name.endswith(("uri", "url"))))
    checks = checks_on(addresses, frozenset({"redirect"}), arguments.site, "found among stored addresses")
    return replace(result, when_true=result.when_true + checks) if checks else result


def _note_saved(frame: Frame, node: ir.Call, upload: Value) -> None:
    """From here on, the path that an upload was saved at leads to what the client sent."""
    path = node.args[0] if node.args else None
    if isinstance(path, ir.Name) and upload.library == "web.Upload":
        content = made_from(upload).mapped(lambda taint: taint.knowing(frame.rules.all_kinds - HARMED_BY_CONTENT))
        frame.assign(path, frame.evaluate(path).holding(content))
