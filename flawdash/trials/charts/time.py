"""Where the time of one verdict goes. What only a trial does, such as editing code, is left out."""

from flawdash.charts.bars import stacked_bars
from flawdash.charts.chart import Cell, Chart, Table
from flawdash.trials.explain.lineup import Lineup
from flawdash.ui.durations import duration

_TITLE = "Where the time goes"


def time_chart(lineup: Lineup) -> Chart:
    rows = []
    for index in lineup.shown:
        arm = lineup.report.arms[index]
        if total := arm.seconds_per_verdict:
            voting = arm.seconds.get("vote", 0.0)
            vote = voting and total * voting / (voting + arm.seconds.get("judge", 0.0))
            times = (Cell(duration(seconds), value=seconds) for seconds in (total - vote, vote, total))
            rows.append((Cell(lineup.name(index)), *times))
    if not rows:
        return Chart(key="time", title=_TITLE, note="Not measured.")
    table = Table(("Setup", "First answer", "Extra votes", "Time"), tuple(rows))
    note = "The judge's time on one sample. Preparing what it is shown, and the trial's own work, are left out."
    figure = stacked_bars(table, legend=any(row[2].value for row in rows), visible=False)
    return Chart(key="time", title=_TITLE, note=note, figure=figure, table=table)
