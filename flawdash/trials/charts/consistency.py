"""Consistency in each family, with its intervals."""

from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.intervals import Point, interval_figure
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.links import Links
from scanner.model.findings import FAMILIES
from scanner.trials.figures import Interval
from scanner.trials.wording import NOT_MEASURED, consistency_of

_TITLE = "Consistency per family, with 95% intervals"
_CERTAIN = Interval(1.0, 1.0, 1.0)


def interval_chart(lineup: Lineup, links: Links) -> Chart:
    arms = lineup.report.arms
    families = [family for family in FAMILIES if any(family in arm.families for arm in arms)]
    names = [lineup.name(index) for index in range(len(arms))]
    points: dict[str, list[Point]] = {name: [] for name in names}
    rows = []
    for row, family in enumerate(families):
        cells = []
        for index, arm in enumerate(arms):
            figures = arm.families.get(family)
            if figures is None or figures.consistency is None:
                cells.append(Cell(NOT_MEASURED))
                continue
            cells.append(Cell(consistency_of(figures), links.samples(arm=index, family=family)))
            interval = _CERTAIN if figures.by_construction else figures.consistency
            points[names[index]].append(Point(row, interval, cells[-1].text, cells[-1].url))
        rows.append((Cell(family), *cells))
    if not any(points.values()):
        return Chart(key="intervals", title=_TITLE, note="Not measured: no sample has two verdicts.")
    return Chart(
        key="intervals",
        title=_TITLE,
        note="A point with no whisker could not have flipped: the built-in judge was shown the same thing every time.",
        figure=interval_figure(families, points, "consistency"),
        table=Table(("Family", *names), tuple(rows)),
    )
