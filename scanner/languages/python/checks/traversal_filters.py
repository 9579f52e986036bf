"""Filters that are meant to keep `..` out of a path, and let it or an absolute path through (CWE-22)."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from scanner.checks.subject import MOST_TESTS, Subject, first
from scanner.languages.python.checks.containment import DECODERS
from scanner.languages.python.checks.gates import must_fail
from scanner.model import ir
from scanner.model.findings import Claim, Step
from scanner.program.code import Code
from scanner.program.syntax import argument, called_name, last_name, option, receiver_of, strings_in, text_of

HINTS = ('"..', "'..", "/..", "\\.\\.", "pardir", "unquote", "url_unescape")
_DOTS = re.compile(r"[/\\]?\.\.[/\\]?")
_A_STEP_UP = re.compile(r"\(?(?:\\\.\\\.|\\\.\{2\}|\.\.)(?:/|\\/|\[[/\\]+\])\)?\+?")
_CONTAINS = re.compile(
    r"relative_to|commonp|relpath|safe_?join|secure_filename|\.parents\b|(?:real|abs)path\(|\.resolve\("
)
_MINDS_THE_ROOT = re.compile(
    r"""isabs|is_absolute|\.(?:l?strip|startswith|removeprefix|replace)\(\(?(?:["'][./\\]*/|os\.(?:path\.)?sep)"""
    r"""|(?:["']/["']|sep) (?:not )?in |== ["']/["']|basename|\.name\b"""
    r"|\bre\.|\.(?:full)?match\(|\.anchor\b|\[1:\]"
)
_MINDS_MORE_SLASHES = re.compile(
    r"""isabs|is_absolute|relative_to|commonp|safe_?join|realpath|\.l?strip\(["'][./\\]*/|["']//["']|\.split\("""
)
_TESTS_MEMBERS = re.compile(
    r"""(?i)data_filter|tar_filter|within|safe|valid|relative_to|commonp|isabs|is_absolute|basename|badpath|\.\.['"/]"""
    r"|(?:real|abs)path\(|\.resolve\(|pardir"
)


def weak_filters(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    if code.unit.kind == "function":
        found = (_one_slash,) if _CONTAINS.search(code.text) else (_stripped_once, _decoded_late, _absolute, _one_slash)
        yield from first(claim for claims in found for claim in claims(subject))


def _one_slash(subject: Subject) -> Iterator[Claim]:
    """Only where it goes on to refuse `..`, which shows that the path is meant to stay in a folder."""
    code = subject.code
    for tested in _tested_for_dots(code):
        for cut in (each for each in code.index.backward(tested) if _takes_one_slash(code, each)):
            if not _MINDS_MORE_SLASHES.search(code.text):
                message = "Only one leading slash is taken off, so `//etc/passwd` and `//../x` pass the test for `..`."
                yield subject.claim("weak-path-check", cut, message)


def _takes_one_slash(code: Code, node: ir.Node) -> bool:
    if isinstance(node, ir.Call):
        return called_name(node) == "removeprefix" and text_of(argument(node, 0)) == "/"
    if not isinstance(node, ir.Slice) or getattr(node.lower, "value", None) != 1 or node.upper:
        return False
    holder = next(
        (each for each in code.index.around(node) if isinstance(each, ir.If | ir.Conditional | ir.Loop)), None
    )
    return isinstance(holder, ir.If | ir.Conditional) and strings_in(holder.test) == ["/"]


def _stripped_once(subject: Subject) -> Iterator[Claim]:
    code = subject.code
    for call in code.index.calls:
        if called_name(call) in ("replace", "sub") and len(call.args) > 1 and text_of(call.args[1]) == "":
            is_repeated = any(isinstance(each, ir.Loop) and not each.target for each in code.index.around(call))
            others = (each for each in code.index.strings if each.value in ("..", "/"))
            if _A_STEP_UP.fullmatch(text_of(call.args[0]) or "") and not is_repeated and not any(others):
                yield subject.claim("weak-path-check", call, "Taking `../` out of `....//` leaves `../`.")


def _tested_for_dots(code: Code) -> Iterator[ir.Expr]:
    return islice(_all_tested_for_dots(code), MOST_TESTS)


def _all_tested_for_dots(code: Code) -> Iterator[ir.Expr]:
    for test in code.index.comparisons:
        if test.op in ("in", "not in") and _is_dots(test.left) and must_fail(code, test):
            yield test.right
    for call in code.index.calls:
        tested, name = receiver_of(call) if call.args and _is_dots(call.args[0]) else None, called_name(call)
        if tested and (name == "replace" or (name == "startswith" and must_fail(code, call))):
            yield tested


def _is_dots(expr: ir.Expr) -> bool:
    return bool(_DOTS.fullmatch(text_of(expr) or "")) or getattr(expr, "name", "") == "pardir"


def _origins(code: Code, expr: ir.Expr) -> set[int]:
    """The assignments and parameters that the value is made from."""
    names = (each for each in code.index.backward(expr) if isinstance(each, ir.Name) and each.id not in ("self", "cls"))
    return {id(bound) for name in names for bound in code.index.reaching(name)}


def _decoded_late(subject: Subject) -> Iterator[Claim]:
    code, message = subject.code, "The name is decoded after it is made safe, so `%2e%2e%2f` becomes `../`."
    decodings = [each for each in code.index.calls if called_name(each) in DECODERS and each.args][:MOST_TESTS]
    tests = list(_tested_for_dots(code)) if decodings else []
    for call in decodings:
        made = code.index.backward(call.args[0])
        onward = [holder for holder, _ in code.index.onward(call, lambda *_: True)]
        if any(test.row >= call.row for test in tests) or any(map(_cleans, onward)):
            continue
        if any(isinstance(each, ir.Call) and called_name(each) in DECODERS for each in made):
            continue
        origins = _origins(code, call.args[0])
        test = next((each for each in tests if origins & _origins(code, each)), None)
        is_a_path = any(_name_joined(code, each) for each in (*made, *onward))
        is_used = is_a_path or any(isinstance(each, ir.Return) or last_name(each) == "open" for each in onward)
        if (test and is_used) or (is_a_path and any(map(_is_a_last_part, made))):
            steps = [Step(code.site(test), "is tested for `..`", "guard")] if test else []
            claim = subject.claim("weak-path-check", call, message, *steps)
            yield replace(claim, fix="Decode the name first, then test it or take its last part.")


def _is_a_last_part(node: ir.Node) -> bool:
    match node:
        case ir.Index(value=ir.Call(callee=ir.Attribute(name="split" | "rsplit" | "rpartition"), args=(cut, *_))):
            return text_of(cut) == "/"
        case ir.Attribute(value=ir.Call() as path, name="name"):
            return called_name(path).endswith("Path")
    return isinstance(node, ir.Call) and called_name(node) == "basename"


def _cleans(node: ir.Node) -> bool:
    name = called_name(node).lower() if isinstance(node, ir.Call) else ""
    return _is_a_last_part(node) or any(word in name for word in ("sub", "replace", "safe", "sanit", "clean", "slug"))


def _name_joined(code: Code, node: ir.Node) -> ir.Expr | None:
    if isinstance(node, ir.Binary) and node.op == "/":
        return node.right
    if isinstance(node, ir.Call) and node.args:
        is_a_join = code.library(node.callee).endswith("path.join") and len(node.args) > 1
        return node.args[-1] if is_a_join or called_name(node) == "joinpath" else None
    return None


def _absolute(subject: Subject) -> Iterator[Claim]:
    """A flow tells more where the name is read from the request here."""
    code = subject.code
    if subject.routes or _MINDS_THE_ROOT.search(code.text):
        return
    for tested in _tested_for_dots(code):
        origins = _origins(code, tested)
        for join in ir.walk(code.unit.body):
            name = _name_joined(code, join) if join.row >= tested.row else None
            if isinstance(name, ir.Name) and origins & _origins(code, name) and not _is_built(code, name):
                message = (
                    "The name is tested only for `..`, and an absolute one replaces the folder that it is joined to."
                )
                yield subject.claim("weak-path-check", join, message, Step(code.site(tested), "is tested", "guard"))


def _is_built(code: Code, name: ir.Name) -> bool:
    return any(isinstance(each, ir.Concat | ir.Binary) for each in code.index.backward(name))


def own_member_filters(subject: Subject) -> Iterator[Claim]:
    """`filter=` takes the place of Python's own, and `members=` only picks."""
    code = subject.code
    for call in (each for each in code.index.calls if called_name(each) == "extractall"):
        given, is_a_tar = option(call, "filter"), "tarfile" in code.library(call.callee)
        chooser = given or (argument(call, 1, "members") if is_a_tar else None)
        nodes = code.index.backward(chooser)
        named = (code.definition(each) for each in nodes if isinstance(each, ir.Name | ir.Attribute))
        helpers = [code.other(each) for each in named if each]
        is_own = helpers or any(isinstance(each, ir.Lambda | ir.Comprehension) for each in nodes)
        read = [*helpers, *(code.other(each) for helper in helpers for each in code.program.callees(helper.unit_id))]
        texts = [*(each.text for each in read), code.unit.text[call.row] if given else code.text]
        if is_own and not any(map(_TESTS_MEMBERS.search, texts)):
            message = "What picks or changes the archive's members lets one named with `../` through."
            claim = subject.claim("weak-path-check", call, message, severity="high")
            yield replace(claim, fix='Pass `filter="data"`, or end your own filter with `tarfile.data_filter`.')
