"""Calls on an object of unknown type, where what is passed, or the object's name, tells whether it is a database."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.free_text import last_name
from scanner.dataflow.library_calls import call_by_rule, call_unknown
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import OPAQUE, QUOTED
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.javascript.semantics.exports import is_shipped
from scanner.model import ir
from scanner.program.outline import spelling

_TAKES_STATEMENTS = frozenset({
    "query", "execute", "prepare", "all", "run", "get", "each", "exec", "batch", "unsafe", "any", "one", "many", "none",
    "oneOrNone", "manyOrNone", "queryAsync", "allAsync", "getAsync", "runAsync",
})  # fmt: skip
STATEMENT = re.compile(
    r"[\s(]*(?:select|insert|update|delete|replace|merge|with|create|alter|drop|truncate|call|exec|execute|show|describe"
    r"|explain|pragma|grant|revoke|set|use|begin|declare|copy|lock|attach|refresh|listen|notify|match)\s",
    re.IGNORECASE,
)
_WORD = re.compile(r"\s*(?:[a-zA-Z/{]|--?[a-zA-Z])")
_BUILDS_QUERIES = re.compile(
    r"(?i)knex|db|database|tr?x|transaction|sql|prisma|conn|builder|model|orm|^(?:this\.)?(?:client|pg|qb|em)$"
)
_CLAUSE = re.compile(r"\b(?:SELECT|WHERE|VALUES|I?LIKE|LIMIT|OFFSET|UPDATE|(?i:json_\w+\())|->>")
_A_VALUE = re.compile(r"(?i)val(?:ue)?s?$|search|term|keyword|pattern|text$|path$|limit|offset")
_NO_COLLECTION = re.compile(r"(?i)service|repo(?:sitory)?$|\bquer(?:y|ies)\.|\bapi\b")


def note_statement(frame: Frame, node: ir.Node, text: Value) -> None:
    """A library that returns SQL cannot see where it is run. Its users expect values, if not names, to be escaped."""
    given = [taint for taint in text.taints if taint.origin == "parameter" and OPAQUE not in taint.facts]
    if given and _CLAUSE.search(text.start) and is_shipped(frame.program, frame.unit_id.path):
        for taint in (each for each in given if QUOTED in each.facts or last_name(each) in ("limit", "offset")):
            is_a_name = not _A_VALUE.search(last_name(taint))
            danger = Danger("sql", "the returned statement", precondition="library", lead=is_a_name)
            frame.reach(frame.site(node), danger, [taint])


def call_database(frame: Frame, node: ir.Call, name: str, function: Value, arguments: Arguments) -> Value | None:
    if function.library or not isinstance(node.callee, ir.Attribute):
        return None
    receiver = spelling(node.callee.value)
    if receiver.endswith(".prepare()") and name in ("all", "get", "run"):  # these take the values to bind
        return call_by_rule(frame, node, f"sql.Statement.{name}", function, arguments)
    start = (arguments.at(0) or UNKNOWN).start
    if name in _TAKES_STATEMENTS and STATEMENT.match(start):
        return call_by_rule(frame, node, "sql.Connection.query", function, arguments)
    is_no_statement = name in _TAKES_STATEMENTS and name != "get" and _WORD.match(start) and start[:2] != "/*"
    if name == "raw" and not _BUILDS_QUERIES.search(receiver) and not STATEMENT.match(start):
        is_no_statement = True
    is_no_collection = name in ("find", "findOne") and _NO_COLLECTION.search(receiver)
    return call_unknown(frame, node, name, function, arguments) if is_no_statement or is_no_collection else None
