"""What a package's user sets once, and its module keeps in a variable for later calls."""

from collections.abc import Iterator
from functools import partial

from scanner.dataflow.frame import Frame
from scanner.dataflow.taint import Taint
from scanner.dataflow.values import UNKNOWN, Value, either
from scanner.languages.javascript.semantics.exports import is_public, is_shipped
from scanner.model import ir
from scanner.model.findings import Step
from scanner.model.ir import Site, UnitId
from scanner.program.outline import outline_of, spelling
from scanner.program.symbols import Program
from scanner.program.syntax import called_name, chain
from scanner.program.targets import Variable

_MERGES = frozenset({"assign", "extend", "merge", "defaults"})


def kept_setting(frame: Frame, variable: Variable, value: Value) -> Value:
    """It counts only in a command, where no user would expect a setting to be run."""
    program, path = frame.program, variable.unit_id.path
    if frame.unit.kind != "function" or not is_shipped(program, path):
        return value
    kept = program.memo.shared(f"settings {path}", partial(_kept_in, program, path))  # it asks who calls, in any file
    for field, site in kept.get(variable.name, ()):
        step = Step(site, f"`{variable.name}` comes from the package's user", "source")
        facts = frame.rules.all_kinds - {"command"}
        given = Value((Taint("argument", f"argument {variable.name}", facts=facts, steps=(step,)),))
        value = value if value.taints or value.fields else UNKNOWN
        value = value.with_field(field, given) if field else either(value, given)
    return value


def _kept_in(program: Program, path: str) -> dict[str, list[tuple[str, Site]]]:
    """By variable: the field that is set, if not the whole, and where."""
    found: dict[str, list[tuple[str, Site]]] = {}
    units = program.scope(path).units
    if not any("child_process" in row or "shelljs" in row for unit in units.values() for row in unit.text[:1]):
        return found
    for key, unit in units.items():
        for target in _given_a_parameter(unit) if unit.kind == "function" else ():
            name, _, field = spelling(target).partition(".")
            is_outer = name in outline_of(unit).outer or name not in outline_of(unit).origins
            if is_outer and "." not in field and is_public(program, UnitId(path, key)):
                found.setdefault(name, []).append((field, Site(path, key, target.row)))
    return found


def _given_a_parameter(unit: ir.Unit) -> Iterator[ir.Expr]:
    own = {parameter.name for parameter in unit.parameters}
    for node in ir.walk(unit.body) if own else ():
        if isinstance(node, ir.Assign) and _is_given(node.value, own):
            yield from node.targets
        elif isinstance(node, ir.Call) and _is_given(node, own):
            yield node.args[0]


def _is_given(value: ir.Expr | None, parameters: set[str]) -> bool:
    match value:
        case ir.Binary(op="or", left=first):
            return _is_given(first, parameters)
        case ir.Entries(entries=entries):
            return any(key is None and _is_given(each, parameters) for key, each in entries)
        case ir.Call(args=(_, *sources)):
            return called_name(value) in _MERGES and any(_is_given(each, parameters) for each in sources)
        case ir.Name() | ir.Attribute():
            return spelling([*chain(value)][-1]) in parameters
    return False
