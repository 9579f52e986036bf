"""What Python and its libraries do that no rule can say."""

import re

from scanner.dataflow.frame import Frame
from scanner.dataflow.semantics import Semantics, by_name
from scanner.dataflow.state import State
from scanner.dataflow.summary import Danger
from scanner.dataflow.values import Value
from scanner.languages.python.semantics.builtins import FUNCTIONS, operate
from scanner.languages.python.semantics.calls import after_call, call_library
from scanner.languages.python.semantics.declared_fields import as_declared
from scanner.languages.python.semantics.entries import conventional_name, entry_values
from scanner.languages.python.semantics.exports import can_be_imported, is_public, is_published
from scanner.languages.python.semantics.global_state import is_filled_later
from scanner.languages.python.semantics.injected import injected_values
from scanner.languages.python.semantics.methods import OWN_METHODS, READING_METHODS
from scanner.languages.python.semantics.origins import is_disposition, suggested_name
from scanner.languages.python.semantics.responses import body_of, note_returned, returns_page
from scanner.languages.python.semantics.sessions import note_kept
from scanner.languages.python.semantics.unvouched import field_of_unknown, note_unvouched
from scanner.model import ir
from scanner.model.ir import Unit
from scanner.program.syntax import last_name

_MIGRATIONS = ("upgrade", "downgrade")  # Alembic runs them once, with no client
_MIGRATION_FILE = re.compile(r"(?:^|/)migrations/\d{4}_\w+\.py$")  # and Django these


class PythonSemantics(Semantics):
    methods = by_name(READING_METHODS, OWN_METHODS)
    functions = by_name(FUNCTIONS)
    reports_where_markup_is_built = True
    binding_keywords = ("data", "files", "formdata")
    unwrapping_methods = ("unescape", "striptags")  # of `Markup`
    runs_elsewhere = ("to_thread", "run_in_executor", "run_in_threadpool", "submit", "add_task")
    loose_names = ("req", "websocket", "environ", "scope")  # a `req` may well be its parsed body

    call = staticmethod(call_library)
    after_call = staticmethod(after_call)
    assign = staticmethod(note_kept)
    binary = staticmethod(operate)
    as_declared = staticmethod(as_declared)
    is_filled_later = staticmethod(is_filled_later)
    conventional_name = staticmethod(conventional_name)
    entry_values = staticmethod(entry_values)
    finish = staticmethod(note_unvouched)
    is_published = staticmethod(is_published)
    is_public = staticmethod(is_public)
    can_be_imported = staticmethod(can_be_imported)
    injected_values = staticmethod(injected_values)
    returns_page = staticmethod(returns_page)

    def swallows_errors(self, manager: ir.Expr) -> bool:
        return last_name(manager).lower().endswith(("suppress", "raises", "raisesregex", "raisesmessage"))

    def library_member(self, frame: Frame, node: ir.Attribute, value: Value) -> Value:
        """WTForms keeps a field's value in `form.age.data`."""
        field = node.value
        if node.name == "data" and isinstance(field, ir.Attribute):
            return frame.as_declared(field.value, field.name, value)
        return value

    def attribute(self, frame: Frame, owner: Value, name: str, *, is_called: bool) -> Value | None:
        return None if is_called else field_of_unknown(frame, owner, name)

    def index(self, frame: Frame, node: ir.Index, owner: Value, key: Value) -> Value | None:
        if owner.library == "globals()":
            frame.reach(frame.site(node), Danger("reflection", "globals()"), key.taints)
        if is_disposition(owner, key):
            return suggested_name(frame, frame.site(node))
        return field_of_unknown(frame, owner, key.text or "")

    def answer(self, frame: Frame, node: ir.Node, value: Value, state: State) -> Value:
        if value.taints or value.depth:
            note_returned(frame, node, value)
        return body_of(frame.unit, value)

    def has_no_client(self, path: str, unit: Unit) -> bool:
        return unit.symbol in _MIGRATIONS or bool(_MIGRATION_FILE.search(path))


SEMANTICS = PythonSemantics()
