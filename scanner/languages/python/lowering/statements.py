"""Python's statements, in the syntax of both Python 2 and 3."""

from collections.abc import Iterable

from scanner.languages.lowering import Block, Branch, Lowering, joined
from scanner.languages.python.lowering.expressions import PythonExpressions
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.model import ir

_LITERAL_PATTERNS = frozenset({"string", "concatenated_string", "integer", "float", "true", "false", "none"})


def is_docstring(statement: Syntax) -> bool:
    """Any string that stands alone is prose, unless it interpolates."""
    string = statement.child(0) if statement.type == "expression_statement" and statement.child_count == 1 else None
    if string is None or string.type != "string":
        return False
    return all(part.type != "interpolation" for part in string.children)


class PythonLowering(PythonExpressions):
    stmt_block = stmt_ERROR = Lowering.sequence
    stmt_function_definition = stmt_class_definition = stmt_decorated_definition = Lowering.nothing
    stmt_pass_statement = stmt_type_alias_statement = Lowering.nothing

    def stmt_expression_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        parts = parts_of(node)
        if len(parts) == 1 and parts[0].type == "call":
            return self.evaluate(parts[0], row)
        if len(parts) > 1 and parts[0].type == "identifier" and text_of(parts[0]) == "exec":  # see `_respelt`
            code = self.expr(parts[1])
            code = code.left if isinstance(code, ir.Binary) and code.op == "in" else code
            return [ir.Evaluate(row, ir.Call(row, ir.Name(row, "exec"), (code,)))]
        return () if is_docstring(node) else self.statements(parts)

    def stmt_assignment(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        targets = []
        value: Syntax | None = node
        while value is not None and value.type == "assignment":
            targets.append(self.field(value, "left"))
            value = value.child_by_field_name("right")
        return [ir.Assign(row, tuple(targets), self.expr(value) if value else None, self.optional(node, "type"))]

    def stmt_augmented_assignment(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        target = self.field(node, "left")
        return [ir.Assign(row, (target,), ir.Binary(row, self.operator(node)[:-1], target, self.field(node, "right")))]

    def stmt_yield(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Return(row, self.operand(node), resumes=True)]

    def stmt_raise_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        value = self.operand(node)
        if isinstance(value, ir.Items) and value.items:  # Python 2: raise Error, "message"
            value = ir.Call(row, value.items[0], value.items[1:2])
        return [ir.Raise(row, value)]

    def stmt_assert_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        test, *message = self.exprs(parts_of(node)) or (ir.Unknown(row),)
        error = ir.Call(row, ir.Name(row, "AssertionError"), tuple(message))
        return [ir.If(row, ir.Unary(row, "not", test), (ir.Raise(row, error),))]

    def stmt_delete_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        deleted = self.inner(node, row)
        targets = deleted.items if isinstance(deleted, ir.Items) else (deleted,)
        return [ir.Evaluate(row, ir.Unary(row, "del", target)) for target in targets]

    def stmt_print_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Evaluate(row, ir.Call(row, ir.Name(row, node.children[0].type), self.exprs(parts_of(node))))]

    stmt_exec_statement = stmt_print_statement

    def stmt_global_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Outer(row, tuple(text_of(name) for name in parts_of(node)))]

    stmt_nonlocal_statement = stmt_global_statement

    def stmt_import_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Import(row, module, None, alias) for module, alias in _imported(node)]

    def stmt_import_from_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        module = _dotted(node.child_by_field_name("module_name")) or "__future__"
        names = [ir.Import(row, module, name, alias or name) for name, alias in _imported(node)]
        return names or [ir.Import(row, module, "*", None)]

    stmt_future_import_statement = stmt_import_from_statement

    def stmt_if_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.branches([node, *node.children_by_field_name("alternative")], self._branch)

    def _branch(self, clause: Syntax) -> Branch | Block:
        if clause.type == "else_clause":
            return self.block(clause, "body")
        return Branch(self.row(clause), self.field(clause, "condition"), self.block(clause, "consequence"))

    def stmt_else_clause(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.block(node, "body")

    def stmt_for_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        target, over = self.field(node, "left"), self.field(node, "right")
        return [ir.Loop(row, target, over, self.block(node, "body"), self.block(node, "alternative"))]

    def stmt_while_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        test = self.field(node, "condition")
        return [ir.Loop(row, None, test, self.block(node, "body"), self.block(node, "alternative"))]

    def stmt_try_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        catches = []
        otherwise: Block = ()
        final: Block = ()
        for clause in parts_of(node):
            if clause.type.startswith("except"):
                catches.append(self._catch(clause, self.row(clause)))
            elif clause.type == "else_clause":
                otherwise = self.block(clause, "body")
            elif clause.type == "finally_clause":
                final = self.statements(parts_of(clause))
        return [ir.Try(row, self.block(node, "body"), tuple(catches), otherwise, final)]

    stmt_except_clause = stmt_finally_clause = Lowering.sequence  # met alone only after a syntax error

    def _catch(self, clause: Syntax, row: int) -> ir.Catch:
        head = [part for part in parts_of(clause) if part.type != "block"]
        if head and head[0].type == "as_pattern":
            head = parts_of(head[0])
        body = self.statements(part for part in parts_of(clause) if part.type == "block")
        return ir.Catch(row, self.expr(head[0]) if head else None, text_of(head[1]) if len(head) > 1 else None, body)

    def stmt_with_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        items: list[tuple[ir.Expr, ir.Expr | None]] = []
        clause = next((part for part in node.children if part.type == "with_clause"), None)
        for item in parts_of(clause):
            value = item.child_by_field_name("value") or item
            for part in parts_of(value) if value.type in ("tuple", "parenthesized_expression") else [value]:
                items.append((self.expr(part), self.optional(part, "alias") if part.type == "as_pattern" else None))
        return [ir.With(row, tuple(items), self.block(node, "body"))]

    def stmt_match_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        subjects = self.exprs(node.children_by_field_name("subject"))
        subject = subjects[0] if len(subjects) == 1 else ir.Items(row, subjects)
        cases = [case for case in parts_of(node.child_by_field_name("body")) if case.type == "case_clause"]
        return self.branches(cases, lambda case: self._case(case, subject))

    def _case(self, case: Syntax, subject: ir.Expr) -> Branch | Block:
        row = self.row(case)
        patterns = [part for part in case.children if part.type == "case_pattern"]
        test = self._matches(patterns[0], subject) if len(patterns) == 1 else ir.Unknown(row, (subject,))
        captures = tuple(ir.Name(row, name) for name in _captures(patterns))
        value = subject if test is None else ir.Unknown(row, (subject,))
        body = ((ir.Assign(row, captures, value),) if captures else ()) + self.block(case, "consequence")
        guard = case.child_by_field_name("guard")
        tests = ([test] if test else []) + ([self.inner(guard, row)] if guard else [])
        return Branch(row, joined("and", tests), body) if tests else body

    def _matches(self, pattern: Syntax, subject: ir.Expr) -> ir.Expr | None:
        """None when the pattern always matches."""
        row = self.row(pattern)
        choices = pattern.children
        if len(choices) == 1 and choices[0].type == "union_pattern":
            choices = [choice for choice in choices[0].children if choice.type != "|" and not choice.is_extra]
        tests = []
        for choice in choices:
            value: ir.Expr
            if choice.type in _LITERAL_PATTERNS:
                value = self.expr(choice)
            elif choice.type == "dotted_name" and len(names := parts_of(choice)) > 1:
                value = ir.Name(row, text_of(names[0]))
                for name in names[1:8]:
                    value = ir.Attribute(row, value, text_of(name))
            else:
                return None if choice.type in ("_", "dotted_name") else ir.Unknown(row, (subject,))
            tests.append(ir.Binary(row, "==", subject, value))
        return joined("or", tests) if tests else None


def _captures(patterns: list[Syntax]) -> list[str]:
    names = []
    stack = patterns[::-1]
    while stack:
        node = stack.pop()
        parts = parts_of(node)
        if node.type == "identifier":
            names.append(text_of(node))
        elif node.type in ("class_pattern", "keyword_pattern"):
            stack += parts[:0:-1]
        elif node.type != "dotted_name" or len(parts) == 1:
            stack += parts[::-1]
    return names


def _dotted(node: Syntax | None) -> str:
    return "".join(text_of(node).split()).replace("\\", "")


def _imported(node: Syntax) -> list[tuple[str, str | None]]:
    return [
        (_dotted(name.child_by_field_name("name") or name), text_of(name.child_by_field_name("alias")) or None)
        for name in node.children_by_field_name("name")
    ]
