"""Callbacks that a library calls with a client's input, known by the call that they are written in."""

from collections.abc import Iterator
from functools import partial

from scanner.languages.javascript.frameworks.schemas import Shape, entries_of, shape_of
from scanner.model import ir
from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.outline import outline_of
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, chain, text_of

_DECLARES_A_TOOL = frozenset({"tool", "registerTool", "prompt", "registerPrompt"})
_DECLARES_A_RESOURCE = frozenset({"resource", "registerResource"})
_DECLARES_A_PROCEDURE = frozenset({"query", "mutation", "subscription"})
_TAKES_A_DEFINITION = frozenset({"tool", "addTool", "createTool", "DynamicStructuredTool"})
_REGISTERS = _DECLARES_A_TOOL | _DECLARES_A_RESOURCE | _DECLARES_A_PROCEDURE | _TAKES_A_DEFINITION
_SCHEMA_KEYS = ("inputSchema", "argsSchema", "parameters", "schema")


def registered_input(program: Program, unit_id: UnitId) -> tuple[int, str, Shape] | None:
    """The position of the parameter that is filled, its name in the rules, and what its schema lets through."""
    path = unit_id.path
    if program.unit(unit_id).binds:
        return None
    found = program.memo_of(path).shared(f"callbacks {path}", partial(_callbacks_in, program, path)).get(unit_id.key)
    if found is None:
        return None
    holder, call = found
    name, code = called_name(call), code_of(program, UnitId(path, holder))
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


def _callbacks_in(program: Program, path: str) -> dict[str, tuple[str, ir.Call]]:
    """By a function's key: the key of the unit that hands it over, and the call."""
    units = program.scope(path).units.values()
    calls = ((unit.key, call) for unit in units for call in outline_of(unit).calls if called_name(call) in _REGISTERS)
    return {key: (holder, call) for holder, call in calls for key in _given_to(call)}


def _given_to(call: ir.Call) -> Iterator[str]:
    for argument in call.args:
        entries = argument.entries if isinstance(argument, ir.Entries) else ()
        for each in (argument, *(value for key, value in entries if text_of(key) in ("execute", "func"))):
            if isinstance(each, ir.Nested):
                yield each.key
