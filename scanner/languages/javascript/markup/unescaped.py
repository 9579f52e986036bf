"""Text that goes into HTML as it is. A library cannot see who wrote the titles, names and addresses that it shows."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from scanner.checks.subject import Subject
from scanner.languages.javascript.markup.links import ADDRESSES, is_a_documents_address, tests_a_scheme
from scanner.languages.javascript.markup.places import (
    ANY_ATTRIBUTE,
    Place,
    is_in_file,
    is_of_a_library,
    parts_of,
    places_in,
)
from scanner.languages.javascript.markup.replies import is_of_a_reply, is_one_of_many
from scanner.languages.javascript.markup.texts import Text, Texts
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.shipping import has_a_package, is_an_application
from scanner.program.syntax import called_name, text_of

HINTS = (
    '"<', "'<", "`<", '>"', ">'", ">`", ">$", '="$', '=\\"', "=\"'", "='\"", "rhtml", "__html", "html(", "v-html",
    "@html", "srcdoc", "pend(", "t.write", "bindpopup", "contextualfragment", "stringify(",
 '="\'', '("{', "('{", "(/{", "(/\\{",
)  # fmt: skip

_TYPED_IN = Words(
    "name filename username nickname displayname title subject comment description desc caption email author query "
    "keyword term search artist album"
)
_PLAIN = Words("text label message msg placeholder alt tooltip summary heading hint reason error err word tag key")
_IN_MARKUP = (
    Words("entry value val file files path pathname dir directory folder lang language info host hostname") | ADDRESSES
)
_IN_AN_ATTRIBUTE = Words("color colour style")
_ANYONES = Words("filename nickname displayname fullname firstname lastname comment author subject")
_MARKUP = Words("content body children inner icon template class classes attrs attributes type prefix suffix nonce")
_OF_A_FILE = Words("name filename file files")
_LISTS_A_FOLDER = re.compile(r"\breaddir(?:Sync)?\(")
_NUMBERS = Words("id index idx i j n x y count length size width height number num page year total")
_FILLED_WITH_TEXT = frozenset({"href", "src", "title", "alt", "placeholder", "value"})
_NAMES_CODE = re.compile(
    r"(?i)(?:class|tag|node|icon|event|attr(?:ibute)?|prop(?:erty)?|component|element|plugin|method|func(?:tion)?|font"
    r"|month|day|type|var(?:iable)?|theme|css|html|module|global)_?(?:name|text)"
    r"|html|markup|escaped|safe|^\$|(?-i:^[A-Z_]+$)"
)
_SETTINGS = re.compile(r"(?i)_*(?:opt(?:ion)?s|o|config|conf|cfg|settings|this|self|that|me)\d*")
_SETS_A_GLOBAL = re.compile(r"\s*\(?(?:window|self|globalThis)[.\[]")
_OF_A_RECORD = Words("team group tag address organization url link website")
_SAID = Words("message text")
_REPORTS_A_STATUS = re.compile(r"alert|flash|toast|error|danger|warning")
_DESCRIBES_THE_PAGE = Words(
    "col column field f param priv permission provider plugin tab menu step option opt action lang language locale "
    "theme type route args series"
)
_SENDS_MESSAGES = re.compile(r"(?i)mail|notif(?:ier|ication)s/")
_FROM_THE_SERVER = "What users wrote comes from the server, and goes into markup unescaped."
_MOST_PLACES = 8


class _Flaw(NamedTuple):
    place: Place
    text: Text
    message: str
    is_likely: bool


def claims(subject: Subject) -> Iterator[Claim]:
    """One for a function, which names each value that needs escaping."""
    code = subject.code
    found = [(place, list(Texts().of(code, place.value))) for place in (*places_in(code), *_scripts_in(code))]
    escapes = any(text.shows_distrust for _, texts in found for text in texts)
    flaws = [flaw for place, texts in found for text in texts if (flaw := _flaw(code, place, text, escapes=escapes))]
    flaws = [flaw for flaw in flaws if flaw.is_likely] or flaws
    if flaws:
        first = flaws[0]
        others = {code.site(flaw.place.sink or flaw.place.value): flaw.message for flaw in flaws[:0:-1]}
        at = code.site(first.place.sink or first.place.value)
        is_named = first.text.site == at and first.message != _FROM_THE_SERVER
        steps = [] if is_named else [Step(first.text.site, f"reads {first.text.label}", "source")]
        steps += [Step(site, message, "sink") for site, message in sorted(others.items()) if site != at][:_MOST_PLACES]
        yield subject.claim("unescaped-text", at, first.message, *steps, confidence=None if first.is_likely else "low")


def _flaw(code: Code, place: Place, text: Text, *, escapes: bool) -> _Flaw | None:
    """`escapes` is whether the function escapes other values, which shows that its author does not trust them."""
    is_a_library = is_of_a_library(code)
    word, name = text.words[-1], text.label
    if text.sort == "json" and place.within != "whole":
        return _Flaw(place, text, "JSON goes into a page, and keeps any `</script>` or quote in it.", is_a_library)
    if text.sort == "page":
        return _Flaw(place, text, f"What {name} read as text is written as markup.", is_a_library)
    is_data = text.sort != "variable" and not _SETTINGS.fullmatch(text.owner)
    if not text.is_escaped and not _NAMES_CODE.search(text.name):
        if not is_a_library and is_data and _is_a_users(code, place, text):
            return _Flaw(place, text, _FROM_THE_SERVER, _may_be_a_strangers(code, text))
        if text.has_lines and word not in _MARKUP and (is_a_library or _reply_of(code, text)):
            return _Flaw(place, text, f"Only the line breaks of {name} are turned into markup.", is_likely=True)
    if not _is_text(code, place, text, is_data=is_data, escapes=escapes):
        return None
    if text.sort == "tags escaped" and place.quote == '"':
        message = f"{name} goes into an attribute, but what escapes it leaves quotes as they are."
        return _Flaw(place, text, message, is_a_library or word in _TYPED_IN)
    if text.is_escaped:
        is_a_link = place.attribute == "href" and place.is_first and is_a_documents_address(text)
        if is_a_link and is_a_library and not tests_a_scheme(code):
            return _Flaw(place, text, f"{name} is escaped, but may still start with `javascript:`.", is_likely=True)
        return None
    is_wording = not is_data and text.sort == "field" and len(text.words) > 1 and word in _PLAIN  # `options.closeText`
    is_wrapped = (text.sort, text.name, place.within) == ("variable", "text", "text") and not (escapes or place.sink)
    is_anyones = text.sort == "field" and _is_anyones(text) and (bool(place.sink) or not _is_a_message(code))
    is_listed = word in _OF_A_FILE and is_in_file(code, _LISTS_A_FOLDER)
    is_likely = is_listed or (is_data and is_anyones and place.within != "whole")
    is_likely |= is_a_library and not (is_wording or is_wrapped)
    though = ", though other values are escaped" * (escapes and place.within != "whole")
    return _Flaw(place, text, f"The value of {name} goes into markup unescaped{though}.", is_likely)


def _is_anyones(text: Text) -> bool:
    return _ANYONES.ends(text.name) or _ANYONES.ends(f"{text.owner}_{text.name}")


def _is_a_message(code: Code) -> bool:
    """An application's mail or notification, in which no script runs."""
    return bool(_SENDS_MESSAGES.search(code.unit_id.path)) and is_an_application(code.program, "")


def _may_be_a_strangers(code: Code, text: Text) -> bool:
    """Most of what an application lists was checked when it was stored, or was written by its own staff."""
    program = code.program
    if not is_an_application(program, "") or _is_anyones(text) or text.words[-1] in _SAID:
        return True
    return text.name in ("name", "title") and has_a_package(program, "")  # it cannot know who will use it


def _reply_of(code: Code, text: Text) -> bool:
    return text.record is not None and is_of_a_reply(code.other(text.site.unit_id), text.record)


def _is_a_users(code: Code, place: Place, text: Text) -> bool:
    """A reply also holds the server's own messages and markup, and a script has lists of its own."""
    word = text.words[-1]
    if text.record is None or _DESCRIBES_THE_PAGE.ends(text.owner) or place.attribute in ("class", "id", "for"):
        return False
    is_a_name = word in _TYPED_IN and (place.within != "whole" or word not in ("comment", "description", "desc"))
    is_plainly_one = is_a_name and len(text.words) == 1 and len(text.owner) > 1
    if is_plainly_one and is_one_of_many(code.other(text.site.unit_id), text.record):
        return True
    is_said = word in _SAID and not _REPORTS_A_STATUS.search(code.lower_text)
    return (is_a_name or (place.within != "whole" and (is_said or word in _OF_A_RECORD))) and _reply_of(code, text)


def _is_text(code: Code, place: Place, text: Text, *, is_data: bool, escapes: bool) -> bool:
    """By its own name, by that of the attribute that it fills, or by the company that it is in."""
    word = text.words[-1]
    if not word or _NAMES_CODE.search(text.name) or word in _NUMBERS:
        return False
    if word in ("text", "title") and "render" in code.unit.symbol.lower().rpartition(".")[0] and not is_data:
        return False  # a Markdown parser has escaped what it gives to its renderer
    if word in _TYPED_IN or word in _PLAIN:
        return True
    if place.within == "whole" or (place.attribute in ("class", "id") and word not in _IN_MARKUP):
        return False
    if place.attribute == ANY_ATTRIBUTE or (word == "content" and (place.attribute or "token" in text.owner)):
        return True
    if text.sort == "field" and is_data and (escapes or place.within == "script") and not _MARKUP.within(text.name):
        return True
    is_a_style = word in _IN_AN_ATTRIBUTE and place.within == "attribute" and is_data
    is_a_setting = text.sort == "field" and not is_data
    fills_one = place.attribute in _FILLED_WITH_TEXT and place.is_first and len(word) > 1 and not is_a_setting
    return word in _IN_MARKUP or is_a_style or fills_one


def _scripts_in(code: Code) -> Iterator[Place]:
    """A script's source may be put together far from its element."""
    for call in code.index.calls:
        if called_name(call) == "stringify":
            whole: ir.Node = call
            while isinstance(outer := code.index.parent(whole), ir.Concat | ir.Binary):
                whole = outer
            start = text_of(parts_of(whole)[0]) if isinstance(whole, ir.Concat | ir.Binary) else None
            is_inline = isinstance(outer, ir.Entries) and any(text_of(key) == "__html" for key, _ in outer.entries)
            if is_inline or _SETS_A_GLOBAL.match(start or ""):
                yield Place(call, "script")
