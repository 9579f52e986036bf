"""What a function does to stored data and to accounts."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from scanner.checks.owners import has_an_owner
from scanner.checks.records import (
    NOT_STORES,
    is_deleted,
    is_returned,
    is_shared,
    is_store,
    is_stored_field,
    is_table_of_accounts,
    model_in,
    model_listed,
    statement_of,
)
from scanner.dataflow.traced_code import MAX_CALL_DEPTH, TracedCode, nearby, noted, reach
from scanner.model import ir
from scanner.model.ir import Expr, Site, UnitId
from scanner.program.name_hints import ACCOUNT, CONFIDENTIAL, LOGIN, Words, is_password, is_private, is_stored_password
from scanner.program.outline import outline_of, per_unit
from scanner.program.symbols import Program
from scanner.program.syntax import (
    arguments_of,
    called_name,
    chain_names,
    fields_given,
    is_accessor,
    last_name,
    receiver_of,
    text_of,
    words_in,
)
from scanner.program.unit_index import Store, index_of
from scanner.secrets.names import words_of

EffectKind = Literal[
    "writes", "deletes", "runs a command", "lists accounts", "lists private records", "shows private data",
    "lists owned records", "checks a password",
]  # fmt: skip


class Effect(NamedTuple):
    kind: EffectKind
    site: Site
    subject: str = ""


_SQL_WRITE = re.compile(
    r"\s*+(?:(insert\s+(?:or \w+ )?into|update(?=\s+\S+\s+set\b))"
    r"|delete\s+from|drop\s+table|truncate\s+table)\s+\W?(\w*)",
    re.I,
)
_LEADING_COMMENTS = re.compile(r"\A(?:\s*+--.*+)++")
_SQL_ALL_ROWS = re.compile(r"\s*+select\s[^;]{1,300}?\sfrom\s+\W?(\w+)\W?\s*+(?:;|order by|limit|$)", re.I)
_SQL_PASSWORD_TEST = re.compile(r"\b(?:where|and)\s+[\w.]{0,30}(?:password|passwd|pwd|pass)\w{0,10}\s*=", re.I)
_WRITES = Words(
    "save commit bulk_create bulk_update get_or_create update_or_create insert_one insert_many update_one "
    "update_many replace_one find_one_and_update insertOne insertMany updateOne updateMany findOneAndUpdate "
    "findByIdAndUpdate create_user create_superuser set_password put_item update_item upsert "
    "saveAll saveAndFlush saveOrUpdate persist updateById updateByPrimaryKey"
)
_DELETES = Words(
    "delete_one delete_many drop drop_all drop_collection delete_instance delete_item deleteOne deleteMany "
    "findByIdAndDelete findByIdAndRemove findOneAndDelete deleteById deleteAll deleteAllById deleteByPrimaryKey "
    "flushall flushdb"
)
_ON_A_STORE: dict[str, EffectKind] = {
    "create": "writes", "update": "writes", "insert": "writes", "add": "writes",
    "remove": "deletes", "destroy": "deletes",
}  # fmt: skip
_RENDERED = Words("img output wb workbook fig figure pdf canvas")  # saved to a buffer, for the reply
_PASSWORD_CHECKS = Words("check checkpw verify compare authenticate login signin validate matches")
_NOT_A_CHECK = Words("strength complexity policy rules length format")
_DIGESTS = Words("hash hashed digest sum md sha encode encoded encrypt encrypted password pwd pass")
_REPEATED = Words("confirm confirmation again repeat retype verify new")
BY_PASSWORD = re.compile(
    r"(?:find|get|select|exists)\w*By\w+AndPass(?:word|wd)"
)  # a query that is derived from its name
_NARROWING = frozenset({"Where", "Scopes", "Joins", "Raw"})
_FILTERS = frozenset({"filter", "filter_by", "get", "where", "find", "find_one", "findOne", "get_object_or_404"})


def first_effect(code: TracedCode, *kinds: EffectKind) -> Effect | None:
    """The nearest effect of the first of `kinds` that the function, or one that it calls, has."""
    for kind in kinds:
        own = _private_data_shown if kind == "shows private data" else _own_effects
        if own is _private_data_shown and not any(_names_private_data(each.unit) for each in nearby(code)):
            continue
        if effect := next((each for reached in reach(code) for each in own(reached) if each.kind == kind), None):
            return effect
    return None


def effect_under(code: TracedCode, node: ir.Node, *kinds: EffectKind) -> Effect | None:
    """As `first_effect`, for the calls in one part of a function."""
    calls = [each for each in ir.walk(node) if isinstance(each, ir.Call)]
    found = [Effect(kind, code.site(call)) for call in calls if (kind := _kind_of_call(code, call))]
    found += filter(None, (first_effect(entered, *kinds) for call in calls if (entered := code.entering(call))))
    return next((effect for kind in kinds for effect in found if effect.kind == kind), None)


def distant_effect(code: TracedCode, *kinds: EffectKind) -> Effect | None:
    """As `first_effect`, among the functions that lie past the limits of `reach`. What they are passed is not known."""
    program, near = code.program, {each.unit_id for each in reach(code)}
    pending, seen = [code.unit_id], {code.unit_id}
    for caller in pending:
        pending += (new := [each for each in program.callees(caller) if each not in seen])
        seen.update(new)
    far = (each for each in pending if each not in near and program.unit(each).kind == "function")
    found = [it for each in far for it in program.memo.shared(f"effects {each}", partial(_effects_of, program, each))]
    return next((effect for kind in kinds for effect in found if effect.kind == kind), None)


def _effects_of(program: Program, unit_id: UnitId) -> list[Effect]:
    return _own_effects(TracedCode(program, unit_id, (), MAX_CALL_DEPTH))


@noted
def _own_effects(code: TracedCode) -> list[Effect]:
    return [*_in_sql(code), *_in_calls(code), *_in_stores(code), *_in_comparisons(code)]


@noted
def _private_data_shown(code: TracedCode) -> list[Effect]:
    """Apart from the other effects, since it alone is asked of every handler."""
    given = (
        (it.name, it.value, it.value if it.how == "item" else it.holder)
        for it in code.index.stores
        if _is_a_field_of_a_reply(it)
    )
    texts = (each.value for each in code.index.returns if code.depth == 0 and isinstance(each.value, ir.Concat))
    found = []
    for name, value, holder in (*given, *(("", part, text) for text in texts for part in text.parts)):
        if isinstance(value, ir.Attribute) and is_stored_password(value.name):
            name = value.name
        if holder and is_private(name) and is_stored_field(code, value) and is_returned(code, holder):
            found.append(Effect("shows private data", code.site(value), name))
    return found


@per_unit
def _names_private_data(unit: ir.Unit) -> bool:
    stores = filter(_is_a_field_of_a_reply, index_of(unit).stores)
    attributes = (each.name for each in outline_of(unit).mentions if isinstance(each, ir.Attribute))
    return any(is_private(each.name) for each in stores) or any(map(is_stored_password, attributes))


def _is_a_field_of_a_reply(store: Store) -> bool:
    if store.how != "keyword" or not isinstance(store.holder, ir.Call):
        return store.how == "entry" or (store.how == "item" and is_accessor(store.value))
    return called_name(store.holder) == "jsonify" or (
        called_name(store.holder) == "render_template" and is_password(store.name)
    )


def _in_sql(code: TracedCode) -> Iterator[Effect]:
    for string, written in _statements(code):
        text = _LEADING_COMMENTS.sub("", written[:1000])
        is_whole = not isinstance(code.index.parent(string), ir.Concat | ir.Binary) and "count(" not in text.lower()
        if write := _SQL_WRITE.match(text):
            yield Effect("writes" if write[1] else "deletes", code.site(string), write[2])
        elif _SQL_PASSWORD_TEST.search(text):
            yield Effect("checks a password", code.site(string))
        elif is_whole and (rows := _SQL_ALL_ROWS.match(text)) and (kind := _kind_of_listing(rows[1])):
            yield Effect(kind, code.site(string), rows[1])


def _statements(code: TracedCode) -> Iterator[tuple[ir.Node, str]]:
    """The unit's own texts, and the constants that it runs."""
    yield from ((string, text_of(string) or "") for string in code.index.strings)
    for call in (each for each in code.index.calls if called_name(each).lower().startswith(("exec", "query"))):
        statement = statement_of(code, call)
        if isinstance(statement, ir.Name | ir.Attribute) and code.written(statement)[0].unit_id != code.unit_id:
            yield call, code.string(statement) or ""


def _kind_of_listing(model: str) -> EffectKind | None:
    *kind, last = words_of(model) or ("",)
    if kind and last.startswith("profile") and not ACCOUNT.within(*kind):  # a `PrinterProfile` is a set of settings
        return None
    return "lists accounts" if ACCOUNT.ends(model) else "lists private records" if CONFIDENTIAL.ends(model) else None


def _in_calls(code: TracedCode) -> Iterator[Effect]:
    for call in code.index.calls:
        if call.row >= code.unit.signature_rows - 1 and (kind := _kind_of_call(code, call)):
            yield Effect(kind, code.site(call))


def _kind_of_call(code: TracedCode, call: ir.Call) -> EffectKind | None:
    name, receiver = called_name(call), receiver_of(call)
    if _checks_password(code, call, name):
        return "checks a password"
    if name.startswith(("deleteBy", "removeBy")) and code.program.resolver.stored_in(code.unit_id, receiver):
        return "deletes"
    if name == "findAll" and not call.args and (stored := code.program.resolver.stored_in(code.unit_id, receiver)):
        return _kind_of_listing(code.other(stored).name) if code.depth or is_returned(code, call) else None
    if listed := model_listed(call):
        model = code.definition(model_in(call))
        return _kind_of_listing(listed) or (
            "lists owned records" if model and has_an_owner(code.other(model)) else None
        )
    if code.callee(call) is not None:
        return None
    if kind := _kind_by_rule(code, call):
        return kind
    if name in _DELETES or (name == "delete" and receiver and not NOT_STORES.within(*chain_names(receiver))):
        return "deletes"
    if name == "save" and _RENDERED.ends(last_name(receiver)):
        return None
    if (name in _WRITES and not code.is_session(receiver)) or name == "commit":
        return "writes"
    if name in _ON_A_STORE and is_store(code, receiver):
        return _ON_A_STORE[name]
    if name in ("append", "push", "pop", "clear") and is_shared(code, receiver):
        return "writes" if name in ("append", "push") else "deletes"
    if code.operation(call, "removes a file"):
        tidies_up = code.depth > 0 or any(word in code.text for word in ("finally", "temp", "tmp"))
        return None if tidies_up else "deletes"
    sinks = (
        code.rules.sinks.get(code.rules.canonical(code.library(call.callee)), ()) if name in code.rules.words else ()
    )
    return "runs a command" if any(sink.kind == "command" for sink in sinks) else None


def _kind_by_rule(code: TracedCode, call: ir.Call) -> EffectKind | None:
    if code.operation(call, "writes records"):
        return "writes"
    if code.operation(call, "deletes records"):
        return "deletes"
    reads_all = code.operation(call, "reads records") and called_name(call) == "Find" and len(call.args) == 1
    if reads_all and _NARROWING.isdisjoint(chain_names(call)) and last_name(receiver_of(call)).lower() == "db":
        return _kind_of_listing(last_name(call.args[0]))
    return None


def _checks_password(code: TracedCode, call: ir.Call, name: str) -> bool:
    if name == "AuthenticationForm":
        return bool(call.args or call.keywords)
    if BY_PASSWORD.fullmatch(name):
        return True
    if name in _FILTERS:
        return any(map(is_password, fields_given(call)))
    if not _PASSWORD_CHECKS.within(name) or _NOT_A_CHECK.within(name) or code.callee(call) is not None:
        return False
    given = arguments_of(call)
    if name == "validate_password" and not isinstance(call.callee, ir.Attribute):
        return False
    has_several = len(given) > 1 or any(keyword.name is None for keyword in call.keywords)
    values = (each for each in given if not isinstance(code.written(each)[1], ir.Entries) or LOGIN.within(name))
    return (name in ("authenticate", "checkpw") and has_several) or any(holds_password(code, each) for each in values)


def holds_password(code: TracedCode, expr: Expr) -> bool:
    """Where errors are results, all that a call gives back is made from its password, so a name must say more."""
    is_meant = not code.language.returns_failures or not _DIGESTS.isdisjoint(words_in(expr))
    inputs = code.inputs(expr) if is_meant else code.chosen(expr)
    return is_password(last_name(expr)) or any(is_password(each.field) for each in inputs)


def _in_stores(code: TracedCode) -> Iterator[Effect]:
    for assignment in code.index.assignments:
        for target in assignment.targets:
            if (
                isinstance(target, ir.Index)
                and is_shared(code, target)
                and "cache" not in chain_names(target)[0].lower()
            ):
                yield Effect("writes", code.site(target))
    for mention in outline_of(code.unit).mentions:
        name = mention.value if isinstance(mention, ir.Attribute) else mention
        if isinstance(name, ir.Name) and (kind := _kind_of_mention(code, name)):
            yield Effect(kind, code.site(mention))


def _kind_of_mention(code: TracedCode, name: ir.Name) -> EffectKind | None:
    """`del users[key]` and `return users`, for a container that stands in for a table."""
    parent = code.index.parent(name)
    if isinstance(parent, ir.Index):
        return "deletes" if parent.value is name and is_deleted(code, parent) and is_shared(code, name) else None
    is_whole = not isinstance(parent, ir.Attribute) or parent.name in ("values", "items")
    lists = is_whole and is_table_of_accounts(name.id) and is_shared(code, name) and is_returned(code, name)
    return "lists accounts" if lists else None


def _in_comparisons(code: TracedCode) -> Iterator[Effect]:
    for comparison in code.index.comparisons:
        if compares_password(code, comparison):
            yield Effect("checks a password", code.site(comparison))


def compares_password(code: TracedCode, comparison: ir.Binary) -> bool:
    """Whether a password is compared with a known one, as opposed to its own confirmation or to nothing."""
    sides = (comparison.left, comparison.right)
    if comparison.op not in ("==", "!=") or not any(holds_password(code, side) for side in sides):
        return False
    if any(isinstance(side, ir.Const) and not (isinstance(side.value, str) and side.value) for side in sides):
        return False
    names = [name for name in map(last_name, sides) if not name.isupper()]
    repeated = any(_REPEATED.intersection(words_of(name)) or name.endswith("2") for name in names)
    return not repeated and not all(code.chosen(side) for side in sides)
