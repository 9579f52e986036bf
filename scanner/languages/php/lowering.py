"""PHP. Variables keep their `$`, attributes are decorators, and an included file is a star import."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import ClassVar

from scanner.languages.braces import BraceLowering, Case
from scanner.languages.lowering import Block, Branch, Lowering, interpolated
from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, child_of_type, parse, parts_of, text_of
from scanner.languages.units import Lowered, Outline, build_module, by_node, landmarks
from scanner.model import ir

_GRAMMAR = "tree_sitter_php:language_php"
_LANDMARKS = """
(comment) @comment
[(string) (encapsed_string) (heredoc) (nowdoc)] @string
[(function_definition) (method_declaration) (anonymous_function) (arrow_function)
 (class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)] @definition
"""
_CLOSURES = ("anonymous_function", "arrow_function")
_ROUTING_CALLS = frozenset({"get", "post", "put", "patch", "delete", "options", "any", "match", "map"})


def lower(path: str, text: str) -> ir.Module:
    source = SourceText(text)
    root = parse(_GRAMMAR, source.data)
    outlines = list(_outlines(landmarks(_GRAMMAR, root, source, _LANDMARKS)))
    units = by_node(outlines)
    for node in parts_of(root):
        braced = node.child_by_field_name("body") if node.type == "namespace_definition" else None
        statements = parts_of(braced) if braced else [node]
        outlines += [Outline("statement", s, s) for s in statements if s.id not in units and s.type != "php_tag"]
    # Markup between two blocks of code is an extra to the grammar, like a comment.
    outlines += [Outline("statement", n, n) for n in root.children if n.is_extra and n.type == "text_interpolation"]
    return build_module(path, "php", source, root, outlines, partial(_lower_unit, units), _spell_import)


def _outlines(definitions: Iterable[Syntax]) -> Iterator[Outline]:
    for node in definitions:
        if node.type not in _CLOSURES:
            name = text_of(node.child_by_field_name("name")) or "<unnamed>"
            yield Outline("function" if node.child_by_field_name("parameters") else "class", node, node, name, (name,))
        elif (arguments := node.parent and node.parent.parent) and (call := arguments.parent):
            method = text_of(call.child_by_field_name("name"))
            path = child_of_type(arguments.named_child(0), "string", "encapsed_string")
            if method in _ROUTING_CALLS and path:
                yield Outline(
                    "function", node, node, f"<{method} {' '.join(text_of(path)[1:-1].split())}>", is_value=True
                )


def _lower_unit(units: Mapping[int, Outline], outline: Outline, rows: dict[int, int]) -> Lowered:
    lowering, node = _Php(rows, units), outline.node
    if not outline.name:
        return Lowered(tuple(lowering.stmt(node)))
    parameters, body = lowering.function(node)
    traits = (part for part in parts_of(node.child_by_field_name("body")) if part.type == "use_declaration")
    bases = lowering.exprs(base for part in (child_of_type(node, "base_clause"), *traits) for base in parts_of(part))
    signature_rows = lowering.row(node.child_by_field_name("body") or node.children[-1]) + 1
    returns = lowering.optional(node, "return_type")
    return Lowered(body, parameters, lowering.attributes(node), bases, returns, signature_rows)


def _spell_import(statement: ir.Import, written: Syntax) -> str:
    if statement.name == "*":
        return f"require '{statement.module}';"
    return f"use {statement.module}{f' as {statement.alias}' if statement.alias != statement.name else ''};"


class _Php(BraceLowering):
    OPERATORS: ClassVar[dict[str, str]] = BraceLowering.OPERATORS | {".": "+", "<>": "!="}

    expr_name = expr_variable_name = expr_primitive_type = Lowering.name
    expr_integer = expr_float = Lowering.number
    expr_string = BraceLowering.quoted
    expr_unary_op_expression = BraceLowering.expr_unary_expression
    expr_reference_assignment_expression = BraceLowering.expr_assignment_expression
    expr_named_type = expr_optional_type = expr_union_type = expr_by_ref = Lowering.inner
    expr_error_suppression_expression = Lowering.inner
    expr_list_literal = expr_pair = Lowering.items
    expr_variadic_unpacking = Lowering.spread
    stmt_compound_statement = stmt_colon_block = stmt_declaration_list = stmt_const_declaration = Lowering.sequence
    stmt_namespace_definition = stmt_declare_statement = stmt_use_declaration = Lowering.nothing
    stmt_text = stmt_text_interpolation = stmt_visibility_modifier = stmt_php_tag = Lowering.nothing
    stmt_throw_expression = BraceLowering.stmt_throw_statement

    def attributes(self, node: Syntax) -> tuple[ir.Expr, ...]:
        groups = parts_of(node.child_by_field_name("attributes"))
        return self.exprs(attribute for group in groups for attribute in parts_of(group))

    def function(self, node: Syntax) -> tuple[tuple[ir.Parameter, ...], Block]:
        parameters, promoted = [], []
        for each in parts_of(node.child_by_field_name("parameters")):
            row, name, declared = self.row(each), text_of(each.child_by_field_name("name")), self.optional(each, "type")
            default, marks = self.optional(each, "default_value"), self.attributes(each)
            is_rest = each.type == "variadic_parameter"
            parameters.append(ir.Parameter(row, name, "rest" if is_rest else "plain", default, declared, marks))
            if each.type == "property_promotion_parameter":
                field = ir.Attribute(row, ir.Name(row, "$this"), name)
                promoted.append(ir.Assign(row, (field,), ir.Name(row, name), declared))
        return tuple(parameters), (*promoted, *self.block(node, "body"))

    def expr_anonymous_function(self, node: Syntax, row: int) -> ir.Expr:
        unit = self.units.get(node.id)
        return ir.Nested(row, unit.key) if unit else ir.Lambda(row, *self.function(node))

    expr_arrow_function = expr_anonymous_function

    def expr_boolean(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, text_of(node).lower() == "true")

    def expr_relative_scope(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Name(row, "super" if text_of(node) == "parent" else "$this")

    def expr_qualified_name(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Name(row, text_of(node.children[-1]))

    def expr_string_content(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Const(row, text_of(node))

    expr_escape_sequence = expr_string_content

    def expr_encapsed_string(self, node: Syntax, row: int) -> ir.Expr:
        return interpolated(row, self.exprs(parts_of(node)))

    expr_heredoc_body = expr_encapsed_string

    def expr_cast_expression(self, node: Syntax, row: int) -> ir.Expr:
        return self.field(node, "value")

    def expr_conditional_expression(self, node: Syntax, row: int) -> ir.Expr:
        test, then = self.field(node, "condition"), self.optional(node, "body")
        otherwise = self.field(node, "alternative")
        return ir.Conditional(row, test, then, otherwise) if then else ir.Binary(row, "or", test, otherwise)

    def expr_array_creation_expression(self, node: Syntax, row: int) -> ir.Expr:
        elements = [self.exprs(parts_of(element)) for element in parts_of(node)]
        if elements and all(len(element) == 2 for element in elements):
            return ir.Entries(row, tuple((key, value) for key, value in elements))
        return ir.Items(row, tuple(element[-1] for element in elements if element))

    def expr_subscript_expression(self, node: Syntax, row: int) -> ir.Expr:
        value, key, *_ = *self.exprs(parts_of(node)), ir.Unknown(row), ir.Unknown(row)
        return ir.Index(row, value, key)

    def expr_member_access_expression(self, node: Syntax, row: int) -> ir.Expr:
        owner, name = self.inner(node, row), text_of(node.child_by_field_name("name") or node.children[-1])
        # A property keeps the `$` that it is declared with, since a method may have the same name.
        name = f"${name}" if node.type.endswith("member_access_expression") else name
        return owner if name == "class" else ir.Attribute(row, owner, name)

    expr_nullsafe_member_access_expression = expr_member_access_expression
    expr_class_constant_access_expression = expr_scoped_property_access_expression = expr_member_access_expression

    def expr_member_call_expression(self, node: Syntax, row: int) -> ir.Expr:
        self.descend(1)
        callee = self.expr_member_access_expression(node, row)
        self.depth -= 1
        return self._call(callee, node, row)

    expr_nullsafe_member_call_expression = expr_scoped_call_expression = expr_member_call_expression

    def expr_function_call_expression(self, node: Syntax, row: int) -> ir.Expr:
        return self._call(self.inner(node, row), node, row)

    expr_object_creation_expression = expr_attribute = expr_function_call_expression

    def _call(self, callee: ir.Expr, node: Syntax, row: int) -> ir.Expr:
        args, keywords = [], []
        self.descend(1)
        for argument in parts_of(child_of_type(node, "arguments")):
            value = self.expr(next(reversed(parts_of(argument)), None))
            if name := argument.child_by_field_name("name"):
                keywords.append(ir.Keyword(value.row, text_of(name), value))
            else:
                args.append(value)
        self.depth -= 1
        return ir.Call(row, callee, tuple(args), tuple(keywords))

    def stmt_echo_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Evaluate(row, ir.Call(row, ir.Name(row, node.children[0].type), self.exprs(parts_of(node))))]

    def stmt_require_expression(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        path = self.operand(node)
        if isinstance(path, ir.Binary) and ir.dotted_name(path.left) == "__DIR__":
            path = path.right
        if isinstance(path, ir.Const) and isinstance(path.value, str):
            return [ir.Import(row, path.value.lstrip("/"), "*", None)]
        return self.stmt_echo_statement(node, row)

    stmt_require_once_expression = stmt_include_expression = stmt_include_once_expression = stmt_require_expression

    def stmt_namespace_use_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        group = node.child_by_field_name("body")
        prefix = f"{text_of(child_of_type(node, 'namespace_name'))}\\" if group else ""
        imports = []
        for clause in parts_of(group or node):
            module = (prefix + text_of(clause.named_child(0))).lstrip("\\") if clause.named_child_count else ""
            name = module.rpartition("\\")[2]
            imports.append(ir.Import(row, module, name, text_of(clause.child_by_field_name("alias")) or name))
        return imports

    def stmt_property_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        declared, assignments = self.optional(node, "type"), []
        for element in (part for part in parts_of(node) if part.type == "property_element"):
            name = ir.Name(row, text_of(element.child_by_field_name("name")))
            assignments.append(ir.Assign(row, (name,), self.optional(element, "default_value"), declared))
        return assignments

    def stmt_const_element(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        parts = self.exprs(parts_of(node))
        return [ir.Assign(row, parts[:1], parts[-1])] if parts else []

    def stmt_global_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return [ir.Outer(row, tuple(map(text_of, parts_of(node))))]

    def stmt_if_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.branches([node, *node.children_by_field_name("alternative")], self._branch)

    def _branch(self, clause: Syntax) -> Branch | Block:
        test, body = self.optional(clause, "condition"), self.block(clause, "body")
        return Branch(self.row(clause), test, body) if test else body

    def stmt_for_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.counting_loop(node, self.statements(node.children_by_field_name("body")), "initialize", "update")

    def stmt_foreach_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        over, target, *_ = *self.exprs(parts_of(node)[:2]), ir.Unknown(row), ir.Unknown(row)
        return [ir.Loop(row, target, over, self.block(node, "body"))]

    def stmt_switch_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        cases = []
        for case in parts_of(node.child_by_field_name("body")):
            values = case.children_by_field_name("value")
            cases.append(Case(case, values, parts_of(case)[len(values) :]))
        return self.switch(self.field(node, "condition"), cases, falls_through=True)

    def stmt_try_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        catches = tuple(
            ir.Catch(self.row(c), None, text_of(c.child_by_field_name("name")) or None, self.block(c, "body"))
            for c in parts_of(node)
            if c.type == "catch_clause"
        )
        final = self.statements(parts_of(child_of_type(node, "finally_clause")))
        return [ir.Try(row, self.block(node, "body"), catches, (), final)]
