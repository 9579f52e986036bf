"""The tables that a report leads with: what each improvement bought, judge against judge, and each family."""

from collections.abc import Mapping, Sequence

from flawdash.charts.chart import Cell, Table
from flawdash.trials.explain.changes import Change, between_arms, listed, measures, spelled, values_of
from flawdash.trials.explain.lineup import Lineup, setup_name
from flawdash.trials.explain.links import Links
from flawdash.trials.names import PIPELINES
from scanner.context.layout import PIPELINES as SCAN_PIPELINES
from scanner.judges.estimate import describe_cost
from scanner.judges.spec import BUILTIN_JUDGES
from scanner.model.findings import FAMILIES
from scanner.trials.figures import ArmReport, Metric
from scanner.trials.paired import RATES
from scanner.trials.wording import NOT_MEASURED, percent

CURRENT = "the one you have"
_KINDS = {"detection": {"kind": "flawed"}, "false_positives": {"kind": "safe"}}


def improvements(lineup: Lineup, judge: str, links: Links) -> Table | None:
    """Each row is set against the one above it."""
    report, steps = lineup.report, lineup.steps(judge)
    if len(steps) < 2 or report.arms[steps[0]].pipeline not in SCAN_PIPELINES:
        return None
    rows = []
    for before, index in zip([None, *steps], steps, strict=False):
        arm = report.arms[index]
        changes = {} if before is None else between_arms(report, before, index)
        name = setup_name(arm) if before is None else _added(report.arms[before], arm)
        heading = Cell(name, links.samples(arm=index), PIPELINES[arm.pipeline].meaning, tag=arm.pipeline)
        bought = Cell("The starting point") if before is None else _bought(arm, changes)
        rows.append((heading, *_measured(lineup, index, changes, links), bought))
    return scorecard(report.label_source, "Setup", rows, "What it bought")


def head_to_head(lineup: Lineup, links: Links) -> Table | None:
    """Each judge is set against the first."""
    report = lineup.report
    paid = not all(arm.deterministic for arm in report.arms)
    rows = []
    for index in lineup.rivals:
        arm, name = report.arms[index], lineup.judge_name(index)
        changes = {} if index == lineup.lead else between_arms(report, lineup.lead, index)
        about = BUILTIN_JUDGES.get(name) or ", ".join(arm.models)
        heading = Cell(name, links.samples(arm=index), about, tag=CURRENT if lineup.is_current(index) else "")
        rows.append((heading, *_measured(lineup, index, changes, links), *[Cell(describe_cost(arm.cost))] * paid))
    return scorecard(report.label_source, "Judge", rows, *["Cost in this trial"] * paid) if rows else None


def scorecard(label_source: str | None, heading: str, rows: Sequence[tuple[Cell, ...]], *more: str) -> Table:
    names, meanings = zip(*measures(label_source).values(), strict=True)
    return Table((heading, *names, *more), tuple(rows), ("", *meanings, *[""] * len(more)))


def measure_cell(metric: Metric, value: float | None, change: Change | None, url: str = "") -> Cell:
    bar = value if metric in RATES else None
    text, url = spelled(metric, value), "" if value is None else url
    return Cell(text, url, value=bar, change=change.amount if change else "", tone=change.tone if change else "")


def headline_figures(lineup: Lineup, links: Links) -> list[tuple[str, Cell]]:
    report, arm = lineup.report, lineup.report.arms[lineup.lead]
    flaws = "confirmed findings found again" if report.label_source == "triage" else "known flaws found"
    notes = {
        "consistency": "chance that two repeats agree",
        "detection": f"of {arm.flawed_labels:,} {flaws}" if arm.flawed_labels else "needs code labelled flawed",
        "false_positives": f"of {arm.safe_samples:,} safe samples flagged"
        if arm.safe_samples
        else "needs code labelled safe",
        "latency": "to judge one sample",
    }
    cells = _measured(lineup, lineup.lead, {}, links)
    return [
        (term.name, Cell(cell.text, cell.url, notes[metric]))
        for (metric, term), cell in zip(measures(report.label_source).items(), cells, strict=True)
    ]


def families(lineup: Lineup, links: Links) -> Table:
    arms, shown = lineup.report.arms, lineup.rivals or lineup.shown

    def cell(index: int, family: str) -> Cell:
        figures = next((own for name, own in arms[index].families.items() if name == family), None)
        if figures is None or figures.consistency is None:
            return Cell(NOT_MEASURED)
        text, flipped = percent(figures.consistency), figures.standings["unstable"]
        url = links.samples(arm=index, family=family, **({"standing": "unstable"} if flipped else {}))
        return Cell(text, url, f"{flipped:,} flipped" if flipped else "", tone="warn" if flipped else "")

    sizes = {f: max(arms[i].families[f].samples if f in arms[i].families else 0 for i in shown) for f in FAMILIES}
    rows = tuple(
        (Cell(f"{family} ({size:,})"), *(cell(index, family) for index in shown))
        for family, size in sizes.items()
        if size
    )
    return Table(("Family", *map(lineup.judge_name if lineup.rivals else lineup.name, shown)), rows)


def _measured(lineup: Lineup, index: int, changes: Mapping[Metric, Change], links: Links) -> list[Cell]:
    return [
        measure_cell(metric, value, changes.get(metric), links.samples(arm=index, **_KINDS.get(metric, {})))
        for metric, value in values_of(lineup.report, index).items()
    ]


def _added(before: ArmReport, after: ArmReport) -> str:
    """A trial may skip a pipeline, and each holds the improvements before it."""
    order: list[str] = list(SCAN_PIPELINES)
    added = order[order.index(before.pipeline) + 1 : order.index(after.pipeline) + 1]
    return f"+ {listed(PIPELINES[pipeline].name for pipeline in added).capitalize()}"


def _bought(arm: ArmReport, changes: Mapping[Metric, Change]) -> Cell:
    moved = [change for change in changes.values() if change.better is not None]
    if not moved:
        idle = arm.deterministic and arm.pipeline == "vote"
        why = "This judge would give the same answer three times" if idle else ""
        return Cell("Nothing" if changes else NOT_MEASURED, note=why)
    gains, losses = ([change.words for change in moved if change.better is way] for way in (True, False))
    text = ", but ".join(listed(part) for part in (gains, losses) if part).removeprefix("is ")
    unsure = [measures(None)[change.metric].name.lower() for change in moved if not change.sure]
    doubt = "May be chance" if len(unsure) == len(moved) else f"May be chance: {listed(unsure)}" if unsure else ""
    return Cell(text.capitalize(), note=doubt)
