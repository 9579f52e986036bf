"""Callbacks that a library calls with a client's input, known by the call that they are written in."""

from collections.abc import Iterator, Mapping
from functools import partial

from scanner.languages.javascript.frameworks.schemas import Shape, entries_of, shape_of
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, chain, receiver_of, text_of, words_in

_DECLARES_A_TOOL = frozenset({"tool", "registerTool", "prompt", "registerPrompt"})
_DECLARES_A_RESOURCE = frozenset({"resource", "registerResource"})
_DECLARES_A_PROCEDURE = frozenset({"query", "mutation", "subscription"})
_TAKES_A_DEFINITION = frozenset({"tool", "addTool", "createTool", "DynamicStructuredTool"})
_REGISTERS = (
    {"setRequestHandler"} | _DECLARES_A_TOOL | _DECLARES_A_RESOURCE | _DECLARES_A_PROCEDURE | _TAKES_A_DEFINITION
)
_RUNS_A_TOOL = frozenset({"execute", "func", "handler", "handle", "run", "call", "callback", "cb", "invoke", "fn"})
_SCHEMA_KEYS = ("inputSchema", "argsSchema", "parameters", "schema")


def registered_input(program: Program, unit_id: UnitId) -> tuple[int, str, Shape] | None:
    """The position of the parameter that is filled, its name in the rules, and what its schema lets through."""
    unit = program.unit(unit_id)
    users = program.referrers(unit_id) if unit.binds and len(unit.parameters) < 3 else ()
    paths = dict.fromkeys((unit_id.path, *(user.path for user in users)))
    tables = (
        program.memo_of(path).shared(f"callbacks {path}", partial(_callbacks_in, program, path)) for path in paths
    )
    found = next((table[unit_id] for table in tables if unit_id in table), None)
    if found is None:
        return None
    holder, call = found
    name, code = called_name(call), code_of(program, holder)
    if name == "setRequestHandler":
        return 0, "mcp.arguments", None
    if name in _DECLARES_A_PROCEDURE:
        inputs = (link for link in chain(call) if isinstance(link, ir.Call) and called_name(link) == "input")
        schema = next((link.args[0] for link in inputs if link.args), None)
        return None if schema is None else (0, "trpc.Call", shape_of(code, schema))
    if name in _DECLARES_A_RESOURCE and len(call.args) > 2:
        return 1, "mcp.arguments", None
    if name in _DECLARES_A_TOOL | _TAKES_A_DEFINITION:
        given = [each for each in call.args if not isinstance(each, ir.Const | ir.Concat | ir.Nested)]
        options = entries_of(code, given[0]) if given else {}
        declared = next((options[key] for key in _SCHEMA_KEYS if key in options), (code, next(iter(given), None)))
        return 0, "mcp.arguments", shape_of(*declared)
    return None


def _callbacks_in(program: Program, path: str) -> dict[UnitId, tuple[UnitId, ir.Call]]:
    """By a function: the unit that hands it over, and the call."""
    found: dict[UnitId, tuple[UnitId, ir.Call]] = {}
    for unit in program.scope(path).units.values():
        holder = UnitId(path, unit.key)
        for call in _registrations(unit) if unit.kind != "class" else _as_a_tool(program, holder):
            named = (program.definition(holder, each) for each in _given_to(call))
            found |= dict.fromkeys(filter(None, named), (holder, call))
    return found


def _registrations(unit: ir.Unit) -> Iterator[ir.Call]:
    """An object that describes a tool is taken to be registered somewhere."""
    yield from (call for call in outline_of(unit).calls if called_name(call) in _REGISTERS)
    for node in ir.walk(unit.body) if any("inputSchema" in row or "description" in row for row in unit.text) else ():
        if isinstance(node, ir.Entries) and _describes_a_tool({text_of(key): value for key, value in node.entries}):
            yield ir.Call(node.row, ir.Name(node.row, "addTool"), (node,))


def _as_a_tool(program: Program, owner: UnitId) -> Iterator[ir.Call]:
    """A class whose fields describe one, as if it were such an object."""
    origins = outline_of(program.unit(owner)).origins
    fields = {name: each[0].value for name, each in origins.items() if not isinstance(each[0].value, ir.Import)}
    if _describes_a_tool(dict(fields.items())):
        methods = {program.unit(at).symbol.rpartition(".")[2]: ir.Nested(0, at.key) for at in program.children(owner)}
        entries = tuple((ir.Const(0, name), value) for name, value in (fields | methods).items() if value)
        yield ir.Call(0, ir.Name(0, "addTool"), (ir.Entries(0, entries),))


def _describes_a_tool(members: Mapping[str | None, ir.Expr | None]) -> bool:
    """A command of a terminal has a description and parameters too, but no Zod or JSON schema of them."""
    schemas = (members.get(key) for key in _SCHEMA_KEYS)
    is_a_schema = any(not words_in(each).isdisjoint(("z", "zod", "schema", "properties")) for each in schemas)
    return "inputSchema" in members or (is_a_schema and "description" in members)


def _given_to(call: ir.Call) -> Iterator[ir.Expr]:
    for argument in call.args:
        if isinstance(argument, ir.Entries):
            yield from (value for key, value in argument.entries if text_of(key) in _RUNS_A_TOOL)
        elif isinstance(argument, ir.Nested):
            yield argument
    # A terminal's `prompt(question, done)` has the same name.
    is_declared = len(call.args) > 2 and called_name(call) not in _DECLARES_A_PROCEDURE
    last = call.args[-1] if call.args and (is_declared or called_name(call) == "setRequestHandler") else None
    if isinstance(last, ir.Call):  # bound, or wrapped
        last = receiver_of(last) if called_name(last) == "bind" else next(iter(last.args), None)
    yield from filter(None, [last])
