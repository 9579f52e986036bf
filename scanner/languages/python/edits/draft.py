"""A sample's file as a syntax tree that a mutation may change. It is parsed and printed, never run."""

import ast
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count

from scanner.program.edits import Original

Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass
class Draft:
    original: Original
    tree: ast.Module
    function: Function
    around: tuple[Function | ast.ClassDef, ...]  # outermost first
    other_files: dict[str, ast.Module] = field(default_factory=dict)
    helper: tuple[str, str] | None = None  # path and name

    @property
    def siblings(self) -> list[ast.stmt]:
        return (self.around[-1] if self.around else self.tree).body

    def fresh_names(self, stem: str) -> Iterator[str]:
        return (name for number in count(1) if (name := f"{stem}_{number}") not in self.original.source)

    def add_at_top_level(self, *statements: ast.stmt) -> None:
        """Just above the top-level statement that holds the function."""
        holder = next(i for i, top in enumerate(self.tree.body) if any(n is self.function for n in ast.walk(top)))
        self.tree.body[holder:holder] = statements

    def rewrite(self, change: Callable[[ast.expr], ast.expr | None]) -> int:
        """Replace each outermost expression of the body for which `change` gives another, and count them."""
        rewriter = _Rewriter(change)
        self.function.body = [rewriter.visit(statement) for statement in self.function.body]
        return rewriter.changes

    def files(self) -> dict[str, str]:
        trees = {self.original.path: self.tree, **self.other_files}
        return {path: ast.unparse(ast.fix_missing_locations(tree)) + "\n" for path, tree in trees.items()}


class _Rewriter(ast.NodeTransformer):
    def __init__(self, change: Callable[[ast.expr], ast.expr | None]) -> None:
        self._change = change
        self.changes = 0

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.expr) and (changed := self._change(node)):
            self.changes += 1
            return changed
        return super().generic_visit(node)


def open_draft(original: Original) -> Draft | None:
    """For a whole-file sample, the function with the most code of its own stands for the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(original.source)
    except (SyntaxError, ValueError, MemoryError):
        return None
    functions = list(_functions(tree, ()))
    if original.symbol is None:
        outer = {id(holder) for _, around in functions for holder in around}
        leaves = [found for found in functions if id(found[0]) not in outer]
        functions = sorted(leaves, key=lambda found: sum(1 for _ in ast.walk(found[0])))[-1:]
    else:
        functions = [
            (f, around) for f, around in functions if ".".join(d.name for d in (*around, f)) == original.symbol
        ]
    return Draft(original, tree, *functions[0]) if len(functions) == 1 else None


def _functions(
    node: ast.AST, around: tuple[Function | ast.ClassDef, ...]
) -> Iterator[tuple[Function, tuple[Function | ast.ClassDef, ...]]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield child, around
        if not isinstance(child, ast.expr):
            yield from _functions(child, (*around, child) if isinstance(child, Function | ast.ClassDef) else around)


def names_in(*nodes: ast.AST) -> list[str]:
    return list(dict.fromkeys(n.id for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name)))


def assigned_in(*nodes: ast.AST) -> list[str]:
    names = (n for node in nodes for n in ast.walk(node) if isinstance(n, ast.Name))
    return list(dict.fromkeys(name.id for name in names if not isinstance(name.ctx, ast.Load)))


def declared_in(node: ast.AST) -> set[str]:
    """Names that are bound by anything but assignment: parameters, imports, definitions, `except`, `case`, `global`."""
    declared: set[str] = set()
    for inner in ast.walk(node):
        if isinstance(inner, ast.alias):
            declared.add(imported_name(inner))
        elif isinstance(inner, ast.arg):
            declared.add(inner.arg)
        elif isinstance(inner, ast.Global | ast.Nonlocal):
            declared.update(inner.names)
        elif inner is not node and isinstance(name := getattr(inner, "name", getattr(inner, "rest", None)), str):
            declared.add(name)
    return declared


def imported_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def parsed(code: str) -> ast.stmt:
    return ast.parse(code).body[0]


def expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body
