"""The tools that a project offers a language model by a framework of its own."""

import re

from scanner.model.ir import UnitId
from scanner.program.code import code_of
from scanner.program.symbols import Program
from scanner.program.syntax import last_name, strings_in
from scanner.program.targets import Definition, Library

_RUNS_A_TOOL = re.compile(r"_*a?(?:run|execute|call|invoke|forward)(?:_tool|_async)?_*")
_A_TOOLS_CLASS = re.compile(r"Tool(?:Base|Handler)?$")
_DESCRIPTIONS = ("description", "get_tool_description", "get_schema")


def is_a_tool(program: Program, unit_id: UnitId) -> bool:
    code = code_of(program, unit_id)
    if any(last_name(mark) == "resource" and "://" in "".join(strings_in(mark)) for mark in code.unit.decorators):
        return True  # of an MCP server that was made out of sight
    owner = code.parent if _RUNS_A_TOOL.fullmatch(code.name) else None
    if owner is None or owner.unit.kind != "class" or not owner.unit.bases:
        return False
    if not any(map(_A_TOOLS_CLASS.search, (owner.name, *map(last_name, owner.unit.bases)))):
        return False
    # A model picks a tool by its description, which a compiler's or an editor's tool does not need.
    members = (program.member(Definition(owner.unit_id), name) for name in _DESCRIPTIONS)
    return any(member is not None and not isinstance(member, Library) for member in members)
