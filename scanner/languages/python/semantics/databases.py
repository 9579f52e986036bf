"""SQL that is run by an object whose type is not known. The object's name, or the text itself, gives it away."""

import re

from msgspec.structs import replace

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import source_value
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import QUOTED
from scanner.dataflow.values import Value
from scanner.model import ir
from scanner.program.syntax import original_spelling
from scanner.rules.schema import Source

_DATABASE = re.compile(
    r"(?i)(?:^|[._])(?:db|database|conn?|connection|cur|cursor|c|session|engine|pool|tx)(?:\(\))?\.\w+$"
)
_RUN_TEXT = frozenset({"execute", "executemany", "fetchrow", "fetchval", "fetch_all", "fetch_one", "execute_query"})
_SEND_TEXT = frozenset({"command", "run", "exec", "select", "execute_statement", "get_records", "get_pandas_df"})
_COMPILES = re.compile(r"\.as_(?:sql|postgresql|mysql|sqlite|oracle)$")
_AN_OPERAND = Source(names=("operand",), label="an argument of the expression", origin="stored")
_NAMED_FOR_SQL = re.compile(r"(?i)(?:exec(?:ute)?|run|do|raw|db|read)_?(?:query|sql)|sql$")
_STATEMENT = re.compile(r"(?i)\s*(?:select\s|insert\s+into\s|update\s+\S+\s+set\s|delete\s+from\s)")
_AFTER_TWO_EQUALS = re.compile(r"""== ?['"](?:\{|%s|['"] \+)""")
_CYPHER = re.compile(r"\s*(?:MATCH|MERGE|CREATE)\s*\(")
_FIX = "Keep the statement constant, and pass values apart from it as parameters."


def note_statement(frame: Frame, node: ir.Call, name: str, function_library: str, arguments: Arguments) -> None:
    """For a call outside the project whose first argument holds data."""
    statement, spelt = arguments.positional[0], original_spelling(node.callee)
    if any(sink.kind == "sql" and not sink.built for sink in frame.rules.sinks.get(function_library, ())):
        return
    on_a_database = bool(_DATABASE.search(spelt))
    if (on_a_database or name in _SEND_TEXT) and _CYPHER.match(statement.start):
        frame.reach(arguments.site, Danger("nosql", spelt, built=True, fix=_FIX), statement.taints)
    elif _STATEMENT.match(statement.start):
        if (on_a_database or _NAMED_FOR_SQL.match(name) or name in _SEND_TEXT) and f"*.{name}" not in frame.rules.sinks:
            frame.reach(arguments.site, Danger("sql", spelt, built=True, fix=_FIX), statement.taints)
    elif on_a_database and (name in _RUN_TEXT or (name == "fetch" and "conn" in spelt)):
        texts = (taint for taint in statement.taints if not "".join(taint.path[-1:]).endswith("()"))
        whole = [taint for taint in texts if taint.built_at is None or name == "fetch"]
        frame.reach(arguments.site, Danger("sql", spelt, fix=_FIX, plain=True), whole)


def queries_a_data_frame(function: str) -> bool:
    """By its text, in which a value is built into a query after `==`. SQL compares with one `=`."""
    return ".query(" in function and bool(_AFTER_TWO_EQUALS.search(function)) and "select " not in function.lower()


def note_returned_statement(frame: Frame, node: ir.Node, value: Value) -> None:
    """The SQL of a Django expression, which code out of sight will run."""
    text, site = (value.items or (value,))[0], frame.site(node)
    quoted = [taint for taint in text.taints if QUOTED in taint.facts and taint.origin == "parameter"]
    if quoted and _COMPILES.search(frame.unit.symbol):
        (source,) = source_value(frame.rules, _AN_OPERAND, "operand", site).taints
        own = (replace(t, origin="stored", steps=source.steps + t.steps) for t in quoted if t.root == "self")
        frame.reach(site, Danger("sql", "the returned clause", built=True, fix=_FIX), list(own))
