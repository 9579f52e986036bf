"""What JavaScript and its libraries do that no rule can say."""

from collections.abc import Sequence

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import library_value
from scanner.dataflow.semantics import Semantics, by_name
from scanner.dataflow.state import State
from scanner.dataflow.string_methods import to_text
from scanner.dataflow.taint import FROM_THE_PAGE
from scanner.dataflow.values import UNKNOWN, Value, constant
from scanner.languages.javascript.semantics.calls import call_javascript, has_run_callback, is_callback
from scanner.languages.javascript.semantics.checkouts import with_found_names
from scanner.languages.javascript.semantics.conditions import compared
from scanner.languages.javascript.semantics.databases import note_statement
from scanner.languages.javascript.semantics.entries import entry_values, route_checks
from scanner.languages.javascript.semantics.events import members_of_a_zip
from scanner.languages.javascript.semantics.exports import given_settings, is_public
from scanner.languages.javascript.semantics.handovers import handed_over
from scanner.languages.javascript.semantics.libraries import download_named, path_of
from scanner.languages.javascript.semantics.pages import TEXT_PROPERTIES, note_markup, note_property, page_text
from scanner.languages.javascript.semantics.pollution import (
    cursor_keys,
    note_call,
    note_cursor,
    note_removal,
    note_write,
    refused_keys,
    without_own_keys,
)
from scanner.languages.javascript.semantics.responses import assign_body, keep_for_later, note_answer
from scanner.languages.javascript.semantics.schemas import through_schema
from scanner.languages.javascript.semantics.settings import kept_setting
from scanner.model import ir
from scanner.model.ir import Site, UnitId
from scanner.program.import_aliases import parameter_names
from scanner.program.outline import outline_of, spelling
from scanner.program.routes.route import Route
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program

_NAMED_BY_THE_PARSER = ("filepath", "newFilename")  # of an upload
_SERVE_HTTP = ("<createServer>", "<createSecureServer>")
_HANDED = {"express": ("req", "res"), "fastify": ("req", "reply")}
_MARKED_PARAMETERS = {"Res()": "res", "Response()": "res"}  # by NestJS, whatever they are called


class JavaScriptSemantics(Semantics):
    functions = by_name({"String": to_text})
    runs_elsewhere = ("nfcall", "fcall", "then", "map", "forEach")
    narrows_arguments = passes_functions_around = True

    binary = staticmethod(compared)
    delete = staticmethod(note_removal)
    call = staticmethod(call_javascript)
    has_run_callback = staticmethod(has_run_callback)
    is_continuation = staticmethod(is_callback)
    assumed = staticmethod(refused_keys)
    entry_values = staticmethod(entry_values)
    injected_values = staticmethod(given_settings)
    global_value = staticmethod(kept_setting)
    is_public = staticmethod(is_public)
    route_checks = staticmethod(route_checks)

    def after_call(self, frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
        note_call(frame, node, arguments)
        result = with_found_names(frame, node, name, arguments, result)
        if result.when_true and len(arguments.positional) == 2:
            result = without_own_keys(result, arguments.positional[0])
        return through_schema(frame, node, result) if node.args and spelling(node.callee) in frame.callees else result

    def callback_argument(self, position: int, parameter: ir.Parameter, declared: Value, given: Value) -> Value:
        """Node's callbacks take an error first, and a first `res` is the result of `fetch`."""
        if parameter.name in ("err", "error"):
            return UNKNOWN
        is_a_result = position == 0 and declared.library == "express.Response" and given is not UNKNOWN
        return given if declared.taints or is_a_result else declared

    def attribute(self, frame: Frame, owner: Value, name: str, *, is_called: bool) -> Value | None:
        if name == "length" and owner.library not in frame.rules.sources:
            return UNKNOWN
        if name in _NAMED_BY_THE_PARSER and any(taint.root.startswith("formidable") for taint in owner.taints):
            return UNKNOWN
        if name == "entryName" and owner.taints:  # adm-zip's, whatever is known of the archive
            return library_value(frame.rules, "archive.Entry.path", Site(*frame.unit_id, _first_row_with(frame, name)))
        if name == "files" and not owner.from_request and (members := _members_read(frame)):
            return members
        if name == "sep" and owner.library == "path":
            return constant("/")
        if name in TEXT_PROPERTIES and not owner.from_request:
            return page_text(frame, Site(*frame.unit_id, _first_row_with(frame, name)), "", is_plain=True)
        if name in ("innerHTML", "outerHTML") and any(FROM_THE_PAGE in taint.facts for taint in owner.taints):
            return UNKNOWN  # the page has escaped its text
        if name == "pathname" and any(not taint.exact for taint in owner.taints):
            return path_of(owner, Site(*frame.unit_id, 0))
        return handed_over(frame.rules, owner, name) if owner.library and not is_called else None

    def assign(self, frame: Frame, target: ir.Attribute | ir.Index, owner: Value, key: Value, value: Value) -> None:
        if isinstance(target, ir.Index):
            note_write(frame, target, key, value)
        elif spelling(target.value) == "this" and (keys := cursor_keys(frame, target)):
            note_cursor(frame, target, keys)
        elif spelling(target.value).endswith(".session"):
            keep_for_later(frame, target, value)
        elif target.name == "body" and owner.library == "koa.Context":
            assign_body(frame, target, value)
        elif target.name in ("innerHTML", "href", "src"):
            note_property(frame, target, value)

    def index(self, frame: Frame, node: ir.Index, owner: Value, key: Value) -> Value | None:
        if spelling(node.value) in ("args", "arguments"):  # a wrapper that takes any signature
            for name, library in (("req", "express.Request"), ("res", "express.Response")):
                if any(origin.value is node for origin in outline_of(frame.unit).origins.get(name, ())):
                    return Value(library=library)
        return download_named(frame, node, owner, key)

    def answer(self, frame: Frame, node: ir.Node, value: Value, state: State) -> Value:
        note_markup(frame, node, value)
        note_statement(frame, node, value)
        return UNKNOWN if note_answer(frame, node, value, state) else value

    def conventional_name(self, frame: Frame, parameter: ir.Parameter) -> str:
        unit, name = frame.unit, parameter.name
        position = next((index for index, each in enumerate(unit.parameters) if each is parameter), -1)
        name = parameter_names(unit)[position] if unit.aliases and position >= 0 else name
        if name == "c" and any(f"{parameter.name}.req." in row for row in unit.text):
            return "<hono>"
        if position == 0 and len(unit.parameters) == 1 and _is_used_as_h3(unit, parameter.name):
            return "<h3>"
        if parameter.decorators:
            return next(filter(None, (_MARKED_PARAMETERS.get(spelling(mark)) for mark in parameter.decorators)), name)
        if position in (0, 1) and unit.symbol.endswith(_SERVE_HTTP):
            return _HANDED["express"][position]
        if position in (0, 1) and name not in frame.rules.parameters and name != "c":
            routes = route_table(frame.program).serving(frame.unit_id)
            return next((_HANDED[each.framework][position] for each in routes if each.framework in _HANDED), name)
        return name

    def returns_page(self, program: Program, unit_id: UnitId, routes: Sequence[Route]) -> bool:
        return any(route.framework == "nest" for route in routes)


def _is_used_as_h3(unit: ir.Unit, event: str) -> bool:
    text = "\n".join(unit.text)
    return f"{event}.node.req" in text or f"{event}.context.params" in text


def _members_read(frame: Frame) -> Value | None:
    if not any("zip" in row.lower() for row in frame.unit.text):
        return None
    read = (node.value for node in ir.walk(frame.unit.body) if isinstance(node, ir.Attribute) and node.name == "files")
    return members_of_a_zip(frame, next(read, None))


def _first_row_with(frame: Frame, member: str) -> int:
    return next((row for row, text in enumerate(frame.unit.text) if f".{member}" in text), 0)


SEMANTICS = JavaScriptSemantics()
