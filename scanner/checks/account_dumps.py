"""Records that are sent whole, so that a stored password or card number goes with them (CWE-200)."""

import re
from collections.abc import Iterator

from scanner.checks.effects import first_effect
from scanner.checks.records import declarations_of, fields_of, is_shared, is_table_of_accounts, model_in, sends, sql_of
from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.model.ir import Site
from scanner.program.name_hints import ACCOUNT, SERIALISERS, Words, is_stored_password
from scanner.program.syntax import (
    called_name,
    chain_names,
    last_name,
    option,
    receiver_of,
    strings_in,
    text_of,
    words_in,
)

_SELECT = re.compile(r"\s*+select\s([^;]{1,300}?)\sfrom\s+\W?(\w+)", re.IGNORECASE)
_RUNS_SQL = Words("execute exec query fetch fetchall fetchrow select sql run")
_READS = Words("all first one one_or_none get get_or_404 first_or_404 filter filter_by values scalars scalar")
_EVERY_FIELD = Words("vars model_to_dict jsonable_encoder asdict")
_SAME_ROWS = Words(
    "list dict tuple scalars fetchall fetchone fetchmany all first one one_or_none mappings order_by limit"
)
_AS_JSON = Words("jsonify HttpResponse JsonResponse JSONResponse json_response Response dumps")
_CARDS = Words("cardnumber creditcard ccnumber cvv cvc ssn securitynumber")
_FINDS = Words("find findOne findById findAll findByPk")
_DECLARES_A_PASSWORD = re.compile(r"\bpassword\w*: *(?:\{|String|\w+\.STRING)")
_HIDES_A_FIELD = re.compile(r"select: *false|toJSON|defaultScope|\.plugin\(|password = ?(?:undefined|null)")
_TAKES_A_FIELD_OUT = re.compile(r"\.pop\(|\bdel \w+\[")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if code.unit.kind == "function" and not _TAKES_A_FIELD_OUT.search(code.text):
        for claim in first(_dumped(subject)):
            shown = first_effect(code, "shows private data")
            if not (shown and is_stored_password(shown.subject)):  # which is reported where it is written out
                yield claim


def _dumped(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        held = "password"
        if selected := _selects_passwords(code, call):
            sent = _sent(subject, _rows_of(code, call), frozenset(), is_plain=True)
        elif model := _accounts_read(code, call):
            selected, is_plain = last_name(model), called_name(call) == "values" or _encodes_any_object(subject)
            sent = _sent(subject, call, _telling_methods(code, model), is_plain=is_plain)
            held = "password" if _holds_a_password(code, model) else _card_number_in(code, model)
        elif selected := _documents_read(code, call) or _dumped_by_a_schema(code, call):
            sent = _sent(subject, call, frozenset(), is_plain=True)
        elif held := _secret_in_schema(code, call):
            selected, sent = last_name(receiver_of(call)), _sent(subject, call, frozenset(), is_plain=True)
        else:
            continue
        if sent is not None:
            yield _claim(subject, sent, selected, held)
    yield from _own_account(subject)
    yield from _declared_reply(subject)


def _claim(subject: Subject, at: ir.Node | Site, model: str, held: str = "password") -> Claim:
    message = f"The reply holds whole `{model}` records, with the stored {held}."
    return subject.claim("data-exposure", at, message, subject.entry())


def _own_account(subject: Subject) -> Iterator[Claim]:
    """The signed-in user, as Django's request or a FastAPI dependency hands it over."""
    code = subject.code
    for call in code.index.calls:
        is_whole = called_name(call) in _EVERY_FIELD and len(call.args) == 1 and not call.keywords
        if (
            is_whole
            and ir.dotted_name(call.args[0]) == "request.user"
            and (sent := _sent(subject, call, frozenset(), is_plain=True))
        ):
            yield _claim(subject, sent, "User")
    for binding in code.index.bindings:
        model = binding.node.annotation if isinstance(binding.node, ir.Parameter) else None
        if model and _holds_a_password(code, model) and any(map(code.tells_who, binding.uses)):
            telling, is_plain = _telling_methods(code, model), _encodes_any_object(subject)
            for sent in filter(None, (_sent(subject, use, telling, is_plain=is_plain) for use in binding.uses)):
                yield _claim(subject, sent, last_name(model))


def _declared_reply(subject: Subject) -> Iterator[Claim]:
    """A `response_model` that has a field for the password."""
    code = subject.code
    for mark in (mark for mark in code.unit.decorators if isinstance(mark, ir.Call)):
        declared = (
            None if option(mark, "response_model_exclude", "response_model_include") else option(mark, "response_model")
        )
        for model in (node for node in ir.walk(declared) if isinstance(node, ir.Name | ir.Attribute)):
            if ACCOUNT.within(last_name(model)) and _holds_a_password(code, model):
                yield _claim(subject, code.head, last_name(model))


def _holds_a_password(code: TracedCode, model: ir.Expr) -> bool:
    definition = code.definition(model)
    declared = declarations_of(definition and code.other(definition))
    kept = (name for name, each in declared if words_in(each.value, each.annotation).isdisjoint({"exclude", "secret"}))
    return any(map(is_stored_password, kept)) or code.library(model).startswith("django.contrib.auth")


def _card_number_in(code: TracedCode, model: ir.Expr) -> str:
    definition = code.definition(model)
    return next((f"`{name}`" for name in fields_of(definition and code.other(definition)) if _CARDS.ends(name)), "")


def _secret_in_schema(code: TracedCode, call: ir.Call) -> str:
    """The password or card number of a model of Mongoose or Sequelize, if nothing in its file or the query hides it."""
    model = receiver_of(call)
    if called_name(call) not in _FINDS or not isinstance(model, ir.Name):
        return ""
    owner, made = code.written(model)
    if not isinstance(made, ir.Call) or called_name(made) not in ("model", "define") or len(call.args) > 1:
        return ""
    text = "\n".join(row for unit in code.program.scope(owner.unit_id.path).units.values() for row in unit.text)
    is_whole = not _HIDES_A_FIELD.search(text) and words_in(call.args).isdisjoint({"attributes"})
    if not is_whole or "delete " in code.text:
        return ""
    if ACCOUNT.ends(model.id) and _DECLARES_A_PASSWORD.search(text):
        return "password"
    schemas = (node for each in made.args for node in ir.walk(owner.written(each)[1]) if isinstance(node, ir.Entries))
    fields = (text_of(key) or "" for schema in schemas for key, _ in schema.entries)
    return next((f"`{name}`" for name in fields if _CARDS.ends(name)), "")


def _documents_read(code: TracedCode, call: ir.Call) -> str:
    """The collection, if accounts are read with no projection, or from a dictionary that holds their passwords."""
    names = chain_names(call)
    if len(names) < 2 or not is_table_of_accounts(names[-2]) or "user" not in names[-2].lower():
        return ""
    if names[-1] in ("find", "find_one") and len(call.args) < 2 and not call.keywords:
        return names[-2]
    table = receiver_of(call)
    if names[-1] in ("get", "values") and table is not None and is_shared(code, table):
        return names[-2] if any(map(is_stored_password, strings_in(code.written(table)[1]))) else ""
    return ""


def _dumped_by_a_schema(code: TracedCode, call: ir.Call) -> str:
    """A Marshmallow schema of accounts, if it has the password and does not keep it for loading only."""
    receiver = receiver_of(call)
    if called_name(call) not in ("dump", "dumps", "jsonify") or receiver is None:
        return ""
    owner, made = code.written(receiver)
    if not isinstance(made, ir.Call) or option(made, "only", "exclude", "load_only"):
        return ""
    definition = owner.definition(made.callee)
    if definition is None or not ACCOUNT.within((schema := code.other(definition)).name):
        return ""
    meta = next((it for it in map(code.other, code.program.children(definition)) if it.name == "Meta"), schema)
    listed, model = meta.assigned("fields"), meta.assigned("model")
    names = strings_in(listed) if listed else fields_of(schema)
    if not listed and any("AutoSchema" in base or "ModelSchema" in base for base in schema.library_bases):
        names += fields_of(code.other(found) if (found := meta.definition(model)) else None)
    hidden = strings_in(meta.assigned("exclude"), meta.assigned("load_only"))
    hidden += (name for name, each in declarations_of(schema) if "load" in words_in(each.value))
    is_sent = any(is_stored_password(name) and name not in hidden for name in names)
    is_edited = any("post_dump" in code.other(each).text for each in code.program.children(definition))
    return schema.name.removesuffix("Schema") if is_sent and not is_edited else ""


def _selects_passwords(code: TracedCode, call: ir.Call) -> str:
    may_run_it = _RUNS_SQL.within(called_name(call)) or (
        isinstance(call.callee, ir.Name) and "select " in code.lower_text
    )
    found = _SELECT.match(sql_of(code, call)) if may_run_it else None
    if found is None or not ACCOUNT.ends(found[2]) or not (_RUNS_SQL.within(called_name(call)) or code.callee(call)):
        return ""
    columns = [column.strip() for column in found[1].split(",")]
    by_star = columns == ["*"] and found[2].lower().startswith(("user", "admin"))
    return found[2] if by_star or any(map(is_stored_password, columns)) else ""


def _rows_of(code: TracedCode, call: ir.Call) -> ir.Call:
    """A cursor gives its rows to the next fetch, and not from `execute`."""
    if not isinstance(code.index.parent(call), ir.Evaluate):
        return call
    fetches = (each for each in code.index.calls if each.row > call.row and called_name(each).startswith("fetch"))
    return next(fetches, call)


def _accounts_read(code: TracedCode, call: ir.Call) -> ir.Expr | None:
    """The model, if it has a password or a card number."""
    if called_name(call) not in _READS or (called_name(call) == "values" and call.args):
        return None
    model = model_in(call)
    is_whole = model is not None and not isinstance(code.index.parent(model), ir.Attribute)
    is_whole = is_whole or (model is not None and last_name(code.index.parent(model)) in ("objects", "query", *_READS))
    if model is None or not is_whole:
        return None
    is_an_account = ACCOUNT.ends(last_name(model)) and _holds_a_password(code, model)
    return model if is_an_account or _card_number_in(code, model) else None


def _telling_methods(code: TracedCode, model: ir.Expr) -> frozenset[str]:
    """Those of `to_dict` and its like that give the password out."""
    definition = code.definition(model)
    own = (code.other(each).name for each in code.program.children(definition)) if definition else ()
    methods = {name: code.other(definition).method(name) for name in sorted({*SERIALISERS, *own})} if definition else {}
    shown = {name: first_effect(code.other(each), "shows private data") for name, each in methods.items() if each}
    every_column = {name for name, each in methods.items() if each and _is_every_column(code.other(each))}
    return frozenset(
        every_column.union(name for name, effect in shown.items() if effect and is_stored_password(effect.subject))
    )


def _is_every_column(method: TracedCode) -> bool:
    return "__table__.columns" in method.text and " if " not in method.text and "pass" not in method.lower_text


def _encodes_any_object(subject: Subject) -> bool:
    """FastAPI sends every attribute of what is returned, unless a model of the response is declared."""
    unit = subject.code.unit
    marks = (mark for mark in unit.decorators if isinstance(mark, ir.Call))
    declares = any(option(mark, "response_model", "response") for mark in marks)
    annotated = "->" in "".join(unit.text[: unit.signature_rows])
    return "encodes any object" in subject.route.traits and bool(unit.decorators) and not declares and not annotated


def _sent(subject: Subject, rows: ir.Node, telling: frozenset[str], *, is_plain: bool) -> ir.Node | None:
    """Where `rows` go into the reply with no field picked out. Objects must first be made `is_plain` data."""
    reading = subject.code.index
    pending, seen = [(rows, is_plain)], {id(rows)}
    for node, plain in pending:
        holder = reading.parent(node)
        holder = reading.parent(holder) if isinstance(holder, ir.Keyword) else holder
        as_json = isinstance(holder, ir.Call) and called_name(holder) in _AS_JSON
        if plain and (as_json or isinstance(holder, ir.Return) or (isinstance(holder, ir.Call) and sends(holder))):
            return holder
        uses = (use for bound in reading.bindings if bound.value is node for use in bound.uses)
        following: list[tuple[ir.Node, bool]] = [(use, plain) for use in uses]
        following += _still_whole(holder, node, plain=plain)
        if isinstance(holder, ir.Attribute) and holder.name in telling:
            call = reading.parent(holder)
            following.append((call if isinstance(call, ir.Call) and call.callee is holder else holder, True))
        pending += [each for each in following if id(each[0]) not in seen]
        seen.update(id(each[0]) for each in following)
    return None


def _still_whole(holder: ir.Node | None, part: ir.Node, *, plain: bool) -> Iterator[tuple[ir.Node, bool]]:
    name = called_name(holder) if isinstance(holder, ir.Call) else getattr(holder, "name", "")
    if isinstance(holder, ir.Call | ir.Attribute):
        if name in _SAME_ROWS:
            yield holder, plain
        elif name == "serialize" and isinstance(holder, ir.Call) and len(holder.args) == 2 and not holder.keywords:
            yield holder, True  # Django's `serialize("json", rows)`
        elif name == "__dict__" or (name in _EVERY_FIELD and isinstance(holder, ir.Call) and not holder.keywords):
            yield holder, True
    elif isinstance(holder, ir.Entries | ir.Items) or (isinstance(holder, ir.Comprehension) and part is holder.element):
        yield holder, plain
