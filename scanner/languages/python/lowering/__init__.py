"""Python: finding a file's units, and lowering each."""

from scanner.languages.python.lowering.parsing import parse_python
from scanner.languages.python.lowering.statements import PythonLowering, is_docstring
from scanner.languages.source_text import SourceText
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.languages.units import Lowered, Outline, build_module
from scanner.model import ir

_DEFINITIONS: dict[str, ir.UnitKind] = {"function_definition": "function", "class_definition": "class"}
_HOLDS_STATEMENTS = frozenset({
    "block", "if_statement", "elif_clause", "else_clause", "for_statement", "while_statement", "try_statement",
    "except_clause", "finally_clause", "with_statement", "match_statement", "case_clause", "ERROR",
})  # fmt: skip


def lower(path: str, text: str) -> ir.Module:
    source = SourceText(text)
    root = parse_python(source)
    return build_module(path, "python", source, root, _outlines(root, source), _lower_unit, _spell_import)


def _outlines(root: Syntax, source: SourceText) -> list[Outline]:
    stack = parts_of(root)
    outlines = [Outline("statement", node, node) for node in stack if not node.type.endswith("_definition")]
    while stack:
        span = stack.pop()
        kind = span.type
        if kind in _HOLDS_STATEMENTS:
            stack += span.named_children
        elif kind == "expression_statement":
            if is_docstring(span):
                source.erase_docstring(span.start_byte, span.end_byte, span.start_point[0] + 1, span.end_point[0] + 1)
        elif kind.endswith("_definition"):
            node = span.child_by_field_name("definition") or span
            name = text_of(node.child_by_field_name("name")) or "<unnamed>"
            outlines.append(Outline(_DEFINITIONS[node.type], node, span, name, (name,)))
            stack += node.named_children
    return outlines


def _lower_unit(outline: Outline, rows: dict[int, int]) -> Lowered:
    lowering, node = PythonLowering(rows), outline.node
    if not outline.name:
        return Lowered(tuple(lowering.stmt(node)))
    bases = parts_of(node.child_by_field_name("superclasses"))
    children = node.children
    return Lowered(
        body=lowering.statements(child for child in children if child.type in ("block", "ERROR")),
        parameters=lowering.parameters(node.child_by_field_name("parameters")),
        decorators=lowering.exprs(child for child in outline.span.children if child.type == "decorator"),
        bases=lowering.exprs(base for base in bases if base.type != "keyword_argument"),
        returns=lowering.optional(node, "return_type"),
        signature_rows=lowering.row(next((child for child in children if child.type == ":"), node)) + 1,
    )


def _spell_import(statement: ir.Import, written: Syntax) -> str:
    alias = f" as {statement.alias}" if statement.alias not in (None, statement.name) else ""
    imported = f"from {statement.module} import {statement.name}" if statement.name else f"import {statement.module}"
    return imported + alias
