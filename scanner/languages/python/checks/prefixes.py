"""A resolved path that is tested for its folder as text, so that a neighbouring folder passes (CWE-23)."""

import re
from collections.abc import Iterator
from itertools import islice

from scanner.checks.subject import MOST_TESTS, Subject
from scanner.languages.python.checks.containment import NORMALISERS
from scanner.languages.python.checks.gates import must_pass
from scanner.model import ir
from scanner.model.findings import Claim
from scanner.program.code import Code
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, last_name, own_name, receiver_of, text_of

_KEPT_OUT = re.compile(r"(?i)ignor|exclu|block|den[iy]|forbid|skip|sensitive|system|prefix$|site_?packages")
_ADD_NO_SEPARATOR = frozenset(
    {
        "str",
        "fspath",
        "as_posix",
        "join",
        "dirname",
        "getcwd",
        "expanduser",
        "normcase",
        "lower",
        "rstrip",
        "get",
        "getenv",
    }
)
_LOOKS_PAST_IT = re.compile(r"\[len\(.{0,80}\].{0,80}(?:sep\b|[\"']/[\"'])|commonpath|relative_to\(")


def partial_prefixes(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    tests = (call for call in code.index.calls if called_name(call) == "startswith" and len(call.args) == 1)
    for call in islice(tests, MOST_TESTS):
        if (path := receiver_of(call)) is None:
            continue
        folder, made = _lineage(code, call.args[0]), code.index.backward(path)
        if not _is_resolved(made) or not _is_a_folder(code, call.args[0], folder):
            continue
        spelt = spelling(call.args[0])
        is_unseen = spelt.startswith("self.") and spelt.count(".") == 1 and len(folder) == 2  # and may end in one
        if is_unseen and not any(isinstance(each, ir.Attribute) and spelling(each) == spelt for each in made):
            continue
        if must_pass(code, call) and not _LOOKS_PAST_IT.search(code.text):
            message = "The folder's path ends in no separator, so `/data-old` passes for being inside `/data`."
            yield subject.claim("partial-path-check", call, message)


def _is_resolved(made: list[ir.Node]) -> bool:
    return any(isinstance(each, ir.Call) and called_name(each) in NORMALISERS for each in made)


def _lineage(code: Code, folder: ir.Expr) -> list[ir.Node]:
    """How the folder's path is made: here, or where the module or the object sets it."""
    owner, written = code.written(folder)
    nodes = code.index.backward(folder) + (owner.index.backward(written) if owner is not code else [])
    if isinstance(written, ir.Attribute) and own_name(written.value) == "self" and code.parent:
        constructor = code.parent.method("__init__")
        for method in [code.other(constructor)] if constructor else []:
            for value, _ in outline_of(method.unit).fields.get(("self", written.name), ()):
                nodes += method.index.backward(value)
    return nodes


def _is_a_folder(code: Code, folder: ir.Expr, lineage: list[ir.Node]) -> bool:
    """One whose path ends in its name. Resolving a path drops its last separator."""
    if (text := code.string(folder)) is not None:
        return text.startswith("/") and not text.endswith("/")
    if isinstance(folder, ir.Items) or any(_KEPT_OUT.search(last_name(each)) for each in lineage):
        return False
    written = code.written(folder)[1]
    if isinstance(written, ir.Call) and called_name(written) in NORMALISERS:
        return True
    if isinstance(written, ir.Call) and called_name(written) not in _ADD_NO_SEPARATOR:
        return False  # a helper, which may add one
    return not any(map(_adds_a_separator, lineage))


def _adds_a_separator(node: ir.Node) -> bool:
    match node:
        case ir.Binary(op="+", right=last) | ir.Concat(parts=(*_, last)):
            return last_name(last).lower().endswith("sep") or (text_of(last) or "").endswith(("/", "\\"))
        case ir.Call(args=(_, *_, ir.Const(value=""))):  # `join(folder, "")`
            return True
    return "slash" in last_name(node) or (len(text := text_of(node) or "") > 1 and text.endswith("/"))
