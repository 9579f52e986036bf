"""Go's declarations and assignments. The first of several results is assigned the call itself, and has its type."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from scanner.languages.go import intrinsics as go
from scanner.languages.go.lowering.expressions import Expressions
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.model import ir
from scanner.program.syntax import own_name

NAMES_AN_ERROR = re.compile(r"e|er|err(?:[A-Z\d_]\w*|or|s)?|\w*(?:Err|Error|_err)|\werr")
_CONTAINERS = ("slice_type", "array_type", "implicit_length_array_type", "map_type", "channel_type", "struct_type")


class Assignments(Expressions):
    in_function = False

    def target(self, node: Syntax | None) -> ir.Expr:
        if node is not None and node.type == "identifier":
            return self.variables.assign(self.row(node), text_of(node))
        return self.expr(node)

    def declared(self, node: Syntax) -> ir.Expr:
        return self.variables.declare(self.row(node), text_of(node))

    def stmt_short_var_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        left, right = (parts_of(node.child_by_field_name(side)) for side in ("left", "right"))
        return self.assigned(row, left, right, self.declared)

    def stmt_receive_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        left, right = parts_of(node.child_by_field_name("left")), node.children_by_field_name("right")
        return self.assigned(row, left, right, self.target_in(node))

    def target_in(self, statement: Syntax) -> Callable[[Syntax], ir.Expr]:
        return self.declared if any(child.type == ":=" for child in statement.children) else self.target

    def stmt_assignment_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        left, right = (parts_of(node.child_by_field_name(side)) for side in ("left", "right"))
        operator = self.operator(node).removesuffix("=")
        if len(left) != 1 or len(right) != 1 or not (operator or _is_pointed_to(left[0])):
            return self.assigned(row, left, right, self.target)
        value = self.expr(right[0])
        value = ir.Binary(row, operator, self.expr(left[0]), value) if operator else value
        if _is_pointed_to(left[0]):
            return [ir.Evaluate(row, go.intrinsic(go.STORE, self.expr(left[0]), value))]
        return [ir.Assign(row, (self.target(left[0]),), value)]

    def stmt_send_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        channel, value = self.field(node, "channel"), self.field(node, "value")
        if not self.is_shared(channel):
            return [ir.Evaluate(row, go.intrinsic(go.SEND, channel, value))]
        sent = ir.Keyword(row, go.sent_on(channel), value)
        return [ir.Evaluate(row, ir.Call(row, ir.Attribute(row, channel, go.DELIVER), (), (sent,)))]

    def stmt_var_spec(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        names = [name for name in node.children_by_field_name("name") if name.is_named]
        written, values = node.child_by_field_name("type"), parts_of(node.child_by_field_name("value"))
        annotation = self.optional(node, "type")
        if values:
            return self.assigned(row, names, values, self.declared, annotation)
        return [ir.Assign(row, (self.declared(name),), self._zero(written, row), annotation) for name in names]

    stmt_const_spec = stmt_var_spec

    def _zero(self, written: Syntax | None, row: int) -> ir.Expr | None:
        """Nothing is known of a global's value, since any function may set it."""
        if written is None or not self.in_function:
            return None
        if written.type == "qualified_type":
            return ir.Call(row, self.expr(written))
        return ir.Items(row, ()) if written.type == "slice_type" else None

    def assigned(
        self,
        row: int,
        left: Sequence[Syntax],
        right: Sequence[Syntax],
        target_of: Callable[[Syntax], ir.Expr],
        annotation: ir.Expr | None = None,
    ) -> Iterable[ir.Stmt]:
        values = self.exprs(right)
        annotation = annotation or (self._type_made(right[0]) if len(left) == len(right) == 1 else None)
        targets = tuple(map(target_of, left))
        if not targets or not values:
            return [ir.Evaluate(row, value) for value in values]
        if len(values) > 1:
            return [ir.Assign(row, (ir.Items(row, targets),), ir.Items(row, values))]
        if len(targets) == 1:
            return [ir.Assign(row, targets, values[0], annotation)]
        return list(_unpacked(row, targets, values[0]))

    def _type_made(self, value: Syntax) -> ir.Expr | None:
        """The type of a container's literal, which the IR's literals lack."""
        written = value.child_by_field_name("type") if value.type == "composite_literal" else None
        if value.type == "call_expression" and text_of(value.children[0]) == "make":
            written = next(iter(parts_of(value.child_by_field_name("arguments"))), None)
        return self.expr(written) if written is not None and written.type in _CONTAINERS else None


def _unpacked(row: int, targets: tuple[ir.Expr, ...], value: ir.Expr) -> Iterator[ir.Stmt]:
    first, *others = targets
    if not isinstance(value, ir.Call) or ir.dotted_name(value.callee) in (go.AS, go.NUMBER):  # `found, ok := m[key]`
        yield ir.Assign(row, (first,), value)
        is_lookup = isinstance(value, ir.Index) and not any(isinstance(node, ir.Lambda) for node in ir.walk(value))
        found = ir.Binary(row, "in", value.key, value.value) if is_lookup and isinstance(value, ir.Index) else None
        yield ir.Assign(row, tuple(others), found or ir.Binary(row, go.ERROR_OF, first, ir.Const(row, None)))
        return
    holder = first if isinstance(first, ir.Name) and first.id != "_" else ir.Name(row, f"<for {own_name(first)}>")
    yield ir.Assign(row, (holder,), value)
    has_error = NAMES_AN_ERROR.fullmatch(ir.dotted_name(others[-1]) or "") is not None
    for position, target in enumerate(others[: len(others) - has_error], 1):
        if ir.dotted_name(target) != "_":
            yield ir.Assign(row, (target,), go.intrinsic(go.RESULT, holder, ir.Const(row, position)))
    if len(others) > has_error:
        yield ir.Evaluate(row, ir.Binary(row, go.KEEP_FIRST, holder, ir.Const(row, None)))
    if has_error:
        yield ir.Assign(row, (others[-1],), ir.Binary(row, go.ERROR_OF, holder, ir.Const(row, None)))
    if holder is not first and ir.dotted_name(first) != "_":
        yield ir.Assign(row, (first,), holder)


def _is_pointed_to(node: Syntax) -> bool:
    return node.type == "unary_expression" and node.children[0].type == "*"
