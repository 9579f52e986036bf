"""Links whose address comes from a document, and may be a `javascript:` one."""

import re
from collections.abc import Iterator

from scanner.checks.subject import Subject, first
from scanner.languages.javascript.markup.places import is_in_file, is_of_a_library, parts_of
from scanner.languages.javascript.markup.texts import Text, Texts
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.outline import spelling
from scanner.program.syntax import called_name, last_name, option, receiver_of, text_of

HINTS = ("href", "iframe", "window.open")
ADDRESSES = Words("url uri href link src website homepage")

# What editors, parsers and feeds call the pieces of a document.
_DOCUMENT_PARTS = Words("element node token mark attrs entity data block embed annotation user author")
_TESTS_A_SCHEME = re.compile(
    r"(?i)javascript\\?:(?!\s*(?:void|;))"
    r"|(?:saniti[sz]e|safe|valid(?:ate)?|clean|allowed)_?(?:url|uri|href|link|protocol|scheme)"
    r"|\^\(?(?:\?:)?https\?"
)


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if not is_of_a_library(code):
        return
    addresses = (value for value in _addresses(code) if not _is_given_a_scheme(value))
    texts = ((value, text) for value in addresses for text in Texts().of(code, value))
    read = ((value, text) for value, text in texts if text.sort == "field" and is_a_documents_address(text))
    for value, text in first(read):
        if not tests_a_scheme(code):
            message = f"`{text.name}` becomes a link's address, and nothing here refuses `javascript:`."
            yield subject.claim("unchecked-link", value, message)


def is_a_documents_address(text: Text) -> bool:
    return text.words[-1] in ADDRESSES and _DOCUMENT_PARTS.ends(text.owner) and text.is_first


def tests_a_scheme(code: Code) -> bool:
    return is_in_file(code, _TESTS_A_SCHEME)


def _is_given_a_scheme(address: ir.Expr) -> bool:
    """It is kept as it is only if it starts with `http`: `url.startsWith("https://") ? url : "https://" + url`."""
    if not isinstance(address, ir.Conditional):
        return False
    test, kept, other = address.test, address.then, address.otherwise
    if isinstance(test, ir.Unary) and test.op == "not":
        test, kept, other = test.operand, other, kept
    if not isinstance(test, ir.Call) or called_name(test) != "startsWith" or not test.args:
        return False
    starts = (text_of(test.args[0]), text_of(next(iter(parts_of(other)), None)))
    return spelling(receiver_of(test)) == spelling(kept) and all((each or "").startswith("http") for each in starts)


def _addresses(code: Code) -> Iterator[ir.Expr]:
    for store in code.index.stores:
        is_followed = store.name == "href" or (store.name == "src" and "frame" in spelling(store.holder).lower())
        if is_followed and store.how in ("field", "entry", "item") and last_name(store.holder) != "location":
            yield store.value
    for call in code.index.calls:
        if called_name(call) in ("attr", "prop") and len(call.args) == 2 and text_of(call.args[0]) == "href":
            yield call.args[1]
        elif call.args and text_of(call.args[0]) == "iframe":
            yield from filter(None, [option(call, "src")])
        elif spelling(call.callee) == "window.open":
            yield from call.args[:1]
