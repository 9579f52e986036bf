"""The methods of strings that cut, build, change or test them."""

from msgspec.structs import replace

from scanner.dataflow import conditions, text
from scanner.dataflow.arguments import Arguments
from scanner.dataflow.characters import harmless_without_text
from scanner.dataflow.container_methods import Method
from scanner.dataflow.frame import Frame
from scanner.dataflow.regex_calls import note_cost, pattern_of, replaced
from scanner.dataflow.summary import Danger
from scanner.dataflow.values import UNKNOWN, Value, constant, made_from, sequence, taints_of
from scanner.model import ir
from scanner.model.findings import Step
from scanner.program.outline import spelling

_IN_ITS_FOLDER = frozenset({"path"})


def pieces_of(whole: Value, name: str, arguments: Arguments) -> Value:
    pieces = Value(tuple(taint.piece(name) for taint in whole.all_taints()))
    if "split" not in name or (arguments.at(0) or UNKNOWN).text not in ("/", "."):
        return pieces
    # A piece with no slash, or with no dot, names nothing outside its folder.
    inside = pieces.mapped(lambda taint: taint.knowing(_IN_ITS_FOLDER))
    if len(arguments.all()) == 1:
        return inside
    return sequence(
        (pieces, inside) if name == "rsplit" else (inside, pieces), whole=(arguments.at(1) or UNKNOWN).constant == 1
    )


def _split_extension(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    pieces = Value(tuple(taint.piece("splitext") for taint in taints_of(arguments.positional)))
    return sequence((pieces, pieces.mapped(lambda taint: taint.knowing(_IN_ITS_FOLDER))))


def _join(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    other = arguments.at(0) or constant(",")
    separator, parts = (other, owner) if owner.items is not None or frame.language.name != "python" else (owner, other)
    if len(arguments.positional) > 1 or (separator.text is None and parts.items is None):
        return None
    if parts.items is None and frame.language.name == "python":
        parts = frame.item_of(parts, node)
    listed = [*(parts.items or ()), *(() if parts.whole else [Value(taints_of([replace(parts, items=None)]))] * 2)]
    if separator.text in ("/", "."):  # undoes a split
        listed = [
            part.mapped(lambda t: replace(t, facts=t.facts - _IN_ITS_FOLDER) if "split" in t.path else t)
            for part in listed
        ]
    return text.concatenated([piece for part in listed for piece in (separator, part)][1:], arguments.site)


def _format(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    if arguments.all() and frame.language.name == "python":
        frame.reach(arguments.site, Danger("format", "str.format"), owner.taints)
    named = arguments.as_record() if spelling(node.callee).endswith("format") else arguments.at(0) or UNKNOWN
    return text.brace_formatted(
        owner, arguments.as_sequence(), named, lambda value, name: frame.member(value, name, node), arguments.site
    )


def _replace(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if len(arguments.positional) < 2:
        return None
    old, new = arguments.positional[:2]
    if old.library == "RegExp()":
        note_cost(frame, pattern_of(old), owner, arguments, "replace")
        return made_from(replaced(pattern_of(old), new, owner, arguments), new)
    if new.taints:
        return text.concatenated([owner, new], arguments.site)
    everywhere = len(arguments.positional) == 2 and (frame.language.name == "python" or "All" in spelling(node.callee))
    # Taking `../` out of `....//` leaves `../`.
    gone = old.text if everywhere and old.text and old.text != "../" else ""
    facts = harmless_without_text(gone) if gone not in (new.text or "") or new.text == gone * 2 else frozenset()
    step = Step(arguments.site, f"has {gone!r} replaced", "sanitiser")
    return Value(tuple(taint.knowing(facts, step) for taint in taints_of([owner])), start=owner.text or owner.start)


def _includes(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value | None:
    if not node.args or not isinstance(node.callee, ir.Attribute):
        return None
    test = ir.Binary(node.row, "in", node.args[0], node.callee.value)
    return conditions.comparison(test, arguments.at(0) or UNKNOWN, owner, frame.rules.all_kinds, arguments.site)


def _starts_with(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    return conditions.starts_with(owner, arguments.at(0) or UNKNOWN, arguments.site)


def _ends_with(frame: Frame, node: ir.Call, owner: Value, arguments: Arguments) -> Value:
    return conditions.ends_with(owner, arguments.at(0) or UNKNOWN, arguments.site)


STRING_METHODS: dict[str, Method] = {
    "join": _join,
    "splitext": _split_extension,
    "format format_map": _format,
    "replace replaceAll": _replace,
    "includes has hasOwnProperty": _includes,
    "startswith startsWith": _starts_with,
    "endswith endsWith": _ends_with,
    "concat": lambda frame, node, owner, arguments: text.concatenated([owner, *arguments.all()], arguments.site),
}
