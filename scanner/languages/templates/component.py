"""Single-file components of Vue and Svelte: their scripts, followed by each value that they show as HTML."""

import re
from collections.abc import Iterable, Iterator

from scanner.languages.javascript.lowering.parsing import TYPESCRIPT, parse_script
from scanner.languages.javascript.lowering.statements import JavaScriptLowering
from scanner.languages.lowering import Block
from scanner.languages.source_text import Excerpt
from scanner.languages.syntax import Syntax, error_lines, parts_of, text_of
from scanner.languages.templates.body import PAGE_SCRIPT, pseudo_call
from scanner.languages.templates.page import Delimiter, Page
from scanner.languages.units import landmarks, whole_file_module
from scanner.model import ir
from scanner.sources.file_types import extension_of

_BALANCED = rb"(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+"
_DELIMITERS = (
    Delimiter("raw", rb'v-html="', rb'"'),
    Delimiter("raw", rb"v-html='", rb"'"),
    Delimiter("raw", rb"\{@html\s", rb"(?<=\{@html\s)(?:%s|[^}]*+)\}" % _BALANCED),
)
_SHOWS = b";$raw("  # no longer than any delimiter
_HOLDS = frozenset({"ref", "shallowRef", "reactive", "$state", "$derived"})
_WRAPPING_LEVELS = 4


def lower(path: str, text: str) -> ir.Module:
    page = Page(text, _DELIMITERS)
    grammar, root = parse_script(TYPESCRIPT, _code_of(page))
    page.source.broken_lines += error_lines(root)
    landmarks(grammar, root, page.source, "(comment) @comment (template_string) @string")

    def body_of(excerpt: Excerpt) -> Block:
        rows = {line - 1: row for row, line in enumerate(excerpt.lines)}
        lowering = _ComponentScript(rows, "v-html" if extension_of(path) == "vue" else "@html")
        lowering.descend(_WRAPPING_LEVELS)
        ordered = sorted(parts_of(root), key=lambda node: text_of(node).startswith("$raw"))
        statements = lowering.statements(ordered)
        declared = tuple(ir.Assign(0, (ir.Name(0, name),), None) for name in sorted(lowering.members))
        return (ir.Evaluate(0, pseudo_call(PAGE_SCRIPT, 0, ir.Lambda(0, (), (*declared, *statements)))),)

    return whole_file_module(path, "template", page.source, "template", body_of)


def _code_of(page: Page) -> bytes:
    """The file with its markup blanked, so that all code stays where it is."""
    data = page.source.data
    code = bytearray(re.sub(rb"[^\n]", b" ", data))
    for tag in page.tags:
        start = tag.start + (len(b"{@html ") if data[tag.start] == ord("{") else len(b'v-html="'))
        start -= data[start - 1] == ord("\n")  # which must stay
        code[start - len(_SHOWS) : tag.end] = _SHOWS + data[start : tag.end - 1] + b")"
    for start, end in page.markup.comments:
        code[start:end] = re.sub(rb"[^\n]", b" ", data[start:end])
    for start, end in page.markup.scripts:
        code[start - 1 : end] = b";" + data[start:end]
    return bytes(code)


class _ComponentScript(JavaScriptLowering):
    """The markup knows `this.title` and `title.value` as `title`, so each of them becomes that variable."""

    def __init__(self, rows: dict[int, int], directive: str) -> None:
        super().__init__(rows, {})
        self.members: set[str] = set()
        self._directive = directive
        self._references: set[str] = set()

    def expr_identifier(self, node: Syntax, row: int) -> ir.Expr:
        return ir.Name(row, self._directive if text_of(node) == "$raw" else text_of(node))

    def expr_member_expression(self, node: Syntax, row: int) -> ir.Expr:
        match member := super().expr_member_expression(node, row):
            case ir.Attribute(value=ir.Name(id="this"), name=name):
                self.members |= set() if name.startswith("$") else {name}
                return ir.Name(row, name)
            case ir.Attribute(value=ir.Name(id=name) as reference, name="value") if name in self._references:
                return reference
        return member

    def expr_call_expression(self, node: Syntax, row: int) -> ir.Expr:
        match call := super().expr_call_expression(node, row):
            case ir.Call(callee=ir.Name(id=name), args=(given,)) if name in _HOLDS or name == "computed":
                if node.parent is not None:
                    self._references.add(text_of(node.parent.child_by_field_name("name")))
                return ir.Call(row, given) if name == "computed" else given
            case ir.Call(callee=ir.Name(id="defineComponent"), args=(options,)):
                return options
        return call

    def stmt_export_statement(self, node: Syntax, row: int) -> Iterable[ir.Stmt]:
        match statements := list(super().stmt_export_statement(node, row)):
            case [ir.Assign(value=ir.Entries() as options)]:
                return list(_by_options(options))
        return statements


def _by_options(options: ir.Entries) -> Iterator[ir.Stmt]:
    """Vue's options as statements: the data, the methods, the hooks, and last what is computed from them."""
    named = {str(key.value): value for key, value in options.entries if isinstance(key, ir.Const)}
    data, methods, computed = (named.pop(name, None) for name in ("data", "methods", "computed"))
    last = data.body[-1] if isinstance(data, ir.Lambda) and data.body else None
    for group in (last.value if isinstance(last, ir.Return) else None, methods):
        yield from (ir.Assign(name.row, (name,), value) for name, value in _members(group))
    for name, _ in _members(methods):
        yield ir.Evaluate(name.row, ir.Call(name.row, name))
    for value in named.values():
        yield ir.Evaluate(value.row, ir.Call(value.row, value) if isinstance(value, ir.Lambda) else value)
    yield from (ir.Assign(name.row, (name,), ir.Call(value.row, value)) for name, value in _members(computed))


def _members(group: ir.Expr | None) -> Iterator[tuple[ir.Name, ir.Expr]]:
    for key, value in group.entries if isinstance(group, ir.Entries) else ():
        if isinstance(key, ir.Const):
            yield ir.Name(key.row, str(key.value)), value
