"""Samples by repeats: each row is one sample's verdicts in order, so that a flip shows as a break."""

from collections.abc import Sequence
from typing import Any

from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.figure import categories, figure
from flawdash.trials.explain.links import Links
from scanner.trials.verdicts import CLEAN_MARK, ERROR_MARK, Tally

_COLUMNS = 100
_NAME_LENGTH = 34
_TITLE = "The least steady samples, repeat by repeat"
_SHADES = {
    "clean": "var(--border)",
    "flagged": "var(--series-1)",
    "other CWE or severity": "var(--series-3)",
    "no verdict": "var(--text)",
}
_CLEAN, _FLAGGED, _OTHER, _ERROR = range(len(_SHADES))
_FIRST_FLAG_MARK = "a"


def strip_chart(rows: Sequence[tuple[str, Tally]], links: Links, imported: bool = False) -> Chart:
    """`rows` are tallies with their names, the least steady first."""
    repeats = max((len(tally.strip) for _, tally in rows), default=0)
    if not repeats:
        return Chart(key="strip", title=_TITLE, note="Not measured: there is no verdict.")
    unit, first = ("run", 1) if imported else ("repeat", 0)
    width = -(-repeats // _COLUMNS)
    urls = [links.sample(tally.sample, tally.arm) for _, tally in rows]
    note = "A row of one colour never flipped."
    if width > 1:
        note += f" A cell stands for {width} {unit}s, and shows the odd one out if there is one."
    heatmap = {
        "type": "heatmap",
        "z": [_shades(tally, width) for _, tally in rows],
        "x0": first + (width - 1) / 2,
        "dx": width,
        "zmin": -0.5,
        "zmax": len(_SHADES) - 0.5,
        "xgap": 1,
        "ygap": 3,
        "colorscale": _steps(list(_SHADES.values())),
        "showscale": False,
        "hoverinfo": "x",
        "meta": urls,
    }
    return Chart(
        key="strip",
        title=_TITLE,
        note=note,
        figure=figure(
            [heatmap, *(_legend_entry(name, colour) for name, colour in _SHADES.items())],
            height=100 + 20 * len(rows),
            xaxis={
                "title": {"text": unit},
                "showgrid": False,
                "range": [first - 0.5, first + repeats - 0.5],
                "tickformat": "d",
            }
            | ({"dtick": 1} if repeats < 10 else {}),
            yaxis=categories([_shortened(name) for name, _ in rows]) | {"tickfont": {"size": 11}},
        ),
        table=Table(
            ("Sample", "Verdicts", "No verdict"),
            tuple(
                (Cell(name, url), Cell(_counts(tally)), Cell(f"{sum(tally.errors.values()):,}"))
                for (name, tally), url in zip(rows, urls, strict=True)
            ),
        ),
        rows_url=links.samples(),
    )


def _shades(tally: Tally, width: int) -> list[int]:
    usual = tally.counts[0].mark if tally.counts else ERROR_MARK
    shades = {CLEAN_MARK: _CLEAN, _FIRST_FLAG_MARK: _FLAGGED, ERROR_MARK: _ERROR}
    marks = (tally.strip[start : start + width].lstrip(usual) or usual for start in range(0, len(tally.strip), width))
    return [shades.get(odd[0], _OTHER) for odd in marks]


def _steps(colours: list[str]) -> list[tuple[float, str]]:
    return [((index + edge) / len(colours), colour) for index, colour in enumerate(colours) for edge in (0, 1)]


def _legend_entry(name: str, colour: str) -> dict[str, Any]:
    marker = {"color": colour, "symbol": "square", "size": 11}
    return {"type": "scatter", "mode": "markers", "name": name, "x": [None], "y": [None], "marker": marker}


def _shortened(name: str) -> str:
    return name if len(name) <= _NAME_LENGTH else f"…{name[1 - _NAME_LENGTH :]}"


def _counts(tally: Tally) -> str:
    return ", ".join(f"{count.count:,} × {count.verdict}" for count in tally.counts)
