"""SQL that is run by an object whose type is not known. The object's name, or the text itself, gives it away."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger
from scanner.model import ir
from scanner.program.syntax import original_spelling

_DATABASE = re.compile(
    r"(?i)(?:^|[._])(?:db|database|conn?|connection|cur|cursor|c|session|engine|pool|tx)(?:\(\))?\.\w+$"
)
_RUN_TEXT = frozenset({"execute", "executemany", "fetchrow", "fetchval", "fetch_all", "fetch_one", "execute_query"})
_NAMED_FOR_SQL = re.compile(r"(?i)(?:exec(?:ute)?|run|do|raw|db|read)_?(?:query|sql)|sql$")
_STATEMENT = re.compile(r"(?i)\s*(?:select\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s)")
_CYPHER = re.compile(r"\s*(?:MATCH|MERGE|CREATE)\s*\(")
_FIX = "Keep the statement constant, and pass values apart from it as parameters."


def note_statement(frame: Frame, node: ir.Call, name: str, function_library: str, arguments: Arguments) -> None:
    """For a call outside the project whose first argument holds data."""
    statement, spelt = arguments.positional[0], original_spelling(node.callee)
    if any(sink.kind == "sql" and not sink.built for sink in frame.rules.sinks.get(function_library, ())):
        return
    on_a_database = bool(_DATABASE.search(spelt))
    if on_a_database and _CYPHER.match(statement.start):
        frame.reach(arguments.site, Danger("nosql", spelt, built=True, fix=_FIX), statement.taints)
    elif _STATEMENT.match(statement.start):
        if (on_a_database or _NAMED_FOR_SQL.match(name)) and f"*.{name}" not in frame.rules.sinks:
            frame.reach(arguments.site, Danger("sql", spelt, built=True, fix=_FIX), statement.taints)
    elif on_a_database and (name in _RUN_TEXT or (name == "fetch" and "conn" in spelt)):
        texts = (taint for taint in statement.taints if not "".join(taint.path[-1:]).endswith("()"))
        whole = [taint for taint in texts if taint.built_at is None or name == "fetch"]
        frame.reach(arguments.site, Danger("sql", spelt, fix=_FIX, plain=True), whole)
