"""Expressions of Jinja and of the Django template language, with those of Nunjucks, Swig and Twig, in one parser."""

import re

from scanner.languages.lowering import number, operator_chain
from scanner.languages.templates.body import MAX_EXPRESSION_DEPTH, RAW, pseudo_call
from scanner.model import ir
from scanner.model.limits import too_deep

ESCAPED = "|escape"

_TOKEN = re.compile(r"""\"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|[\w$]+|[=!]==?|[<>]=|&&|\|\||\*\*|//|\S""", re.DOTALL)
_SPELLINGS = {"&&": "and", "||": "or", "!": "not", "===": "==", "!==": "!=", "~": "+"}
_PRECEDENCE = (
    ("or",),
    ("and",),
    ("==", "!=", "<", ">", "<=", ">=", "in", "not in", "is", "is not"),
    ("+", "-", "*", "/", "//", "%", "**"),
)
_COMPARISON = 2
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None}
_MARKS_SAFE = frozenset({"safe", "safeseq", "raw"})
_ESCAPES_HTML = frozenset({"e", "escape", "force_escape", "forceescape", "escapeseq", "urlize", "xmlattr"})
# What these give is harmless anywhere in a page, whatever they were given.
_NEUTRALISES = frozenset({
    "escapejs", "tojson", "json_script", "urlencode", "url_encode", "slugify", "int", "float", "round", "abs",
    "length", "count", "wordcount", "floatformat", "filesizeformat", "date", "time", "timesince", "timeuntil",
    "naturaltime", "yesno", "pluralize", "bleach", "sanitize", "clean", "nh3",
})  # fmt: skip


class JinjaExpressions:
    """Reads one tag's tokens from the left. What it does not understand becomes `Unknown`."""

    def __init__(self, text: str, row: int) -> None:
        self._tokens = [_SPELLINGS.get(token, token) for token in reversed(_TOKEN.findall(text))]
        self._row = row
        self._depth = 0

    def peek(self, ahead: int = 0) -> str:
        return self._tokens[-1 - ahead] if len(self._tokens) > ahead else ""

    def take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take())

    def expression(self) -> ir.Expr:
        self._descend(2)
        value = self.condition()
        if self.accept("if"):
            test = self.condition()
            otherwise = self.expression() if self.accept("else") else ir.Const(self._row, "")
            value = ir.Conditional(self._row, test, value, otherwise)
        self._depth -= 2
        return value

    def condition(self, level: int = 0) -> ir.Expr:
        if level == len(_PRECEDENCE):
            return self.operand()
        negated = False
        while level == _COMPARISON and self.accept("not"):
            negated = not negated
        depth = self._depth
        first = self.condition(level + 1)
        rest: list[tuple[str, ir.Expr]] = []
        while operator := self._operator(level):
            self._depth += len(rest) < 4
            rest.append((operator, self.condition(level + 1)))
        self._depth = depth
        flat = ir.Unknown(self._row, (first, *(operand for _, operand in rest)))
        value = operator_chain(self._row, first, rest) if len(rest) <= 4 else flat
        return ir.Unary(self._row, "not", value) if negated else value

    def _operator(self, level: int) -> str:
        if f"{self.peek()} {self.peek(1)}" in _PRECEDENCE[level]:
            return f"{self.take()} {self.take()}"
        return self.take() if self.peek() in _PRECEDENCE[level] else ""

    def operand(self, *, filters: bool = True) -> ir.Expr:
        row, depth = self._row, self._depth
        value = self._atom()
        while self.peek() in (".", "[", "(") or (filters and self.peek() == "|"):
            self._descend(1)
            match self.take():
                case "." if self.peek().isdigit():
                    value = ir.Index(row, value, number(self.take(), row))
                case ".":
                    value = ir.Attribute(row, value, self.take())
                case "[":
                    keys, _ = self.arguments("]")
                    value = ir.Index(row, value, keys[0]) if len(keys) == 1 else ir.Slice(row, value, None, None)
                case "(":
                    value = ir.Call(row, value, *self.arguments(")"))
                case _:
                    value = self._filtered(value)
        self._depth = depth
        return value

    def arguments(self, closing: str = "") -> tuple[tuple[ir.Expr, ...], tuple[ir.Keyword, ...]]:
        args, keywords = [], []
        while self.peek() and not self.accept(closing):
            if self.peek(1) == "=":
                name, _ = self.take(), self.take()
                keywords.append(ir.Keyword(self._row, name, self.expression()))
            elif not self.accept(",") and not self.accept(":"):
                args.append(self.expression())
        return tuple(args), tuple(keywords)

    def _atom(self) -> ir.Expr:
        row, token = self._row, self.take()
        if len(token) > 1 and token[0] in "\"'":
            return ir.Const(row, token[1:-1])
        if token in ("(", "["):
            items, _ = self.arguments(")" if token == "(" else "]")
            return items[0] if token == "(" and len(items) == 1 else ir.Items(row, items)
        if token == "{":
            items, _ = self.arguments("}")
            keys = (ir.Const(row, key.id) if isinstance(key, ir.Name) else key for key in items[::2])
            return ir.Entries(row, tuple(zip(keys, items[1::2], strict=False)))
        if token[:1].isdigit():
            return number(token, row)
        if token.lower() in _CONSTANTS:
            return ir.Const(row, _CONSTANTS[token.lower()])
        return ir.Name(row, token) if token.isidentifier() else ir.Unknown(row)

    def _filtered(self, value: ir.Expr) -> ir.Expr:
        row, name = self._row, self.take()
        args: tuple[ir.Expr, ...] = ()
        if self.accept(":"):
            args = (self.operand(filters=False),)
        elif self.accept("("):
            args, _ = self.arguments(")")
        if name in _NEUTRALISES:
            return ir.Unknown(row)
        if name in _ESCAPES_HTML or is_call_of(value, ESCAPED):
            return value if is_call_of(value, ESCAPED) else pseudo_call(ESCAPED, row, value)
        if name in _MARKS_SAFE:
            return value if isinstance(value, ir.Unknown) and not value.operands else pseudo_call(RAW, row, value)
        return pseudo_call(f"|{name}", row, value, *args)

    def _descend(self, levels: int) -> None:
        self._depth += levels
        if self._depth > MAX_EXPRESSION_DEPTH:
            raise too_deep()


def is_call_of(value: ir.Expr, name: str) -> bool:
    return isinstance(value, ir.Call) and isinstance(value.callee, ir.Name) and value.callee.id == name
