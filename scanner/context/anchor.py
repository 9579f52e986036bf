"""Anchor chunks: one symbol whole, with the definitions that it depends on forced in, nearest first."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from scanner.checks.guards.table import guarded_routes
from scanner.context.fixed import runs_of
from scanner.context.layout import CHARACTERS_PER_TOKEN
from scanner.context.presentation import Presentation, Role, Run, Section
from scanner.model.ir import Module, Site, Unit, UnitId
from scanner.program.symbols import Program

MAX_NAMED_OMISSIONS = 12
# A longer symbol is reviewed in overlapping parts, since no model would accept it whole.
MAX_REVIEW_CHARACTERS = 48_000
PART_OVERLAP_CHARACTERS = 4_000


def anchors_of(module: Module) -> dict[str, tuple[Unit, ...]]:
    """The units that are reviewed together, by symbol. Imports and bare class heads are only ever context."""
    parents = {unit.parent for unit in module.units}
    anchors: dict[str, list[Unit]] = {}
    for unit in module.units:
        bare_class = unit.kind == "class" and unit.key in parents and len(unit.text) <= unit.signature_rows
        if unit.text and unit.kind != "import" and not bare_class:
            anchors.setdefault(unit.symbol, []).append(unit)
    return {symbol: tuple(units) for symbol, units in anchors.items()}


def anchor_chunks(
    program: Program, module: Module, units: tuple[Unit, ...], budget_tokens: int | None
) -> list[Presentation]:
    """The chunk for one symbol, or several if it is very long. With no budget, nothing is cut."""
    reviewed = [UnitId(module.path, unit.key) for unit in units]
    size = sum(map(_size, units))
    # The symbol itself is never cut to fit, and a long one still gets half a budget of context.
    budget = None if budget_tokens is None else budget_tokens * CHARACTERS_PER_TOKEN
    context = _Context(program, reviewed, None if budget is None else max(budget - size, budget // 2))
    whole = tuple(Run(unit, 0, len(unit.text)) for unit in units)
    parts = [whole] if budget is None or size <= MAX_REVIEW_CHARACTERS else list(_parts(units))
    notes = context.notes() + ("this is one part of a very long symbol",) * (len(parts) > 1)
    sections = tuple(context.sections())
    return [
        Presentation(
            module.path,
            (units[0].symbol,),
            (*sections, Section(module.path, module.language, "review", part)),
            None,
            notes,
        )
        for part in parts
    ]


def _size(unit: Unit, stop: int | None = None) -> int:
    return len("\n".join(unit.text[:stop])) + 1


def _parts(units: tuple[Unit, ...]) -> Iterator[tuple[Run, ...]]:
    rows = [(0, unit, row) for unit in units for row in range(len(unit.text))]
    start = overlap_start = size = 0
    for index, (_, unit, row) in enumerate(rows):
        if size <= MAX_REVIEW_CHARACTERS - PART_OVERLAP_CHARACTERS:
            overlap_start = index
        size += len(unit.text[row]) + 1
        if size > MAX_REVIEW_CHARACTERS or index == len(rows) - 1:
            head = rows[start][1]
            signature = [(0, head, r) for r in range(min(head.signature_rows, rows[start][2]))]
            yield runs_of(signature + rows[start : index + 1])
            start = max(overlap_start, start + 1)
            size = sum(len(u.text[r]) + 1 for _, u, r in rows[start : index + 1])


class _Context:
    """Walks outwards from the reviewed units until `room` characters are spent."""

    def __init__(self, program: Program, reviewed: list[UnitId], room: int | None) -> None:
        self.program = program
        self.room = float("inf") if room is None else room
        self.whole: dict[UnitId, Unit] = {}
        self.signatures: dict[UnitId, Unit] = {}
        self.rows: dict[UnitId, set[int]] = {}
        self.omitted: list[str] = []
        self._seen = set(reviewed)
        self._queue: list[UnitId] = []
        for unit_id in reviewed:
            self._discover(program.references(unit_id))
        self._force_in_routes(reviewed)
        for unit_id in self._queue:
            self._place(unit_id)

    def _force_in_routes(self, reviewed: list[UnitId]) -> None:
        table = guarded_routes(self.program)
        for evidence in (evidence for unit_id in reviewed for evidence in table.evidence(unit_id)):
            if not isinstance(evidence, Site):
                self._discover((evidence,))
            elif evidence.unit_id not in reviewed:
                self.rows.setdefault(evidence.unit_id, set()).add(evidence.row)

    def _discover(self, unit_ids: Iterable[UnitId]) -> None:
        for unit_id in unit_ids:
            if unit_id not in self._seen:
                self._seen.add(unit_id)
                unit = self.program.unit(unit_id)
                if unit.kind == "import":  # what is shown cannot be read without it
                    self.whole[unit_id] = unit
                    self.room -= _size(unit)
                else:
                    self._queue.append(unit_id)

    def _place(self, unit_id: UnitId) -> None:
        unit = self.program.unit(unit_id)
        if (size := _size(unit)) <= self.room:
            self.room -= size
            self.whole[unit_id] = unit
            self._discover(self.program.references(unit_id))
        elif unit.signature_rows and (size := _size(unit, unit.signature_rows)) <= self.room:
            self.room -= size
            self.signatures[unit_id] = unit
        elif unit_id not in self.rows:
            self.omitted.append(
                f"{unit.binds[0] if unit.kind == 'statement' and unit.binds else unit.symbol} ({unit_id.path})"
            )

    def notes(self) -> tuple[str, ...]:
        if not self.omitted:
            return ()
        names = list(dict.fromkeys(self.omitted))
        more = " and more" * (len(names) > MAX_NAMED_OMISSIONS)
        return (f"left out for length: {', '.join(names[:MAX_NAMED_OMISSIONS])}{more}",)

    def sections(self) -> Iterator[Section]:
        shown: dict[UnitId, tuple[Role, tuple[Run, ...]]] = {}
        for unit_id, unit in self.signatures.items():
            shown[unit_id] = "signature", (Run(unit, 0, unit.signature_rows),)
        for unit_id, rows in self.rows.items():
            unit = self.program.unit(unit_id)
            shown[unit_id] = (
                "context",
                runs_of([(0, unit, row) for row in sorted({*rows, *range(unit.signature_rows)})]),
            )
        for unit_id, unit in self.whole.items():
            shown[unit_id] = "context", (Run(unit, 0, len(unit.text)),)
        for path, unit_ids in groupby(sorted(shown), key=lambda unit_id: unit_id.path):
            yield from _file_sections(self.program.modules[path], [shown[unit_id] for unit_id in unit_ids])


def _file_sections(module: Module, shown: list[tuple[Role, tuple[Run, ...]]]) -> Iterator[Section]:
    """Imports and definitions go by name, so that moving one changes nothing. Statements run in order, and keep it."""
    imports = [run for _, runs in shown for run in runs if run.unit.kind == "import"]
    statements = [run for _, runs in shown for run in runs if run.unit.kind == "statement"]
    statements.sort(key=lambda run: module.lines[run.unit.key][run.start])
    if imports or statements:
        yield Section(module.path, module.language, "context", (*imports, *statements))
    for role, runs in shown:
        if runs[0].unit.kind not in ("import", "statement"):
            yield Section(module.path, module.language, role, runs)
