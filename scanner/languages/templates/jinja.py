"""Jinja and Django templates, their relatives Nunjucks, Swig and Twig, and plain HTML."""

import re

from scanner.languages.lowering import Block
from scanner.languages.templates.body import INCLUDE, OUTPUT, RAW, SCRIPT, TemplateBody, pseudo_call
from scanner.languages.templates.jinja_expressions import ESCAPED, JinjaExpressions, is_call_of
from scanner.languages.templates.page import Delimiter, Page, Tag
from scanner.model import ir

DELIMITERS = (
    Delimiter("comment", rb"\{%-?\s*+comment\b", rb"\{%-?\s*+endcomment\s*+-?%\}"),
    Delimiter("literal", rb"\{%-?\s*+(?:raw(?=\s*+-?%)|verbatim\b)", rb"\{%-?\s*+end(?:raw|verbatim)\s*+-?%\}"),
    Delimiter("comment", rb"\{#", rb"#\}"),
    Delimiter("statement", rb"\{%[-+]?", rb"[-+]?%\}"),
    Delimiter("output", rb"\{\{[-+]?", rb"-?\}\}"),
)

_TAGS_OF_THE_ENGINE = frozenset(
    {"block", "load", "url", "static", "trans", "translate", "csrf_token", "empty", "plural", "now", "filter", "call",
     "spaceless", "regroup", "ifchanged", "widthratio", "compress", "cache", "do", "break", "continue"}
)  # fmt: skip
_PART_OF_A_PAGE = re.compile(r"</?[a-zA-Z]|\{%-?\s*+extends\b")


def lower(path: str, text: str) -> ir.Module:
    is_plain = "mail" in path.lower() and not _PART_OF_A_PAGE.search(text)
    return Page(text, DELIMITERS).module(path, lambda page: _Jinja(page, is_plain_mail=is_plain).lower())


class _Jinja:
    def __init__(self, page: Page, *, is_plain_mail: bool) -> None:
        self._page = page
        self._is_plain_mail = is_plain_mail  # where escaping must be off, or an apostrophe would be spoilt
        self._body = TemplateBody()
        self._autoescape: list[bool] = []

    def lower(self) -> Block:
        for tag in self._page.tags:
            row = self._page.row(tag.start)
            tokens = JinjaExpressions(tag.code, row)
            if tag.kind == "output" and tag.code.startswith("!"):  # Bottle's
                self._output(tag, row, pseudo_call(RAW, row, JinjaExpressions(tag.code[1:], row).expression()))
            elif tag.kind == "output":
                self._output(tag, row, tokens.expression())
            else:
                self._statement(tag, row, tokens.take(), tokens)
        return self._body.finish()

    def _output(self, tag: Tag, row: int, value: ir.Expr) -> None:
        name = self._page.output_name(tag.start)
        if is_call_of(value, RAW):
            self._body.add(ir.Evaluate(row, value))
        elif isinstance(value, ir.Call) and is_call_of(value, ESCAPED):
            if name == SCRIPT:
                self._body.add(ir.Evaluate(row, pseudo_call(SCRIPT, row, *value.args)))
        elif not isinstance(value, ir.Const) and value != ir.Unknown(row):
            if self._autoescape and not self._autoescape[-1]:
                name = RAW
            escaped = self._autoescape and name == OUTPUT
            self._body.add(ir.Evaluate(row, value if escaped else pseudo_call(name, row, value)))

    def _statement(self, tag: Tag, row: int, word: str, tokens: JinjaExpressions) -> None:
        body = self._body
        match word:
            case "if":
                body.open_if(word, row, tokens.expression())
            case "elif" | "elseif":
                body.otherwise(row, tokens.expression())
            case "else":
                body.otherwise(row)
            case "for":
                body.open_loop(word, row, _target(tokens, row, until="in"), tokens.condition())
            case "set":
                target = _target(tokens, row, until="=")
                body.add(ir.Assign(row, (target,), tokens.expression()))
            case "with" | "blocktrans" | "blocktranslate":
                body.add(*_bindings(tokens, row))
            case "macro":
                self._macro(row, tokens)
            case "include" | "extends" | "import" | "from":
                name, (args, keywords) = tokens.operand(), tokens.arguments()
                keywords += tuple(ir.Keyword(row, None, arg) for arg in args if isinstance(arg, ir.Entries))
                body.add(ir.Evaluate(row, ir.Call(row, ir.Name(row, INCLUDE), (name,), keywords)))
            case "autoescape":
                self._autoescape.append(self._is_plain_mail or tokens.take().lower() not in ("off", "false", "none"))
            case "raw":  # Tornado's
                body.add(ir.Evaluate(row, pseudo_call(RAW, row, tokens.expression())))
            case "endautoescape":
                del self._autoescape[-1:]
            case "firstof" | "cycle" | "print":
                for value in tokens.arguments()[0]:
                    self._output(tag, row, value)
            case _ if word.startswith("end"):
                body.close(word.removeprefix("end"))
            case _ if word.isidentifier() and word not in _TAGS_OF_THE_ENGINE:  # called as a filter is
                args, keywords = tokens.arguments()
                body.add(ir.Evaluate(row, ir.Call(row, ir.Name(row, f"|{word}"), args, keywords)))

    def _macro(self, row: int, tokens: JinjaExpressions) -> None:
        name = ir.Name(row, tokens.take())
        args, keywords = tokens.arguments(")") if tokens.accept("(") else ((), ())
        parameters = (
            *(ir.Parameter(row, arg.id) for arg in args if isinstance(arg, ir.Name)),
            *(ir.Parameter(row, keyword.name or "_", default=keyword.value) for keyword in keywords),
        )
        self._body.open("macro", row, lambda body: (ir.Assign(row, (name,), ir.Lambda(row, parameters, body)),))


def _target(tokens: JinjaExpressions, row: int, until: str) -> ir.Expr:
    names = []
    while tokens.peek() and not tokens.accept(until):
        if (token := tokens.take()).isidentifier():
            names.append(ir.Name(row, token))
    return names[0] if len(names) == 1 else ir.Items(row, tuple(names))


def _bindings(tokens: JinjaExpressions, row: int) -> list[ir.Stmt]:
    """`with a=b` and the older `with b as a`."""
    args, keywords = tokens.arguments()
    bindings: list[ir.Stmt] = [ir.Assign(row, (ir.Name(row, each.name or "_"),), each.value) for each in keywords]
    for value, word, target in zip(args, args[1:], args[2:], strict=False):
        if word == ir.Name(row, "as"):
            bindings.append(ir.Assign(row, (target,), value))
    return bindings
