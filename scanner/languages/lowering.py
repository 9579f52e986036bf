"""What the lowering of every language shares: dispatch on node types, rows, and a bound on depth."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.model import ir
from scanner.model.limits import MAX_DEPTH, too_deep

# A longer chain of operators or branches is regrouped, so that its length does not become depth.
MAX_CHAIN = 16
_ASSOCIATIVE = frozenset({"+", "and", "or", "|", "&", "*"})

Block = tuple[ir.Stmt, ...]


class Branch(NamedTuple):
    row: int
    test: ir.Expr
    body: Block


class Lowering:
    """Lowers one unit. A method `expr_x` or `stmt_x` of a subclass handles the nodes of type `x`."""

    OPERATORS: ClassVar[dict[str, str]] = {}  # where the spelling is not Python's
    _expressions: ClassVar[dict[str, Callable[[Any, Syntax, int], ir.Expr]]]
    _statements: ClassVar[dict[str, Callable[[Any, Syntax, int], Iterable[ir.Stmt]]]]

    def __init_subclass__(cls) -> None:
        cls._expressions = {name[5:]: getattr(cls, name) for name in dir(cls) if name.startswith("expr_")}
        cls._statements = {name[5:]: getattr(cls, name) for name in dir(cls) if name.startswith("stmt_")}

    def __init__(self, rows: dict[int, int]) -> None:
        self.rows = rows
        self.depth = 0

    def row(self, node: Syntax) -> int:
        return self.rows.get(node.start_point[0], 0)

    def descend(self, levels: int) -> None:
        self.depth += levels
        if self.depth > MAX_DEPTH:
            raise too_deep()

    def expr(self, node: Syntax | None) -> ir.Expr:
        if node is None:
            return ir.Unknown(0)
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()
        row = self.rows.get(node.start_point[0], 0)
        handler = self._expressions.get(node.type)
        lowered = handler(self, node, row) if handler else self.unknown(node, row)
        self.depth -= 1
        return lowered

    def exprs(self, nodes: Iterable[Syntax]) -> tuple[ir.Expr, ...]:
        return tuple([self.expr(node) for node in nodes])

    def field(self, node: Syntax, name: str) -> ir.Expr:
        child = node.child_by_field_name(name)
        return self.expr(child) if child is not None else ir.Unknown(self.row(node))

    def optional(self, node: Syntax, name: str) -> ir.Expr | None:
        child = node.child_by_field_name(name)
        return self.expr(child) if child is not None else None

    def unknown(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Unknown(row, self.exprs(parts_of(node)))

    def inner(self, node: Syntax, row: int) -> ir.Expr:
        """For a node that only wraps its first part."""
        parts = parts_of(node)
        return self.expr(parts[0]) if parts else ir.Unknown(row)

    def name(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Name(row, (node.text or b"").decode("utf-8", "replace"))

    def items(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Items(row, self.exprs(parts_of(node)))

    def spread(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Spread(row, self.inner(node, row))

    def true(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, True)

    def false(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, False)

    def null(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, None)

    def number(self, node: Syntax, row: int) -> ir.Expr:
        return number(text_of(node), row)

    def operator(self, node: Syntax) -> str:
        spelling = text_of(node.child_by_field_name("operator"))
        return self.OPERATORS.get(spelling, spelling)

    def binary(self, node: Syntax, row: int) -> ir.Expr:
        """Follows the left operands in a loop: `a + b + ...` may be thousands long."""
        kind, links = node.type, []
        left: Syntax | None = node
        while left is not None and left.type == kind:
            links.append((self.operator(left), left.child_by_field_name("right")))
            left = left.child_by_field_name("left")
        levels = len(links) - 1 if len(links) <= MAX_CHAIN else len(links).bit_length()
        self.descend(levels)
        first = self.expr(left)
        rest = [(operator, self.expr(right)) for operator, right in reversed(links)]
        self.depth -= levels
        return operator_chain(row, first, rest)

    def stmt(self, node: Syntax) -> Iterable[ir.Stmt]:
        self.descend(1)
        row = self.rows.get(node.start_point[0], 0)
        handler = self._statements.get(node.type)
        lowered = handler(self, node, row) if handler else self.evaluate(node, row)
        self.depth -= 1
        return lowered

    def evaluate(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Evaluate(row, self.expr(node))]

    def nothing(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return ()

    def statements(self, nodes: Iterable[Syntax]) -> Block:
        return tuple([statement for node in nodes for statement in self.stmt(node)])

    def operand(self, node: Syntax) -> ir.Expr | None:
        parts = parts_of(node)
        return self.expr(parts[0]) if parts else None

    def stmt_return_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Return(row, self.operand(node))]

    def stmt_break_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Jump(row, "break")]

    def stmt_continue_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Jump(row, "continue")]

    def sequence(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.statements(parts_of(node))

    def block(self, node: Syntax, name: str) -> Block:
        child = node.child_by_field_name(name)
        return tuple(self.stmt(child)) if child is not None else ()

    def branches(self, clauses: Sequence[Syntax], lower: Callable[[Syntax], Branch | Block]) -> Block:
        """A chain of `If`. `lower` gives a bare block for the clause that is taken when no test holds."""
        levels = min(len(clauses) - 1, MAX_CHAIN)
        self.descend(levels)
        lowered = [lower(clause) for clause in clauses]
        self.depth -= levels
        otherwise = next((clause for clause in lowered if not isinstance(clause, Branch)), ())
        return if_chain([clause for clause in lowered if isinstance(clause, Branch)], otherwise)


def if_chain(branches: Sequence[Branch], otherwise: Block) -> Block:
    if len(branches) > MAX_CHAIN:
        # The rest stand side by side. That allows more paths than the code has, and never fewer.
        last = (ir.If(otherwise[0].row, ir.Unknown(otherwise[0].row), otherwise),) if otherwise else ()
        otherwise = (*(ir.If(*branch) for branch in branches[MAX_CHAIN:]), *last)
    for branch in reversed(branches[:MAX_CHAIN]):
        otherwise = (ir.If(*branch, otherwise),)
    return otherwise


def operator_chain(row: int, first: ir.Expr, rest: Sequence[tuple[str, ir.Expr]]) -> ir.Expr:
    if len(rest) <= MAX_CHAIN:
        for operator, right in rest:
            first = ir.Binary(row, operator, first, right)
        return first
    operator, operands = rest[0][0], [first, *(right for _, right in rest)]
    if operator not in _ASSOCIATIVE or any(other != operator for other, _ in rest):
        return ir.Unknown(row, tuple(operands))
    while len(operands) > 1:
        pairs = zip(operands[::2], operands[1::2], strict=False)
        odd = operands[-1:] if len(operands) % 2 else []
        operands = [*(ir.Binary(left.row, operator, left, right) for left, right in pairs), *odd]
    return operands[0]


def joined(operator: str, operands: Sequence[ir.Expr]) -> ir.Expr:
    return operator_chain(operands[0].row, operands[0], [(operator, operand) for operand in operands[1:]])


def unary(row: int, operator: str, operand: ir.Expr) -> ir.Expr:
    if operator == "-" and isinstance(operand, ir.Const) and isinstance(operand.value, int | float):
        return ir.Const(row, -operand.value)
    return ir.Unary(row, operator, operand)


def interpolated(row: int, parts: Sequence[ir.Expr]) -> ir.Expr:
    texts = [part.value for part in parts if isinstance(part, ir.Const) and isinstance(part.value, str)]
    return ir.Const(row, "".join(texts)) if len(texts) == len(parts) else ir.Concat(row, tuple(parts))


def number(spelling: str, row: int) -> ir.Expr:
    """A number that fits in 64 bits, which is what a cache can store; any other is unknown."""
    digits = spelling.replace("_", "").rstrip("lLn")
    try:
        if digits.isdigit() or digits[:2].lower() in ("0x", "0o", "0b"):
            whole = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
            return ir.Const(row, whole) if whole < 2**63 else ir.Unknown(row)
        fraction = float(digits.rstrip("fFdD"))
    except ValueError:
        return ir.Unknown(row)
    return ir.Const(row, fraction) if math.isfinite(fraction) else ir.Unknown(row)
