"""Tests that are meant to keep a path inside a folder, and do not (CWE-22). The test shows that it is not trusted."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from scanner.checks.subject import Subject, first
from scanner.dataflow.traced_code import TracedCode
from scanner.model import ir
from scanner.model.findings import Claim, Severity
from scanner.program.outline import spelling
from scanner.program.shipping import is_an_application
from scanner.program.syntax import called_name, receiver_of

NORMALISERS = frozenset({"resolve", "abspath", "realpath", "normpath"})
# Where a call stands if a path is refused by it. Elsewhere, it only picks how to shorten one.
_TESTED_IN: dict[str, tuple[type, ...]] = {
    "relative_to": (ir.Evaluate,),
    "is_relative_to": (ir.Unary, ir.Return),
    "startswith": (ir.Unary, ir.Return),
}
DECODERS = frozenset({"unquote", "unquote_plus", "url_unquote", "url_unescape"})
_SEPARATOR = re.compile(r"""\bsep\b|\+=? ["']/["']|, ["']{2}\)""")
_CLEANS = re.compile(r"^(?:resolve|abspath|realpath|normpath|basename)$|safe|secure|sanit|slug")
_DOTS = re.compile(r"""["'/]\.\.["'/]|pardir""")


def weak_containment(subject: Subject) -> Iterator[Claim]:
    yield from first(claim for call in subject.code.index.calls for claim in _claims(subject, call))


def _claims(subject: Subject, call: ir.Call) -> Iterator[Claim]:
    code, name = subject.code, called_name(call)
    if name == "commonprefix" and _is_compared(code, call) and not _SEPARATOR.search(code.text):
        if any(called_name(each) in NORMALISERS for each in code.index.calls):
            message = "`commonprefix` compares characters, so `/data-private` passes for a path inside `/data`."
            severity: Severity | None = "low" if is_an_application(code.program, "") else None
            yield subject.claim("weak-path-check", call, message, severity=severity)
    elif _is_a_test(code, call) and _is_only_joined(code, receiver_of(call), call.args[0]):
        message = f"`{name}` is asked of a path that was not resolved, so `folder/../other` passes."
        yield subject.claim("weak-path-check", call, message)
    elif name == "commonpath" and _is_compared(code, call) and _is_joined_to_its_neighbour(code, call):
        message = "`commonpath` is asked of a path that was not resolved, so `folder/../other` passes."
        yield subject.claim("weak-path-check", call, message)
    elif name in DECODERS and call.args and _was_tested_last(code, call) and _is_opened(code, call):
        message = "The path is decoded after its folder is tested, so `%2e%2e` passes the test and becomes `..`."
        yield replace(subject.claim("weak-path-check", call, message), fix="Decode the name first, then test the path.")


def _was_tested_last(code: TracedCode, decoding: ir.Call) -> bool:
    """Whether what it decodes is a normalised path whose folder was tested, and no test follows."""
    tests = [call for call in code.index.calls if called_name(call) in _TESTED_IN and call.args]
    if any(test.row >= decoding.row for test in tests):
        return False
    normalised = (call for call in code.index.calls if called_name(call) in NORMALISERS)
    uses = ({id(holder) for holder, _ in code.index.onward(call, _keeps_the_path)} for call in normalised)
    return any(id(decoding) in used and any(id(test) in used for test in tests) for used in uses)


def _is_opened(code: TracedCode, path: ir.Call) -> bool:
    calls = (holder for holder, _ in code.index.onward(path, _keeps_the_path) if isinstance(holder, ir.Call))
    sinks = (sink for call in calls for name in code.rule_names(call.callee) for sink in code.rules.sinks.get(name, ()))
    return any(sink.kind == "path" and not sink.local for sink in sinks)


def _keeps_the_path(call: ir.Call, _: ir.Node) -> bool:
    return called_name(call) in ("str", "fspath", "as_posix", "Path")


def _is_compared(code: TracedCode, call: ir.Call) -> bool:
    holders = (holder for holder, _ in code.index.onward(call, lambda *_: False))
    return any(isinstance(holder, ir.Binary) and holder.op in ("==", "!=") for holder in holders)


def _is_a_test(code: TracedCode, call: ir.Call) -> bool:
    holders = _TESTED_IN.get(called_name(call), ())
    return bool(call.args) and isinstance(code.index.parent(call), holders)


def _is_only_joined(code: TracedCode, path: ir.Expr | None, folder: ir.Expr) -> bool:
    """Whether `path` is that very folder with something joined to it."""
    joined = _unwrapped(code, path)
    if isinstance(joined, ir.Binary) and joined.op == "/":
        base, name = joined.left, joined.right
    elif isinstance(joined, ir.Call) and called_name(joined) in ("join", "joinpath") and joined.args:
        base, name = (
            (receiver_of(joined) if called_name(joined) == "joinpath" else None) or joined.args[0],
            joined.args[-1],
        )
    else:
        return False
    made = code.index.backward(name)
    is_normalised = any(isinstance(each, ir.Call) and _CLEANS.search(called_name(each)) for each in made)
    is_chosen = code.constant(name) is None and not is_normalised and not _DOTS.search(code.text)
    spelt = spelling(_bare(base))
    return is_chosen and spelt == spelling(_bare(folder)) and "?" not in spelt


def _is_joined_to_its_neighbour(code: TracedCode, call: ir.Call) -> bool:
    match call.args:
        case (ir.Items(items=(one, other)),):
            return _is_only_joined(code, one, other) or _is_only_joined(code, other, one)
    return False


def _bare(path: ir.Expr | None) -> ir.Expr | None:
    """Without the calls around it that leave its `..` in place, as `absolute` does."""
    match path:
        case ir.Call(callee=ir.Attribute(value=inner, name="absolute" | "as_posix" | "expanduser"), args=()):
            return _bare(inner)
        case ir.Call(args=(inner,)) if called_name(path) in ("str", "fspath", "Path"):
            return _bare(inner)
    return path


def _unwrapped(code: TracedCode, path: ir.Expr | None) -> ir.Expr | None:
    path = _bare(path)
    written = code.written(path)[1] if isinstance(path, ir.Name) else path
    return path if written is path else _bare(written)
