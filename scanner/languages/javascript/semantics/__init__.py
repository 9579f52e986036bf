"""What JavaScript and its libraries do that no rule can say."""

from collections.abc import Sequence

from scanner.dataflow import conditions as conditions
from scanner.dataflow import text as text
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.conditions import checks_on as checks_on
from scanner.dataflow.container_methods import append as append
from scanner.dataflow.container_methods import get as get
from scanner.dataflow.container_methods import pop as pop
from scanner.dataflow.container_methods import store as store
from scanner.dataflow.declared_types import is_harmless_type as is_harmless_type
from scanner.dataflow.frame import Frame
from scanner.dataflow.library_calls import call_by_rule as call_by_rule
from scanner.dataflow.members import key_of as key_of
from scanner.dataflow.semantics import Method as Method
from scanner.dataflow.semantics import Semantics, by_name
from scanner.dataflow.state import State
from scanner.dataflow.string_methods import IN_ITS_FOLDER as IN_ITS_FOLDER
from scanner.dataflow.string_methods import cut as cut
from scanner.dataflow.string_methods import ends_with as ends_with
from scanner.dataflow.string_methods import format_braces as format_braces
from scanner.dataflow.string_methods import joined_by as joined_by
from scanner.dataflow.string_methods import replace_text as replace_text
from scanner.dataflow.string_methods import same_text as same_text
from scanner.dataflow.string_methods import starts_with as starts_with
from scanner.dataflow.string_methods import to_text
from scanner.dataflow.summary import Danger as Danger
from scanner.dataflow.taint import ANY as ANY
from scanner.dataflow.taint import KEYS as KEYS
from scanner.dataflow.taint import OPAQUE as OPAQUE
from scanner.dataflow.taint import RELATIVE as RELATIVE
from scanner.dataflow.taint import SEGMENT as SEGMENT
from scanner.dataflow.taint import TEXT as TEXT
from scanner.dataflow.values import UNKNOWN, Value
from scanner.dataflow.values import constant as constant
from scanner.dataflow.values import made_from as made_from
from scanner.dataflow.values import overlaid as overlaid
from scanner.dataflow.values import record as record
from scanner.dataflow.values import sequence as sequence
from scanner.dataflow.values import taints_of as taints_of
from scanner.languages.javascript.semantics.assignments import note_assignment
from scanner.languages.javascript.semantics.calls import call_javascript, has_run_callback, is_callback, type_tested
from scanner.languages.javascript.semantics.entries import entry_values, route_checks
from scanner.languages.javascript.semantics.handovers import handed_over
from scanner.languages.javascript.semantics.responses import note_answer
from scanner.languages.javascript.semantics.schemas import through_schema
from scanner.model import ir
from scanner.model.ir import Unit as Unit
from scanner.model.ir import UnitId
from scanner.program.outline import spelling
from scanner.program.routes.route import Route
from scanner.program.routes.table import route_table as route_table
from scanner.program.symbols import Program
from scanner.program.targets import Library as Library

_MARKED_PARAMETERS = {"Res()": "res", "Response()": "res"}  # by NestJS, whatever they are called


class JavaScriptSemantics(Semantics):
    functions = by_name({"String": to_text})
    narrows_arguments = passes_functions_around = True

    call = staticmethod(call_javascript)
    has_run_callback = staticmethod(has_run_callback)
    is_continuation = staticmethod(is_callback)
    assign = staticmethod(note_assignment)
    entry_values = staticmethod(entry_values)
    route_checks = staticmethod(route_checks)

    def after_call(self, frame: Frame, node: ir.Call, name: str, arguments: Arguments, result: Value) -> Value:
        return through_schema(frame, node, result) if node.args and spelling(node.callee) in frame.callees else result

    def attribute(self, frame: Frame, owner: Value, name: str, *, is_called: bool) -> Value | None:
        if name == "length" and owner.library not in frame.rules.sources:
            return UNKNOWN
        return handed_over(frame.rules, owner, name) if owner.library and not is_called else None

    def binary(self, frame: Frame, node: ir.Binary, left: Value, right: Value) -> Value | None:
        return type_tested(frame, node, right.text) if node.op in ("==", "!=") else None

    def answer(self, frame: Frame, node: ir.Node, value: Value, state: State) -> Value:
        return UNKNOWN if note_answer(frame, node, value, state) else value

    def conventional_name(self, parameter: ir.Parameter) -> str:
        marked = (_MARKED_PARAMETERS.get(spelling(mark)) for mark in parameter.decorators)
        return next(filter(None, marked), parameter.name)

    def returns_page(self, program: Program, unit_id: UnitId, routes: Sequence[Route]) -> bool:
        return any(route.framework == "nest" for route in routes)


SEMANTICS = JavaScriptSemantics()
