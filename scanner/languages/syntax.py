"""Tree-sitter: grammars loaded on first use, and the few things that every lowering asks of a tree."""

import re
from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name

from tree_sitter import Language, Parser, Query
from tree_sitter import Node as Syntax

__all__ = ["Syntax", "child_of_type", "error_lines", "grammar", "nodes_at", "parse", "parts_of", "query", "text_of"]

_MAX_ERROR_LINES = 20


@cache
def grammar(name: str) -> Language:
    """By `package:function`."""
    return Language(resolve_name(name)())


def parse(name: str, data: bytes) -> Syntax:
    # A parser is cheap, and sharing one between threads is not safe.
    return Parser(grammar(name)).parse(data).root_node


@cache
def query(name: str, patterns: str) -> Query:
    return Query(grammar(name), patterns)


def child_of_type(node: Syntax | None, *types: str) -> Syntax | None:
    return next((child for child in node.children if child.type in types), None) if node else None


def text_of(node: Syntax | None) -> str:
    return (node.text or b"").decode("utf-8", "replace") if node is not None else ""


def parts_of(node: Syntax | None) -> list[Syntax]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra or child.is_error] if node else []


def nodes_at(root: Syntax, data: bytes, marker: re.Pattern[bytes]) -> Iterator[Syntax]:
    """The leaves in which `marker` matches. For rare tokens this is far cheaper than a query over the whole tree."""
    position = 0
    while match := marker.search(data, position):
        position = match.end()
        node = root.descendant_for_byte_range(match.start(), match.start() + 1)
        if node is not None and not node.child_count:
            position = max(position, node.end_byte)
            yield node


def error_lines(root: Syntax) -> tuple[int, ...]:
    lines: set[int] = set()
    stack = [root] if root.has_error else []
    while stack and len(lines) < _MAX_ERROR_LINES:
        node = stack.pop()
        broken = [child for child in node.children if child.has_error or child.is_error]
        if node.is_error or not broken:
            lines.add(node.start_point[0] + 1)
        else:
            stack.extend(reversed(broken))
    return tuple(sorted(lines))
