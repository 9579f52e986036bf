"""Where the time of a scan, or of each arm of a trial, went."""

from collections.abc import Mapping

from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.figure import Trace, bar_marker, categories, figure, label
from scanner.model.results import STAGES

_TITLE = "Latency by stage"


def latency_chart(seconds_by_row: Mapping[str, Mapping[str, float]], rows_url: str = "", note: str = "") -> Chart:
    timed = {stage for seconds in seconds_by_row.values() for stage in seconds}
    if not timed:
        return Chart(key="latency", title=_TITLE, note="Not measured.")
    stages = [stage for stage in STAGES if stage in timed] + sorted(timed - set(STAGES))
    took_time = {stage for seconds in seconds_by_row.values() for stage in seconds if seconds[stage]}
    rows = tuple(
        (Cell(name), *(_cell(seconds.get(stage, 0.0)) for stage in stages), _cell(sum(seconds.values())))
        for name, seconds in seconds_by_row.items()
    )
    return Chart(
        key="latency",
        title=_TITLE,
        note=note or "Seconds of work in each stage, summed over all workers.",
        figure=figure(
            [_stage_bars(index, stage, seconds_by_row) for index, stage in enumerate(stages) if stage in took_time],
            height=110 + 40 * len(seconds_by_row),
            xaxis={"title": {"text": "seconds"}, "rangemode": "tozero"},
            yaxis=categories(list(seconds_by_row)),
            barmode="stack",
            showlegend=True,
        ),
        table=Table(("Run", *stages, "total"), rows),
        rows_url=rows_url,
    )


def _stage_bars(index: int, stage: str, seconds_by_row: Mapping[str, Mapping[str, float]]) -> Trace:
    spent = [seconds.get(stage, 0.0) for seconds in seconds_by_row.values()]
    return {
        "type": "bar",
        "orientation": "h",
        "name": label(stage),
        "x": spent,
        "y": list(range(len(spent))),
        "marker": bar_marker(index),
        "hoverinfo": "text",
        "hovertext": [label(f"{stage}: {seconds:.3f} s") for seconds in spent],
    }


def _cell(seconds: float) -> Cell:
    return Cell(f"{seconds:.3f} s")
