"""A path that is held inside a folder by its text alone, so that `/data-old` passes for being in `/data`."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.subject import MOST_TESTS, Subject
from scanner.languages.javascript.semantics.writes import origins_of
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.name_hints import Words
from scanner.program.syntax import called_name, last_name, receiver_of, words_in

HINTS = ("startswith(", "indexof(", ".length) ")

_MAKES_A_PATH = re.compile(r"path\.(?:resolve|join|normalize)|fs\.realpath(?:Sync)?")
_NAMED_AS_MAKING_ONE = re.compile(r"(?i)(?:resolve|normali[sz]e|real|canonical\w*|absolute|join|fileURLTo)_?path\w*")
_TESTS_A_SEPARATOR = re.compile(r"""(?i)\bsep\b|separator|slash|(?:[=!]= |\+ |sWith\()["']/["']|\}/`|\brelative\(""")
_ADDS_A_SEPARATOR = re.compile(r"""(?:\+=? ?|\$\{)(?:[\w.]*\bsep\b|["']/["'])|\}/`|(?i:slash)""")
_GUARDS = Words(
    "traversal outside denied forbidden illegal malicious escape escapes allowed safe unsafe secure security "
    "unauthorized jail sandbox permitted allow"
)
_ASKS = Words("inside within contains subpath subdir subdirectory validate valid")
_FOLDERS = Words("root dir directory folder base basedir path")
_FILES = Words("path file filename dest destination target resolved absolute")
_URLS = re.compile(r"(?i)\burl\b|pathname|route|key|field|relation")  # which have paths too
_OPENS = re.compile(r"(?:read|write|send)File|(?:Read|Write)Stream|unlink|readdir|\b40[34]\b")


def claims(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    tests = (call for call in code.index.calls if called_name(call) == "startsWith" and len(call.args) == 1)
    for call in islice(tests, MOST_TESTS):
        if (path := receiver_of(call)) is None:
            continue
        folder = call.args[0]
        written = (*origins_of(code.unit, path), code.written(folder)[1])
        is_made = any(_makes_a_path(code, each) for each in written)
        is_named = _FOLDERS.within(last_name(folder)) and _FILES.within(last_name(path)) and not _URLS.search(code.text)
        if (is_made or is_named) and not _TESTS_A_SEPARATOR.search(code.text) and _may_end_in_a_name(code, folder):
            is_a_guard = _ASKS.within(code.name) or _GUARDS.within(code.name) or _refuses(code, call)
            is_a_guard = is_a_guard or (is_made and any(each.is_chosen for each in code.inputs(path)))
            message = "The folder's path ends in no separator, so `/data-old` passes for being inside `/data`."
            if is_a_guard or is_made:
                yield subject.claim("partial-path-check", call, message, confidence=None if is_a_guard else "low")


def _makes_a_path(code: Code, expr: ir.Expr) -> bool:
    if not isinstance(expr, ir.Call):
        return False
    function = code.program.rules_for(code.unit_id.path).canonical(code.library(expr.callee))
    return bool(_MAKES_A_PATH.fullmatch(function) or _NAMED_AS_MAKING_ONE.fullmatch(called_name(expr)))


def _may_end_in_a_name(code: Code, folder: ir.Expr) -> bool:
    owner, written = code.written(folder)
    match written:
        case ir.Const(value=text):
            return isinstance(text, str) and text.startswith("/") and not text.endswith("/")
        case ir.Concat() | ir.Binary(op="+"):
            return False
        case ir.Call(args=(*_, last)) if called_name(written) in ("join", "normalize") and owner.string(last):
            return not str(owner.string(last)).endswith(("/", "\\"))
    name = last_name(folder)
    rows = (row for unit in code.program.scope(code.unit_id.path).units.values() for row in unit.text if name in row)
    return not any(re.search(rf"\b{re.escape(name)} ?\+?[=:]", row) and _ADDS_A_SEPARATOR.search(row) for row in rows)


def _refuses(code: Code, test: ir.Call) -> bool:
    """As opposed to cutting the folder off a path, or sorting files by where they are."""
    around = list(code.index.around(test))
    branch = next((node for node in around if isinstance(node, ir.If)), None)
    if branch is None:
        return False
    is_negated = any(isinstance(node, ir.Unary) for node in around)
    otherwise = branch.then if is_negated else branch.otherwise
    if any(isinstance(each, ir.Raise) for each in otherwise) or not _GUARDS.isdisjoint(words_in(otherwise)):
        return True
    return bool(otherwise) and isinstance(otherwise[-1], ir.Return | ir.Jump) and bool(_OPENS.search(code.text))
