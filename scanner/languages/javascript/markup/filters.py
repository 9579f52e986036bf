"""Defences against markup that a browser's own way of reading it gets around."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.subject import MOST_TESTS, Subject, first
from scanner.languages.javascript.markup.places import is_in_file, is_of_a_library
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.outline import spelling
from scanner.program.shipping import is_an_application
from scanner.program.syntax import called_name, strings_in, text_of

HINTS = ("javascript", "/<", "/(<", "on\\w", "on[a-z", "tags", "saniti", "xss", "escapehtml(", '="$', "='$", '\\"$')

_DEFENDS = re.compile(r"(?i)saniti[sz]|xss|safe|secur|danger|(?:black|block|deny)_?list|forbid|disallow|evil|harmful")
_STRIPS = re.compile(r"(?i)clean|filter|strip|escape|remove|purif")
_SCRIPT_SCHEME = re.compile(r"(?i)(?<![\w/-])javascript(?:[|)][\w|)]*)?\\?:(?!\s*(?:void|;|false|\w+\())")
_READS_AS_A_BROWSER = re.compile(r"\.protocol\b|\bURL\(|\\(?:x|u00)[01]|\\t|\\s[^*+]*/g|\[\^\\?[wa]|normalizeLink")
_RUNS_SCRIPT = re.compile(r"(?i)<(?:\\s\*|\\/\?|\()*script|\bon(?:\\w|\[a-z|error|load)|javascript")
_TAG_ON_ONE_LINE = re.compile(r"<(?:\\/\?)?\(?\.[*+]\??\)?>")
_CLOSED_TAG = re.compile(r"\(?<(?:\\/\?)?\(?(?:\[\^>\]|\(\.\|\\n\)|\(\?:\.\|\\n\)|\[\\s\\S\])[*+]\??\)?>\)?")
_FILLS_AN_ATTRIBUTE = re.compile(r"""<\w+ [^<>]*=\\?(["'])[^"'<>]*\$[\d&]""")
_TAKES_ANYTHING = re.compile(r"(?<!\\)\.[*+]|\\S|\[\^")
_ESCAPES_QUOTES = re.compile(r"(?i)&quot|escape_?html|html_?escape|\.escape\(|saniti[sz]e")
_SANITISER = re.compile(r"(?i)saniti[sz]e(?:html)?|(?:filter)?xss|escapehtml|htmlescape")
_DECODER = re.compile(r"(?i)unescape\w*|\w*decode(?:html|entities|uricomponent)?|htmlunescape")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    faults = (*_removals(code), *_scheme_tests(code), *_decodings(code), *_captures(code))
    yield from first(
        subject.claim("weak-html-filter", node, message, confidence=None if is_likely else "low")
        for node, message, is_likely in faults
    )


def _removals(code: Code) -> Iterator[tuple[ir.Node, str, bool]]:
    """Most code takes tags out only to make a preview, so its name must say that it is a defence."""
    defends = bool(_DEFENDS.search(code.name))
    replacements = (call for call in code.index.calls if called_name(call).startswith("replace"))
    for call in islice((it for it in replacements if len(it.args) == 2 and text_of(it.args[1]) == ""), MOST_TESTS):
        pattern, flags, *_ = (*strings_in(code.written(call.args[0])[1]), "", "")
        if "&lt;" in code.text or any(_SANITISER.fullmatch(called_name(each)) for each in code.index.calls):
            return
        is_a_library = is_of_a_library(code)
        if _RUNS_SCRIPT.search(pattern):
            message = "A pattern takes scripts out of HTML, which has many other ways to write one."
            yield call.args[0], message, defends or (is_a_library and bool(_STRIPS.search(code.name)))
        elif _TAG_ON_ONE_LINE.fullmatch(pattern) and "s" not in flags:
            yield call.args[0], "The pattern leaves a tag that has a line break in it.", defends or is_a_library
        elif _CLOSED_TAG.fullmatch(pattern) and defends:
            yield call.args[0], "The pattern leaves a tag with no `>`, which the markup after it closes.", True


def _scheme_tests(code: Code) -> Iterator[tuple[ir.Node, str, bool]]:
    for string in code.index.strings:
        if len(text := str(string.value)) > 80 or not _SCRIPT_SCHEME.search(text):
            continue
        user = code.index.parent(string)
        is_a_test = isinstance(user, ir.Call) and called_name(user) in ("RegExp", "startsWith", "indexOf", "includes")
        if is_a_test or (isinstance(user, ir.Binary) and user.op in ("==", "!=", "in", "not in")):
            units = code.program.scope(code.unit_id.path).units.values()
            users = [unit for unit in units if any(name in row for name in code.unit.binds for row in unit.text)]
            patterns = (code.written(call.args[0])[1] for call in code.index.calls if call.args)
            around = "\n".join((*strings_in(*patterns), *(row for unit in (code.unit, *users) for row in unit.text)))
            if not _READS_AS_A_BROWSER.search(around):
                told = code.name if is_an_application(code.program, "") else code.text
                is_a_defence = _DEFENDS.search(f"{code.unit_id.path} {told}") or "vbscript" in around
                message = "The test for `javascript:` passes `java\\tscript:`, which a browser runs too."
                yield string, message, bool(is_a_defence)
            return  # the same holds for any other


def _decodings(code: Code) -> Iterator[tuple[ir.Node, str, bool]]:
    for call in code.index.calls:
        if call.args and _DECODER.fullmatch(called_name(call)):
            given = code.written(call.args[0])[1]
            if isinstance(given, ir.Call) and _SANITISER.fullmatch(called_name(given)):
                message = f"What `{spelling(given.callee)}` made harmless is decoded again, so `&lt;` opens a tag."
                yield call, message, is_of_a_library(code)


def _captures(code: Code) -> Iterator[tuple[ir.Node, str, bool]]:
    """`text.replace(/(http\\S+)/g, '<a href="$1">')`."""
    for call in code.index.calls:
        if called_name(call).startswith("replace") and len(call.args) == 2:
            filled = _FILLS_AN_ATTRIBUTE.search("".join(strings_in(call.args[1])))
            pattern = "".join(strings_in(code.written(call.args[0])[1])[:1]) if filled else ""
            is_open = filled and _TAKES_ANYTHING.search(pattern) and filled[1] not in pattern
            if is_open and not is_in_file(code, _ESCAPES_QUOTES):
                message = "What the pattern matches goes into an attribute, and may hold a quote."
                yield call.args[1], message, is_of_a_library(code)
