"""Works out operations on constants, within sizes that hostile code cannot blow up."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from scanner.dataflow.text import LONGEST_CONSTANT
from scanner.dataflow.values import Value, constant, sequence

_LARGEST_NUMBER = 2**64
_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor,
}  # fmt: skip
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "is": operator.eq, "is not": operator.ne, "in": lambda a, b: a in b, "not in": lambda a, b: a not in b,
}  # fmt: skip
_TEXT_METHODS = {
    name: name for name in ("lower", "upper", "strip", "lstrip", "rstrip", "startswith", "endswith", "find", "split")
} | {"toLowerCase": "lower", "toUpperCase": "upper", "trim": "strip", "startsWith": "startswith", "indexOf": "find"}

COMPARISONS = frozenset(_COMPARISONS)


def folded_operation(op: str, left: Value, right: Value) -> Value | None:
    if not left.is_constant:
        return None
    if op in ("in", "not in") and right.whole and right.items and all(item.is_constant for item in right.items):
        return _result(_COMPARISONS[op], left.constant, [item.constant for item in right.items])
    if not right.is_constant:
        return None
    if op in _COMPARISONS:
        return _result(_COMPARISONS[op], left.constant, right.constant)
    numbers = left.text is None and right.text is None
    return _result(_ARITHMETIC[op], left.constant, right.constant) if numbers and op in _ARITHMETIC else None


def folded_method(text: str, method: str, arguments: Sequence[Value]) -> Value | None:
    if method in ("encode", "decode"):
        return constant(text)
    if method not in _TEXT_METHODS or not all(argument.is_constant for argument in arguments):
        return None
    return _result(getattr(text, _TEXT_METHODS[method]), *(argument.constant for argument in arguments))


def folded_index(text: str, index: Value) -> Value | None:
    return _result(operator.getitem, text, index.constant) if index.is_constant else None


def folded_slice(value: Value, bounds: Sequence[Value]) -> Value | None:
    numbers = [bound.constant for bound in bounds]
    if not all(b.is_constant and isinstance(b.constant, int | None) for b in bounds) or numbers[2] == 0:
        return None
    cut = slice(*(number if isinstance(number, int) else None for number in numbers))
    if value.text is not None:
        return constant(value.text[cut])
    return sequence(value.items[cut]) if value.whole and value.items is not None else None


def _result(operation: Callable[..., Any], *operands: Any) -> Value | None:
    try:
        result = operation(*operands)
    except (TypeError, ValueError, LookupError, ArithmeticError):
        return None
    if isinstance(result, list):
        return sequence(map(constant, result))
    too_large = len(result) > LONGEST_CONSTANT if isinstance(result, str) else not abs(result) < _LARGEST_NUMBER
    return None if too_large else constant(result)
