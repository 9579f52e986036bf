"""Go's variables live in blocks, and the IR's in units. So one that hides another gets a name of its own."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from scanner.model import ir

_ALWAYS_FRESH = frozenset({"_", "err", "ok"})  # read only just after they are set


class Variables:
    def __init__(self, captured: Mapping[str, str], reserved: Iterable[str] = ()) -> None:
        self._captured = captured
        self._blocks: ChainMap[str, str] = ChainMap()
        self._taken = set(reserved)
        self._declared: set[str] = set()
        self._counts: Counter[str] = Counter()
        self.clashes: set[str] = set()  # outer names that are used after a local of that name: reserve them, and redo
        self.assigned_outside: dict[str, None] = {}

    @property
    def visible(self) -> dict[str, str]:
        return {**self._captured, **self._blocks}

    def is_local(self, name: str) -> bool:
        return name in self._blocks or name in self._captured

    @contextmanager
    def block(self) -> Iterator[None]:
        self._blocks.maps.insert(0, {})
        yield
        del self._blocks.maps[0]

    def read(self, row: int, name: str) -> ir.Name:
        meant = self._blocks.get(name)
        if meant is None:
            meant = self._captured.get(name, name)
            self._taken.add(meant)
            if meant in self._declared and name not in _ALWAYS_FRESH:
                self.clashes.add(meant)
        return ir.Name(row, meant, None if meant == name else name)

    def assign(self, row: int, name: str) -> ir.Name:
        target = self.read(row, name)
        if name not in self._blocks and name not in _ALWAYS_FRESH:
            self.assigned_outside[target.id] = None
        return target

    def declare(self, row: int, name: str, meant: str = "") -> ir.Name:
        block = self._blocks.maps[0]
        if name not in block:
            meant = meant or name
            while meant in self._taken and name not in _ALWAYS_FRESH:
                self._counts[name] += 1
                meant = f"{name}'{self._counts[name]}"
            block[name] = meant
            self._taken.add(meant)
            self._declared.add(meant)
        return self.read(row, name)
