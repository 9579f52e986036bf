"""The intervals, tests and costs behind a comparison's folds. Side 0 is called A, and side 1 B."""

from collections.abc import Callable
from urllib.parse import urlencode

from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.intervals import Point, interval_figure
from flawdash.compare.comparing import Compared
from flawdash.trials.explain.changes import measures
from flawdash.trials.explain.method import significance
from flawdash.ui.durations import duration
from scanner.judges.estimate import describe_cost
from scanner.trials.compare import Comparison
from scanner.trials.figures import Difference, Interval, Metric
from scanner.trials.paired import RATES
from scanner.trials.wording import NOT_MEASURED, percent, with_interval

_ALL = "all families"
_SIDES = (0, 1)
_AMOUNTS: dict[Metric, Callable[[float], str]] = {"latency": duration, "tokens": "{:,.0f}".format}
_BLANK = Cell("")


def rate_charts(compared: Compared, address: str) -> list[Chart]:
    """`address` is the comparison's own page, with its two sides."""
    return [_rate_chart(compared, metric, title, address) for metric, title in _rates(compared.comparison).items()]


def overall_table(compared: Compared) -> Table:
    comparison = compared.comparison
    titles: dict[Metric, str] = {
        **_rates(comparison),
        "latency": "Time for a verdict",
        "tokens": "Tokens in a verdict",
    }
    consistency, *others = (_row(compared, title, comparison.overall[metric]) for metric, title in titles.items())
    plain = {
        "Disagrees with itself": (
            f"{percent(within)} by construction" if constructed and within == 0 else percent(within)
            for within, constructed in zip(
                (comparison.within_first, comparison.within_second), compared.constructed, strict=True
            )
        ),
        "Cost in all": map(describe_cost, comparison.costs),
    }
    within, *totals = ((Cell(title), *map(Cell, texts), _BLANK, _BLANK) for title, texts in plain.items())
    return Table(("Measure", *_names(comparison), "Samples", "Difference"), (consistency, within, *others, *totals))


def spending_table(compared: Compared, address: str) -> Table | None:
    """Latency and cost in each family. A side's cost is shared out by the tokens that each verdict was shown."""
    comparison = compared.comparison
    if not any(_side(comparison.overall["latency"], side) for side in _SIDES):
        return None
    paid = comparison.costs != (0, 0)

    def cost(tokens: Difference, side: int) -> Cell:
        interval, price = _side(tokens, side), comparison.token_prices[side]
        if interval is None:
            return Cell(NOT_MEASURED)
        return Cell(describe_cost(None if price is None else 1000 * interval.value * price))

    rows = tuple(
        (
            Cell(family, rows_url(address, family)),
            *(_cell(compared, metrics[metric], side) for metric in _AMOUNTS for side in _SIDES),
            *(cost(metrics["tokens"], side) for side in _SIDES if paid),
        )
        for family, metrics in comparison.families.items()
    )
    amounts = ["Time each", "Tokens each", *(["Cost of 1,000"] if paid else [])]
    columns = (f"{measure}, {side}" for measure in amounts for side in "AB")
    return Table(("Family", *columns), rows)


def _rate_chart(compared: Compared, metric: Metric, title: str, address: str) -> Chart:
    comparison = compared.comparison
    groups = {_ALL: comparison.overall[metric]} | {f: metrics[metric] for f, metrics in comparison.families.items()}
    measured = {name: difference for name, difference in groups.items() if difference.first or difference.second}
    if not measured:
        why = "neither side repeats its verdicts" if metric == "consistency" else "no shared sample has such a label"
        return Chart(key=metric, title=title, note=f"Not measured: {why}.")
    points = {
        name: [
            Point(row, interval, _cell(compared, difference, side).text, rows_url(address, group))
            for row, (group, difference) in enumerate(measured.items())
            if (interval := _shown(compared, difference, side))
        ]
        for side, name in enumerate(_names(comparison))
    }
    names = [f"{name} ({d.samples:,})" if d.samples else name for name, d in measured.items()]
    constructed = any(_by_construction(compared, groups[_ALL], side) for side in _SIDES)
    rows = tuple(_row(compared, name, difference, rows_url(address, name)) for name, difference in measured.items())
    return Chart(
        key=metric,
        title=title,
        note="A point with no whisker is 100% by construction. The table has the paired tests."
        if constructed
        else "With 95% intervals and the number of samples. The table has the paired tests.",
        figure=interval_figure(names, points, title.lower()),
        table=Table(("Family", "A", "B", "Samples", "Difference"), rows),
        rows_url=rows_url(address, _ALL),
    )


def _names(comparison: Comparison) -> tuple[str, str]:
    return f"A: {comparison.first}", f"B: {comparison.second}"


def _rates(comparison: Comparison) -> dict[Metric, str]:
    return {metric: term.name for metric, term in measures(comparison.label_source).items() if metric in RATES}


def _row(compared: Compared, name: str, difference: Difference, url: str = "") -> tuple[Cell, ...]:
    samples = Cell(f"{difference.samples:,}") if difference.samples else _BLANK
    return (
        Cell(name, url),
        *(_cell(compared, difference, side) for side in _SIDES),
        samples,
        Cell(significance(difference)),
    )


def _cell(compared: Compared, difference: Difference, side: int) -> Cell:
    interval = _side(difference, side)
    if interval is None:
        return Cell(NOT_MEASURED)
    if amount := _AMOUNTS.get(difference.metric):
        return Cell(f"{amount(interval.value)} ({amount(max(0.0, interval.low))} to {amount(interval.high)})")
    return Cell("100% by construction" if _by_construction(compared, difference, side) else with_interval(interval))


def _shown(compared: Compared, difference: Difference, side: int) -> Interval | None:
    return Interval(1.0, 1.0, 1.0) if _by_construction(compared, difference, side) else _side(difference, side)


def _by_construction(compared: Compared, difference: Difference, side: int) -> bool:
    return difference.metric == "consistency" and compared.constructed[side] and bool(_side(difference, side))


def _side(difference: Difference, side: int) -> Interval | None:
    return difference.second if side else difference.first


def rows_url(address: str, family: str) -> str:
    return f"{address}{'' if family == _ALL else '&' + urlencode({'family': family})}#differing"
