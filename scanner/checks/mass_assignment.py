"""Request data that sets whichever fields of a record the client names, or its privileges (CWE-915)."""

import re
from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.guards.unseen import has_many_views
from scanner.checks.records import declarations_of, fields_of, is_shared, is_store, model_in, record_named, sql_of
from scanner.checks.subject import Subject, described, first
from scanner.dataflow.inputs import DECLARED, SOME, WHOLE, Input
from scanner.dataflow.traced_code import TracedCode, reach
from scanner.model import ir
from scanner.model.findings import Claim, Confidence
from scanner.model.ir import Expr
from scanner.program.name_hints import ACCOUNT, PRIVILEGE, Words, is_privileged_field
from scanner.program.syntax import (
    called_name,
    chain,
    chain_names,
    fields_given,
    last_name,
    option,
    receiver_of,
    strings_in,
    text_of,
    words_in,
)
from scanner.program.targets import Instance
from scanner.program.unit_index import Store

_TAKES_FIELDS = Words(
    "create update insert insert_one insertOne update_one updateOne findByIdAndUpdate findOneAndUpdate create_user "
    "update_or_create values build"
)
_RECORD_BASES = (".Model", "Document", "declarative_base()", "DeclarativeBase")
_OF_AN_ACCOUNT = Words("password username email")
_LOOPS = (ir.Loop, ir.Lambda, ir.Comprehension)
_ALLOWS_EXTRA = re.compile(r"""extra["']?\s*[=:]\s*(?:["']|Extra\.)allow""")
_INSERT_HEAD = re.compile(r"insert\s+into\s+\w+\s*\(", re.IGNORECASE)


def claims(subject: Subject) -> Iterator[Claim]:
    if subject.chosen and not subject.always("authorization"):
        yield from first(_assigned(subject))


def _assigned(subject: Subject) -> Iterator[Claim]:
    free = {WHOLE, DECLARED} if _takes_an_open_schema(subject) else {WHOLE}
    for code in reach(subject.code):
        for node in _open_ended(code, free):
            message = "The request's fields are copied to the record, with no list that keeps the sensitive ones out."
            # An application mostly validates the body first, and few of its records have a field worth setting.
            is_likely = (
                not has_many_views(code.program, "") or subject.is_named(ACCOUNT) or ACCOUNT.within(*words_in(node))
            )
            confidence: Confidence = "medium" if is_likely else "low"
            yield subject.claim("mass-assignment", code.site(node), message, subject.entry(), confidence=confidence)
    if any(PRIVILEGE.ends(each.field) for each in subject.chosen) and first_effect(subject.code, "writes"):
        for code in reach(subject.code):
            for row, source in _privileges_stored(code):
                message = f"The client sets the account's privileges through {described(source)}."
                yield subject.claim("mass-assignment", code.site(row), message, subject.entry())


def _takes_an_open_schema(subject: Subject) -> bool:
    """Whether the class of a parameter lets the client say `is_admin`, or name any field at all."""
    code = subject.code
    filled = {each.name for each in subject.route.parameters if each.holds == "schema"}
    for parameter in code.unit.parameters:
        if parameter.name in filled and (definition := code.definition(parameter.annotation)):
            schema = code.other(definition)
            parts = (schema, *map(code.other, code.program.children(definition)))
            if any(map(is_privileged_field, fields_of(schema))) or any(
                _ALLOWS_EXTRA.search(each.text) for each in parts
            ):
                return True
    return False


def _open_ended(code: TracedCode, free: set[str]) -> Iterator[ir.Node]:
    """`free` holds the kinds of container whose fields the client is free to choose."""
    yield from (call for call in code.index.calls if _copies_every_field(code, call, free))
    for assignment in code.index.assignments:
        for target in (each for each in assignment.targets if isinstance(each, ir.Index)):
            if _is_free_key(code, target.key, assignment.value, free) and _is_record(code, target.value):
                yield assignment
    for string in code.index.strings if code.language.has_keyword_arguments else ():
        text, written = code.index.parent(string), (text_of(string) or "").strip()
        if not isinstance(text, ir.Concat):
            continue
        if written.startswith("=") and "UPDATE " in code.text and _is_free_key(code, text.parts[0], None, free):
            yield text  # `f"{key} = %s"`
        elif (
            _INSERT_HEAD.fullmatch(written) and text.parts[0] is string and _names_columns(code, text.parts[1:2], free)
        ):
            yield text


def _names_columns(code: TracedCode, parts: tuple[Expr, ...], free: set[str]) -> bool:
    """Whether the list of columns is made of the request's own field names."""
    for name in (node for node in ir.walk(parts) if isinstance(node, ir.Name)):
        sources = (each.value for each in code.index.reaching(name) if each.value is not None)
        if _is_whole(code, name, free) or any(_is_free_key(code, each, None, free) for each in sources):
            return True
    return False


def _has_an_open_privilege(code: TracedCode, model: TracedCode | None) -> bool:
    """A field that no tag keeps from being decoded, and that the function does not set itself."""
    stored = {store.name for store in code.index.stores}
    return model is not None and any(
        is_privileged_field(name) and name not in stored and '"-"' not in model.unit.text[declaration.row]
        for name, declaration in declarations_of(model)
    )


def _copies_every_field(code: TracedCode, call: ir.Call, free: set[str]) -> bool:
    name, receiver = called_name(call), receiver_of(call)
    if call.args and code.operation(call, "writes records"):
        return _is_whole(code, call.args[-1], free) and _has_an_open_privilege(code, record_named(code, call))
    if name == "setattr":
        return len(call.args) == 3 and _is_free_key(code, call.args[1], call.args[2], free)
    spread = any(keyword.name is None and _is_whole(code, keyword.value, free) for keyword in call.keywords)
    if name == "assign" and len(call.args) > 1:
        return not isinstance(call.args[0], ir.Entries) and _is_whole(code, call.args[-1], free)
    if name in _TAKES_FIELDS and receiver is not None and code.callee(call) is None:
        # Of two arguments, the first is a filter; but `update(values, options)` and `create` start with the values.
        given = call.args[1:] if len(call.args) > 1 and name not in ("update", "create") else call.args[:1]
        operands = (value for key, value in fields_given(call).items() if key in ("$set", "data"))
        copies = spread or any(_is_whole(code, value, free) for value in (*given, *operands))
        return copies and (is_store(code, receiver) or _is_record(code, receiver) or code.tells_who(receiver))
    takes_object = not code.language.has_keyword_arguments and any(_is_whole(code, given, free) for given in call.args)
    return (spread or takes_object) and _is_model(code, call)


def _is_whole(code: TracedCode, value: Expr | None, free: set[str]) -> bool:
    fields = free.intersection(each.field for each in code.chosen(value) if each.channel in ("body", "query"))
    return WHOLE in fields or (bool(fields) and not _leaves_fields_out(code, value))


def _leaves_fields_out(code: TracedCode, value: Expr | None) -> bool:
    """`model_dump(exclude={"role"})`, here or in the variable that it is read from."""
    *_, root = links = list(chain(value))
    calls = (link for link in (*links, *chain(code.written(root)[1])) if isinstance(link, ir.Call))
    return any(option(call, "include") or _may_hold_a_privilege(code, option(call, "exclude")) for call in calls)


def _may_hold_a_privilege(code: TracedCode, listed: Expr | None) -> bool:
    return listed is not None and (
        not isinstance(code.written(listed)[1], ir.Items) or _lists_a_privilege(code, listed)
    )


def _is_record(code: TracedCode, expr: Expr | None) -> bool:
    if expr is None:
        return False
    written = code.written(expr)[1]
    is_entry = isinstance(written, ir.Index | ir.Call) and is_shared(code, written)
    return is_entry or last_name(expr) == "__dict__" or ACCOUNT.ends(last_name(expr))


def _is_model(code: TracedCode, call: ir.Call) -> bool:
    """A class of stored records, as opposed to a schema or a form, whose job is to pick the fields."""
    definition = code.definition(call.callee)
    if definition is None or code.program.unit(definition).kind != "class":
        return called_name(call)[:1].isupper() and ACCOUNT.ends(called_name(call))
    return any(base.endswith(_RECORD_BASES) or base == "Base" for base in code.other(definition).library_bases)


def _is_free_key(code: TracedCode, key: Expr, value: Expr | None, free: set[str]) -> bool:
    """Whether `key` runs over names that the client picks, with no list that keeps a privilege out."""
    bindings = code.index.reaching(key) if isinstance(key, ir.Name) else ()
    for over in (each.value for each in bindings if each.value and isinstance(each.node, _LOOPS)):
        if isinstance(over, ir.Call) and called_name(over) in ("items", "keys", "entries", "forEach"):
            held = over.args[0] if over.args and called_name(over) != "forEach" else receiver_of(over)
        else:
            held = over.value if isinstance(over, ir.Attribute) else over
        if isinstance(held, ir.Call) and called_name(held) in ("keys", "entries") and held.args:
            held = held.args[0]  # `Object.keys(body).forEach(...)`
        is_part = last_name(over) == "items" and any(each.field not in (WHOLE, DECLARED) for each in code.chosen(held))
        if _is_whole(code, held, free) or (is_part and not _is_picked(code, held)):
            return not _is_held_to_a_list(code, last_name(key))
        if _lists_a_privilege(code, over) and any(each.channel == "body" for each in code.chosen(value)):
            return not _looks_at_a_role(code)
    return False


def _is_picked(code: TracedCode, held: Expr | None) -> bool:
    """Whether the fields were put together by the code, and not sent as one object."""
    written = held and code.written(held)[1]
    is_filled = isinstance(written, ir.Name) and any(
        not each.exact and each.value for each in code.index.reaching(written)
    )
    is_given = isinstance(written, ir.Name) and len({each.field for each in code.chosen(held)} - {SOME}) != 1
    return is_filled or is_given or isinstance(written, ir.Entries | ir.Comprehension)


def _lists_a_privilege(code: TracedCode, listed: Expr) -> bool:
    written = code.written(listed)[1]
    return isinstance(written, ir.Items) and any(map(is_privileged_field, strings_in(written)))


def _is_held_to_a_list(code: TracedCode, key: str) -> bool:
    """A list of the allowed fields must name no privilege, and a list of the forbidden ones must name one."""
    if any(called_name(call) in ("includes", "has") and key in map(last_name, call.args) for call in code.index.calls):
        return True
    for test in code.index.comparisons:
        if test.op in ("in", "not in") and last_name(test.left) == key and not _is_record(code, test.right):
            if not isinstance(code.written(test.right)[1], ir.Items) or _looks_at_a_role(code):
                return True
            branch = next((outer for outer in code.index.around(test) if isinstance(outer, ir.If)), None)
            skips = branch is not None and any(isinstance(each, ir.Jump | ir.Raise | ir.Return) for each in branch.then)
            if ((test.op == "in") != skips) != _lists_a_privilege(code, test.right):
                return True
    return False


def _looks_at_a_role(code: TracedCode) -> bool:
    tests = (branch.node.test for branch in code.index.branches)
    return any(code.tells_who(test) and not PRIVILEGE.isdisjoint(words_in(test)) for test in tests)


def _privileges_stored(code: TracedCode) -> Iterator[tuple[int, Input]]:
    stored = [(store.row, source) for store in code.index.stores for source in _sources(code, store)]
    for call in code.index.calls:
        if sql_of(code, call).lstrip()[:6].lower() in ("insert", "update"):
            stored += [(call.row, source) for given in call.args for source in code.chosen(given)]
    for row, source in stored:
        if PRIVILEGE.ends(source.field) and source.channel in ("body", "query") and not _is_vetted(code, source):
            yield row, source


def _sources(code: TracedCode, store: Store) -> list[Input]:
    """What decides a privilege that is put on an account: its value, or the tests that choose between values."""
    if not PRIVILEGE.ends(store.name) or not _is_account(code, store.holder):
        return []
    if isinstance(store.value, ir.Const):
        tests = (outer.test for outer in code.index.around(store.value) if isinstance(outer, ir.If))
        grants = store.value.value is True or PRIVILEGE.ends(text_of(store.value) or "")
        return [each for test in tests for each in code.chosen(test)] if grants else []
    return code.chosen(store.value) or [
        each for branch in code.index.branches for each in code.chosen(branch.node.test)
    ]


def _is_account(code: TracedCode, holder: Expr | None) -> bool:
    if isinstance(holder, ir.Call) and "builder" not in chain_names(holder):
        name = called_name(holder)
        return name in _TAKES_FIELDS or (name[:1].isupper() and ACCOUNT.ends(name))
    if isinstance(holder, ir.Entries):
        return any(_OF_AN_ACCOUNT.ends(text_of(key) or "") for key, _ in holder.entries)
    if holder is None:
        return False
    written = code.written(holder)[1]
    typed = code.program.follow(code.unit_id, holder) if code.language.declares_types else None
    declared = code.other(typed.unit_id).name if isinstance(typed, Instance) else ""
    return ACCOUNT.within(*chain_names(holder), last_name(written), last_name(model_in(written)), declared)


def _is_vetted(code: TracedCode, source: Input) -> bool:
    """Whether the value is held against a list with no privilege in it, or the user's own rights are looked at."""
    for each in code.index.comparisons:
        is_listed = each.op in ("in", "not in") and source in code.chosen(each.left)
        if is_listed and "admin" not in words_in(code.written(each.right)[1]):
            return True
    return _looks_at_a_role(code)
