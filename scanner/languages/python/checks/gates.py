"""Whether code relies on a test to refuse something, which shows that it does not trust what is tested."""

from scanner.checks.guards.refusals import ending
from scanner.model import ir
from scanner.program.code import Code
from scanner.program.syntax import own_name


def must_pass(code: Code, test: ir.Expr) -> bool:
    """Whether the function refuses what fails the test, or gives the outcome as its verdict."""
    return _decides(code, test, refused_if=False)


def must_fail(code: Code, test: ir.Expr) -> bool:
    return _decides(code, test, refused_if=True)


def _decides(code: Code, test: ir.Expr, *, refused_if: bool) -> bool:
    statement, is_negated = _statement_of(code, test)
    if isinstance(statement, ir.Assign):
        uses = (use for bound in code.index.bindings if bound.node is statement for use in bound.uses)
        places = [(each, is_negated != again) for each, again in (_statement_of(code, use) for use in uses)]
    else:
        places = [(statement, is_negated)]
    for place, negated in places:
        if isinstance(place, ir.Return) and negated == refused_if:
            return True
        if isinstance(place, ir.If):
            is_taken_to_refuse = negated != refused_if
            if _refuses(place.then) if is_taken_to_refuse else _admits(place.then) or _refuses(place.otherwise):
                return True
    return False


def _statement_of(code: Code, test: ir.Expr) -> tuple[ir.Node | None, bool]:
    is_negated = isinstance(test, ir.Binary) and test.op in ("not in", "!=")
    for holder in code.index.around(test):
        if isinstance(holder, ir.Stmt):
            return holder, is_negated
        is_negated ^= isinstance(holder, ir.Unary)
    return None, is_negated


def _admits(block: tuple[ir.Stmt, ...]) -> bool:
    match block[-1:]:
        case (ir.Return(value=ir.Const(value=True) | ir.Name()),):
            return True
    return any(isinstance(each, ir.Assign) and getattr(each.value, "value", None) is True for each in block[:1])


def _refuses(block: tuple[ir.Stmt, ...]) -> bool:
    match block[-1:]:
        case (ir.Return(value=ir.Const(value=True)),):
            return False
        case (ir.Return(value=ir.Name() as given),):
            return "err" in own_name(given).lower()
        case (ir.Jump() | ir.Raise() | ir.Return(),):
            return True
    return bool(ending(block))
