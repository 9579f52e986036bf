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
from scanner.dataflow.templates import RAW_OUTPUT, SCRIPT_OUTPUT
from scanner.dataflow.text import INTO_MARKUP
from scanner.dataflow.unproven import unproven
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.python.semantics.databases import queries_a_data_frame
from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.syntax import called_name
from scanner.program.unit_index import index_of

_PLAIN_TEXT = re.compile(
    r"(?i)(?:^|_)(?:(?:file|user|nick|host|display|full)?name|title|label|caption|subject|summary|abstract|description"
    r"|comment|note|bio|message|msg|error|err|exc|exception|traceback|reason|detail|query|search|term|keyword|tag"
    r"|author|user|owner|email|address|path|file|host|referr?er|user_agent)s?$"
)
# A helper is often given finished markup under one of these, though a record seldom holds any.
_TEXT_OF_A_RECORD = re.compile(r"(?i)(?:^|_)(?:text|code|value|key|cell|url|uri|href|link|alt)$")
_PROSE = re.compile(r"(?i)content|body|text")
_SHOWS_ITSELF = re.compile(r"\.(?:_repr_html_|__html__|(?:to|as)_html)$")
_IN_A_HANDLER = re.compile(r"""\son[a-z]+="[^"]*""")
_CLEANING_FILTER = re.compile(r"(?i)\|\s*\w*(?:clean|saniti|escape|bleach|purif)")
_A_MAPPING = re.compile(r"(?i)(?:meta(?:data)?|headers|params|specs|properties|labels|tags)$")
_OF_THE_CODE = re.compile(
    r"(?i)^_*(?:form|field|widget|site|settings|config|conf|cfg|meta|opts|options|column|action|menu|attrs|cls"
    r"|fieldset|formset|app|model|button)s?_*$|^__"
    r"|(?:^|_)(?:help|html|rendered|safe|clean|cleaned|sanitized|escaped|quoted?|theme|schema)(?:_|$)"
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
_KEYWORD = re.compile(
    r"\b(?:SELECT|WHERE|VALUES|SET|AND|OR|MATCH|MERGE)\b|^\s*(?:select|insert into|update \S+ set|delete from) "
)
_QUOTES_A_VALUE = re.compile(r"(?i)(?:[=<>(,:]|like) ?'(?:%|\$\.)?\0")
_CONDITION = re.compile(
    r"""(?i)\s*(?:(?:and|or|where) )?(?:\w+[.(])?[\w\0"`]+"""
    r"""(?: (?:[=<>!]{1,2}|i?like) | in \(| ?->> ?|, ?(?='\$))'(?:%|\$\.)?\0%?'"""
)
_WRITES_LITERALS = re.compile(r"""(?:return|=|else|append\() ?["']NULL["']""")
_ASKS_A_DATA_FRAME = re.compile(r"(?i)(?:df|frame)\.(?:query|eval)\(")
_NO_PAGE = re.compile(r"\bQ[A-Z][a-z]|Gtk|set_markup|graphviz|pydot|prompt|parse_mode|hovertemplate|send_?_?mail")
_BY_HAND = Danger(
    "html",
    "markup built by hand",
    fix="Pass each value through `html.escape`, or build the markup with `format_html` or `Markup(...).format`.",
    precondition="published",
)
_QUOTED_BY_HAND = Danger("sql", "a value quoted by hand", precondition="published")
_FOR_PANDAS = Danger(
    "code",
    "a data frame's query",
    fix='Filter with a mask, or refer to the value as a variable: `frame.query("name == @name")`.',
    precondition="published",
)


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
        is_lead = hit.danger.lead or not _is_text(frame, hit, names)
        if not is_lead or hit.danger.precondition or hit.danger.kind != "html":  # any other is a lead already
            frame.reach(hit.site, replace(hit.danger, precondition="published", lead=is_lead), [taint])


def _is_candidate(hit: Hit) -> bool:
    kind, taint = hit.danger.kind, hit.taint
    if taint.origin == "request" or (hit.danger.severity and hit.danger != SCRIPT_OUTPUT):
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
    yield from _errors_shown(frame) if "</" in text and not _NO_PAGE.search(text) else ()
    for value in built:
        if "'" in value.start and (danger := _as_a_query(value.start, text)):
            quoted = (taint for taint in value.taints if QUOTED in taint.facts and MARKUP not in taint.facts)
            yield from (Hit(taint.built_at, danger, taint) for taint in quoted if taint.built_at)


def _errors_shown(frame: Frame) -> Iterator[Hit]:
    """An error's text quotes what could not be handled."""
    index = index_of(frame.unit)
    for use in (use for bound in index.bindings if isinstance(bound.node, ir.Catch) for use in bound.uses):
        onward = index.onward(use, lambda call, _: called_name(call) in ("str", "repr", "format"))
        texts = (frame.seen.get(id(holder), UNKNOWN) for holder, _ in onward)
        if any(_HTML.search(text.start) and "<" in text.start for text in texts):
            yield Hit(frame.site(use), _BY_HAND, Taint("parameter", "an error", ("error",)))


def _writes_html(frame: Frame, site: Site) -> bool:
    """And not XML, whose tags are its own."""
    return not frame.program.has(site.unit_id) or any(map(_HTML.search, frame.program.unit(site.unit_id).text))


def _as_a_query(start: str, function: str) -> Danger | None:
    """A condition alone is a lead, unless its function deals in such."""
    if _KEYWORD.search(start) and _QUOTES_A_VALUE.search(start):
        return _QUOTED_BY_HAND
    if start == "'\0'" and _WRITES_LITERALS.search(function):
        return _QUOTED_BY_HAND
    if not _CONDITION.match(start):
        return None
    if _ASKS_A_DATA_FRAME.search(function) or queries_a_data_frame(function):
        return _FOR_PANDAS
    return replace(_QUOTED_BY_HAND, lead=not _SQL.search(function))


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
    names = [taint.root, *filter(str.isidentifier, (name.removesuffix("()") for name in taint.path))]
    if kind == "xml":
        return True
    if kind == "template":
        return bool(taint.path) and SEAL not in taint.path and taint.origin == "parameter"
    is_a_setting = taint.root in frame.language.receivers and len(taint.path) < 2
    if any(map(_OF_THE_CODE.search, (*names, *variables))) or (
        is_a_setting and not _SHOWS_ITSELF.search(frame.unit.symbol)
    ):
        return False
    if kind == "sql" or hit.danger == _FOR_PANDAS:
        return not any(map(_NO_VALUE.search, (names[-1], *variables)))
    if kind == "html":
        return _is_text_in_a_page(frame, hit, names, variables)
    return OPAQUE not in taint.facts and not _OF_THE_OPERATOR.search(names[-1])


def _is_text_in_a_page(frame: Frame, hit: Hit, names: list[str], variables: list[str]) -> bool:
    taint, last = hit.taint, "".join(hit.taint.path[-1:]).removesuffix("()")
    in_quotes = not taint.facts.isdisjoint(IN_ATTRIBUTE.values())
    if hit.danger == SCRIPT_OUTPUT and not _is_in_a_handler(frame, hit):
        return False
    if hit.site.unit_id == frame.unit_id and _CLEANING_FILTER.search(frame.unit.text[hit.site.row]):
        return False
    if JSON in taint.facts or taint.origin == "request":
        return True
    if _is_in_a_script(frame, hit):
        return not _NO_DATA.search(names[-1])
    if OPAQUE in taint.facts or any(map(str.isupper, names[:-1])) or (NO_TAGS in taint.facts and not in_quotes):
        return False
    is_a_field = last.isidentifier() and taint.path[-2:-1] != (SEAL,)  # and not the name of a call that made it
    if is_a_field and _PROSE.fullmatch(last) and _PLAIN_TEXT.search(names[-2]):
        return True  # as a comment's body
    if last in (KEYS, ANY, EACH) and _A_MAPPING.search(names[-1]):
        return MARKUP in taint.facts
    is_a_parameter = not taint.path and frame.unit.kind == "function"
    if is_a_field and _TEXT_OF_A_RECORD.search(names[-1]):
        return MARKUP in taint.facts
    return any(map(_PLAIN_TEXT.search, (*names[-1:] * (is_a_field or is_a_parameter), *variables)))


def _is_in_a_handler(frame: Frame, hit: Hit) -> bool:
    """A browser undoes the escaping of an attribute before it runs it."""
    is_here = hit.site.unit_id == frame.unit_id
    return is_here and any(
        name in found for found in _IN_A_HANDLER.findall(frame.unit.text[hit.site.row]) for name in hit.taint.path[-1:]
    )


def _is_in_a_script(frame: Frame, hit: Hit) -> bool:
    if hit.danger != RAW_OUTPUT or hit.site.unit_id != frame.unit_id:
        return False
    before = "\n".join(frame.unit.text[: hit.site.row + 1]).rpartition("{{")[0]
    return before.rfind("<script") > before.rfind("</script")
