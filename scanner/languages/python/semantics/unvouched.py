"""Text that a package is handed, and builds unescaped into markup, a statement, a command or code.

A package cannot know who wrote it, so the shape of the place and the value's name are all the evidence that there is.
"""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from scanner.dataflow.declared_types import is_harmless_type
from scanner.dataflow.frame import Frame
from scanner.dataflow.summary import Danger, Hit
from scanner.dataflow.taint import (
    ANY,
    CALLED,
    EACH,
    IN_ATTRIBUTE,
    JSON,
    KEYS,
    MARKUP,
    NO_TAGS,
    OPAQUE,
    QUOTED,
    REQUEST_STATE,
    SEAL,
    Taint,
)
from scanner.dataflow.templates import RAW_OUTPUT
from scanner.dataflow.text import INTO_MARKUP
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value
from scanner.model import ir
from scanner.model.ir import Site

_PLAIN_TEXT = re.compile(
    r"(?i)(?:^|_)(?:(?:file|user|nick|host|display|full)?name|title|label|caption|subject|summary|abstract|description"
    r"|comment|note|bio|message|msg|error|err|exc|exception|traceback|reason|detail|query|search|term|keyword|tag"
    r"|author|user|owner|email|address|path|file|host|referr?er|user_agent)s?$"
)
# A helper is often given finished markup under one of these, though a record seldom holds any.
_TEXT_OF_A_RECORD = re.compile(r"(?i)(?:^|_)(?:text|code|value|key|cell|url|uri|href|link|alt)$")
_A_MAPPING = re.compile(r"(?i)(?:meta(?:data)?|headers|params|specs|properties|labels|tags)$")
_OF_THE_CODE = re.compile(
    r"(?i)^_*(?:form|field|widget|site|settings|config|conf|cfg|meta|opts|options|column|action|menu|attrs|cls"
    r"|fieldset|app|model|button)s?_*$|^__"
    r"|(?:^|_)(?:help|html|rendered|safe|clean|cleaned|sanitized|escaped|quote|theme|schema)(?:_|$)"
    r"|(?:verbose|model|app|class|field|url|view|template|attr|tag|icon|css|input|font|style|element)_?(?:name|label)"
    r"|(?:static|media|base|root|script|js|css|icon|favicon|logo|admin|absolute|edit|add|change)_(?:url|path|file)"
)
_NO_VALUE = re.compile(r"(?i)table|schema|column|database|catalog|index|prefix|type|date|time|format|(?:^|_)db")
_NO_DATA = re.compile(r"(?i)option|config|setting|(?:^|_)(?:js|css|script|id|pk|html|url|choices)$")
_OF_THE_OPERATOR = re.compile(r"(?i)(?:^|_)(?:cmd|command|exe|executable|bin|binary|python|args|options|flags|port)s?$")
_HTML = re.compile(
    r"(?i)</?(?:a|b|i|p|br|t[dhr]|div|span|li|h[1-6]|body|html|pre|strong|em|img|input|option|script)[ />]|html"
)
_SQL = re.compile(r"(?i)\b(?:select|where)\b|sql|filter|clause|condition")
_KEYWORD = re.compile(r"\b(?:SELECT|WHERE|VALUES|SET|AND|OR)\b|^\s*(?:select|insert into|update \S+ set|delete from) ")
_QUOTES_A_VALUE = re.compile(r"(?i)(?:[=<>(,]|like) ?'(?:%|\$\.)?\0")
_CONDITION = re.compile(
    r"(?i)\s*(?:(?:and|or|where) )?\S+(?: ?(?:[=<>!]{1,2}|->>) ?| i?like | in \(|, ?)'(?:%|\$\.)?\0"
)
_NO_PAGE = re.compile(r"\bQ[A-Z][a-z]|Gtk|set_markup|graphviz|pydot|prompt|parse_mode|hovertemplate|send_?_?mail")
_BY_HAND = Danger(
    "html",
    "markup built by hand",
    fix="Pass each value through `html.escape`, or build the markup with `format_html` or `Markup(...).format`.",
    precondition="published",
)
_QUOTED_BY_HAND = Danger("sql", "a value quoted by hand", precondition="published")


def field_of_unknown(frame: Frame, owner: Value, name: str) -> Value | None:
    """A record that code out of sight returned holds text all the same. It is followed only where markup is written."""
    is_text = owner is UNKNOWN and (_PLAIN_TEXT.search(name) or _A_MAPPING.search(name))
    if is_text and any("</" in row or "<br" in row for row in frame.unit.text):
        return Value((Taint("parameter", "a record", (name,)),))
    return None


def note_unvouched(frame: Frame) -> None:
    if frame.unit.kind not in ("function", "template"):
        return
    found = [hit for hit in frame.hits.values() if not hit.danger.precondition and _is_candidate(hit)]
    if frame.unit.kind == "function":
        found += _built_by_hand(frame)
    found = [hit for hit in found if _is_as_given(frame, hit)]
    spelt = _variables(frame) if found and frame.unit.kind == "function" else {}
    for hit in found:
        taint = hit.taint
        names = spelt.get((taint.root, taint.path), [])
        if _is_text(frame, hit, names):
            frame.reach(hit.site, replace(hit.danger, precondition="published"), [taint])


def _is_candidate(hit: Hit) -> bool:
    kind, taint = hit.danger.kind, hit.taint
    if taint.origin == "request" or hit.danger.severity:
        return False
    if kind in ("sql", "xml"):
        return QUOTED in taint.facts if kind == "sql" else taint.origin == "stored"
    return kind in ("html", "template") or (kind in ("command", "code") and taint.built_at is not None)


def _built_by_hand(frame: Frame) -> Iterator[Hit]:
    """Wherever it goes from here. What the same function goes on to clean is left out."""
    text = "\n".join(frame.unit.text)
    built = [value for value in frame.seen.values() if value.taints]
    marked = [taint for value in built for taint in value.taints if MARKUP in taint.facts]
    cleaned = {(taint.root, taint.path) for taint in marked if taint.steps and taint.steps[-1].role == "sanitiser"}
    for taint in marked if marked and not _NO_PAGE.search(text) else ():
        site = next((step.site for step in taint.steps if step.note == INTO_MARKUP), None)
        if site and (taint.root, taint.path) not in cleaned and _writes_html(frame, site):
            yield Hit(site, _BY_HAND, taint)
    for value in built:
        if "'" in value.start and _is_sql(value.start, text):
            quoted = (taint for taint in value.taints if QUOTED in taint.facts and MARKUP not in taint.facts)
            yield from (Hit(taint.built_at, _QUOTED_BY_HAND, taint) for taint in quoted if taint.built_at)


def _writes_html(frame: Frame, site: Site) -> bool:
    """And not XML, whose tags are its own."""
    return not frame.program.has(site.unit_id) or any(map(_HTML.search, frame.program.unit(site.unit_id).text))


def _is_sql(start: str, function: str) -> bool:
    """A whole statement, or a condition alone in a function that deals in such."""
    is_a_condition = _CONDITION.match(start) and _SQL.search(function)
    return bool(is_a_condition or (_KEYWORD.search(start) and _QUOTES_A_VALUE.search(start)))


def _is_as_given(frame: Frame, hit: Hit) -> bool:
    taint = hit.taint
    if (
        taint.root == REQUEST_STATE
        or CALLED in taint.path
        or not taint.facts.isdisjoint(unproven(hit.danger.kind, "*"))
    ):
        return False
    if taint.origin == "request" and SEAL in taint.path:
        return False
    declared = (parameter.annotation for parameter in frame.unit.parameters if parameter.name == taint.root)
    return not is_harmless_type(frame.program, frame.unit_id, next(declared, None))


def _variables(frame: Frame) -> dict[tuple[str, tuple[str, ...]], list[str]]:
    """What the unit calls each piece of data before it is built into anything."""
    found: dict[tuple[str, tuple[str, ...]], list[str]] = {}
    for node in ir.walk(frame.unit.body):
        if isinstance(node, ir.Name) and (value := frame.seen.get(id(node))):
            for taint in (taint for taint in value.taints if taint.built_at is None):
                found.setdefault((taint.root, taint.path), []).append(node.id)
    return found


def _is_text(frame: Frame, hit: Hit, variables: list[str]) -> bool:
    taint, kind = hit.taint, hit.danger.kind
    members = [name.removesuffix("()") for name in taint.path if name != SEAL]
    named = [taint.root, *filter(str.isidentifier, members)]
    is_a_setting = taint.root in ("self", "cls") and len(taint.path) < 2
    if kind == "xml":
        return True
    if kind == "template":
        return bool(taint.path) and SEAL not in taint.path and taint.origin == "parameter"
    if any(map(_OF_THE_CODE.search, (*named, *variables))):
        return False
    if kind == "sql":
        return not is_a_setting and not any(map(_NO_VALUE.search, (named[-1], *variables)))
    if kind != "html":
        return not is_a_setting and OPAQUE not in taint.facts and not _OF_THE_OPERATOR.search(named[-1])
    if JSON in taint.facts or taint.origin == "request":
        return not is_a_setting
    if frame.unit.kind == "template" and _is_in_a_script(frame, hit):
        return not _NO_DATA.search(named[-1])
    if OPAQUE in taint.facts or is_a_setting:
        return False
    if members and members[-1] in (KEYS, ANY, EACH) and _A_MAPPING.search(named[-1]) and MARKUP in taint.facts:
        return True
    is_a_member = bool(members) and members[-1].isidentifier()
    in_quotes = not taint.facts.isdisjoint(IN_ATTRIBUTE.values())
    if NO_TAGS in taint.facts and not in_quotes:
        return False
    if (is_a_member or in_quotes) and SEAL not in taint.path[-2:] and _TEXT_OF_A_RECORD.search(named[-1]):
        return MARKUP in taint.facts
    is_named = (not members and frame.unit.kind == "function") or (is_a_member and taint.path[-2:-1] != (SEAL,))
    return any(map(_PLAIN_TEXT.search, (*named[-1:] * is_named, *variables)))


def _is_in_a_script(frame: Frame, hit: Hit) -> bool:
    if hit.danger != RAW_OUTPUT or hit.site.unit_id != frame.unit_id:
        return False
    before = "\n".join(frame.unit.text[: hit.site.row + 1]).rpartition("{{")[0]
    return before.rfind("<script") > before.rfind("</script")
