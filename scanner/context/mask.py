"""Cuts an already lowered unit down to the rows that a presentation shows.

Fragments are never parsed again, since most of them are not valid code.
"""

from typing import Any

from msgspec.structs import replace

from scanner.model import ir
from scanner.model.hashing import digest

_BLOCK_FIELDS = frozenset({"body", "then", "otherwise", "final"})
_KEPT_MASKS = 5_000
# Many chunks show the same signature. The whole unit is kept too, so that its id is not used again.
_masked: dict[tuple[int, frozenset[int]], tuple[ir.Unit, ir.Unit]] = {}


def mask_unit(unit: ir.Unit, rows: frozenset[int]) -> ir.Unit:
    """`unit` without any text or node on other rows. The rows that stay keep their numbers."""
    kept = _masked.get((id(unit), rows))
    if kept is None:
        if len(_masked) >= _KEPT_MASKS:
            _masked.clear()
        kept = _masked[id(unit), rows] = unit, _cut_down(unit, rows)
    return kept[1]


def _cut_down(unit: ir.Unit, rows: frozenset[int]) -> ir.Unit:
    text = tuple(line if row in rows else "" for row, line in enumerate(unit.text[: max(rows) + 1]))
    mask = _Mask(rows)
    return replace(
        unit,
        text=text,
        digest=digest(unit.key, text),
        body=mask.block(unit.body),
        parameters=mask.members(unit.parameters),
        decorators=mask.members(unit.decorators),
        bases=mask.members(unit.bases),
        returns=unit.returns if unit.returns and unit.returns.row in rows else None,
    )


class _Mask:
    def __init__(self, rows: frozenset[int]) -> None:
        self.rows = rows
        self.last = max(rows)

    def block(self, statements: tuple[ir.Stmt, ...]) -> tuple[ir.Stmt, ...]:
        kept: list[ir.Stmt] = []
        for statement in statements:
            if statement.row in self.rows:
                kept.append(self._shown(statement))
            elif statement.row < self.last:
                kept += self._remains(statement)
        return tuple(kept)

    def members(self, members: tuple[Any, ...]) -> tuple[Any, ...]:
        """Arguments, items or entries, without those that are wholly hidden: even their number is not shown."""
        return tuple(self._part(member) for member in members if self._shows(member))

    def _shows(self, part: Any) -> bool:
        if isinstance(part, ir.Keyword | ir.Parameter | ir.Catch):
            return part.row in self.rows
        if isinstance(part, ir.Node) and part.row in self.rows:
            return True
        return isinstance(part, str) or any(node.row in self.rows for node in ir.walk(part))

    def _part(self, part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(self._part(half) for half in part)
        if not isinstance(part, ir.Node):
            return part
        if part.row in self.rows:
            return self._shown(part)
        remains = tuple(self._remains(part))
        values = tuple(s.value for s in remains if isinstance(s, ir.Evaluate))
        blocks = tuple(s for s in remains if not isinstance(s, ir.Evaluate))
        return ir.Unknown(self.last, (*values, ir.Lambda(self.last, (), blocks)) if blocks else values)

    def _shown(self, node: Any) -> Any:
        changes = {}
        for field in node.__struct_fields__[1:]:
            value = getattr(node, field)
            if isinstance(value, tuple):
                changes[field] = self.block(value) if field in _BLOCK_FIELDS else self.members(value)
            elif isinstance(value, ir.Node):
                changes[field] = self._part(value)
        if isinstance(node, ir.Try):
            hidden = tuple(catch for catch in node.catches if catch.row not in self.rows)
            changes["otherwise"] = (*self._remains_in(hidden), *changes["otherwise"])
        return replace(node, **changes)

    def _remains(self, hidden: ir.Node) -> list[ir.Stmt]:
        """What shows of a node whose own row does not. A block under a hidden head may or may not run."""
        kept: list[ir.Stmt] = []
        for field in hidden.__struct_fields__[1:]:
            value = getattr(hidden, field)
            if field not in _BLOCK_FIELDS or not isinstance(value, tuple):
                kept += self._remains_in(value)
            elif block := self.block(value):
                kept.append(ir.If(block[0].row, ir.Unknown(block[0].row), block))
        return kept

    def _remains_in(self, part: Any) -> list[ir.Stmt]:
        if isinstance(part, tuple):
            return [statement for member in part for statement in self._remains_in(member)]
        if not isinstance(part, ir.Node) or part.row > self.last:
            return []
        if part.row not in self.rows or isinstance(part, ir.Keyword | ir.Parameter):
            return self._remains(part)
        if isinstance(part, ir.Catch):
            return [ir.Try(part.row, (), (self._shown(part),))]
        return [ir.Evaluate(part.row, self._shown(part))]
