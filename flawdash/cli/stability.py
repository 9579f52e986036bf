"""`flawdash stability`: measure agreement between saved runs of any scanner."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import msgspec

from flawdash.cli.exit_codes import INCOMPLETE, OK
from flawdash.cli.options import add_output_options, write_output
from flawdash.cli.trial_text import lines_of, sections, shortened, spread, table, titled
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.links import Links
from flawdash.trials.explain.scorecards import families
from flawdash.trials.explain.summary import how_it_was_measured, report_document, summary
from scanner.formats.json_input import read_input
from scanner.formats.report import json_text
from scanner.formats.runs import read_runs
from scanner.trials.stability import Stability, measure_stability
from scanner.trials.wording import percent, with_interval


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="SARIF, Semgrep's JSON or FlawDash's JSON")
    add_output_options(parser)


def run(arguments: Namespace) -> int:
    stability = measure_stability([run for path in arguments.runs for run in read_runs(read_input(path), str(path))])
    write_output(json_text(_document(stability)) if arguments.format == "json" else _text(stability), arguments.output)
    return OK if stability.report.complete else INCOMPLETE


def _document(stability: Stability) -> dict[str, Any]:
    whole = msgspec.to_builtins(stability)
    report = report_document(Lineup(stability.report))
    del whole["report"], whole["samples"], whole["tallies"]
    figures = "consistency", "flagged_consistency", "modal_agreement", "flipped"
    arm = report["arms"][0]
    return {
        **whole,
        **{key: report[key] for key in ("complete", "summary", "notes")},
        **{key: arm[key] for key in figures},
        "families": {name: {key: own[key] for key in ("samples", *figures)} for name, own in arm["families"].items()},
        "matched": [
            {
                "path": sample.path,
                "line": sample.line or None,
                "name": sample.symbol,
                "family": sample.family,
                "cwes": sample.cwes,
                "verdicts": [{**msgspec.structs.asdict(count.verdict), "runs": count.count} for count in tally.counts],
            }
            for sample, tally in zip(stability.samples, stability.tallies, strict=True)
        ],
    }


def _text(stability: Stability) -> str:
    report = stability.report
    arm = report.arms[0]
    counts = ["failed" if count is None else f"{count:,}" for count in stability.results_per_run]
    overview = [
        ["Results per run", ", ".join(counts)],
        ["Distinct findings", f"{stability.findings:,}"],
        ["  in every run", f"{stability.in_every_run:,}"],
        ["  with the same verdict", f"{stability.same_verdict_in_every_run:,}"],
        ["Consistency", with_interval(arm.consistency)],
        ["  with the modal verdict", percent(arm.modal_agreement)],
        *([f"  {part} flipped", f"{count:,}"] for part, count in arm.flipped.items()),
    ]
    unstable = [
        (sample, tally) for sample, tally in zip(stability.samples, stability.tallies, strict=True) if tally.unstable
    ]
    return sections(
        [summary(Lineup(report)), *how_it_was_measured(Lineup(report))],
        table(overview),
        titled("Consistency per family", lines_of(families(Lineup(report), Links()))),
        titled("Findings that differ", shortened([f"{s.path}: {s.symbol}: {spread(tally)}" for s, tally in unstable])),
        report.notes,
    )
