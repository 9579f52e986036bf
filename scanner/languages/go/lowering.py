"""Go. A named type is a class, and a method's receiver is a local variable of that type."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from scanner.languages.braces import BraceLowering, Case
from scanner.languages.lowering import Block, Lowering
from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, child_of_type, parse, parts_of, text_of
from scanner.languages.units import Lowered, Outline, build_module, by_node, landmarks
from scanner.model import ir

_GRAMMAR = "tree_sitter_go:language"
_LANDMARKS = """
(comment) @comment
(raw_string_literal) @string
[(function_declaration) (method_declaration) (func_literal) (type_spec)] @definition
"""
_TAKES_REQUEST = re.compile(r"http\.ResponseWriter|\b(?:gin|echo)\.Context|fiber\.Ctx")
_VERSION_SUFFIX = re.compile(r"[/.]v\d+$")


def lower(path: str, text: str) -> ir.Module:
    source = SourceText(text)
    root = parse(_GRAMMAR, source.data)
    outlines = list(_outlines(landmarks(_GRAMMAR, root, source, _LANDMARKS)))
    units = by_node(outlines)
    outlines += [Outline("statement", node, node) for node in parts_of(root) if node.id not in units]
    return build_module(path, "go", source, root, outlines, partial(_lower_unit, units), _spell_import)


def _outlines(definitions: Iterable[Syntax]) -> Iterator[Outline]:
    for node in definitions:
        name, holder = text_of(node.child_by_field_name("name")) or "<unnamed>", node.parent or node
        if node.type == "type_spec":
            yield Outline("class", node, holder if len(parts_of(holder)) == 1 else node, name, (name,))
        elif node.type != "func_literal":
            receiver = re.search(r"(\w+)(?:\[.*\])?\s*\)$", text_of(node.child_by_field_name("receiver"))[-200:])
            yield Outline("function", node, node, name, (name,), owner=receiver[1] if receiver else "")
        elif _TAKES_REQUEST.search(text_of(node.child_by_field_name("parameters"))):
            path = child_of_type(holder, "interpreted_string_literal")
            yield Outline("function", node, node, f"<{text_of(path)[1:-1] or 'handler'}>", is_value=True)


def _lower_unit(units: Mapping[int, Outline], outline: Outline, rows: dict[int, int]) -> Lowered:
    lowering, node = _Go(rows, units), outline.node
    if not outline.name:
        return Lowered(tuple(lowering.stmt(node)))
    if outline.kind == "class":
        fields = parts_of(child_of_type(node.child_by_field_name("type"), "field_declaration_list"))
        embedded = (field.child_by_field_name("type") for field in fields if not field.child_by_field_name("name"))
        return Lowered(lowering.statements(fields), bases=lowering.exprs(filter(None, embedded)), signature_rows=1)
    receivers = tuple(
        ir.Assign(each.row, (ir.Name(each.row, each.name),), None, each.annotation)
        for each in lowering.parameters(node.child_by_field_name("receiver"))
    )
    result = node.child_by_field_name("result")
    results = lowering.parameters(result) if result and result.type == "parameter_list" else ()
    return Lowered(
        body=receivers + lowering.block(node, "body"),
        parameters=lowering.parameters(node.child_by_field_name("parameters")),
        returns=results[0].annotation if results else lowering.optional(node, "result"),
        signature_rows=lowering.row(node.child_by_field_name("body") or node) + 1,
    )


def _package_name(module: str) -> str:
    return _VERSION_SUFFIX.sub("", module).rpartition("/")[2].removeprefix("go-").removesuffix("-go")


def _spell_import(statement: ir.Import, written: Syntax) -> str:
    alias = "" if statement.alias == _package_name(statement.module) else f"{statement.alias or '.'} "
    return f'import {alias}"{statement.module}"'


class _Go(BraceLowering):
    expr_identifier = expr_type_identifier = expr_package_identifier = expr_field_identifier = Lowering.name
    expr_int_literal = expr_float_literal = Lowering.number
    expr_interpreted_string_literal = expr_rune_literal = BraceLowering.quoted
    expr_nil = Lowering.null
    expr_pointer_type = expr_generic_type = expr_literal_element = expr_type_assertion_expression = Lowering.inner
    expr_variadic_argument = Lowering.spread
    expr_assignment_statement = BraceLowering.expr_assignment_expression
    expr_inc_statement = expr_dec_statement = BraceLowering.expr_update_expression
    stmt_block = stmt_statement_list = stmt_go_statement = stmt_defer_statement = Lowering.sequence
    stmt_import_declaration = stmt_import_spec_list = stmt_var_declaration = stmt_var_spec_list = Lowering.sequence
    stmt_const_declaration = stmt_type_declaration = Lowering.sequence
    stmt_package_clause = stmt_fallthrough_statement = stmt_goto_statement = stmt_type_alias = Lowering.nothing

    def parameters(self, node: Syntax | None) -> tuple[ir.Parameter, ...]:
        lowered = []
        for group in parts_of(node):
            row, declared, is_rest = self.row(group), self.optional(group, "type"), "variadic" in group.type
            for name in [text_of(name) for name in group.children_by_field_name("name")] or ["_"]:
                lowered.append(ir.Parameter(row, name, "rest" if is_rest else "plain", None, declared))
        return tuple(lowered)

    def expr_raw_string_literal(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, text_of(node)[1:-1])

    def expr_expression_list(self, node: Syntax, row: int) -> ir.Expr:
        return self.inner(node, row) if len(parts_of(node)) == 1 else self.items(node, row)

    def expr_selector_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Attribute(row, self.inner(node, row), text_of(node.children[-1]))

    expr_qualified_type = expr_selector_expression

    def expr_index_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Index(row, self.field(node, "operand"), self.field(node, "index"))

    def expr_unary_expression(self, node: Syntax, row: int) -> ir.Expr:
        is_pointer = self.operator(node) in ("&", "*")
        return self.inner(node, row) if is_pointer else super().expr_unary_expression(node, row)

    def expr_call_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Call(row, self.field(node, "function"), self.exprs(parts_of(node.child_by_field_name("arguments"))))

    def expr_composite_literal(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Call(row, self.field(node, "type"), self.exprs(parts_of(node.child_by_field_name("body"))))

    def expr_keyed_element(self, node: Syntax, row: int) -> ir.Expr:
        key, *_, value = parts_of(node)
        return ir.Entries(row, ((ir.Const(row, text_of(key).strip('"')), self.expr(value)),))

    def expr_func_literal(self, node: Syntax, row: int) -> ir.Expr:
        if unit := self.units.get(node.id):
            return ir.Nested(row, unit.key)
        return ir.Lambda(row, self.parameters(node.child_by_field_name("parameters")), self.block(node, "body"))

    def stmt_short_var_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        target, value = self.field(node, "left"), self.field(node, "right")
        if isinstance(target, ir.Items) and not isinstance(value, ir.Items) and target.items:
            # In `value, err := f()` it is the first name that has the type of the result.
            return [ir.Assign(row, target.items[:1], value), ir.Assign(row, target.items[1:], ir.Unknown(row))]
        return [ir.Assign(row, (target,), value)]

    def stmt_var_spec(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        names = self.exprs(name for name in node.children_by_field_name("name") if name.is_named)
        return [ir.Assign(row, names, self.optional(node, "value"), self.optional(node, "type"))] if names else []

    stmt_const_spec = stmt_field_declaration = stmt_var_spec

    def stmt_import_spec(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        module, alias = text_of(node.child_by_field_name("path"))[1:-1], text_of(node.child_by_field_name("name"))
        whole = ir.Import(row, module, None, alias or _package_name(module))
        return [ir.Import(row, module, "*", None) if alias == "." else whole]

    def stmt_for_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        head, body = next(iter(parts_of(node)), node), self.block(node, "body")
        if head.type == "for_clause":
            return self.counting_loop(head, body, "initializer", "update")
        if head.type == "range_clause":
            return [ir.Loop(row, self.optional(head, "left") or ir.Name(row, "_"), self.field(head, "right"), body)]
        return [ir.Loop(row, None, ir.Const(row, True) if head.type in ("block", node.type) else self.expr(head), body)]

    def stmt_expression_switch_statement(self, node: Syntax, row: int) -> Block:
        cases = []
        for case in (part for part in parts_of(node) if part.type.endswith("_case")):
            values = parts_of(case.child_by_field_name("value")) or case.children_by_field_name("type")
            body = [part for part in parts_of(case) if part.type == "statement_list"]
            cases.append(Case(case, values or case.children_by_field_name("communication"), body))
        subject = self.optional(node, "value") or ir.Const(row, True)
        return self.block(node, "initializer") + self.switch(subject, cases, falls_through=False)

    stmt_type_switch_statement = stmt_select_statement = stmt_expression_switch_statement
