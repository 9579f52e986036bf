"""How trials edit JavaScript and TypeScript."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import ClassVar

from scanner.languages.brace_edits import BraceEdits, Draft, nodes_under
from scanner.languages.javascript.lowering import grammar_for, lower
from scanner.languages.javascript.lowering.parsing import parse_script
from scanner.languages.syntax import Syntax, parts_of, text_of
from scanner.model.ir import Module

_NEEDS_ITS_FUNCTION = frozenset({
    "await_expression", "yield_expression", "this", "super", "assignment_expression", "update_expression",
    "augmented_assignment_expression",
})  # fmt: skip


class JavaScriptEdits(BraceEdits):
    function = ("function {name}(size) {{\n  let total = 0;", "  total = total + size * {n};", "  return total;\n}")
    imports = tuple(
        f'const {{name}} = require("node:{module}");'
        for module in ("assert", "events", "perf_hooks", "readline", "timers", "util")
    )
    has_loose_statements = True

    functions = ("function_declaration", "function_expression", "arrow_function", "method_definition")
    declarations: ClassVar[Mapping[str, str]] = {"variable_declarator": "name"}
    swaps = (
        *(((327, 328), f"createHash({q}md5{q})", f"createHash({q}sha256{q})") for q in "'\""),
        ((295,), "rejectUnauthorized: false", "rejectUnauthorized: true"),
        ((611,), "noent: true", "noent: false"),
        ((614,), "secure: false", "secure: true"),
        ((1004,), "httpOnly: false", "httpOnly: true"),
    )
    request_read = r"\b(req|request)\.(?:query|body|params|cookies)\.\w++(?!\s*[(\[.]|\s*=[^=])"
    to_digits = "String(Number({}))"
    sanitisers: ClassVar[Mapping[int, str]] = {22: r"path\.basename", 79: r"escapeHtml|_\.escape|DOMPurify\.sanitize"}

    def read(self, path: str, source: str) -> tuple[Module, Syntax]:
        return lower(path, source), parse_script(grammar_for(path), source.encode())[1]

    def extract(self, draft: Draft, *, to_new_file: bool) -> None:
        """The labelled statement goes to a helper, which is passed the variables that it would no longer see."""
        row = draft.original.line - 1
        statements = (node for node in nodes_under(draft.body) if node.type == "expression_statement")
        labelled = [node for node in statements if node.start_point.row <= row <= node.end_point.row]
        if not labelled or any(node.type in _NEEDS_ITS_FUNCTION for node in nodes_under(labelled[-1])):
            return
        statement, tops = labelled[-1], parts_of(draft.root)
        used = _words(statement)
        if not used.keys().isdisjoint(("eval", "arguments")):
            return
        holder = next(top for top in tops if top.end_byte >= statement.end_byte)
        imports = [
            top for top in tops if _is_import(top) and not used.keys().isdisjoint(_words(top).keys() - {"require"})
        ]
        around = [top for top in tops if top not in imports] if to_new_file else [holder]
        visible = {name for top in around for name in _bound_around(top, statement)}
        name = next(draft.fresh_names("step"))
        call = f"{name}({', '.join(word for word in used if word in visible)})"
        helper = f"function {call} {{\n  {text_of(statement)}\n}}\n"
        draft.replace(statement, f"{call};")
        draft.helper = draft.original.path, name
        if not to_new_file:
            draft.insert_before(holder, f"{helper}\n")
            return
        original = PurePosixPath(draft.original.path)
        path = original.with_name(f"{original.stem}-steps{original.suffix}")
        is_module = any(top.type in ("import_statement", "export_statement") for top in tops)
        ending = f"export {{ {name} }};" if is_module else f"module.exports = {{ {name} }};"
        source = f'"./{path.name}"'
        loading = f"import {{ {name} }} from {source};" if is_module else f"const {{ {name} }} = require({source});"
        draft.insert_before(holder, f"{loading}\n")
        draft.other_files[str(path)] = "\n".join((*map(text_of, imports), helper, ending, ""))
        draft.helper = str(path), name


def _words(node: Syntax) -> dict[str, None]:
    variables = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
    return dict.fromkeys(text_of(each) for each in nodes_under(node) if each.type in variables)


def _is_import(top: Syntax) -> bool:
    declares = top.type.endswith("_declaration") and len(parts_of(top)) == 1
    value = parts_of(top)[0].child_by_field_name("value") if declares else None
    return top.type == "import_statement" or text_of(value).startswith("require(")


def _bound_around(top: Syntax, statement: Syntax) -> set[str]:
    """The names that are declared in `top`, in a scope that holds the statement."""
    names: set[str] = set()
    for node in nodes_under(top):
        bound, scope = None, node
        if node.type in ("variable_declarator", "function_declaration", "class_declaration"):
            bound = node.child_by_field_name("name")
            while scope.parent is not None and scope.type not in ("statement_block", "for_statement"):
                scope = scope.parent
        elif node.parent is not None and node in map(node.parent.child_by_field_name, ("parameters", "parameter")):
            bound, scope = node, node.parent
        elif node.type == "for_in_statement":
            bound = node.child_by_field_name("left")
        if bound is not None and scope.start_byte <= statement.start_byte < scope.end_byte:
            names.update(_words(bound))
    return names


EDITS = JavaScriptEdits()
