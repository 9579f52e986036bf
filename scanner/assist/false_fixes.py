"""Edits that would make a finding go away without fixing anything."""

from collections.abc import Iterator, Sequence

from scanner.model import ir
from scanner.model.findings import Finding
from scanner.model.ir import TOP_LEVEL
from scanner.program.routes.table import route_table
from scanner.program.symbols import Program
from scanner.program.syntax import arguments_of

# Their fix may be a call that takes nothing, such as one for a random token.
_FIXED_WITHOUT_DATA = ("crypto", "secrets", "configuration")


def objections(finding: Finding, before: Program, after: Program, paths: Sequence[str]) -> Iterator[str]:
    """Each completes "it ...". `paths` are the files that changed."""
    for path in paths:
        if _suppressed_lines(after, path) - _suppressed_lines(before, path):
            yield f"adds a suppression to {path}"
        kept = _functions(after, path)
        for symbol in sorted(_on_the_flow(finding, before, path)):
            if symbol in _functions(before, path) - kept:
                yield f"deletes or renames {symbol}"
            elif loss := _loss(finding, _work(finding, before, path, symbol), _work(finding, after, path, symbol)):
                yield f"{loss} {path if symbol == TOP_LEVEL else symbol}"
    for path in sorted(_served(before) - _served(after)):
        yield f"stops serving {path}"


def _suppressed_lines(program: Program, path: str) -> set[tuple[object, ...]]:
    """Numbered among their like, so that one more is noticed wherever the lines move."""
    kinds = [(each.cwes, each.reason) for each in program.modules[path].suppressions]
    return {(kind, kinds[:index].count(kind)) for index, kind in enumerate(kinds)}


def _served(program: Program) -> set[str]:
    return {route.path for route in route_table(program).routes if route.path}


def _functions(program: Program, path: str) -> set[str]:
    return {unit.symbol for unit in program.modules[path].units if unit.kind == "function"}


def _on_the_flow(finding: Finding, program: Program, path: str) -> set[str]:
    places = [(finding.path, finding.line), *((step.path, step.line) for step in finding.evidence)]
    module, lines = program.modules[path], {line for at, line in places if at == path}
    return {unit.symbol for unit in module.units if not lines.isdisjoint(module.lines[unit.key])}


def _loss(finding: Finding, before: set[str], after: set[str]) -> str:
    is_flow = any(step.role == "source" for step in finding.evidence)
    if before and not after:
        return "empties"
    # For a page, taking a call away is the usual fix: it was the one that marked the text as safe.
    return "only deletes code from" if is_flow and finding.family != "xss" and after < before else ""


def _work(finding: Finding, program: Program, path: str, symbol: str) -> set[str]:
    """The rows that can run, and that hand data on."""
    units = [unit for unit in program.modules[path].units if unit.symbol == symbol]
    if finding.family in _FIXED_WITHOUT_DATA and all(unit.kind != "function" for unit in units):
        return set()  # a setting, which may simply go
    any_call = finding.family in _FIXED_WITHOUT_DATA
    rows = ((unit, node) for unit in units for node in _live(unit.body) if _does_work(node, any_call))
    return {"".join(unit.text[node.row].split()) for unit, node in rows}


def _does_work(node: ir.Node, any_call: bool) -> bool:
    if isinstance(node, ir.Call):
        return any_call or any(map(_varies, arguments_of(node)))
    if isinstance(node, ir.Assign):
        return any(not isinstance(target, ir.Name | ir.Items) for target in node.targets) and _varies(node.value)
    return isinstance(node, ir.Return | ir.Evaluate) and not isinstance(node.value, ir.Call) and _varies(node.value)


def _varies(expr: ir.Expr | None) -> bool:
    return any(isinstance(node, ir.Name) for node in ir.walk(expr))


def _live(body: Sequence[ir.Stmt]) -> Iterator[ir.Node]:
    for statement in _unfolded(body):
        if isinstance(statement, ir.Raise):
            return
        if isinstance(statement, ir.If):
            yield from (*ir.walk(statement.test), *_live(statement.then), *_live(statement.otherwise))
        else:
            yield from ir.walk(statement)
        if isinstance(statement, ir.Return) and not statement.resumes:
            return


def _unfolded(body: Sequence[ir.Stmt]) -> Iterator[ir.Stmt]:
    """With each branch on a constant replaced by the side that runs."""
    for statement in body:
        if isinstance(statement, ir.If) and isinstance(statement.test, ir.Const):
            yield from _unfolded(statement.then if statement.test.value else statement.otherwise)
        else:
            yield statement
