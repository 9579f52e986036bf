"""What a test proves about the data that it looks at."""

import re

from msgspec.structs import replace

from scanner.dataflow.characters import harmless_without_text
from scanner.dataflow.state import CLOSES_QUOTE, NO_INNER_QUOTE, NO_OTHER_HOST, NO_TWO_SLASHES, ONE_SLASH, OPENS_QUOTE
from scanner.dataflow.taint import (
    ADDRESS,
    ANY,
    BARE_NAME,
    DECODED,
    EACH,
    KEYS,
    KNOWN_SCHEME,
    NO_DOTS,
    NO_PARENT,
    NO_PLAIN_DOTS,
    NORMALISED,
    NOT_CUT_AT_A_DOT,
    RELATIVE,
    SEAL,
    TEXT,
    Constraint,
    Taint,
)
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site

LOOKED_UP = "looked up"
TYPE_CHECKED = "has its type checked"
ADDRESS_KINDS = frozenset({"ssrf", "redirect"})

_HOST_PARTS = frozenset({"netloc", "hostname", "host", "origin"})
_SPLITS = frozenset({"rsplit", "split", "rpartition"})
_EXTENSION_PARTS = _SPLITS | {"splitext", "suffix", "extname"}
_CONTAINMENT_PARTS = frozenset({"commonpath", "commonprefix", "parent", "parents", "dirname"})
_PRIVATE_ADDRESS = frozenset({"is_private", "is_loopback", "is_link_local"})
_EACH_SEGMENT = (("split", EACH), ("split", ANY))
_HARMS_AT_THE_START = {"-": "option", "--": "option", "=": "formula"}
_QUOTES = ("'", '"')
_WHOLE_HOST = re.compile(r"[\w+.-]+://[^/]+/|/[^/\\]")


def checks_on(value: Value, facts: frozenset[str], site: Site, note: str = "checked") -> tuple[Constraint, ...]:
    if not facts:
        return ()
    step = Step(site, note, "guard")
    taints = value.all_taints()
    # Beside fields of an object, the whole object only stands for those that did not fit. It has not been tested.
    in_parts = {taint.root for taint in taints if taint.path and taint.path[0] != SEAL}
    tested = (taint for taint in taints if taint.exact or taint.path or taint.root not in in_parts)
    return tuple(Constraint(taint.root, taint.path, facts, step) for taint in tested)


def looked_up(value: Value, site: Site) -> tuple[Constraint, ...]:
    """What is put in the session after a look-up, as a user's name is at login, is taken to be vetted."""
    return checks_on(value, frozenset({"session"}), site, LOOKED_UP)


def negated(value: Value) -> Value:
    if value.when_true or value.when_false:
        return Value(when_true=value.when_false, when_false=value.when_true)
    return UNKNOWN


def comparison(node: ir.Binary, left: Value, right: Value, kinds: frozenset[str], site: Site) -> Value:
    """The outcome of comparing two values, with what each outcome proves."""
    result = UNKNOWN
    if node.op in ("in", "not in"):
        if left.text is not None:
            result = Value(when_false=_lacking(node.right, right, left.text, site))
        elif _is_trusted(right, left := _apart_from(left, right)):
            is_refused = any(each.text == ".." for each in right.items or ())
            absent = _among_segments(left, site) if is_refused else ()
            absent += _among_inherited(left, right, site)
            result = Value(when_true=_matched(left, right, kinds, site), when_false=absent)
        if _is_the_second_character(node.left) and any("/" in (each.text or "") for each in right.items or (right,)):
            result = Value(when_true=result.when_true, when_false=_second_is_no_slash(left, site))
        if not left.from_request:
            result = Value(when_true=result.when_true + _contained(right, site), when_false=result.when_false)
    elif node.op in ("==", "!=", "is", "is not"):
        data, known = (right, left) if left.is_constant or not (left.taints or right.is_constant) else (left, right)
        if known.is_constant and (data.when_true or data.when_false):
            result = data if known.constant else negated(data)
        elif _is_trusted(known, data):
            # One parameter equal to another says little, unless it is a host or a folder that is compared.
            result = Value(when_true=_matched(data, known, frozenset() if known.taints else kinds, site))
        if known.text == "/" and _is_the_second_character(node.left):
            result = Value(when_true=result.when_true, when_false=_second_is_no_slash(data, site))
        if known.text == "..":
            result = Value(when_true=result.when_true, when_false=_among_segments(data, site))
        if known.taints and not (left.from_request and right.from_request):
            result = Value(when_true=result.when_true + _contained(left, site) + _contained(right, site))
    return negated(result) if node.op in ("not in", "!=", "is not") else result


def truthiness(value: Value, site: Site) -> tuple[tuple[Constraint, ...], tuple[Constraint, ...]]:
    """What is proved when `value` is true, and when it is false."""
    when_true, when_false = value.when_true, value.when_false
    for taint in value.taints:
        last = taint.path[-1] if taint.path else ""
        if last == "netloc":
            when_false += _whole(taint, frozenset({NO_OTHER_HOST}), site, "checked to name no host")
        elif last in _PRIVATE_ADDRESS:
            when_false += _whole(taint, frozenset({"ssrf"}), site, "checked against private addresses")
        elif last in ("isabs", "is_absolute()"):
            when_false += _whole(taint, frozenset({RELATIVE}), site)
        elif last == "is_global":
            when_true += _whole(taint, frozenset({"ssrf"}), site, "checked against private addresses")
    return when_true, when_false


def starts_with(value: Value, prefix: Value, site: Site) -> Value:
    if prefix.from_request:
        return UNKNOWN
    texts = [each.text for each in prefix.items or (prefix,)]
    if "//" in texts:
        return Value(when_false=checks_on(value, frozenset({NO_TWO_SLASHES}), site))
    if texts == ["_"]:  # a dispatcher that keeps to public names
        return Value(when_false=checks_on(value, unproven("reflection"), site, "checked to be a public name"))
    if refused := frozenset(_HARMS_AT_THE_START[text] for text in texts if text in _HARMS_AT_THE_START):
        return Value(when_false=checks_on(value, refused, site, f"checked to be no {min(refused)}"))
    if ("." in texts or ".." in texts) and (no_parent := _no_parent(value, site)):
        return Value(when_false=no_parent)
    facts: set[str] = set()
    if all(text is None or _WHOLE_HOST.match(text) for text in texts):
        facts |= ADDRESS_KINDS
    if all(texts):
        facts.add("option")
    if "/" in texts:
        relative = checks_on(value, frozenset({RELATIVE}), site)
        return Value(when_true=checks_on(value, frozenset({ONE_SLASH}), site), when_false=relative)
    if texts[0] in _QUOTES:
        facts.add(OPENS_QUOTE)
    elif all(NORMALISED in taint.facts for taint in value.taints):
        facts.add("path")
    escapes = frozenset({"path"} if ".." in texts and "path" in facts else ())
    if escapes:
        return Value(when_false=checks_on(value, escapes, site))
    return Value(when_true=checks_on(value, frozenset(facts), site, "checked for its beginning"))


def ends_with(value: Value, suffix: Value, site: Site) -> Value:
    facts = frozenset({CLOSES_QUOTE if suffix.text in _QUOTES else "upload"})
    # Anyone can register a name that ends in `example.com`, but not one that ends in `.example.com`.
    parts = _HOST_PARTS if suffix.text is None or suffix.text.startswith(".") else frozenset()
    hosts = (c for t in value.taints if parts & set(t.path[-1:]) for c in _whole(t, ADDRESS_KINDS, site))
    return Value(when_true=(*checks_on(value, facts, site, "checked for its ending"), *hosts))


def _is_the_second_character(expr: ir.Expr) -> bool:
    match expr:
        case ir.Index(key=ir.Const(value=1)) | ir.Slice(lower=ir.Const(value=1), upper=ir.Const(value=2)):
            return True
        case ir.Call(callee=ir.Attribute(name="charAt"), args=(ir.Const(value=1),)):
            return True
    return False


def _second_is_no_slash(character: Value, site: Site) -> tuple[Constraint, ...]:
    step = Step(site, "checked", "guard")
    return tuple(Constraint(t.root, _unsealed(t, 1), frozenset({NO_TWO_SLASHES}), step) for t in character.taints)


def _apart_from(data: Value, known: Value) -> Value:
    """What a client sent, without the default that was taken from the known values themselves."""
    sent = tuple(taint for taint in data.taints if taint.origin == "request")
    return replace(data, taints=sent) if sent and known.all_taints() and not known.from_request else data


def _is_trusted(known: Value, data: Value) -> bool:
    roots = {(taint.root, taint.path[:1]) for taint in data.taints}
    roots |= {(root, ()) for root, _ in roots}  # that a key is one of its own object's proves nothing
    return not any(t.origin == "request" or (t.root, t.path[:1]) in roots for t in known.all_taints())


def _matched(value: Value, known: Value, kinds: frozenset[str], site: Site) -> tuple[Constraint, ...]:
    """`value` is one of some known values. If it is a piece of other data, that says something of the whole."""
    checks = checks_on(value, kinds, site, "checked against known values")
    for taint in value.taints:
        if _HOST_PARTS.intersection(taint.path):
            may_be_none = any(each.is_constant and not each.constant for each in known.items or (known,))
            facts = ADDRESS_KINDS - {"redirect"} if may_be_none else ADDRESS_KINDS
            checks += _whole(taint, facts | {NO_OTHER_HOST}, site, "its host is checked")
        elif taint.path[-1:] == ("protocol",):
            checks += _whole(replace(taint, path=taint.path[:-1]), frozenset({KNOWN_SCHEME}), site)
        elif _EXTENSION_PARTS.intersection(taint.path).difference(_SPLITS if NOT_CUT_AT_A_DOT in taint.facts else ()):
            checks += _whole(taint, frozenset({"upload"}), site, "its extension is checked")
        elif taint.path[-1:] in (("parent",), ("dirname",)):  # no `..` can be part of a folder that is known
            checks += _whole(taint, frozenset({"path"}), site, "its folder is checked")
    return checks + _contained(value, site)


def of_each_item(checks: tuple[Constraint, ...], item: Value, *, are_keys: bool) -> tuple[Constraint, ...]:
    """What a loop that ran to its end has proved of all the items, or all the keys, of what it went over."""
    items = {(t.root, t.path): t for t in item.all_taints() if t.path[-1:] in ((ANY,), (EACH,), (KEYS,))}
    found = []
    for check in checks:
        if (taint := items.get((check.root, check.path))) and check.step.note != LOOKED_UP:
            may_be_a_key = are_keys and check.path[-1] != KEYS
            if may_be_a_key:
                found.append(replace(check, path=(*check.path[:-1], KEYS)))
            is_no_key = check.step.note == TYPE_CHECKED and TEXT not in check.facts  # a client's keys are text
            if not may_be_a_key or is_no_key or check.path[-1] == EACH or TEXT in taint.facts:
                found.append(check)
    return tuple(found)


def host_matched(value: Value, site: Site) -> tuple[Constraint, ...]:
    hosts = (taint for taint in value.taints if _HOST_PARTS.intersection(taint.path[-1:]))
    return tuple(check for taint in hosts for check in _whole(taint, ADDRESS_KINDS, site, "its host is checked"))


def _contained(value: Value, site: Site) -> tuple[Constraint, ...]:
    inside = (t for t in value.taints if NORMALISED in t.facts and _CONTAINMENT_PARTS.intersection(t.path))
    return tuple(c for t in inside for c in _whole(t, frozenset({"path"}), site, "checked to be inside a folder"))


def _lacking(written: ir.Expr, value: Value, text: str, site: Site) -> tuple[Constraint, ...]:
    if isinstance(written, ir.Slice):
        inner = text in _QUOTES and [getattr(b, "value", None) for b in (written.lower, written.upper)] == [1, -1]
        step = Step(site, "checked for quotes", "guard")
        return tuple(
            Constraint(t.root, _unsealed(t, 1), frozenset({NO_INNER_QUOTE}), step) for t in value.taints if inner
        )
    if text == "..":  # perhaps among its segments
        return without_dots(value, site)
    return checks_on(
        value, harmless_without_text(text) | ({RELATIVE} if text == "/" else set()), site, f"checked for {text!r}"
    )


def without_dots(value: Value, site: Site) -> tuple[Constraint, ...]:
    def proved(taint: Taint) -> frozenset[str]:
        is_encoded = (ADDRESS in taint.facts or taint.origin == "request") and DECODED not in taint.facts
        return frozenset({NO_PLAIN_DOTS if is_encoded else NO_DOTS})

    return tuple(check for taint in value.taints for check in _whole(taint, proved(taint), site, "checked for `..`"))


def _among_segments(segment: Value, site: Site) -> tuple[Constraint, ...]:
    """What it proves that each segment of a path in turn is not `..`."""
    segments = (t for t in segment.taints if t.path[-2:] in _EACH_SEGMENT)
    return without_dots(Value(tuple(segments)), site) + _no_parent(segment, site)


def _no_parent(name: Value, site: Site) -> tuple[Constraint, ...]:
    bare = Value(tuple(taint for taint in name.taints if BARE_NAME in taint.facts))
    return checks_on(bare, frozenset({NO_PARENT}), site, "checked for `..`")


def _among_inherited(key: Value, refused: Value, site: Site) -> tuple[Constraint, ...]:
    """What it proves that a key is none of these. One that may be a list gets past, and picks the same member."""
    names = {each.text for each in refused.items or ()}
    if "__proto__" not in names or names.isdisjoint(("constructor", "prototype")):
        return ()
    texts = (t for t in key.taints if TEXT in t.facts or KEYS in t.path or t.path[-2:] in _EACH_SEGMENT)
    return checks_on(Value(tuple(texts)), frozenset({"prototype"}), site, "checked against inherited names")


def _whole(piece: Taint, facts: frozenset[str], site: Site, note: str = "checked") -> tuple[Constraint, ...]:
    """A check on the data that `piece` was cut from."""
    path = piece.path[: piece.path.index(SEAL)] if SEAL in piece.path else piece.path
    while path and path[-1] in _HOST_PARTS | _EXTENSION_PARTS | _CONTAINMENT_PARTS:
        path = path[:-1]
    return (Constraint(piece.root, path, facts, Step(site, note, "guard")),)


def _unsealed(piece: Taint, cuts: int) -> tuple[str, ...]:
    path = piece.path[:-cuts]
    return path[:-1] if path[-1:] == (SEAL,) else path
