"""Records that are fetched by a key that the client chose."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from scanner.checks.owners import has_an_owner
from scanner.checks.ownership_tests import (
    entered_by,
    heeds_the_user,
    is_checked_against_the_user,
    is_narrowed_to_the_user,
    looks_at_the_user,
)
from scanner.checks.records import binds, is_deleted, is_shared, is_store, model_in, record_named, sql_of, statement_of
from scanner.dataflow.inputs import Input
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.ir import Expr
from scanner.program.name_hints import Words
from scanner.program.syntax import arguments_of, called_name, chain, chain_names, last_name, receiver_of, text_of
from scanner.program.targets import Instance
from scanner.rules.schema import Does
from scanner.secrets.names import words_of

_FETCHES = re.compile(r"(?:a?get|find|filter|where|delete|remove|update|fetch|load|select|first|pop)(?:_|[A-Z]|$)")
_KEYED_SQL = re.compile(r"\b(?:from|update)\s+\W?(\w+).{0,400}?\bwhere\b", re.IGNORECASE | re.DOTALL)
_DATA_LAYER = re.compile(r"(\w+?)_?(?:dao|repository|repo|service|store)", re.IGNORECASE)
_ON_RECORDS: tuple[Does, ...] = ("reads records", "writes records", "deletes records")
_OUTCOMES = ("Error", "RowsAffected")  # of a query, whose records are elsewhere
_MOST_INNER = 5  # lookups of one callee that are weighed
_ID = Words("id ids pk uid uuid userid username user number no ref reference account")
_NAMES_A_TABLE = Words("knex trx db table collection from delete update")
_STATEMENTS = Words("select update delete")
_RUNS = Words("execute exec scalar scalars first one fetch get")
_NO_ID = Words("token code key secret filter query search")  # cannot be guessed, or picks no one record


class Lookup(NamedTuple):
    code: TracedCode
    node: Expr  # its result
    key: Input
    model: str
    definition: TracedCode | None = None  # the model's class, where it is in sight
    is_pasted: bool = False  # the key is pasted into SQL
    is_search: bool = False  # `node` is the field that each row of a list is tested by


def names_a_record(source: Input) -> bool:
    if source.channel == "path":
        return not _NO_ID.ends(source.field)
    return source.channel in ("query", "body") and _ID.ends(source.field)


def is_fetched_for_the_user(code: TracedCode, lookup: Lookup) -> bool:
    """Whether an earlier query asked for the record by this key and the user together."""
    earlier = (call for call in code.index.calls if call.row < lookup.node.row and _FETCHES.match(called_name(call)))
    return any(
        any(each.field == lookup.key.field for each in code.inputs(call))
        and last_name(model_in(call)) == lookup.model
        and is_narrowed_to_the_user(code, call)
        for call in earlier
    )


def _key_given(code: TracedCode, call: ir.Call) -> Input | None:
    return next((each for given in arguments_of(call) for each in code.chosen(given) if names_a_record(each)), None)


def own_lookups(code: TracedCode) -> Iterator[Lookup]:
    """Those that the function itself makes through a library, and that the user plays no part in."""
    for call in code.index.calls:
        key = _key_given(code, call) if code.callee(call) is None else None
        if key and not is_narrowed_to_the_user(code, whole := _whole_chain(code, call)):
            yield from _by_library(code, call, whole, key)


def lookups_in(code: TracedCode) -> Iterator[tuple[Expr, Lookup]]:
    """Each lookup that the user plays no part in, with the expression of `code` that gives its result."""
    for call in code.index.calls:
        if (key := _key_given(code, call)) is None:
            continue
        whole, entered = _whole_chain(code, call), entered_by(code, call)
        if entered is None or _KEYED_SQL.search(sql_of(code, call)):
            if not is_narrowed_to_the_user(code, whole):
                yield from ((whole, lookup) for lookup in _by_library(code, call, whole, key))
        elif not looks_at_the_user(entered) and not (
            code.tells_who(whole) and (whole is not call or heeds_the_user(code, call))
        ):
            inner = (
                lookup
                for node, lookup in islice(lookups_in(entered), _MOST_INNER)
                if not is_checked_against_the_user(entered, node, lookup.key)
            )
            if lookup := next(inner, None) or _by_name(code, call, whole, key):
                yield whole, _with_model_given(code, call, lookup)
    for value in (*(each.value for each in code.index.bindings), *(each.value for each in code.index.returns)):
        for item in (node for node in ir.walk(value) if isinstance(node, ir.Index) and is_shared(code, node.value)):
            keys = filter(names_a_record, code.chosen(item.key))
            yield from ((item, Lookup(code, item, key, last_name(item.value))) for key in keys)
    yield from _deleted_entries(code)
    yield from _searches(code)


def _deleted_entries(code: TracedCode) -> Iterator[tuple[Expr, Lookup]]:
    for item in ir.walk(code.unit.body) if "del " in code.text else ():
        if isinstance(item, ir.Index) and is_deleted(code, item) and is_shared(code, item):
            keys = filter(names_a_record, code.chosen(item.key))
            yield from ((item, Lookup(code, item, key, last_name(item.value))) for key in keys)


def _searches(code: TracedCode) -> Iterator[tuple[Expr, Lookup]]:
    """`for order in ORDERS: if order["id"] == order_id`, where a list stands in for a table."""
    for test in (each for each in code.index.comparisons if each.op == "=="):
        for field, wanted in ((test.left, test.right), (test.right, test.left)):
            *_, row = chain(field)
            if not isinstance(row, ir.Name) or not _ID.ends(last_name(field)) or row is field:
                continue
            tables = [each.value for each in code.index.reaching(row) if is_shared(code, each.value)]
            if tables and not looks_at_the_user(code) and not any(map(code.tells_who, code.index.comparisons)):
                keys = filter(names_a_record, code.chosen(wanted))
                yield from ((field, Lookup(code, field, key, last_name(tables[0]), is_search=True)) for key in keys)


def _with_model_given(code: TracedCode, call: ir.Call, lookup: Lookup) -> Lookup:
    """`get_or_404(db, Order, order_id)`: the function fetches from whichever model it is handed."""
    models = (model_in(given, 0) for given in call.args if isinstance(given, ir.Name | ir.Attribute))
    model = None if lookup.model[:1].isupper() else next(filter(None, models), None)
    definition = code.definition(model)
    return lookup._replace(model=last_name(model), definition=code.other(definition)) if definition else lookup


def _by_name(code: TracedCode, call: ir.Call, whole: Expr, key: Input) -> Lookup | None:
    """`orderRepository.getByUserId(userId)`, whose query is built where the key cannot be followed."""
    holder = _DATA_LAYER.fullmatch(last_name(receiver_of(call)))
    by_owner = words_of(key.field)[-2:] == ("user", "id")
    return Lookup(code, whole, key, holder[1]) if holder and by_owner and _FETCHES.match(called_name(call)) else None


def _whole_chain(code: TracedCode, call: ir.Call) -> Expr:
    """With the call that runs it, if it only builds a statement: `db.scalars(select(Order).where(...)).one()`."""
    whole = _end_of_chain(code, call)
    if _STATEMENTS.intersection(chain_names(whole)[:2]) and model_in(whole):
        uses = (use for bound in code.index.bindings if bound.value is whole for use in bound.uses)
        for holder in map(code.index.parent, (whole, *uses)):
            if isinstance(holder, ir.Call) and _RUNS.within(called_name(holder)) and holder.callee is not whole:
                return _end_of_chain(code, holder)
    return whole


def _end_of_chain(code: TracedCode, call: ir.Call) -> Expr:
    whole: Expr = call
    for outer in code.index.around(call):
        if not (isinstance(outer, ir.Attribute) or (isinstance(outer, ir.Call) and outer.callee is whole)):
            break
        whole = outer
    return whole.value if isinstance(whole, ir.Attribute) and whole.name in _OUTCOMES else whole


def _by_library(code: TracedCode, call: ir.Call, whole: Expr, key: Input) -> Iterator[Lookup]:
    if table := _KEYED_SQL.search(sql_of(code, call)):
        statement = statement_of(code, call)
        values = (each for each in code.index.calls if binds(each) and code.tells_who(each)) if binds(call) else ()
        if all(statement_of(code, each) is not statement for each in values):
            yield Lookup(code, whole, key, table[1], _owned_row(code, table[1]), is_pasted=bool(code.chosen(statement)))
        return
    if isinstance(whole, ir.Call) and any(code.operation(whole, does) for does in _ON_RECORDS):
        record = record_named(code, whole)
        name = record.name if record else _table_named(whole) or last_name(receiver_of(call))
        if not called_name(whole).startswith(("Create", "Insert")):
            yield Lookup(code, whole, key, name, record)
        return
    if not _FETCHES.match(called_name(call)):
        return
    if stored := code.program.resolver.stored_in(code.unit_id, receiver_of(call)):
        yield Lookup(code, whole, key, code.other(stored).name, code.other(stored))
    elif (model := model_in(call)) is not None:
        definition = code.definition(model)
        yield Lookup(code, whole, key, last_name(model), definition and code.other(definition))
    elif is_store(code, receiver := receiver_of(call)) or is_shared(code, receiver):
        yield Lookup(code, whole, key, _table_named(call) or last_name(receiver))
    elif chain_names(call)[0] in ("knex", "trx") and (table_name := _table_named(call)):
        yield Lookup(code, whole, key, table_name)


def _owned_row(code: TracedCode, table: str) -> TracedCode | None:
    """The class that the function declares it returns, if that is the table's and shows that a row has an owner."""
    returned = code.program.resolver.annotated(code.unit_id, code.unit.returns, set())
    row = code.other(returned.unit_id) if isinstance(returned, Instance) and code.language.declares_types else None
    return row if row and row.name.lower() in table.lower().replace("_", "") and has_an_owner(row) else None


def _table_named(query: ir.Call) -> str:
    """`notes` in `knex("notes").where(...)`, `db.collection("notes").find(...)` and `db.delete(notes).where(...)`."""
    links = (link for link in chain(query.callee) if isinstance(link, ir.Call) and link.args)
    named = (link.args[0] for link in links if called_name(link).lower() in _NAMES_A_TABLE)
    return next((text_of(each) or last_name(each) for each in named), "")
