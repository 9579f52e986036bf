"""One small structured IR for every language.

A file is cut into units: functions, class headers and top-level statements. The IR holds no line number. A node
has a row, which indexes its unit's text, and that text has no comment, docstring or blank line. So a unit is equal
to itself wherever it moves and whatever is written around it. Only `Module.lines` knows where a row is in the file.

Simplified: `await` and parentheses vanish; `match` and `switch` become chains of `If`; `assert` becomes `If` and
`Raise`; `x += y` becomes `x = x + y`; `yield` becomes a `Return` that resumes; every loop is a `Loop`.
Anything else is `Unknown`, which keeps its operands so that data still flows through it.
"""

from __future__ import annotations

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import Struct


class UnitId(NamedTuple):
    path: str
    key: str


class Site(NamedTuple):
    """A line of code, named in a way that edits to other units do not change."""

    path: str
    key: str
    row: int

    @property
    def unit_id(self) -> UnitId:
        return UnitId(self.path, self.key)


# Nodes form trees, never cycles, so the collector need not track them.
class Node(Struct, frozen=True, gc=False, array_like=True, tag=True):
    row: int


class Const(Node, frozen=True):
    value: str | int | float | bool | None


class Name(Node, frozen=True):
    id: str
    original: str | None = None  # what was imported, or a parameter's usual name, if `id` is an alias for it


class Attribute(Node, frozen=True):
    value: Expr
    name: str


class Index(Node, frozen=True):
    value: Expr
    key: Expr


class Slice(Node, frozen=True):
    value: Expr
    lower: Expr | None
    upper: Expr | None
    step: Expr | None = None


class Keyword(Node, frozen=True):
    """A keyword argument; `name` is None for `**value`."""

    name: str | None
    value: Expr


FILLS = "&"  # the keyword whose value is the position of an argument that is passed by address


class Call(Node, frozen=True):
    callee: Expr
    args: tuple[Expr, ...] = ()
    keywords: tuple[Keyword, ...] = ()


class Spread(Node, frozen=True):
    value: Expr


class Concat(Node, frozen=True):
    """An interpolated string."""

    parts: tuple[Expr, ...]


class Binary(Node, frozen=True):
    """Arithmetic, comparison or logic, with Python's spelling of the operator in every language."""

    op: str
    left: Expr
    right: Expr


class Unary(Node, frozen=True):
    op: str
    operand: Expr


class Conditional(Node, frozen=True):
    test: Expr
    then: Expr
    otherwise: Expr


class Items(Node, frozen=True):
    """A list, tuple or set; as a target, unpacking."""

    items: tuple[Expr, ...]


class Entries(Node, frozen=True):
    """A dictionary or object; a None key spreads its value. As a target, destructuring."""

    entries: tuple[tuple[Expr | None, Expr], ...]


class Comprehension(Node, frozen=True):
    element: Expr
    loops: tuple[tuple[Expr, Expr], ...]  # (target, iterable)
    conditions: tuple[Expr, ...] = ()


class Bind(Node, frozen=True):
    """An assignment used as a value."""

    target: Expr
    value: Expr


class Parameter(Node, frozen=True):
    name: str
    kind: Literal["plain", "keyword", "rest", "keywords"] = "plain"
    default: Expr | None = None
    annotation: Expr | None = None
    decorators: tuple[Expr, ...] = ()


class Lambda(Node, frozen=True):
    """An anonymous function that stays inside its unit."""

    parameters: tuple[Parameter, ...]
    body: tuple[Stmt, ...]


class Nested(Node, frozen=True):
    """A function or class written as a value, which became the unit `key` of the same file."""

    key: str


class Unknown(Node, frozen=True):
    operands: tuple[Expr, ...] = ()


class Assign(Node, frozen=True):
    targets: tuple[Expr, ...]
    value: Expr | None  # None for a bare declaration
    annotation: Expr | None = None


class Evaluate(Node, frozen=True):
    value: Expr


class Return(Node, frozen=True):
    value: Expr | None
    resumes: bool = False


class Raise(Node, frozen=True):
    value: Expr | None


class If(Node, frozen=True):
    test: Expr
    then: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...] = ()


class Loop(Node, frozen=True):
    """Runs over the items of `over` when there is a target, and otherwise while `over` holds."""

    target: Expr | None
    over: Expr
    body: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...] = ()


class Jump(Node, frozen=True):
    kind: Literal["break", "continue"]


class Catch(Node, frozen=True):
    caught: Expr | None
    name: str | None
    body: tuple[Stmt, ...]


class Try(Node, frozen=True):
    body: tuple[Stmt, ...]
    catches: tuple[Catch, ...] = ()
    otherwise: tuple[Stmt, ...] = ()
    final: tuple[Stmt, ...] = ()


class With(Node, frozen=True):
    items: tuple[tuple[Expr, Expr | None], ...]  # (value, target)
    body: tuple[Stmt, ...]


class Import(Node, frozen=True):
    """Binds `alias` to `name` of `module`, or to the module itself when `name` is None.

    `module` is as written: `..models`, `./dao/user`. `name` is `*` for a star import. Python's `import a.b` has
    module `a.b` and no alias, and binds `a`.
    """

    module: str
    name: str | None
    alias: str | None


class Outer(Node, frozen=True):
    """Declares that `names` belong to an enclosing scope."""

    names: tuple[str, ...]


Expr = (
    Const | Name | Attribute | Index | Slice | Call | Spread | Concat | Binary | Unary | Conditional
    | Items | Entries | Comprehension | Bind | Lambda | Nested | Unknown
)  # fmt: skip
Stmt = Assign | Evaluate | Return | Raise | If | Loop | Jump | Try | With | Import | Outer

UnitKind = Literal["function", "class", "import", "statement", "template", "text"]
TOP_LEVEL = "<module>"


class Unit(Struct, frozen=True, gc=False, array_like=True):
    """A function, a class without its methods, a top-level statement, a template, or text that has no grammar.

    A named function or class inside it is a unit of its own, and is absent from `text` and `body`.
    """

    key: str  # unique in its file, and kept through edits to other units
    kind: UnitKind
    symbol: str  # what findings are reported under: `Cart.total`, or TOP_LEVEL
    parent: str | None  # the key of the enclosing unit
    binds: tuple[str, ...]  # the names it defines in the enclosing scope
    text: tuple[str, ...]
    digest: str  # of key and text
    body: tuple[Stmt, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    decorators: tuple[Expr, ...] = ()
    bases: tuple[Expr, ...] = ()
    returns: Expr | None = None
    signature_rows: int = 0  # how many rows the decorators and the signature take
    aliases: tuple[tuple[str, str], ...] = ()  # each alias that it uses, with what it stands for
    is_member: bool = False  # it is put on a prototype or on the receiver, which makes it a method outside any class


class Suppression(Struct, frozen=True, array_like=True):
    """A `flawdash: ignore` comment, for the line of code that it is on or stands above."""

    line: int
    cwes: tuple[int, ...]  # empty for any
    reason: str  # empty if the comment is malformed: it suppresses nothing, and is reported


class Module(Struct, frozen=True, array_like=True):
    path: str
    language: str
    units: tuple[Unit, ...]  # in file order, a parent before its children
    lines: dict[str, tuple[int, ...]]  # unit key -> the line of each row
    line_count: int
    suppressions: tuple[Suppression, ...] = ()
    syntax_errors: tuple[int, ...] = ()  # lines

    @property
    def is_text(self) -> bool:
        """Whether its language has no grammar here."""
        return bool(self.units) and self.units[0].kind == "text"


# What each sort of node holds beside its row. A leaf holds no node.
_LEAVES = (Const, Name, Nested, Jump, Import, Outer)
_PARTS = {
    kind: None if kind in _LEAVES else attrgetter(*(name for name in kind.__struct_fields__[1:] if name != "name"))
    for kind in Node.__subclasses__()
} | {Node: None}


def walk(*roots: Node | tuple[object, ...] | None) -> Iterator[Node]:
    """Yield every node under `roots`, parents first, in source order."""
    stack: list[Any] = [roots]
    while stack:
        item = stack.pop()
        kind = type(item)
        if kind is tuple:
            stack += item[::-1]
        elif kind in _PARTS:
            yield item
            if parts := _PARTS[kind]:
                stack.append(parts(item))


def dotted_name(expr: Expr | None) -> str | None:
    """`a.b.c` for a chain of attributes on a name, else None."""
    suffix = ""
    while isinstance(expr, Attribute):
        suffix = f".{expr.name}{suffix}"
        expr = expr.value
    return (expr.original or expr.id) + suffix if isinstance(expr, Name) else None
