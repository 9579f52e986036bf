"""The tables behind a report's folds: every arm with its intervals, the tests, the mutants and what it all took."""

from flawdash.charts.chart import Cell, Table
from flawdash.trials import names
from flawdash.trials.explain.changes import measures, rates_of
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.links import Links
from flawdash.ui.durations import duration
from scanner.judges.estimate import describe_cost
from scanner.trials.figures import ArmReport, Difference
from scanner.trials.paired import RATES
from scanner.trials.wording import NOT_MEASURED, consistency_of, percent, with_interval


def intervals(lineup: Lineup, links: Links) -> Table:
    def row(index: int, arm: ArmReport) -> tuple[Cell, ...]:
        flagged, found, positives = arm.flagged_consistency, rates_of(arm)["detection"], arm.false_positives
        false = f"{percent(positives.raw)} → {with_interval(positives.interval)}" if positives else ""
        return (
            Cell(lineup.name(index), links.samples(arm=index), tag=arm.pipeline),
            Cell(consistency_of(arm), links.samples(arm=index)),
            Cell(percent(arm.modal_agreement)),
            _over(percent(flagged) if flagged else "", arm.flagged_samples, ""),
            _over(with_interval(found) if found else "", arm.flawed_labels, links.samples(arm=index, kind="flawed")),
            _over(false, arm.safe_samples, links.samples(arm=index, kind="safe")),
        )

    detection = measures(lineup.report.label_source)["detection"].name
    columns = "Setup", "Consistency", "Agrees with mode", "Among ever flagged", detection, "False alarms, raw → final"
    return Table(columns, tuple(row(index, arm) for index, arm in enumerate(lineup.report.arms)))


def paired_tests(lineup: Lineup) -> Table | None:
    def cell(difference: Difference) -> Cell:
        if difference.p_value is None:
            return Cell(NOT_MEASURED)
        return Cell(f"{percent(difference.first)} → {percent(difference.second)}, {significance(difference)}")

    terms = measures(lineup.report.label_source)
    rows = tuple(
        (Cell(f"{lineup.name(step.first)} → {lineup.name(step.second)}"), *(cell(step.overall[m]) for m in RATES))
        for step in lineup.report.ablation
    )
    return Table(("Paired test", *(terms[metric].name for metric in RATES)), rows) if rows else None


def significance(difference: Difference) -> str:
    if difference.p_value is None:
        return ""
    if percent(difference.first) == percent(difference.second):
        return "no change"
    chance = "p < 0.001" if difference.p_value < 0.001 else f"p = {difference.p_value:.2g}"
    return f"{'beyond' if difference.significant else 'within'} chance ({chance})"


def standings(lineup: Lineup, links: Links) -> Table:
    arms = lineup.report.arms
    met = [s for s in names.STANDINGS if s == "unstable" or any(arm.standings.get(s) for arm in arms)]
    rows = tuple(
        (
            Cell(lineup.name(index)),
            *(count_cell(arm.standings.get(s, 0), links.samples(arm=index, standing=s)) for s in met),
            *(count_cell(count, links.samples(arm=index, flipped=part)) for part, count in arm.flipped.items()),
        )
        for index, arm in enumerate(arms)
    )
    parts = (f"Flipped: {names.PARTS[part]}" for part in arms[0].flipped)
    return Table(("Setup", *(names.STANDINGS[standing] for standing in met), *parts), rows)


def spending(lineup: Lineup) -> Table:
    def row(name: str, arm: ArmReport) -> tuple[Cell, ...]:
        usage, votes = arm.usage, arm.vote_usage
        texts = (
            f"{arm.verdicts:,}",
            ", ".join(f"{count:,} {outcome.replace('_', ' ')}" for outcome, count in arm.outcomes.items()) or "0",
            f"{arm.distinct_presentations:,}",
            NOT_MEASURED if arm.tokens_per_verdict is None else f"{arm.tokens_per_verdict:,.0f}",
            duration(arm.seconds_per_verdict),
            f"{usage.requests:,}" + (f" ({votes.requests:,} for the vote)" if votes.requests else ""),
            describe_cost(arm.cost),
        )
        return Cell(f"{name} ({', '.join(arm.models)})" if arm.models else name), *map(Cell, texts)

    columns = "Setup", "Verdicts", "Errors", "Distinct prompts", "Tokens each", "Time each", "Requests", "Cost"
    return Table(columns, tuple(row(lineup.name(index), arm) for index, arm in enumerate(lineup.report.arms)))


def mutations(lineup: Lineup) -> Table | None:
    arms = lineup.report.arms
    kinds = {mutation.kind: mutation.flips_label for arm in arms for mutation in arm.mutations}

    def cell(arm: ArmReport, kind: str) -> Cell:
        found = next((mutation for mutation in arm.mutations if mutation.kind == kind and mutation.mutants), None)
        return Cell(f"{found.original_right} → {found.mutated_right} of {found.mutants}" if found else NOT_MEASURED)

    rows = tuple(
        (Cell(f"{kind} ({'flips' if flips else 'keeps'} the label)"), *(cell(arm, kind) for arm in arms))
        for kind, flips in kinds.items()
    )
    return Table(("Mutation", *map(lineup.name, range(len(arms)))), rows) if rows else None


def count_cell(number: int, url: str) -> Cell:
    return Cell(f"{number:,}", url if number else "", value=number)


def _over(figure: str, denominator: int, url: str) -> Cell:
    return Cell(f"{figure} of {denominator:,}", url) if figure else Cell(NOT_MEASURED)
