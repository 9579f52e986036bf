"""What `charts/chart.html` and `charts/table.html` render."""

from typing import Any

from msgspec import Struct

Figure = dict[str, Any]


class Cell(Struct, frozen=True):
    text: str
    url: str = ""
    note: str = ""  # in small type below it
    value: float | None = None  # the number that `text` spells, for a chart or a bar to draw
    change: str = ""  # from the row that it is set against
    tone: str = ""  # "good", "bad" or "warn"
    tag: str = ""


class Table(Struct, frozen=True):
    """The first cell of a row is its heading."""

    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    notes: tuple[str, ...] = ()  # what each column means

    @property
    def headings(self) -> list[tuple[str, str]]:
        return list(zip(self.columns, self.notes or [""] * len(self.columns), strict=True))

    @property
    def labelled_rows(self) -> list[list[tuple[str, Cell]]]:
        return [list(zip(self.columns, row, strict=True)) for row in self.rows]


class Chart(Struct, frozen=True, kw_only=True):
    key: str  # unique on its page
    title: str
    note: str  # how to read it or, with no figure, why there is none
    figure: Figure | None = None
    table: Table | None = None
    rows_url: str = ""
    legend: tuple[tuple[str, str], ...] = ()  # terms, and what they mean

    @property
    def figure_id(self) -> str:
        return f"figure-{self.key}"
