"""What Python and its libraries do that no rule can say."""

import re

from scanner.dataflow import conditions as conditions
from scanner.dataflow import text as text
from scanner.dataflow.arguments import Arguments as Arguments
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
from scanner.dataflow.string_methods import to_text as to_text
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import ANY as ANY
from scanner.dataflow.taint import KEYS as KEYS
from scanner.dataflow.taint import OPAQUE as OPAQUE
from scanner.dataflow.taint import RELATIVE as RELATIVE
from scanner.dataflow.taint import SEGMENT as SEGMENT
from scanner.dataflow.taint import TEXT as TEXT
from scanner.dataflow.values import UNKNOWN as UNKNOWN
from scanner.dataflow.values import Value
from scanner.dataflow.values import constant as constant
from scanner.dataflow.values import made_from as made_from
from scanner.dataflow.values import overlaid as overlaid
from scanner.dataflow.values import record as record
from scanner.dataflow.values import sequence as sequence
from scanner.dataflow.values import taints_of as taints_of
from scanner.languages.python.semantics.builtins import FUNCTIONS, operate
from scanner.languages.python.semantics.calls import after_call, call_library
from scanner.languages.python.semantics.declared_fields import as_declared
from scanner.languages.python.semantics.entries import entry_values
from scanner.languages.python.semantics.global_state import is_filled_later
from scanner.languages.python.semantics.injected import injected_values
from scanner.languages.python.semantics.methods import OWN_METHODS, READING_METHODS
from scanner.languages.python.semantics.responses import body_of, note_returned, returns_page
from scanner.model import ir
from scanner.model.ir import Unit
from scanner.model.ir import UnitId as UnitId
from scanner.program.outline import spelling as spelling
from scanner.program.routes.route import Route as Route
from scanner.program.routes.table import route_table as route_table
from scanner.program.symbols import Program as Program
from scanner.program.targets import Library as Library

_MIGRATIONS = ("upgrade", "downgrade")  # Alembic runs them once, with no client
_MIGRATION_FILE = re.compile(r"(?:^|/)migrations/\d{4}_\w+\.py$")  # and Django these


class PythonSemantics(Semantics):
    methods = by_name(READING_METHODS, OWN_METHODS)
    functions = by_name(FUNCTIONS)
    reports_where_markup_is_built = True

    call = staticmethod(call_library)
    after_call = staticmethod(after_call)
    binary = staticmethod(operate)
    as_declared = staticmethod(as_declared)
    is_filled_later = staticmethod(is_filled_later)
    entry_values = staticmethod(entry_values)
    injected_values = staticmethod(injected_values)
    returns_page = staticmethod(returns_page)

    def index(self, frame: Frame, node: ir.Index, owner: Value, key: Value) -> None:
        if owner.library == "globals()":
            frame.reach(frame.site(node), Danger("reflection", "globals()"), key.taints)

    def answer(self, frame: Frame, node: ir.Node, value: Value, state: State) -> Value:
        if value.taints or value.depth:
            note_returned(frame, node, value)
        return body_of(value)

    def is_surely_as_named(self, parameter: ir.Parameter) -> bool:
        return parameter.name == "request"  # a `req` may well be its parsed body

    def has_no_client(self, path: str, unit: Unit) -> bool:
        return unit.symbol in _MIGRATIONS or bool(_MIGRATION_FILE.search(path))


SEMANTICS = PythonSemantics()
