"""Consistency in each family, and set against detection."""

from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.figure import Trace, figure, label, point_marker, series
from flawdash.charts.intervals import Point, interval_figure, whiskers
from flawdash.trials.charts.links import Links
from flawdash.trials.names import arm_names, detection_of, detection_title
from scanner.model.findings import FAMILIES
from scanner.trials.figures import Figures, Interval, TrialReport
from scanner.trials.wording import NOT_MEASURED, consistency_of, with_interval


def shown_consistency(figures: Figures) -> Interval | None:
    """What holds by construction has no interval."""
    return Interval(1.0, 1.0, 1.0) if figures.by_construction else figures.consistency


def family_chart(report: TrialReport, links: Links) -> Chart:
    families = [family for family in FAMILIES if any(family in arm.families for arm in report.arms)]
    names = arm_names(report)
    points: dict[str, list[Point]] = {name: [] for name in names}
    rows = []
    for row, family in enumerate(families):
        cells, samples = [], 0
        for index, arm in enumerate(report.arms):
            figures = arm.families.get(family)
            if figures is None or (interval := shown_consistency(figures)) is None:
                cells.append(Cell(NOT_MEASURED))
                continue
            cells.append(Cell(consistency_of(figures), links.samples(arm=index, family=family)))
            points[names[index]].append(Point(row, interval, cells[-1].text, cells[-1].url))
            samples = max(samples, figures.samples)
        rows.append((Cell(family), Cell(f"{samples:,}"), *cells))
    if not any(points.values()):
        return Chart(key="families", title="Consistency per family", note="Not measured: no sample has two verdicts.")
    note = "The chance that two repeats of a sample agree, with its 95% interval and the number of samples."
    if any(figures.by_construction for arm in report.arms for figures in arm.families.values()):
        note += " A point with no whisker is 100% by construction: the judge was shown the same thing every time."
    return Chart(
        key="families",
        title="Consistency per family",
        note=note,
        figure=interval_figure([f"{name.text} ({count.text})" for name, count, *_ in rows], points, "consistency"),
        table=Table(("Family", "Samples", *names), tuple(rows)),
        rows_url=links.samples(),
    )


def detection_chart(report: TrialReport, links: Links) -> Chart:
    measure = detection_title(report.label_source)
    title = f"Consistency against {measure.lower()}"
    traces, rows = [], []
    for index, (name, arm) in enumerate(zip(arm_names(report), report.arms, strict=True)):
        consistency, detection = shown_consistency(arm), detection_of(arm)
        if consistency is None or detection is None:
            continue
        url = links.samples(arm=index, kind="flawed")
        cells = Cell(consistency_of(arm), links.samples(arm=index)), Cell(with_interval(detection), url)
        text = f"{name}: consistency {cells[0].text}, {measure.lower()} {cells[1].text}"
        traces.append(
            _arm_point(index, name, consistency, detection) | {"hovertext": [label(text)], "customdata": [url]}
        )
        rows.append((Cell(name), *cells, Cell(f"{arm.flawed_labels:,}")))
    if not traces:
        return Chart(key="detection", title=title, note="Not measured: there is no flawed label to detect.")
    return Chart(
        key="detection",
        title=title,
        note="Consistent is not correct: a judge that always says “clean” sits at the top left. Arms that tie overlap.",
        figure=figure(
            traces,
            height=320,
            xaxis={"title": {"text": measure.lower()}, "tickformat": ".0%", "range": [-0.02, 1.02]},
            yaxis={"title": {"text": "consistency"}, "tickformat": ".1~%", "autorangeoptions": {"include": [0.95, 1]}},
            showlegend=True,
        ),
        table=Table(("Arm", "Consistency", measure, "Flawed labels"), tuple(rows)),
        rows_url=links.samples(kind="flawed"),
    )


def _arm_point(index: int, name: str, consistency: Interval, detection: Interval) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "name": label(name),
        "x": [detection.value],
        "y": [consistency.value],
        "error_x": whiskers([detection], series(index)),
        "error_y": whiskers([consistency], series(index)),
        "marker": point_marker(index, size=12),
        "hoverinfo": "text",
    }
