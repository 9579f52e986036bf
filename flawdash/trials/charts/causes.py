"""Why the unstable samples flipped."""

from flawdash.charts.bars import stacked_bars
from flawdash.charts.chart import Cell, Chart, Table
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.links import Links
from flawdash.trials.explain.method import count_cell
from flawdash.trials.names import CAUSES

_TITLE = "Why verdicts flipped"


def causes_chart(lineup: Lineup, links: Links) -> Chart:
    arms = {index: lineup.report.arms[index] for index in lineup.shown}
    totals = {cause: total for cause in CAUSES if (total := sum(arm.causes.get(cause, 0) for arm in arms.values()))}
    if not totals:
        flipped = any(arm.standings["unstable"] for arm in arms.values())
        note = "Not measured: the trial did not get as far as finding causes." if flipped else "No verdict flipped."
        return Chart(key="causes", title=_TITLE, note=note)
    rows = tuple(
        (
            Cell(lineup.name(index)),
            *(count_cell(arm.causes[cause], links.samples(arm=index, cause=cause)) for cause in totals),
            count_cell(arm.standings["unstable"], links.samples(arm=index, standing="unstable")),
        )
        for index, arm in arms.items()
    )
    table = Table(("Setup", *(CAUSES[cause].name for cause in totals), "Flipped"), rows)
    return Chart(
        key="causes",
        title=_TITLE,
        note="Samples that flipped. Each was judged again, with one thing changed at a time, to find the cause.",
        figure=stacked_bars(table, visible=False),
        table=table,
        legend=tuple(CAUSES[cause] for cause in totals),
    )
