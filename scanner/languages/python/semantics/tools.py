"""The tools that a project offers a language model by a framework of its own."""

import re

from scanner.model.ir import UnitId
from scanner.program.code import Code, code_of
from scanner.program.symbols import Program
from scanner.program.syntax import last_name, strings_in
from scanner.program.targets import Definition, Library

_RUNS_A_TOOL = re.compile(r"_*a?(?:run|execute|call|invoke|forward)(?:_tool|_async)?_*")
_SCHEMAS = ("parameters", "input_schema", "inputSchema", "args_schema", "get_tool_description")
_CALLS_OF_TOOLS = re.compile(r"\.(?:ToolMessage|ToolCall|ToolCallPart|ToolUseBlock|ChatCompletionMessageToolCall)$")
_DESCRIPTIONS = ("description", "get_tool_description", "get_schema")


def is_a_tool(program: Program, unit_id: UnitId) -> bool:
    code = code_of(program, unit_id)
    if any(last_name(mark) == "resource" and "://" in "".join(strings_in(mark)) for mark in code.unit.decorators):
        return True  # of an MCP server that was made out of sight
    if _takes_a_call(code):
        return True
    owner = code.parent if _RUNS_A_TOOL.fullmatch(code.name) else None
    if owner is None or owner.unit.kind != "class" or not owner.unit.bases:
        return False
    # A model picks a tool by its description, which a compiler's or an editor's tool does not need.
    return _has_one_of(owner, _DESCRIPTIONS) and ("tool" in unit_id.path.lower() or _has_one_of(owner, _SCHEMAS))


def _has_one_of(owner: Code, names: tuple[str, ...]) -> bool:
    members = (owner.program.member(Definition(owner.unit_id), name) for name in names)
    return any(member is not None and not isinstance(member, Library) for member in members)


def _takes_a_call(code: Code) -> bool:
    """Whether all that it is given is an object of a class whose fields a model fills in to call a tool."""
    given = [each for each in code.unit.parameters if each.name != "self"]
    declared = code.definition(given[0].annotation) if len(given) == 1 and given[0].annotation else None
    if declared is None or code.program.unit(declared).kind != "class":
        return False
    bases = code.program.ancestors(declared)
    names = (f".{code.other(b.unit_id).name}" if isinstance(b, Definition) else getattr(b, "name", "") for b in bases)
    return any(map(_CALLS_OF_TOOLS.search, names))
