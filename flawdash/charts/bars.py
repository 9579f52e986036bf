"""Stacked bars, drawn from a table so that the two cannot disagree."""

from typing import Any

from flawdash.charts.chart import Figure, Table
from flawdash.charts.figure import Trace, bar_marker, categories, figure, label


def stacked_bars(table: Table, legend: bool = True, **xaxis: Any) -> Figure:
    """A bar for each row, and a part of it for each column. The last column is the total, written after the bar."""
    places = list(range(len(table.rows)))
    parts = [column for column in range(1, len(table.columns) - 1) if any(row[column].value for row in table.rows)]
    totals = [row[-1] for row in table.rows]
    longest = max(cell.value or 0 for cell in totals)
    written = {"showarrow": False, "xanchor": "left", "xshift": 4}
    return figure(
        [_part(table, column, places) for column in parts],
        height=70 + 34 * len(places),
        xaxis={"range": [0, longest * 1.25], **xaxis},
        yaxis=categories([row[0].text for row in table.rows]),
        annotations=[{"x": c.value or 0, "y": y, "text": label(c.text), **written} for y, c in enumerate(totals)],
        barmode="stack",
        bargap=0.45,
        showlegend=legend,
    )


def _part(table: Table, column: int, places: list[int]) -> Trace:
    name, cells = table.columns[column], [row[column] for row in table.rows]
    return {
        "type": "bar",
        "orientation": "h",
        "name": label(name),
        "x": [cell.value for cell in cells],
        "y": places,
        "marker": bar_marker(column - 1),
        "hoverinfo": "text",
        "hovertext": [label(f"{name}: {cell.text}") for cell in cells],
        "customdata": [cell.url for cell in cells],
    }
