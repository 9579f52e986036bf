"""Reading a member of a value: an attribute, an entry or an item."""

from msgspec.structs import replace

from scanner.dataflow.characters import cleared_by
from scanner.dataflow.command_lines import operands
from scanner.dataflow.taint import ANY, EACH, FILENAME, KEYS, OPAQUE, OPERANDS, SEAL, TEXT, Taint
from scanner.dataflow.values import MOST_FIELDS, UNKNOWN, Value, any_of, either, taints_of
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.rules.index import RuleIndex
from scanner.rules.schema import Source

_GENERATED = frozenset({"id", "pk", "_id", "uuid", "count", "created", "created_at", "updated_at", "date", "length"})

_SAME_ENTRIES = frozenset({"dict()", "model_dump()", "to_dict()"})


def source_value(rules: RuleIndex, source: Source, name: str, site: Site) -> Value:
    step = Step(site, f"reads {source.label}", "source")
    facts = frozenset((*source.clears, *(f"+{trait}" for trait in source.traits)))
    root = name if source.origin == "request" else f"{name}:{site.row}"
    return Value((Taint(source.origin, root, facts=facts, steps=(step,)),), rules.canonical(name))


def library_value(rules: RuleIndex, name: str, site: Site) -> Value:
    """What the canonical `name` stands for."""
    source = rules.sources.get(name)
    return source_value(rules, source, name, site) if source else Value((), name) if name else UNKNOWN


def key_of(value: Value) -> str:
    return str(value.constant) if value.is_constant else ANY


def member(rules: RuleIndex, value: Value, name: str, site: Site) -> Value:
    if name == KEYS:
        return value.own_keys()
    if name == OPERANDS:
        return operands(value)
    if name == EACH:
        return _each(rules, value, site)
    if value.fields and name in value.fields and name != ANY:
        return value.fields[name]
    if value.items is not None and (item := _item(value, name)) is not None:
        return item
    library = rules.step(value.library, f".{name}") if value.library else ""
    if library in rules.sources:
        return library_value(rules, library, site)
    is_filled_in = name in _GENERATED or name.endswith("_id")  # by the database, if it is a record's
    taints = tuple([taint.member(name) for taint in value.taints if not (is_filled_in and _is_a_record(taint))])
    if library in rules.sanitisers and taints:
        cleared = cleared_by(rules.sanitisers[library], rules.all_kinds)
        taints = tuple(taint.knowing(cleared) for taint in taints)
    if name not in (ANY, "0") and any(OPAQUE in taint.facts for taint in taints):
        taints = tuple(replace(t, facts=t.facts - {OPAQUE}) if t.origin == "request" and t.exact else t for t in taints)
    if name == "filename":
        taints = tuple(t.knowing(frozenset({FILENAME})) if t.origin == "request" else t for t in taints)
    found = Value(taints, library) if taints or library else UNKNOWN
    if value.depth and (name == ANY or (value.items and name.startswith("-"))):
        entries = (field for key, field in (value.fields or {}).items() if key != KEYS)
        listed = _any_member([*entries, *(value.items or ())])
        return listed if value.whole else either(listed, found)
    if value.fields and ANY in value.fields:
        return either(value.fields[ANY], found)
    return found


def _any_member(members: list[Value]) -> Value:
    """Merging many large records field by field costs the product of their sizes, so those lose their shape."""
    if len(members) > 2 and sum(len(each.members()) for each in members) > 2 * MOST_FIELDS:
        members = [Value(each.all_taints(), each.library, code=each.code) for each in members]
    return any_of(members)


def _each(rules: RuleIndex, value: Value, site: Site) -> Value:
    if value.fields is not None and value.items is None and not value.library and not value.taints:
        return value.own_keys()
    if not value.depth and not value.library and all(t.exact and t.origin == "parameter" for t in value.taints):
        return Value(tuple(taint.member(EACH) for taint in value.taints))  # the argument will tell
    return value.fields[KEYS] if value.fields and KEYS in value.fields else member(rules, value, ANY, site)


def read_path(rules: RuleIndex, value: Value, path: tuple[str, ...], site: Site) -> Value:
    """Read from an argument what a function reads from its parameter."""
    for index, name in enumerate(path):
        if name == SEAL:
            break
        if name == ANY and value.fields and path[index + 1 : index + 2] and path[index + 1].isidentifier():
            value = replace(value, fields={k: _structures(k, v) for k, v in value.fields.items()})
        if name in _SAME_ENTRIES and value.fields is not None:
            continue
        if not name.endswith("()"):
            value = member(rules, value, name, site)
        elif (method := value.library and rules.step(value.library, f".{name[:-2]}")) in rules.sources:
            value = library_value(rules, method, site)
        else:
            value = Value(tuple(taint.member(name) for taint in (taints_of([value]) if value.depth else value.taints)))
    return value


def _structures(key: str, entry: Value) -> Value:
    """A walk that reads a field from each entry of an object gets nothing from the ids and names among them."""
    if entry.depth:
        return entry
    possible = (taint for taint in entry.taints if TEXT not in taint.facts or OPAQUE in taint.facts)
    return Value(tuple(taint for taint in possible if key == ANY or taint.origin != "parameter"), entry.library)


def _is_a_record(owner: Taint) -> bool:
    return owner.origin == "stored" or (OPAQUE in owner.facts and TEXT in owner.facts and not owner.exact)


def _item(value: Value, name: str) -> Value | None:
    items = value.items or ()
    if not name.removeprefix("-").isdecimal() or len(name) > 9:
        return None
    index = int(name)
    return items[index] if 0 <= index < len(items) or (value.whole and -len(items) <= index < 0) else None
