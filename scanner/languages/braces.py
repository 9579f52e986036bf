"""The statements and operators that JavaScript, Java, Go and PHP take from C."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import ClassVar, NamedTuple

from scanner.languages.escapes import unescape
from scanner.languages.lowering import MAX_CHAIN, Block, Branch, Lowering, if_chain, joined, unary
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.languages.units import Outline
from scanner.model import ir

_MAX_REPEATED_NODES = 200


class Case(NamedTuple):
    node: Syntax
    values: Sequence[Syntax]  # none for the default
    body: Sequence[Syntax]


class BraceLowering(Lowering):
    OPERATORS: ClassVar[dict[str, str]] = {"&&": "and", "||": "or", "??": "or", "!": "not", "===": "==", "!==": "!="}

    expr_parenthesized_expression = Lowering.inner
    expr_binary_expression = Lowering.binary
    expr_true, expr_false, expr_null = Lowering.true, Lowering.false, Lowering.null
    stmt_ERROR = stmt_expression_statement = stmt_else_clause = Lowering.sequence
    stmt_empty_statement = Lowering.nothing

    def __init__(self, rows: dict[int, int], units: Mapping[int, Outline]) -> None:
        super().__init__(rows)
        self.units = units  # by the id of the node, and of the statement that only defines it

    def stmt(self, node: Syntax) -> Iterable[ir.Stmt]:
        unit = self.units.get(node.id)
        return () if unit is not None and not unit.is_value else super().stmt(node)

    def quoted(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, unescape(text_of(node)[1:-1], keep_unknown=False))

    def expr_unary_expression(self, node: Syntax, row: int) -> ir.Expr:
        return unary(row, self.operator(node), self.inner(node, row))

    def expr_ternary_expression(self, node: Syntax, row: int) -> ir.Expr:
        test, then, otherwise = (self.field(node, name) for name in ("condition", "consequence", "alternative"))
        return ir.Conditional(row, test, then, otherwise)

    def expr_assignment_expression(self, node: Syntax, row: int) -> ir.Expr:
        target, value = self.target(node.child_by_field_name("left")), self.field(node, "right")
        operator = text_of(node.child_by_field_name("operator")).removesuffix("=").removesuffix(":")
        operator = self.OPERATORS.get(operator, operator)
        return ir.Bind(row, target, ir.Binary(row, operator, target, value) if operator else value)

    expr_augmented_assignment_expression = expr_assignment_expression

    def expr_update_expression(self, node: Syntax, row: int) -> ir.Expr:
        target = self.target(next(iter(parts_of(node)), None))
        operator = "-" if any(child.type == "--" for child in node.children) else "+"
        return ir.Bind(row, target, ir.Binary(row, operator, target, ir.Const(row, 1)))

    def target(self, node: Syntax | None) -> ir.Expr:
        return self.expr(node)

    def evaluate(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        value, targets = self.expr(node), []
        while isinstance(value, ir.Bind):
            targets.append(value.target)
            value = value.value
        return [ir.Assign(row, tuple(targets), value) if targets else ir.Evaluate(row, value)]

    def stmt_throw_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Raise(row, self.operand(node))]

    def stmt_labeled_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.statements(parts_of(node)[1:])

    def stmt_if_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        """Follows `else if` in a loop, since the grammars nest it."""
        clauses = [node]
        while clauses[-1].type == "if_statement" and (other := clauses[-1].child_by_field_name("alternative")):
            clauses.append(next(iter(parts_of(other)), other) if other.type == "else_clause" else other)
        prepared = [statement for clause in clauses for statement in self.block(clause, "initializer")]
        return [*prepared, *self.branches(clauses, self._branch)]

    def _branch(self, clause: Syntax) -> Branch | Block:
        if clause.type != "if_statement":
            return tuple(self.stmt(clause))
        return Branch(self.row(clause), self.field(clause, "condition"), self.block(clause, "consequence"))

    def stmt_while_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Loop(row, None, self.field(node, "condition"), self.block(node, "body"))]

    def stmt_do_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        body, test = self.block(node, "body"), self.field(node, "condition")
        leave = ir.If(test.row, ir.Unary(test.row, "not", test), (ir.Jump(test.row, "break"),))
        return [ir.Loop(row, None, ir.Const(row, True), (*body, leave))]

    def counting_loop(self, head: Syntax, body: Block, first: str, each: str) -> Iterable[ir.Stmt]:
        """`for (first; condition; each)`, where `first` and `each` name the grammar's fields."""
        row, condition = self.row(head), head.child_by_field_name("condition")
        test = self.expr(condition) if condition and condition.type != "empty_statement" else ir.Const(row, True)
        loop = ir.Loop(row, None, test, body + self.statements(head.children_by_field_name(each)))
        return [*self.statements(head.children_by_field_name(first)), loop]

    def case_body(self, case: Case) -> Block:
        return self.statements(case.body)

    def switch(self, subject: ir.Expr, cases: Sequence[Case], *, falls_through: bool) -> Block:
        cases = _sharing_bodies(cases) if falls_through else cases
        levels = min(len(cases), MAX_CHAIN) + 1
        self.descend(levels)
        bodies = list(map(self.case_body, cases))
        tests = [[ir.Binary(value.row, "==", subject, value) for value in self.exprs(case.values)] for case in cases]
        self.depth -= levels
        branches: list[Branch] = []
        default: Block = ()
        leaves_early = False
        for index, case in enumerate(cases):
            body = _with_fall_through(bodies, index) if falls_through else bodies[index]
            body = body[:-1] if body and _is_break(body[-1]) else body
            leaves_early = leaves_early or _breaks(body)
            if case.values:
                branches.append(Branch(self.row(case.node), joined("or", tests[index]), body))
            else:
                default = body
        chain, row = if_chain(branches, default), subject.row
        if not branches:
            chain = (ir.Evaluate(row, subject), *chain)
        # A `break` in the middle of a case needs a loop to leave.
        return (ir.Loop(row, None, ir.Const(row, True), (*chain, ir.Jump(row, "break"))),) if leaves_early else chain


def _sharing_bodies(cases: Sequence[Case]) -> list[Case]:
    """`case 1: case 2: ...` as one case."""
    merged: list[Case] = []
    for case in cases:
        if merged and not merged[-1].body:
            empty = merged.pop()
            case = Case(empty.node, [*empty.values, *case.values] if empty.values and case.values else [], case.body)
        merged.append(case)
    return merged


def _with_fall_through(bodies: Sequence[Block], start: int) -> Block:
    """A case repeats the code that it falls into, up to a size, or nested switches would grow exponentially."""
    body = bodies[start]
    for following in bodies[start + 1 : start + MAX_CHAIN]:
        if body and (isinstance(body[-1], ir.Jump | ir.Return | ir.Raise) or _is_large(body + following)):
            break
        body += following
    return body


def _is_large(body: Block) -> bool:
    return next(islice(ir.walk(body), _MAX_REPEATED_NODES, None), None) is not None


def _is_break(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Jump) and statement.kind == "break"


def _breaks(body: Block) -> bool:
    for statement in body:
        if _is_break(statement) or (isinstance(statement, ir.If) and _breaks(statement.then + statement.otherwise)):
            return True
        if isinstance(statement, ir.Try) and _breaks(sum((each.body for each in statement.catches), statement.body)):
            return True
    return False
