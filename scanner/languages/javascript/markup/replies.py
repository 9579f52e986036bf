"""Whether a page's script got a value from its server, which keeps what other users wrote."""

import re
from collections.abc import Iterator

from scanner.languages.javascript.markup.places import is_in_file
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.outline import outline_of, spelling
from scanner.program.syntax import called_name, chain, last_name, receiver_of, text_of

_ASKS = re.compile(
    r"(?i)(?:^|\.)(?:\$?fetch|\w*ajax\w{0,40}|axios|\$http|api\w*|\w*json(?:rpc|wrapper|p)\w{0,40}|getJSON|json\(\))(?:[.(]|$)"
    r"|^(?:\$|jQuery)\.(?:get|post)\b|\.json$|\b(?:socket|ws|io)\.on$"
)
_TALKS = re.compile(r"(?i)\b(?:fetch|ajax|axios|api|getJSON|XMLHttpRequest|WebSocket|socket)\b[.(:]|\$\.(?:get|post)\(")
_WRITES_TO_THE_PAGE = re.compile(r"\$\(|jQuery\(|\bdocument\.|(?:inner|Adjacent)HTML|v-html|@html|__html")
_HOLDS_A_REPLY = frozenset({"responseJSON", "responseText"})
_TAKES_A_REPLY = re.compile(r"(?i)(?:on_?)?(?:success|message)|<(?:done|then|getJSON)>")
_ITERATES = frozenset({"forEach", "each", "map", "filter", "find", "flatMap"})
_FILLS_A_CELL = frozenset({"render", "formatter", "suggestion"})  # of a table or a list of choices, for each record
_MOST_STEPS = 40
_MOST_CALLERS = 6


def is_one_of_many(code: Code, record: ir.Expr) -> bool:
    """An item of a list that was filled out of sight, in a page's script that talks to its server."""
    is_an_item = _is_picked(record)
    for bound in code.index.reaching(record) if isinstance(record, ir.Name) else ():
        if isinstance(bound.node, ir.Loop | ir.Lambda) or _is_picked(bound.value):
            *_, items = chain(bound.value) if bound.value else (None,)
            is_an_item = items is not None and not isinstance(code.written(items)[1], ir.Items | ir.Entries)
    return is_an_item and is_in_file(code, _TALKS) and is_in_file(code, _WRITES_TO_THE_PAGE)


def _is_picked(value: ir.Expr | None) -> bool:
    return isinstance(value, ir.Index) and not isinstance(value.key, ir.Const)


def is_of_a_reply(code: Code, value: ir.Expr) -> bool:
    pending, seen = [(code, value)], {id(value)}
    for holder, each in pending:  # grows as it goes
        links = list(chain(each))
        if any(map(_is_a_reply, links)) or (isinstance(links[-1], ir.Name) and _is_given_a_reply(holder, links[-1])):
            return is_in_file(code, _WRITES_TO_THE_PAGE)
        for other, earlier in _origins(holder, links):
            if id(earlier) not in seen and len(seen) < _MOST_STEPS:
                seen.add(id(earlier))
                pending.append((other, earlier))
    return False


def _is_a_reply(link: ir.Expr) -> bool:
    if isinstance(link, ir.Call):
        return bool(_ASKS.search(spelling(link.callee)))
    return isinstance(link, ir.Attribute) and link.name in _HOLDS_A_REPLY


def _is_given_a_reply(code: Code, name: ir.Name) -> bool:
    for bound in code.index.reaching(name):
        outer = code.index.parent(bound.node)
        if isinstance(bound.node, ir.Parameter):
            role = code.name
        elif isinstance(bound.node, ir.Lambda) and isinstance(outer, ir.Entries):
            role = next((text_of(key) or "" for key, value in outer.entries if value is bound.node), "")
        elif isinstance(bound.node, ir.Lambda) and isinstance(outer, ir.Call):
            return _is_a_reply(outer)
        else:
            continue
        if _TAKES_A_REPLY.fullmatch(role) or role in _FILLS_A_CELL:
            return True
    return False


def _origins(code: Code, links: list[ir.Expr]) -> Iterator[tuple[Code, ir.Expr]]:
    for call in (link for link in links if isinstance(link, ir.Call) and link.args):
        if called_name(call) in ("parse", "parseJSON", "values", "entries"):
            yield code, call.args[0]
    if isinstance(root := links[-1], ir.Binary | ir.Conditional):
        yield code, root.left if isinstance(root, ir.Binary) else root.then
    if not isinstance(root, ir.Name):
        return
    bindings = code.index.reaching(root)
    for bound in bindings:
        outer = code.index.parent(bound.node)
        if isinstance(bound.node, ir.Parameter):
            yield from _passed_for(code, root.id)
        elif isinstance(bound.node, ir.Lambda) and isinstance(outer, ir.Call):
            is_a_helper = called_name(outer) in _ITERATES and outer.args[0] is not bound.node  # `$.each(items, …)`
            yield code, outer.args[0] if is_a_helper else receiver_of(outer) or outer
        elif bound.value:
            yield code, bound.value
    if not bindings and code.parent:
        origins = outline_of(code.parent.unit).origins.get(root.id, ())
        yield from ((code.parent, each.value) for each in origins if isinstance(each.value, ir.Expr))


def _passed_for(code: Code, parameter: str) -> Iterator[tuple[Code, ir.Expr]]:
    for caller in map(code.other, code.program.callers(code.unit_id)[:_MOST_CALLERS]):
        for call in caller.index.calls:
            if called_name(call) == code.name:
                yield from ((caller, given) for name, given in caller.passed(call, code.unit_id) if name == parameter)
            elif any(last_name(each) == code.name for each in call.args):  # `items.forEach(show)`
                yield caller, call
