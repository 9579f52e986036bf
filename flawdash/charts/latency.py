"""Where the time of a scan went."""

from collections.abc import Mapping

from flawdash.charts.bars import stacked_bars
from flawdash.charts.chart import Cell, Chart, Table
from flawdash.ui.durations import duration
from scanner.model.results import STAGES

_TITLE = "Latency by stage"


def latency_chart(seconds_by_row: Mapping[str, Mapping[str, float]]) -> Chart:
    if not any(seconds_by_row.values()):
        return Chart(key="latency", title=_TITLE, note="Not measured.")
    table = stage_table("Run", seconds_by_row)
    note = "Seconds of work in each stage, summed over all workers."
    figure = stacked_bars(table, title={"text": "seconds"})
    return Chart(key="latency", title=_TITLE, note=note, figure=figure, table=table)


def stage_table(heading: str, seconds_by_row: Mapping[str, Mapping[str, float]]) -> Table:
    timed = {stage for seconds in seconds_by_row.values() for stage in seconds}
    stages = [stage for stage in STAGES if stage in timed] + sorted(timed - set(STAGES))
    rows = tuple(
        (Cell(name), *(_cell(seconds.get(stage, 0.0)) for stage in stages), _cell(sum(seconds.values())))
        for name, seconds in seconds_by_row.items()
    )
    return Table((heading, *stages, "total"), rows)


def _cell(seconds: float) -> Cell:
    return Cell(duration(seconds), value=seconds)
