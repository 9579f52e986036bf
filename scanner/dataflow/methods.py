"""Calls that are part of a language, and so need no rule."""

from scanner.dataflow import conditions
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.container_methods import CONTAINER_METHODS
from scanner.dataflow.folding import folded_method
from scanner.dataflow.frame import Frame
from scanner.dataflow.members import key_of
from scanner.dataflow.string_methods import STRING_METHODS, pieces_of
from scanner.dataflow.taint import RELATIVE, TEXT
from scanner.dataflow.values import UNKNOWN, Value, constant, made_from, record, sequence, taints_of
from scanner.model import ir
from scanner.program.outline import spelling

_METHODS = {name: method for names, method in (CONTAINER_METHODS | STRING_METHODS).items() for name in names.split()}

_SAME_TEXT = frozenset(
    {"lower", "upper", "strip", "lstrip", "rstrip", "encode", "decode", "title", "capitalize", "casefold", "ljust",
     "rjust", "center", "zfill", "removeprefix", "removesuffix", "expandtabs", "swapcase", "getvalue", "toString",
     "toLowerCase", "toUpperCase", "trim", "trimStart", "trimEnd", "padStart", "padEnd", "normalize"}
)  # fmt: skip
_PIECES = frozenset({"split", "rsplit", "splitlines", "partition", "rpartition", "slice", "substring", "substr"})


def call_builtin(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    receiver = arguments.receiver
    if receiver is None:
        return _function(frame, node, name, arguments)
    if receiver.text is not None and (folded := folded_method(receiver.text, name, arguments.positional)):
        return folded
    if (name in _SAME_TEXT or name in _PIECES) and not receiver.taints and taints_of(arguments.positional[:1]):
        return None  # a module's function of that name, such as `jwt.decode(token)`
    if name in ("lstrip", "strip") and "/" in ((arguments.at(0) or UNKNOWN).text or ""):
        return made_from(receiver).mapped(lambda taint: taint.knowing(frozenset({RELATIVE})))
    if name in _SAME_TEXT:
        return Value(taints_of([receiver]), start=receiver.start)
    if name in _PIECES:
        return pieces_of(receiver, name, arguments)
    method = _METHODS.get(name)
    return method(frame, node, receiver, arguments) if method else None


def _function(frame: Frame, node: ir.Call, name: str, arguments: Arguments) -> Value | None:
    first = arguments.at(0) or UNKNOWN
    if name in ("str", "String"):
        if first.is_constant:
            return constant(str(first.constant))
        return Value(tuple(taint.knowing(frozenset({TEXT})) for taint in taints_of([first])), start=first.start)
    if name == "isinstance" and len(node.args) == 2:
        wanted = spelling(node.args[1])
        facts = (
            frame.rules.all_kinds
            if wanted in ("int", "float", "bool")
            else frozenset({TEXT} if wanted == "str" else ())
        )
        return Value(when_true=conditions.checks_on(Value(first.taints), facts, arguments.site, "has its type checked"))
    if name == "len":
        size = len(first.text) if first.text is not None else len(first.items or ()) if first.whole else None
        return UNKNOWN if size is None else constant(size)
    if name in ("list", "tuple"):
        return first if arguments.positional else sequence(())
    if name == "Context" and first.fields is not None:  # Django's
        return first
    if name == "dict":
        return record(
            (first.fields or {}) | arguments.named, first.taints if first.items is None else first.all_taints()
        )
    if name == "getattr" and len(arguments.positional) > 1:
        return frame.member(first, key_of(arguments.positional[1]), node)
    if name in ("all", "any"):
        return Value(when_true=first.when_true, when_false=first.when_false if name == "any" else ())
    if name == "bool":
        return Value(when_true=first.when_true, when_false=first.when_false)
    if name == "locals":
        return record(dict(frame.state.variables))
    return None
