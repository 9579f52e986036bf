"""The DOM and jQuery, whose objects are seldom made in sight. What is done with one tells what it is."""

import re

from scanner.dataflow.arguments import Arguments
from scanner.dataflow.frame import Frame
from scanner.dataflow.free_text import last_name
from scanner.dataflow.library_calls import call_by_rule
from scanner.dataflow.summary import Danger
from scanner.dataflow.taint import (
    FROM_THE_PAGE,
    IN_ATTRIBUTE,
    KNOWN_SCHEME,
    MARKUP,
    NO_TAGS,
    OPAQUE,
    PLAIN,
    TEXT,
    Taint,
)
from scanner.dataflow.values import UNKNOWN, Value
from scanner.languages.javascript.semantics.exports import is_shipped
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, chain, own_name, receiver_of, text_of

INSERTS = frozenset({"append", "prepend", "after", "before", "replaceWith", "wrap", "wrapAll", "wrapInner"})
_ONLY_OF_JQUERY = frozenset({"jQuery", "addClass", "removeClass", "appendTo", "empty", "attr", "css"})
_READS_TEXT = frozenset({"text", "val"})
_READS_AN_ATTRIBUTE = frozenset({"attr", "getAttribute", "data"})
_SETS_AN_ATTRIBUTE = frozenset({"attr", "prop", "setAttribute"})
# As JSX and Vue's templates are compiled.
_MAKES_AN_ELEMENT = frozenset({"createElement", "jsx", "jsxs", "_jsx", "_jsxs", "h", "_c", "createElementVNode"})
_RAW_PROPERTIES = ("dangerouslySetInnerHTML.__html", "innerHTML", "domProps.innerHTML")
PAGE_METHODS = INSERTS | _READS_TEXT | _READS_AN_ATTRIBUTE | _SETS_AN_ATTRIBUTE | _MAKES_AN_ELEMENT | {"$", "jQuery"}
TEXT_PROPERTIES = frozenset({"textContent", "innerText", "nodeValue"})
_TEXT_ATTRIBUTE = re.compile(
    r"value|(?:data-|aria-)?(?:[a-z]+-)?(?:title|alt|placeholder|label|caption|(?:sub)?text|tooltip)"
)
_OF_THE_BROWSER = ("location.", "window.", "document.", "$route.", "react-router")
_WRITTEN_BY_USERS = re.compile(r"href|src|url|link|title|alt|lang|info|text|label|(?:file_?|user_?)?[nN]ame")
_LOADS_CODE = re.compile(r"(?i)script|frame")
_INERT_ELEMENTS = ("textarea", "template", "script", "style")
_LINK_FIX = "Parse it with `new URL()`, and accept only `https:` and your own origin."
_PARSING_FIX = "Parse it with `DOMParser`. An element of the page runs `onerror` even before it is attached."
_SELECTOR_FIX = "Look it up with `$(document).find()`. `$()` makes elements of a string that starts with `<`."


def call_on_page(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    given, first = arguments.positional, arguments.at(0) or UNKNOWN
    if name in ("$", "jQuery"):
        if read := [taint for taint in first.taints if FROM_THE_PAGE in taint.facts and taint.built_at is None]:
            frame.reach(arguments.site, Danger("html", name, fix=_SELECTOR_FIX, from_callers=True), read)
        return call_by_rule(frame, node, "$", UNKNOWN, arguments)  # a plugin gets it as a parameter
    if name in _MAKES_AN_ELEMENT:
        for raw in _RAW_PROPERTIES if len(given) > 1 and given[1].fields else ():
            if raw.partition(".")[0] in (given[1].fields or ()):  # and not one that a spread may hold
                for markup in arguments.select(f"1.{raw}"):
                    frame.reach(arguments.site, Danger("html", raw.partition(".")[0]), markup.all_taints())
    elif name in INSERTS:
        if len(given) == 1 and (is_jquery(node) or any(MARKUP in taint.facts for taint in first.taints)):
            return call_by_rule(frame, node, "$().append", UNKNOWN, arguments) if _may_be_text(first) else None
    elif name in _SETS_AN_ATTRIBUTE and len(given) == 2:
        _note_link(frame, node.callee, first.text or "", given[1])
    elif name in _READS_TEXT and not given and (name == "val" or is_jquery(node)):
        _note_parsing(frame, receiver_of(node))
        return page_text(frame, arguments.site, "", is_plain=True)
    elif name in _READS_AN_ATTRIBUTE and len(given) == 1 and first.text:
        attribute = f"data-{first.text}" if name == "data" and is_jquery(node) else first.text
        is_plain = bool(_TEXT_ATTRIBUTE.fullmatch(attribute))
        if is_plain or attribute.startswith(("data-", "href")):
            return page_text(frame, arguments.site, attribute, is_plain=is_plain)
    return None


def page_text(frame: Frame, site: Site, attribute: str, *, is_plain: bool) -> Value | None:
    """A widget does not know who wrote the page that it is put on. Whoever did has escaped it only once."""
    if not is_shipped(frame.program, frame.unit_id.path):
        return None
    facts = frame.rules.all_kinds - {"html"} | {TEXT, FROM_THE_PAGE} | ({PLAIN} if is_plain else set())
    step = Step(site, f"reads the page's `{attribute}` attribute" if attribute else "reads text in the page", "source")
    return Value((Taint("argument", f"page {attribute}", facts=facts, steps=(step,)),))


def note_property(frame: Frame, target: ir.Attribute, value: Value) -> None:
    if target.name == "innerHTML" and _is_only_parsed(frame.unit, target.value):
        danger = Danger("html", spelling(target), fix=_PARSING_FIX, from_callers=True)
        frame.reach(frame.site(target), danger, value.taints)
    _note_link(frame, target, target.name, value)


def note_markup(frame: Frame, node: ir.Node, markup: Value) -> None:
    """A library that returns markup cannot see where it is sent. So what it leaves unescaped needs a further sign."""
    built = [taint for taint in markup.taints if MARKUP in taint.facts and taint.origin == "parameter"]
    if built and is_shipped(frame.program, frame.unit_id.path):
        escapes_some = any(NO_TAGS in taint.facts or "html" in taint.facts for taint in built)
        shown = [taint for taint in built if _is_left_open(taint, markup, escapes_some=escapes_some)]
        frame.reach(frame.site(node), Danger("html", "the returned markup", precondition="library"), shown)


def _is_left_open(taint: Taint, markup: Value, *, escapes_some: bool) -> bool:
    if "code" in taint.facts and "<script" in markup.start:  # JSON, in which `</script>` stays as it is
        return True
    is_in_an_attribute = not taint.facts.isdisjoint(IN_ATTRIBUTE.values())
    is_text = bool(_WRITTEN_BY_USERS.fullmatch(last_name(taint))) and OPAQUE not in taint.facts
    if is_in_an_attribute:
        return NO_TAGS in taint.facts or (is_text and (escapes_some or bool(taint.path)))
    return is_text and bool(taint.path) and taint.path[-1] != "text"


def _note_parsing(frame: Frame, filled: ir.Expr | None) -> None:
    """`$("<div>").html(markup)`, of which only the text is kept."""
    match filled:
        case ir.Call(
            callee=ir.Attribute(name="html", value=ir.Call(args=(ir.Const(value=str() as tag),))), args=(markup,)
        ):
            if tag.startswith("<") and not tag[1:].startswith(_INERT_ELEMENTS):
                danger = Danger("html", "html", fix=_PARSING_FIX, from_callers=True)
                frame.reach(frame.site(filled), danger, frame.seen.get(id(markup), UNKNOWN).taints)


def is_inert(unit: ir.Unit, element: ir.Expr | None) -> bool:
    """Whether what the element is filled with stays text."""
    made = (origin.value for origin in outline_of(unit).origins.get(spelling(element), ()))
    tags = (text_of(each.args[0]) for each in made if isinstance(each, ir.Call) and each.args)
    return any(tag in _INERT_ELEMENTS for tag in tags)


def _is_only_parsed(unit: ir.Unit, element: ir.Expr) -> bool:
    """Whether a new element is filled to read its text or its markup back, as a sanitiser does."""
    outline, name = outline_of(unit), spelling(element)
    made = next((origin.value for origin in outline.origins.get(name, ())), None)
    if not isinstance(made, ir.Call) or spelling(made.callee) != "document.createElement" or not made.args:
        return False
    read = (spelling(node) for node in ir.walk(*outline.returned) if isinstance(node, ir.Attribute))
    is_read_back = not {f"{name}.{member}" for member in ("innerHTML", *TEXT_PROPERTIES)}.isdisjoint(read)
    return is_read_back and text_of(made.args[0]) not in _INERT_ELEMENTS


def _note_link(frame: Frame, place: ir.Expr, attribute: str, address: Value) -> None:
    """Whoever chooses how an address starts can choose `javascript:`, or the server that a script comes from."""
    settled = ("redirect", KNOWN_SCHEME) if attribute == "href" else ("redirect",)
    if attribute == "src" and isinstance(place, ir.Attribute):
        made = (origin.value for origin in outline_of(frame.unit).origins.get(spelling(place.value), ()))
        tags = (text_of(each.args[0]) or "" for each in made if isinstance(each, ir.Call) and each.args)
        attribute = "href" if any(map(_LOADS_CODE.search, (spelling(place.value), *tags))) else ""
    if attribute != "href" or spelling(place).endswith("location.href"):
        return
    sent = (taint for taint in address.taints if taint.origin == "request" and taint.root.startswith(_OF_THE_BROWSER))
    chosen = [taint for taint in sent if taint.facts.isdisjoint(settled) and (taint.path or not taint.exact)]
    frame.reach(frame.site(place), Danger("html", spelling(place), fix=_LINK_FIX), chosen)


def _may_be_text(value: Value) -> bool:
    """An element that jQuery made is judged where it was made."""
    return not value.library and not value.depth


def is_jquery(call: ir.Call) -> bool:
    """By convention, its objects have names that start with `$`."""
    names = (called_name(link) if isinstance(link, ir.Call) else own_name(link) for link in chain(receiver_of(call)))
    return any(name.startswith("$") or name in _ONLY_OF_JQUERY for name in names)
