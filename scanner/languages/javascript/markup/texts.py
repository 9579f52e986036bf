"""What an expression holds that is meant as plain text, by its name or by how it was read, and if it is escaped."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from scanner.languages.javascript.markup.places import parts_of
from scanner.languages.javascript.semantics.pages import TEXT_PROPERTIES
from scanner.model import ir
from scanner.model.ir import Site
from scanner.program.code import Code
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, chain, chain_names, last_name, receiver_of, strings_in, text_of
from scanner.program.targets import Record, Variable
from scanner.secrets.names import words_of

ESCAPES = re.compile(r"(?i)(?<!un)(?<!un_)esc(?:ape|html|attr|\b)|saniti[sz]|purify|xss|encode|entit|(?<!un)safe|&lt;")
_CLEANS = re.compile(r"(?i)clean|slug|^[eh]$|^enc$|quote|html")
_DECODES = re.compile(r"(?i)unescape|decode")
_KEEPS_TEXT = re.compile(
    r"trim\w*|to(?:Locale)?(?:Lower|Upper)Case|toString|slice|substr(?:ing)?|join|split|pop|shift|normalize|pad\w+"
)
_PASSES_TEXT_ON = re.compile(r"(?i)string|_s|unref|basename|highlight\w*|trunc\w*|shorten|capitali[sz]e|nl2br|linkify")
_READS = frozenset({"attr", "getAttribute", "data", "get", "prop"})
_OF_THE_PROGRAM = re.compile(
    r"(?i:^_*+(?:\w*i18n|l10n|lang|language|locales?|strings|labels|messages|texts|translations?|defaults"
    r"|constants?|icons?|session|pkg|constructor|plugin|tool|button|btn|command|cmd|theme|css|class(?:es|names)?)$)|^[A-Z_\d]{2,}$"
)
_SAID_TO_BE_SAFE = re.compile(r"(?i)(?<!un)(?:escaped|safe|sanitized|encoded)")
_A_POSITION = re.compile(r"(?i)[ijn]|\w*(?:index|idx)")
_AN_INPUT = re.compile(r"(?i)input|textarea|target$")
_TEXT_TO_MARKUP = re.compile(
    r"(?s)\A(?>.*?(?:textContent =|innerText =|createTextNode\(|\.text\(\w)).*(?:innerHTML|\.html\(\))(?! =)"
)
_SEEKS_QUOTES = re.compile(r'"|\[\^|\\[WDS]')
_SEEKS_MARKUP = re.compile(rf"<|u003[cC]|{_SEEKS_QUOTES.pattern}")
_TAKES_TAGS_OUT = re.compile(r"<.{1,200}>")
_PICKS_A_FIELD = re.compile(r"(?i)(?:field|^k|key|prop|property|name|column|attr)$")
_CELL = "an entry"  # whose key is computed
_DEEPEST = 8
_MOST_STEPS = 200  # for one place
_MOST_CALLERS = 6

Sort = Literal["field", "variable", "page", "json", "escaped", "tags escaped"]


class Text(NamedTuple):
    sort: Sort
    name: str
    site: Site
    owner: str = ""  # of a field
    is_first: bool = True  # in the text that it was built into
    shows_distrust: bool = False  # it marks a call that escapes for HTML
    record: ir.Expr | None = None  # that a field was read from
    has_lines: bool = False  # its line breaks are turned into `<br>`, so it is plain text

    @property
    def is_escaped(self) -> bool:
        return self.sort in ("escaped", "tags escaped")

    @property
    def label(self) -> str:
        return self.name if " " in self.name else f"`{self.name}`"

    @property
    def words(self) -> list[str]:
        return list(words_of(self.name)) or [""]


class Texts:
    """Follows one expression back through variables, the methods of strings, helpers and the callers' arguments."""

    def __init__(self) -> None:
        self._seen: set[int] = set()

    def of(self, code: Code, value: ir.Expr | None, depth: int = 0) -> Iterator[Text]:
        if value is None or depth > _DEEPEST or id(value) in self._seen or len(self._seen) > _MOST_STEPS:
            return
        self._seen.add(id(value))
        found = list(self._by_shape(code, value, depth))
        if found and _is_optional(code, value):
            found = [text for text in found if text.is_escaped]
        yield from (text._replace(has_lines=True) for text in found) if _breaks_lines(value) else found

    def _by_shape(self, code: Code, value: ir.Expr, depth: int) -> Iterator[Text]:
        match value:
            case ir.Name():
                yield from self._of_variable(code, value, depth + 1)
            case ir.Attribute() | ir.Index():
                yield from self._of_field(code, value, depth + 1)
            case ir.Conditional(then=first, otherwise=second) | ir.Binary(op="or", left=first, right=second):
                yield from (*self.of(code, first, depth), *self.of(code, second, depth))
            case ir.Binary(op="and", right=inner) | ir.Bind(value=inner):
                yield from self.of(code, inner, depth)
            case ir.Binary(op="+") | ir.Concat() | ir.Items() | ir.Call(callee=ir.Attribute(name="concat")):
                parts = parts_of(value)
                is_markup = any("<" in (text := text_of(part) or "") or '="' in text for part in parts)
                for part in parts[: 1 if is_markup else None]:  # markup is judged where it is written
                    yield from (
                        text._replace(is_first=text.is_first and part is parts[0])
                        for text in self.of(code, part, depth)
                    )
            case ir.Lambda(body=body):
                returned = (each.value for each in ir.walk(body) if isinstance(each, ir.Return))
                yield from (text for each in returned for text in self.of(code, each, depth))
            case ir.Call():
                yield from self._of_call(code, value, depth + 1)

    def _of_variable(self, code: Code, name: ir.Name, depth: int) -> Iterator[Text]:
        own = Text("variable", name.id if name.id[0] != "<" else "an item", code.site(name))
        bindings = code.index.reaching(name)
        if _SAID_TO_BE_SAFE.search(name.id):
            return
        found: list[Text] = []
        for bound in bindings:
            if isinstance(bound.node, ir.Parameter):
                found += self._of_parameter(code, own, depth)
            elif isinstance(bound.node, ir.Loop | ir.Lambda | ir.Catch):
                items = bound.value.value if isinstance(bound.value, ir.Attribute) else None
                found += (own, *(each for each in self.of(code, items or bound.value, depth) if each.sort == "escaped"))
            elif not (inner := list(self.of(code, bound.value, depth))) and _is_from_elsewhere(code, bound.value):
                found.append(own)
            else:  # the variable may have the more telling name
                found += inner + [own] * any(each.sort == "field" for each in inner)
        if code.unit.kind == "template" and not any(bound.value for bound in bindings):  # a component's property
            found.append(own)
        elif not bindings and code.parent and code.parent.unit.kind == "function":
            origins = outline_of(code.parent.unit).origins.get(name.id, ())
            found += [own] if len(origins) == 1 and origins[0].value is None else []
        yield from [text for text in found if text.is_escaped] or found

    def _of_parameter(self, code: Code, own: Text, depth: int) -> list[Text]:
        """What the project's own calls pass, where there are any."""
        found: list[Text] = []
        is_called = False
        for unit_id in code.program.callers(code.unit_id)[:_MOST_CALLERS]:
            if unit_id != code.unit_id and not code.program.is_test(unit_id.path):
                caller = code.other(unit_id)
                calls = (call for call in caller.index.calls if called_name(call) == code.name)
                for name, given in (pair for call in calls for pair in caller.passed(call, code.unit_id)):
                    is_called = True
                    found += self.of(caller, given, depth + 2) if name == own.name else ()
        if any(text.sort in ("field", "variable") for text in found) or not is_called:
            found.append(own)
        return found

    def _of_field(self, code: Code, field: ir.Attribute | ir.Index, depth: int) -> Iterator[Text]:
        name, owners = last_name(field), chain_names(field.value)
        if isinstance(field, ir.Index) and text_of(field.key) is None:  # `item[labelField]`, or one of `names`
            chosen = re.sub(r"(?:Field|Key|Prop\w*|Attr\w*|By)$", "", last_name(field.key))
            if isinstance(field.key, ir.Const) or _A_POSITION.fullmatch(chosen):
                yield from (text for text in self.of(code, field.value, depth) if text.name != "value")
                return
            is_a_cell = bool(_PICKS_A_FIELD.search(last_name(field.key)))
            name = chosen if chosen.lower().endswith(("label", "text", "title")) else _CELL if is_a_cell else ""
        if name in TEXT_PROPERTIES or (name == "value" and _AN_INPUT.search("".join(owners[-1:]))):
            yield Text("page", name, code.site(field))
        elif not any(map(_OF_THE_PROGRAM.search, owners)) and not _is_of_a_table(code, field):
            stored = (value for target, value in outline_of(code.unit).stores if spelling(target) == spelling(field))
            found = [text for value in stored for text in self.of(code, value, depth)]
            is_of_an_item = any(isinstance(link, ir.Index) for link in chain(field.value))
            own = Text("field", name, code.site(field), "".join(owners[-1:]) + "[]" * is_of_an_item, record=field.value)
            yield from [text for text in found if text.is_escaped] or (own, *found)

    def _of_call(self, code: Code, call: ir.Call, depth: int) -> Iterator[Text]:
        name, receiver, site = called_name(call), receiver_of(call), code.site(call)
        first = call.args[0] if call.args else None
        if _DECODES.search(name):
            yield from (_decoded(text) for text in self.of(code, first, depth))
        elif name in ("exec", "match") and first:
            yield Text("variable", "match", site)
        elif name == "stringify" and "json" in spelling(call.callee).lower():
            yield Text("json", "JSON", site)
        elif name in ("replace", "replaceAll") and len(call.args) == 2:
            yield from self._of_replacement(code, call, depth)
        elif ESCAPES.search(spelling(call.callee).rpartition("()")[2]) or (first and _CLEANS.search(name)):
            yield from self._escaped(code, call, depth)
        elif name in ("text", "val") and receiver and not first:
            yield Text("page", f"{name}()", site)
        elif name in _READS and len(call.args) == 1 and (key := text_of(first)):
            yield Text("field", key, site, name)
        elif _KEEPS_TEXT.fullmatch(name) and receiver and (name != "join" or len(call.args) < 2):
            yield from self.of(code, receiver, depth)
        elif spelling(call.callee) == "path.join":
            yield from self.of(code, call.args[-1] if first else None, depth)
        elif name == "map" and isinstance(first, ir.Lambda):
            yield from self.of(code, first, depth)
        elif callee := code.callee(call):
            yield from self._of_helper(code, call, code.other(callee), depth)
        elif _PASSES_TEXT_ON.fullmatch(name):
            yield from self.of(code, first, depth)
        elif re.match("get[A-Z]", name) and receiver and not first:
            yield Text("field", name[3:], site, last_name(receiver), record=receiver)

    def _of_helper(self, code: Code, call: ir.Call, helper: Code, depth: int) -> Iterator[Text]:
        if ESCAPES.search(helper.text) or _lets_the_page_escape(helper):
            yield from self._escaped(code, call, depth)
            return
        given = dict(code.passed(call, helper.unit_id))
        for text in (text for value in outline_of(helper.unit).returned for text in self.of(helper, value, depth + 2)):
            is_given = text.sort == "variable" and text.name in given and text.site.unit_id == helper.unit_id
            yield from self.of(code, given[text.name], depth) if is_given else (text,)

    def _of_replacement(self, code: Code, call: ir.Call, depth: int) -> Iterator[Text]:
        replacements = [each for each in chain(call) if isinstance(each, ir.Call) and len(each.args) == 2]
        sought = "".join(text for each in replacements for text in strings_in(code.written(each.args[0])[1])[:1])
        subject = list(self.of(code, receiver_of(replacements[-1]), depth))
        is_unknown = not sought and not any("$" in text for text in strings_in(call.args[1]))  # `$&` keeps the match
        if is_unknown or _SEEKS_MARKUP.search(_TAKES_TAGS_OUT.sub("", sought)):
            has_quotes = is_unknown or bool(_SEEKS_QUOTES.search(sought))
            yield from (text._replace(sort="escaped" if has_quotes else "tags escaped") for text in subject)
        else:
            yield from subject
            yield from (text for each in replacements for text in self.of(code, each.args[1], depth))

    def _escaped(self, code: Code, call: ir.Call, depth: int) -> Iterator[Text]:
        callee = code.callee(call)
        sort: Sort = "tags escaped" if callee and _leaves_quotes(code.other(callee)) else "escaped"
        given = list(self.of(code, call.args[0], depth)) if call.args else []
        is_as_html = bool(re.search(r"(?i)esc|html|entit|^[eh]$", called_name(call))) and "URI" not in called_name(call)
        is_as_html |= sort == "tags escaped" or bool(callee and "&lt;" in code.other(callee).text)
        yield from (text._replace(sort=sort) for text in given if is_as_html and text.sort != "escaped")
        yield Text("escaped", "", code.site(call), shows_distrust=is_as_html)


def _decoded(text: Text) -> Text:
    return text._replace(sort="variable") if text.is_escaped else text


def _breaks_lines(value: ir.Expr) -> bool:
    if not isinstance(value, ir.Call) or called_name(value) not in ("join", "replace", "replaceAll") or not value.args:
        return False
    cut = receiver_of(value) if called_name(value) == "join" else value
    sought = "".join(strings_in(cut.args[:1])) if isinstance(cut, ir.Call) else ""
    return (text_of(value.args[-1]) or "").startswith("<br") and ("\n" in sought or "\\n" in sought)


def _is_optional(code: Code, value: ir.Expr) -> bool:
    """Under `if (options.html)`, markup was asked for."""
    tests = (each.test for each in (value, *code.index.around(value)) if isinstance(each, ir.If | ir.Conditional))
    named = (last_name(node) for test in tests for node in ir.walk(test) if isinstance(node, ir.Name | ir.Attribute))
    return any(re.search(r"(?i)(?<!inner)html|escape|saniti|trust|unsafe|^raw$", name) for name in named)


def _is_from_elsewhere(code: Code, value: ir.Expr | None) -> bool:
    """Whether a method of some object gave it, so that only its variable's name tells what it is."""
    return isinstance(value, ir.Call) and called_name(value).startswith(("get", "readdir")) and not code.callee(value)


def _is_of_a_table(code: Code, field: ir.Expr) -> bool:
    """Whether it is read from constants that the module holds."""
    *_, root = chain(field)
    if not isinstance(root, ir.Name) or root.id == "this" or code.index.reaching(root):
        return False
    target = code.program.resolve(code.unit_id, root)
    is_shared = isinstance(target, Record | Variable) and code.program.unit(target.unit_id).parent is None
    return is_shared and isinstance(code.written(root)[1], ir.Entries | ir.Items)


def _lets_the_page_escape(function: Code) -> bool:
    """It sets an element's text, and reads its markup back."""
    return len(function.unit.text) < 12 and bool(_TEXT_TO_MARKUP.search(function.text))


def _leaves_quotes(escaper: Code) -> bool:
    if re.search(r"""&quot|&#0?34|&#x22|\\"|'"'|/[^/\n]*"[^/\n]*/g""", escaper.text):
        return False
    patterns = (call.args[0] for call in escaper.index.calls if called_name(call).startswith("replace") and call.args)
    sought = ["".join(strings_in(escaper.written(pattern)[1])[:1]) for pattern in patterns]
    is_by_hand = all(sought) and "<" in "".join(sought) and not re.search(r"\"|\[\^|\\W", "".join(sought))
    return is_by_hand or _lets_the_page_escape(escaper)
