"""Parsing JavaScript and TypeScript around the grammars' weak spots."""

from scanner.languages.respelling import Respelling, parse_respelt
from scanner.languages.syntax import Syntax

JAVASCRIPT = "tree_sitter_javascript:language"
TYPESCRIPT = "tree_sitter_typescript:language_typescript"
TSX = "tree_sitter_typescript:language_tsx"
_MEMBERS = "interface_body object_type class_body"
_RESPELLINGS = (
    Respelling(rb"(&)(?!#?\w+;)", 'jsx_text "jsx_attribute', b"|"),
    Respelling(rb"\bexport\s+(type)\s*\*", "export_statement"),
    Respelling(rb"\bimport\s+(defer|source)\s+(?!from\b)[*\w]", "import_statement"),
    Respelling(rb"""\bfrom\s*["'][^"'\n]*["'][ \t]*((?:with|assert)\s*\{[^{}]*\})""", "program export_statement"),
    Respelling(rb"(?:^|[<,/])[ \t]*+(in +out|in|out) +\w", "type_parameters"),
    Respelling(rb"\bstatic\s+(accessor)\s+[#\w]", "public_field_definition"),
    Respelling(rb"\bkeyof\s+(readonly)\b", "index_type_query"),
    Respelling(rb"""(?:\btypeof\s+|[=:<|,]\s*(?=[^)\n]*\)\.[A-Z]))(import\([^()\n]*\))""", "identifier", b"_"),
    Respelling(rb"^[ \t]*(abstract|in|instanceof)(?:_\w+|\d\w*)?\??:", "property_identifier", b"_"),
    Respelling(rb"(<(?<=\w<)(?:[^<>`]|<[^<>`]*+>){1,2000}+>)`", "call_expression", misread_as="binary_expression"),
    Respelling(rb"[{(,=]\s*+(::)this\b", "jsx_expression arguments assignment_expression"),  # Babel's bind operator
    Respelling(rb"[^\s;,{]\n[ \t]*([ \t])<\w[^\n]*>\(", _MEMBERS, b";"),
)


def parse_script(grammar: str, data: bytes) -> tuple[str, Syntax]:
    """With the grammar that was used."""
    root = parse_respelt(grammar, data, _RESPELLINGS)
    if root.has_error and grammar != TSX and not (typed := parse_respelt(TSX, data, _RESPELLINGS)).has_error:
        return TSX, typed  # annotated for Flow, or a component's script with JSX
    return grammar, root
