"""A trial's report as plain text: what its page says first, and then the method."""

from collections.abc import Iterator, Sequence

from flawdash.charts.chart import Cell, Table
from flawdash.trials.explain import method, scorecards
from flawdash.trials.explain.changes import measures
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.links import Links
from flawdash.trials.explain.summary import how_it_was_measured, summary
from flawdash.trials.names import CAUSES
from scanner.model.printable import printable_line
from scanner.trials.figures import TrialReport
from scanner.trials.plan import Sample
from scanner.trials.sequence import Results
from scanner.trials.verdicts import Tally

MOST_LISTED = 10
_NO_LINKS = Links()


def trial_text(report: TrialReport, samples: Sequence[Sample], results: Results) -> str:
    lineup = Lineup(report)
    ending = f"Incomplete: {report.stopped or 'some calls failed, and gave no verdict'}."
    unmatched = [
        f"{u.label.path}{f':{u.label.line}' if u.label.line else ''} CWE-{u.label.cwe}: {u.reason}"
        for u in report.unmatched_labels
    ]
    terms = ", ".join(f"{term.name}: {term.meaning}" for term in measures(report.label_source).values())
    return sections(
        [summary(lineup), *([] if report.complete else [ending])],
        [*how_it_was_measured(lineup), f"{terms}."],
        titled("Judge against judge", lines_of(scorecards.head_to_head(lineup, _NO_LINKS))),
        *(_improvements(lineup, judge) for judge in lineup.judges),
        titled("Consistency per family", lines_of(scorecards.families(lineup, _NO_LINKS))),
        titled("Why verdicts flipped", list(_causes(lineup))),
        titled("Least steady samples", shortened(list(_unstable(lineup, samples, results)))),
        titled("Labels that match no code", shortened(unmatched)),
        ["Method"],
        titled("Figures, with 95% intervals", lines_of(method.intervals(lineup, _NO_LINKS))),
        titled("Samples", lines_of(method.standings(lineup, _NO_LINKS))),
        titled("Paired tests", lines_of(method.paired_tests(lineup))),
        titled("Right on the original → right on its mutant", lines_of(method.mutations(lineup))),
        titled("What it took", lines_of(method.spending(lineup))),
        titled("Five questions", [f"{question.question} {question.answer}" for question in report.questions]),
        report.notes,
    )


def sections(*parts: Sequence[str]) -> str:
    return "\n\n".join("\n".join(map(printable_line, lines)) for lines in parts if lines) + "\n"


def titled(title: str, lines: Sequence[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []


def shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MOST_LISTED else [*lines[:MOST_LISTED], f"and {len(lines) - MOST_LISTED:,} more"]


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows] if len(rows) > 1 else []


def lines_of(shown: Table | None) -> list[str]:
    return table([shown.columns, *([_text(cell) for cell in row] for row in shown.rows)]) if shown else []


def spread(tally: Tally) -> str:
    return ", ".join(f"{count.verdict} x{count.count:,}" for count in tally.counts)


def _text(cell: Cell) -> str:
    aside = cell.change or cell.tag
    return f"{cell.text} ({aside})" if aside else cell.text


def _improvements(lineup: Lineup, judge: str) -> list[str]:
    """Its sentences go below the figures, since a terminal cannot wrap a cell."""
    card = scorecards.improvements(lineup, judge, _NO_LINKS)
    if card is None:
        return []
    figures = lines_of(Table(card.columns[:-1], tuple(row[:-1] for row in card.rows)))
    bought = [". ".join(filter(None, (f"{r[0].text}: {r[0].note}", r[-1].text, r[-1].note))) for r in card.rows[1:]]
    title = "What each improvement bought" + (f" {judge}" if len(lineup.judges) > 1 else "")
    return titled(title, [*figures, *(f"{sentence}." for sentence in bought)])


def _causes(lineup: Lineup) -> Iterator[str]:
    for cause, term in CAUSES.items():
        counts = {lineup.name(index): lineup.report.arms[index].causes[cause] for index in lineup.shown}
        if where := [f"{name} {count:,}" for name, count in counts.items() if count]:
            yield f"{term.name}, where {term.meaning}: {'; '.join(where)}"


def _unstable(lineup: Lineup, samples: Sequence[Sample], results: Results) -> Iterator[str]:
    causes = {(found.arm, found.sample): CAUSES[found.cause].name.lower() for found in results.attributions}
    unstable = [tally for tally in results.tallies if tally.unstable and tally.arm in lineup.shown]
    for tally in sorted(unstable, key=lambda tally: (tally.counts[0].count / tally.judged, tally.sample, tally.arm)):
        sample, cause = samples[tally.sample], causes.get((tally.arm, tally.sample), "cause not looked for")
        yield f"{sample.path}:{sample.line} {sample.symbol} ({lineup.name(tally.arm)}): {spread(tally)}; {cause}"
