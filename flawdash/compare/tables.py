"""What a comparison says in plain words, before any interval or test."""

from collections.abc import Sequence

from flawdash.charts.chart import Cell, Table
from flawdash.compare.charts import rows_url
from flawdash.compare.comparing import Compared
from flawdash.trials.explain.changes import Change, between_sides, measures
from flawdash.trials.explain.scorecards import measure_cell, scorecard
from scanner.judges.estimate import describe_cost
from scanner.trials.compare import Comparison
from scanner.trials.paired import RATES
from scanner.trials.wording import NOT_MEASURED, counted, percent


def agreement(compared: Compared) -> str:
    c = compared.comparison
    both, samples = f"{c.first} and {c.second}", counted(c.samples, "sample")
    if c.between is None:
        return f"{both} have no judged sample in common, so they cannot be compared."
    if c.between < 1e-12:
        return f"{both} agree on all of the {samples} that they share."
    opening = f"{both} disagree on {percent(c.between)} of their verdicts, over {samples}."
    if c.exceeds is None:
        once = " and ".join(n for n, own in ((c.first, c.within_first), (c.second, c.within_second)) if own is None)
        return f"{opening} That may be wobble: {once} ran only once."
    return f"{opening} That is {'more' if c.exceeds else 'not clearly more'} than each disagrees with itself."


def head_to_head(comparison: Comparison, headings: Sequence[Cell]) -> Table:
    changes = between_sides(comparison.overall, comparison.label_source)
    paid = any(comparison.costs)
    rows = []
    for side, (heading, cost) in enumerate(zip(headings, comparison.costs, strict=True)):
        cells = []
        for metric in measures(comparison.label_source):
            difference = comparison.overall[metric]
            figure = difference.second if side else difference.first
            cells.append(measure_cell(metric, figure.value if figure else None, changes.get(metric) if side else None))
        rows.append((heading, *cells, *[Cell(describe_cost(cost))] * paid))
    return scorecard(comparison.label_source, "Judge", rows, *["Cost in all"] * paid)


def families(comparison: Comparison, address: str) -> Table | None:
    """Each rate that both sides have, from the first to the second. Families in which none moved share a row."""
    terms = measures(comparison.label_source)
    shown = [metric for metric in between_sides(comparison.overall, comparison.label_source) if metric in RATES]
    rows, alike = [], []
    for family, differences in comparison.families.items():
        changes = between_sides(differences, comparison.label_source)
        if any(change.better is not None for change in changes.values()):
            rows.append((Cell(family, rows_url(address, family)), *(_moved(changes.get(metric)) for metric in shown)))
        else:
            alike.append(family)
    if not rows:
        return None
    rest = [(Cell(f"The other {len(alike)}"), *[Cell("same")] * len(shown))] if alike else []
    return Table(("Family", *(terms[metric].name for metric in shown)), (*rows, *rest))


def _moved(change: Change | None) -> Cell:
    if change is None or change.better is None:
        return Cell("same" if change else NOT_MEASURED)
    return Cell(f"{percent(change.before)} → {percent(change.after)}", tone=change.tone)
