"""Java. Annotations are decorators, and a declared type is an annotation."""

from collections.abc import Iterable, Mapping
from functools import partial

from scanner.languages.braces import BraceLowering, Case
from scanner.languages.lowering import Block, Lowering
from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, child_of_type, parse, parts_of, text_of
from scanner.languages.units import Lowered, Outline, build_module, by_node, landmarks
from scanner.model import ir

_GRAMMAR = "tree_sitter_java:language"
_LANDMARKS = """
[(line_comment) (block_comment)] @comment
(multiline_string_fragment) @string
[(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)
 (annotation_type_declaration)] @definition
[(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @definition
"""


def lower(path: str, text: str) -> ir.Module:
    source = SourceText(text)
    root = parse(_GRAMMAR, source.data)
    outlines = list(map(_outline, landmarks(_GRAMMAR, root, source, _LANDMARKS)))
    units = by_node(outlines)
    outlines += [Outline("statement", node, node) for node in parts_of(root) if node.id not in units]
    return build_module(path, "java", source, root, outlines, partial(_lower_unit, units), _spell_import)


def _outline(node: Syntax) -> Outline:
    kind: ir.UnitKind = "function" if "method" in node.type or "constructor" in node.type else "class"
    name = text_of(node.child_by_field_name("name")) or "<unnamed>"
    return Outline(kind, node, node, name, ("constructor" if "constructor" in node.type else name,))


def _lower_unit(units: Mapping[int, Outline], outline: Outline, rows: dict[int, int]) -> Lowered:
    lowering, node = _Java(rows, units), outline.node
    if not outline.name:
        return Lowered(tuple(lowering.stmt(node)))
    listed = (child_of_type(part, "type_list") or part for part in node.children if part.type in _HERITAGE)
    return Lowered(
        body=lowering.block(node, "body"),
        parameters=lowering.parameters(node.child_by_field_name("parameters")),
        decorators=lowering.annotations(node),
        bases=lowering.exprs(base for part in listed for base in parts_of(part)),
        returns=lowering.optional(node, "type"),
        signature_rows=lowering.row(node.child_by_field_name("body") or node.children[-1]) + 1,
    )


_HERITAGE = ("superclass", "super_interfaces", "extends_interfaces")


def _spell_import(statement: ir.Import, written: Syntax) -> str:
    return f"import {'static ' if child_of_type(written, 'static') else ''}{statement.module}.{statement.name};"


class _Java(BraceLowering):
    expr_identifier = expr_type_identifier = expr_this = expr_super = Lowering.name
    expr_integral_type = expr_floating_point_type = expr_boolean_type = expr_void_type = Lowering.name
    expr_decimal_integer_literal = expr_hex_integer_literal = expr_decimal_floating_point_literal = Lowering.number
    expr_string_literal = expr_character_literal = BraceLowering.quoted
    expr_null_literal = Lowering.null
    expr_array_initializer = expr_element_value_array_initializer = Lowering.items
    expr_generic_type = expr_class_literal = expr_marker_annotation = Lowering.inner
    stmt_block = stmt_constructor_body = stmt_class_body = stmt_interface_body = Lowering.sequence
    stmt_enum_body = stmt_enum_body_declarations = stmt_static_initializer = Lowering.sequence
    stmt_finally_clause = stmt_synchronized_statement = Lowering.sequence
    stmt_package_declaration = stmt_module_declaration = stmt_annotation_type_body = Lowering.nothing

    def annotations(self, node: Syntax) -> tuple[ir.Expr, ...]:
        return self.exprs(parts_of(child_of_type(node, "modifiers")))

    def parameters(self, node: Syntax | None) -> tuple[ir.Parameter, ...]:
        lowered = []
        for each in [node] if node and node.type == "identifier" else parts_of(node):
            rest = child_of_type(each, "variable_declarator")
            name = text_of((rest or each).child_by_field_name("name") or each)
            annotation, marks = self.optional(each, "type"), self.annotations(each)
            lowered.append(ir.Parameter(self.row(each), name, "rest" if rest else "plain", None, annotation, marks))
        return tuple(lowered)

    def expr_annotation(self, node: Syntax, row: int) -> ir.Expr:
        arguments = parts_of(node.child_by_field_name("arguments"))
        pairs = [each for each in arguments if each.type == "element_value_pair"]
        keywords = tuple(ir.Keyword(row, text_of(pair.children[0]), self.field(pair, "value")) for pair in pairs)
        return ir.Call(row, self.field(node, "name"), () if pairs else self.exprs(arguments), keywords)

    def expr_field_access(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Attribute(row, self.inner(node, row), text_of(node.children[-1]))

    expr_scoped_identifier = expr_scoped_type_identifier = expr_method_reference = expr_field_access

    def expr_array_access(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Index(row, self.field(node, "array"), self.field(node, "index"))

    def expr_cast_expression(self, node: Syntax, row: int) -> ir.Expr:
        return self.field(node, "value")

    def expr_method_invocation(self, node: Syntax, row: int) -> ir.Expr:
        self.descend(1)
        owner, name = self.optional(node, "object"), text_of(node.child_by_field_name("name"))
        self.depth -= 1
        return ir.Call(row, ir.Attribute(row, owner, name) if owner else ir.Name(row, name), self._arguments(node))

    def expr_object_creation_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Call(row, self.field(node, "type"), self._arguments(node))

    def expr_explicit_constructor_invocation(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Call(row, self.field(node, "constructor"), self._arguments(node))

    def _arguments(self, node: Syntax) -> tuple[ir.Expr, ...]:
        return self.exprs(parts_of(node.child_by_field_name("arguments")))

    def expr_lambda_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Lambda(row, self.parameters(node.child_by_field_name("parameters")), self.block(node, "body"))

    def expr_switch_expression(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Call(row, ir.Lambda(row, (), self.stmt_switch_expression(node, row)))

    def stmt_switch_expression(self, node: Syntax, row: int) -> Block:
        cases, groups = [], parts_of(node.child_by_field_name("body"))
        for group in groups:
            labels = [part for part in parts_of(group) if part.type == "switch_label"]
            values = [value for label in labels for value in parts_of(label)]
            cases.append(Case(group, values, parts_of(group)[len(labels) :]))
        falls_through = all(group.type != "switch_rule" for group in groups)
        return self.switch(self.field(node, "condition"), cases, falls_through=falls_through)

    def stmt_import_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        module, _, name = "".join(".".join(map(text_of, parts_of(node))).split()).rpartition(".")
        return [ir.Import(row, module, name, None if name == "*" else name)]

    def stmt_local_variable_declaration(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        declared = self.optional(node, "type")
        return [
            ir.Assign(self.row(each), (self.field(each, "name"),), self.optional(each, "value"), declared)
            for each in node.children_by_field_name("declarator") or [node]
        ]

    stmt_field_declaration = stmt_constant_declaration = stmt_local_variable_declaration
    stmt_resource = stmt_enum_constant = stmt_local_variable_declaration

    def stmt_for_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        return self.counting_loop(node, self.block(node, "body"), "init", "update")

    def stmt_enhanced_for_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        target = self.field(node, "name")
        declaration = ir.Assign(row, (target,), None, self.optional(node, "type"))
        return [declaration, ir.Loop(row, target, self.field(node, "value"), self.block(node, "body"))]

    def stmt_try_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        catches = []
        for clause in (part for part in node.children if part.type == "catch_clause"):
            caught = child_of_type(clause, "catch_formal_parameter") or clause
            name = text_of(caught.child_by_field_name("name")) or None
            catches.append(ir.Catch(self.row(clause), None, name, self.block(clause, "body")))
        body = self.statements(parts_of(node.child_by_field_name("resources"))) + self.block(node, "body")
        return [ir.Try(row, body, tuple(catches), (), self.statements(parts_of(child_of_type(node, "finally_clause"))))]

    stmt_try_with_resources_statement = stmt_try_statement
