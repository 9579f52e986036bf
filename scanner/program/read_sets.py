"""What each step of finding a name consulted, and the answers that are remembered with it."""

from collections.abc import Callable
from typing import Any

from scanner.model.ir import UnitId
from scanner.program.memo import Memo
from scanner.program.targets import Target

ReadSet = set[UnitId | str]  # the units that were read, and the names that were looked up


def members_of(class_id: UnitId) -> str:
    """The entry in a read set which says that every method of the class was read."""
    return f"{class_id.path}\n{class_id.key}"


class _Consulted(set[UnitId | str]):
    __slots__ = ("least_reach",)
    least_reach: int


class Answers:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._known: dict[tuple[object, ...], tuple[Target | None, ReadSet, int, set[int]]] = {}

    def once(self, find: Callable[..., Target | None], reads: ReadSet, reach: int, *question: Any) -> Target | None:
        """`find(*question)`, remembered. An answer that did not use up its reach holds for any that is enough."""
        key = (find.__name__, *question)
        known = self._known.get(key)
        if known is None or known[2] >= reach:
            known = self._known.get((*key, reach))
        if known is None:
            consulted = _Consulted()
            consulted.least_reach = reach
            found, noted = self._memo.traced(lambda: find(*question, consulted, reach - 1) if reach > 0 else None)
            known = (found, consulted, reach - consulted.least_reach, noted)
            self._known[key if consulted.least_reach > 0 else (*key, reach)] = known
        reads |= known[1]
        self._memo.reads |= known[3]
        if type(reads) is _Consulted and reach - known[2] < reads.least_reach:
            reads.least_reach = reach - known[2]
        return known[0]
