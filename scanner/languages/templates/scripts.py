"""JavaScript inside a template. It is laid out on the template's own lines, so that its rows are right."""

from collections.abc import Iterable

from scanner.languages.javascript.lowering.parsing import JAVASCRIPT, parse_script
from scanner.languages.javascript.lowering.statements import JavaScriptLowering
from scanner.languages.lowering import Block
from scanner.languages.syntax import Syntax, text_of
from scanner.languages.templates.body import INCLUDE, OUTPUT, RAW, SCRIPT
from scanner.model import ir

# How the pseudo-calls are spelled in the JavaScript that a template is translated to.
SPELLINGS = {RAW: "$$raw", OUTPUT: "$$output", SCRIPT: "$$script", INCLUDE: "include"}
_MEANINGS = {spelling: name for name, spelling in SPELLINGS.items()}
_WRAPPING_LEVELS = 3


class _TemplateScript(JavaScriptLowering):
    def expr_identifier(self, node: Syntax, row: int) -> ir.Expr:
        name = text_of(node)
        return ir.Name(row, _MEANINGS.get(name, name))

    def expr_member_expression(self, node: Syntax, row: int) -> ir.Expr:
        member = super().expr_member_expression(node, row)
        is_context = isinstance(member, ir.Attribute) and ir.dotted_name(member.value) == "locals"
        return ir.Name(row, member.name) if is_context and isinstance(member, ir.Attribute) else member

    def expr_call_expression(self, node: Syntax, row: int) -> ir.Expr:
        match call := super().expr_call_expression(node, row):
            case ir.Call(callee=ir.Name(id=name), args=(template, *context)) if name == INCLUDE:
                return ir.Call(row, call.callee, (template,), tuple(ir.Keyword(row, None, part) for part in context))
            case ir.Call(callee=ir.Name(id=name), args=(ir.Call(callee=ir.Name(id=inner)) as included,)):
                return included if (name, inner) == (RAW, INCLUDE) else call
        return call


def lower_script(pieces: Iterable[tuple[int, str]], rows: dict[int, int]) -> Block:
    """Each piece of code comes with the line, from 0, that it starts on."""
    program, line = [], 0
    for start, code in pieces:
        program.append("\n" * (start - line) + code)
        line = max(line, start) + code.count("\n")
    lowering = _TemplateScript(rows, {})
    lowering.descend(_WRAPPING_LEVELS)
    _, root = parse_script(JAVASCRIPT, "".join(program).encode())
    return lowering.whole(tuple(lowering.stmt(root)), is_function=False)


def lower_page_script(line: int, code: str, rows: dict[int, int]) -> Block:
    """A function that is called above its declaration is declared at the top too."""
    body = lower_script([(line, code)], rows)
    called: set[str | None] = set()
    hoisted = []
    for statement in body:
        match statement:
            case ir.Assign(targets=(ir.Name(id=name),), value=ir.Lambda()) if name in called:
                hoisted.append(statement)
        called.update(ir.dotted_name(node.callee) for node in ir.walk(statement) if isinstance(node, ir.Call))
    return (*hoisted, *body)
