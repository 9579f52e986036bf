"""A trial's report as plain text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from scanner.judges.estimate import describe_cost
from scanner.model.printable import printable_line
from scanner.trials.figures import ArmReport, Figures, TrialReport
from scanner.trials.plan import Sample
from scanner.trials.steps import Cause
from scanner.trials.verdicts import Tally
from scanner.trials.wording import consistency_of, percent

MOST_LISTED = 10
_ABSENT = "-"


def trial_text(
    report: TrialReport, samples: Sequence[Sample], tallies: Iterable[Tally], causes: Mapping[tuple[int, int], Cause]
) -> str:
    arms = report.arms
    names = [arm.pipeline if len({arm.judge for arm in arms}) == 1 else f"{arm.judge} {arm.pipeline}" for arm in arms]
    ending = f"Incomplete: {report.stopped or 'some calls failed, and gave no verdict'}."
    unmatched = [
        f"{u.label.path}{f':{u.label.line}' if u.label.line else ''} CWE-{u.label.cwe}: {u.reason}"
        for u in report.unmatched_labels
    ]
    return sections(
        [report.summary, *([] if report.complete else [ending])],
        table([["", *names], *_overview(report)]),
        titled("Consistency by family, with 95% intervals", family_table(arms, names)),
        titled("What each step adds", [step.sentence for step in report.ablation]),
        titled("Mutation set: right on the original > right on the mutant", _mutations(arms, names)),
        titled("Least steady samples", shortened(list(_unstable(samples, tallies, names, causes)))),
        titled("Labels that match no code", shortened(unmatched)),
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


def family_table(arms: Sequence[ArmReport], names: Sequence[str]) -> list[str]:
    rows = [["", "samples", *names]]
    for family in dict.fromkeys(family for arm in arms for family in arm.families):
        own = [arm.families.get(family) for arm in arms]
        samples = max(figures.samples for figures in own if figures)
        rows.append([family, f"{samples:,}", *(consistency_of(figures) if figures else _ABSENT for figures in own)])
    return table(rows)


def spread(tally: Tally) -> str:
    return ", ".join(f"{count.verdict} x{count.count:,}" for count in tally.counts)


def _overview(report: TrialReport) -> Iterator[list[str]]:
    columns = [_column(arm, report.label_source == "triage") for arm in report.arms]
    for name in columns[0]:
        if any(column[name] for column in columns):
            yield [name, *(column[name] or _ABSENT for column in columns)]


def _column(arm: ArmReport, from_triage: bool) -> dict[str, str]:
    """Rows that are empty in every arm are left out."""
    labelled, false = bool(arm.safe_samples or arm.flawed_labels), arm.false_positives
    found = _found(arm) + (f" of {arm.flawed_labels:,}" if arm.flawed_labels else "")
    paid = not arm.deterministic
    return {
        "Consistency": consistency_of(arm),
        "  among flagged": percent(arm.flagged_consistency),
        "  with the modal verdict": percent(arm.modal_agreement),
        "Confirmed findings kept" if from_triage else "Detection": found,
        "False positives, raw": f"{percent(false.raw)} of {arm.safe_samples:,}" if false else "unknown",
        "  post-processed": percent(false.post) if false else "",
        "Stable and right": f"{arm.standings['stable_right']:,}" if labelled else "",
        "Stable and wrong": f"{arm.standings['stable_wrong']:,}" if labelled else "",
        "Stable, no label": _number(arm.standings["stable_unlabelled"]),
        "Unstable": f"{arm.standings['unstable']:,}",
        **{f"  {part} flipped": _number(count) for part, count in arm.flipped.items()},
        **{f"  cause: {cause}": _number(count) for cause, count in arm.causes.items()},
        "Verdicts": f"{arm.verdicts:,}",
        "Failed calls": ", ".join(f"{count:,} {outcome}" for outcome, count in arm.outcomes.items()),
        "Distinct presentations": f"{arm.distinct_presentations:,}",
        "Tokens a verdict": f"{arm.tokens_per_verdict:,.0f}" if arm.tokens_per_verdict else "",
        "Latency a verdict": f"{arm.seconds_per_verdict * 1000:,.1f} ms" if arm.seconds_per_verdict else "",
        "Requests": f"{arm.usage.requests:,}" if paid else "",
        "  for the vote": _number(arm.vote_usage.requests),
        "Cost": describe_cost(arm.cost) if paid else "",
    }


def _found(figures: Figures) -> str:
    found = figures.detection_interval or figures.confirmed_kept
    return percent(found.value) if found else "unknown"


def _number(count: int) -> str:
    return f"{count:,}" if count else ""


def _mutations(arms: Sequence[ArmReport], names: Sequence[str]) -> list[str]:
    rows = [["", "label", *names]]
    for kinds in zip(*(arm.mutations for arm in arms), strict=False):
        cells = (f"{kind.original_right} > {kind.mutated_right} of {kind.mutants}" for kind in kinds)
        rows.append([kinds[0].kind, "flips" if kinds[0].flips_label else "kept", *cells])
    return table(rows)


def _unstable(
    samples: Sequence[Sample], tallies: Iterable[Tally], names: Sequence[str], causes: Mapping[tuple[int, int], Cause]
) -> Iterator[str]:
    unstable = [tally for tally in tallies if tally.unstable]
    for tally in sorted(unstable, key=lambda tally: (tally.counts[0].count / tally.judged, tally.sample, tally.arm)):
        sample, cause = samples[tally.sample], causes.get((tally.arm, tally.sample), "not attributed")
        yield f"{sample.path}:{sample.line} {sample.symbol} ({names[tally.arm]}): {spread(tally)}; {cause}"
