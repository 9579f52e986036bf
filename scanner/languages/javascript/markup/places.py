"""Where a function puts values into HTML: in markup that it writes by hand, and in calls that parse their argument."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

from scanner.languages.javascript.lowering.expressions import TAGGED
from scanner.languages.javascript.semantics.exports import is_shipped
from scanner.languages.javascript.semantics.pages import INSERTS, is_inert, is_jquery
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.memo import Query
from scanner.program.outline import spelling
from scanner.program.shipping import is_an_application
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, last_name, own_name, receiver_of, strings_in, text_of

_ELEMENTS = (
    "a|b|i|u|p|br|hr|h[1-6]|div|span|em|strong|small|mark|abbr|sup|sub|pre|code|blockquote|ul|ol|li|dl|dt|dd|table"
    "|t[rdh]|t(?:head|body|foot)|caption|img|iframe|video|audio|embed|fig(?:ure|caption)|form|input|button|select"
    "|opt(?:ion|group)|label|legend|textarea|html|head|body|meta|script|section|article|header|footer|nav|details|svg"
)
_TAG = re.compile(rf"</(?:{_ELEMENTS}|title)>|<(?:{_ELEMENTS})(?:\s+[\w:-]+=|\s*$)|<(?:li|t[dh]|p|b|div|span|h\d)>")
_SERVES_MARKUP = re.compile(rf"{_TAG.pattern}|text/html")
_ATTRIBUTE = re.compile(r"""(?:^|\s)([\w:\0-]+)=(?:(")([^"]*)|(')([^']*))$""")
_STARTS_AN_ATTRIBUTE = re.compile(r"""\s(?:title|alt|href|src|value|placeholder|data-[\w-]+)=["']$""")
_PLACEHOLDER = re.compile(r"%s|\{\{?\s*\w*\s*\}\}?")
_FOR_DEVELOPERS = re.compile(r"(?i)console\.|error$|warn|invariant|assert|deprecat|regexp|\blog(?:ger)?\b|^debug")
_HOLDS_MARKUP = frozenset({"innerHTML", "outerHTML", "__html", "srcdoc"})
_NO_ELEMENTS = frozenset({"renderer", "tokenizer", "res", "reply", "c", "ctx"})  # though they have a method `html`
_SEEKS_A_PLACEHOLDER = re.compile(r"^(?:\\?[{$%]){1,3}(?!\d)")
_WRITES_TAGS = re.compile(r"""["'`]</?(?:["'`]|\$\{)""")  # whose names are computed
_HIGHLIGHTS = re.compile(r"<(?:mark|b|strong|em|span)\b[^<]*(?:\$[&1]|>$)")
_SENDS = frozenset({"send", "end"})  # a server's reply, which may be no page
ANY_ATTRIBUTE = "*"
_HOLE = "\0"
_LOOK_BACK = 400  # characters


class Place(NamedTuple):
    value: ir.Expr
    within: Literal["text", "attribute", "script", "whole"]
    attribute: str = ""
    quote: str = ""
    is_first: bool = False  # nothing comes before it in the attribute's value
    sink: ir.Node | None = None


def places_in(code: Code) -> Iterator[Place]:
    growing, seen = set[str](), set[int]()
    for name, before, added in _additions(code):
        growing.add(name)
        seen.add(id(added))
        yield from _places_among([part for part in parts_of(added) if own_name(part) != name], before)
    for string in code.index.strings:
        text = str(string.value)
        is_markup = _TAG.search(text) or _STARTS_AN_ATTRIBUTE.search(text)
        if is_markup or (text == '="' and is_in_file(code, _WRITES_TAGS)):
            whole = _whole_text(code, string)
            if id(whole) not in seen and not _is_no_page(code, whole):
                seen.add(id(whole))
                places = (*_places_among(parts_of(whole)), *_formatted(code, whole, text), *_highlighted(code, whole))
                yield from (place for place in places if own_name(place.value) not in growing)
    yield from _placeholders(code)
    yield from (Place(value, "whole", sink=sink) for sink, value in sinks_in(code))


def _additions(code: Code) -> Iterator[tuple[str, str, ir.Expr]]:
    """Each `html += x` and `rows.push(x)` on a variable that holds markup by then, with how that markup ends."""
    endings: dict[str, str] = {}
    for bound in code.index.bindings:
        added = bound.node if isinstance(bound.node, ir.Call) else bound.value
        if added is not None and isinstance(bound.node, ir.Call | ir.Assign):
            parts = parts_of(added) or [added]
            goes_on = added is bound.node or (isinstance(parts[0], ir.Name) and parts[0].id == bound.name)
            before = endings.get(bound.name, "") * goes_on
            if _TAG.search(before):
                yield bound.name, before, added
            written = (text_of(part) or _HOLE for part in parts if own_name(part) != bound.name)
            endings[bound.name] = (before + "".join(written))[-_LOOK_BACK:]


def sinks_in(code: Code) -> Iterator[tuple[ir.Node, ir.Expr]]:
    for store in code.index.stores:
        if store.name in _HOLDS_MARKUP and store.how != "variable" and not is_inert(code.unit, store.holder):
            yield ir.Node(store.row), store.value
    rules = code.program.rules.of("javascript")
    for call in code.index.calls:
        name = called_name(call)
        if name in INSERTS:  # which mostly gets elements, and an object keeps its own in its fields
            given = (each for each in call.args if not isinstance(each, ir.Name) and is_jquery(call))
            yield from ((call, each) for each in given if not spelling(each).startswith(("this.", "self.", "that.")))
        elif len(call.args) > 1 and text_of(call.args[-2]) in _HOLDS_MARKUP and name in ("setProperty", "prop"):
            yield call, call.args[-1]
        elif name in rules.sink_words and last_name(receiver_of(call)) not in _NO_ELEMENTS:
            library = rules.canonical(code.library(call.callee)) or spelling(call.callee)
            for sink in rules.sinks.get(f"*.{name}") or rules.sinks.get(library, []):
                if sink.kind == "html" and sink.on == "call" and not sink.when and name not in _SENDS:
                    positions = (at for at in sink.arguments if isinstance(at, int) and at < len(call.args))
                    yield from ((call, call.args[at]) for at in positions)


def parts_of(text: ir.Expr) -> list[ir.Expr]:
    """Of a sum, a template, a list that is to be joined, or the `concat` calls that compilers write."""
    parts: list[ir.Expr] = []
    pending = [text]
    while pending:
        match pending.pop():
            case ir.Binary(op="+", left=left, right=right):
                pending += (right, left)
            case ir.Concat(parts=inner) | ir.Items(items=inner):
                pending += inner[::-1]
            case ir.Call(callee=ir.Attribute(name="concat", value=start), args=inner):
                pending += (*inner[::-1], start)
            case ir.Call(callee=ir.Attribute(name="push"), args=inner):
                pending += inner[::-1]
            case part:
                parts.append(part)
    return parts


def _whole_text(code: Code, part: ir.Expr) -> ir.Expr:
    for outer in code.index.around(part):
        match outer:
            case ir.Binary(op="+") | ir.Concat() | ir.Call(callee=ir.Attribute(name="concat" | "push")):
                part = outer
            case ir.Items() if isinstance(code.index.parent(outer), ir.Attribute | ir.Assign):
                part = outer
            case ir.Attribute(name="concat"):
                continue
            case _:
                break
    return part


def _is_no_page(code: Code, text: ir.Expr) -> bool:
    """A tag such as Lit's `html` escapes for itself, and a message for developers may quote markup."""
    for outer in code.index.around(text):
        if isinstance(outer, ir.Stmt):
            return isinstance(outer, ir.Raise)
        name = spelling(outer.callee) if isinstance(outer, ir.Call) else ""
        if _FOR_DEVELOPERS.search(name) or (name == TAGGED and outer is code.index.parent(text)):
            return True
    return False


def _places_among(parts: list[ir.Expr], before: str = "") -> Iterator[Place]:
    for index, part in enumerate(parts):
        if (text := text_of(part)) is None:
            after = "".join(text_of(each) or "" for each in parts[index + 1 : index + 2])
            yield from _place_after(before, part, is_before_a_tag=after.lstrip().startswith("</"))
        before = (before + (_HOLE if text is None else text))[-_LOOK_BACK:]


def _place_after(before: str, value: ir.Expr, *, is_before_a_tag: bool = False) -> Iterator[Place]:
    """None for the name of a tag or an attribute, or for a list of attributes: code chooses those."""
    tag = before.rpartition(">")[2]
    if before.rfind("<script") > before.rfind("</script") and "<" not in tag[:8]:
        yield Place(value, "script")
    elif found := _ATTRIBUTE.search(tag):
        attribute = found[1].lower().replace(_HOLE, ANY_ATTRIBUTE)
        yield Place(value, "attribute", attribute, found[2] or found[4], not (found[3] or found[5]))
    elif "<" not in tag and (">" in before or is_before_a_tag):
        yield Place(value, "text")


def _formatted(code: Code, template: ir.Expr, text: str) -> Iterator[Place]:
    """`format("<b>%s</b>", name)`."""
    call = code.index.parent(template)
    if isinstance(call, ir.Call) and call.args[:1] == (template,) and called_name(call).endswith(("rintf", "ormat")):
        for hole, value in zip(_PLACEHOLDER.finditer(text), call.args[1:], strict=False):
            yield from _place_after(text[: hole.start()], value)


def _highlighted(code: Code, markup: ir.Expr) -> Iterator[Place]:
    """`label.replace(typed, "<b>$&</b>")`, after which the whole label is markup."""
    for call in islice(code.index.around(markup), 3):
        if isinstance(call, ir.Call) and called_name(call).startswith("replace") and len(call.args) == 2:
            pattern, subject = code.written(call.args[0])[1], receiver_of(call)
            is_typed = isinstance(pattern, ir.Call) and pattern.args and not isinstance(pattern.args[0], ir.Const)
            if subject and is_typed and any(map(_HIGHLIGHTS.search, strings_in(markup))):
                yield Place(subject, "text", sink=call)


def _placeholders(code: Code) -> Iterator[Place]:
    """`template.replace("{name}", name)`, in a file that writes markup."""
    for call in code.index.calls:
        sought = strings_in(call.args[0]) if called_name(call).startswith("replace") and len(call.args) == 2 else ()
        if sought and _SEEKS_A_PLACEHOLDER.match(sought[0]) and is_in_file(code, _SERVES_MARKUP):
            yield Place(call.args[1], "text")


def is_of_a_library(code: Code) -> bool:
    """An application may be published too, but it knows who writes its data, and may check it when it is stored."""
    return is_shipped(code.program, code.unit_id.path) and not is_an_application(code.program, "")


def is_in_file(code: Code, sign: re.Pattern[str]) -> bool:
    return _has_a_row(code.program, f"{code.unit_id.path}{_HOLE}{sign.pattern}")


def _search(program: Program, sought: str) -> bool:
    path, _, sign = sought.rpartition(_HOLE)
    return any(re.search(sign, "\n".join(unit.text)) for unit in program.scope(path).units.values())


_has_a_row: Query[str, bool] = Query("has a row", _search, bool)
