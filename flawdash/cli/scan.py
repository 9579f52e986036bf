"""`flawdash scan`: find flaws in a folder or a file."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from flawdash.cli import judge_options
from flawdash.cli.checkout import folder_in_repository
from flawdash.cli.exit_codes import GATE_FAILED, INCOMPLETE, OK
from flawdash.cli.options import (
    add_dashboard_options,
    add_output_options,
    add_review_options,
    add_source_options,
    analysis_cache,
    write_output,
)
from flawdash.cli.progress import progress_bar
from scanner.formats import terminal
from scanner.formats.submission import Submission, hash_settings, submission_of
from scanner.judges.budget import LocalBudget
from scanner.judges.estimate import Estimate, require_limit
from scanner.judges.registry import opened_judge
from scanner.languages import LANGUAGES
from scanner.model.errors import InputError
from scanner.model.findings import CONFIDENCES, SEVERITIES
from scanner.model.printable import printable_line
from scanner.model.results import ScanResult
from scanner.scan.gate import Gate, apply_gate
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.matching import Place, gone_from
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import prepare, run_scan
from scanner.scan.review import Review
from scanner.sources.snapshot import Snapshot


class _Scanned(NamedTuple):
    result: ScanResult
    submission: Submission | None
    is_gone: Callable[[Place], bool]


def add_arguments(parser: ArgumentParser) -> None:
    add_source_options(parser)
    add_output_options(parser, ("text", "json", "sarif", "gitlab", "csv"))
    add_review_options(parser)
    parser.add_argument(
        "--confidence",
        choices=CONFIDENCES,
        type=str.lower,
        default="medium",
        help="the least that is reported and gated (default: medium)",
    )
    add = parser.add_argument_group("gate").add_argument
    add("--fail-on", choices=SEVERITIES, type=str.lower, help="exit with 1 on a new finding this severe or worse")
    add("--baseline", type=Path, metavar="FILE", help="an earlier JSON or SARIF report whose findings do not count")
    add("--strict", action="store_true", help="exit with 3 on any skip, but for images and the like")
    add_dashboard_options(parser)
    judge_options.add_judge_options(parser)
    judge_options.add_budget_options(parser)


def run(arguments: Namespace) -> int:
    started = datetime.now(UTC)
    # A scan builds millions of objects that all live to its end, so looking for garbage among them is wasted.
    gc.set_threshold(500_000, 50, 1000)
    baseline = None
    if arguments.baseline:
        from scanner.formats.baseline import read_baseline

        baseline = read_baseline(arguments.baseline)
    dashboard = None
    if arguments.server and not arguments.dry_run:
        from flawdash.cli.server import Dashboard

        dashboard = Dashboard(arguments)
        dashboard.add_corpus()
        arguments.exclude = [
            *(glob for glob in arguments.exclude if glob not in dashboard.excludes),
            *dashboard.excludes,
        ]
    snapshot = read_tree(arguments.path, arguments.exclude, arguments.include)
    outcome = _scan(snapshot, arguments)
    gc.freeze()  # or leaving the process takes them apart one by one
    if isinstance(outcome, Estimate):
        write_output(judge_options.render_estimate(outcome, arguments.format), arguments.output)
        return OK
    result, submission, is_gone = outcome
    dismissed: dict[str, str] = {}
    try:
        if dashboard and submission:
            dismissed, default_ref = dashboard.send(snapshot, submission)
            baseline = baseline or default_ref
    finally:  # a dashboard that is down does not cost the report
        gate = apply_gate(
            result, arguments.fail_on, baseline, dismissed, is_gone=is_gone, confidence=arguments.confidence
        )
        gate = _held_by_every_skip(gate, result) if arguments.strict else gate
        write_output(_render(result, gate, dismissed, arguments, started), arguments.output)
    if arguments.format != "text" or arguments.output:
        _tell(*terminal.closing_lines(result, gate))
    if gate.failing:
        return GATE_FAILED
    is_held = gate.unread and (arguments.fail_on or arguments.strict)
    return INCOMPLETE if is_held or not result.complete else OK


def _held_by_every_skip(gate: Gate, result: ScanResult) -> Gate:
    """For `--strict`. An image or a font could hold no flaw."""
    skips = {skip.path: skip for skip in result.skipped if skip.reason != "binary" or LANGUAGES.of_file(skip.path)}
    unread = tuple(sorted((skips | {gap.path: gap for gap in result.unread}).values()))
    return replace(gate, unread=unread, passed=gate.passed and not unread)


def _scan(snapshot: Snapshot, arguments: Namespace) -> _Scanned | Estimate:
    spec, limits = judge_options.judge_spec(arguments), judge_options.limits_of(arguments)
    rules = load_rules(arguments.rules)
    options = ScanOptions(
        pipeline=arguments.pipeline,
        scope=arguments.scope,
        jobs=arguments.jobs,
        concurrency=arguments.concurrency,
        honour_suppressions=not arguments.no_suppressions,
        confidence=arguments.confidence,
    )
    cache, verdicts = analysis_cache(arguments), judge_options.verdict_cache(spec, arguments.no_cache)
    budget = LocalBudget(limits)

    def require_budget(review: Review) -> None:
        if spec.remote and not limits.any:
            require_limit(review.estimate(spec, review.chunks(), verdicts), limits)

    with opened_judge(spec, rules, budget, verdicts) as judge, progress_bar() as progress:
        if arguments.dry_run:
            review = prepare(snapshot, judge, rules, options, cache, progress)
            return review.estimate(spec, review.chunks(), verdicts)
        scanned = run_scan(snapshot, judge, rules, options, cache, progress, require_budget)
    if cache and cache.fault:
        _tell(f"flawdash: scanned without the cache at {cache.path}: {cache.fault}")
    if (stop := scanned.review.stop) and stop.misconfigured:
        raise InputError(str(stop))
    result = replace(scanned.result, folder=folder_in_repository(arguments.path))
    if spec.is_model:
        result = replace(result, usage=budget.usage, cost=spec.cost(budget.usage))
    if not arguments.server:
        return _Scanned(result, None, gone_from(scanned.states))
    settings = hash_settings(result.pipeline, rules, arguments.exclude, spec, arguments.scope)
    submission = submission_of(result, scanned.chunks, scanned.states(), settings)
    return _Scanned(result, submission, gone_from(lambda: submission.states))


def _render(result: ScanResult, gate: Gate, dismissed: dict[str, str], arguments: Namespace, started: datetime) -> str:
    match arguments.format:
        case "json":
            from scanner.formats.report import to_json

            return to_json(result, gate)
        case "sarif":
            from scanner.formats.sarif import to_sarif

            return to_sarif(result, dismissed)
        case "gitlab":
            from scanner.formats.gitlab import to_gitlab

            return to_gitlab(result, started, datetime.now(UTC), dismissed)
        case "csv":
            from scanner.formats.csv import to_csv

            return to_csv(result.findings)
    colour = not arguments.output and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    return terminal.to_text(result, gate, colour)


def _tell(*lines: str) -> None:
    print(*map(printable_line, lines), sep="\n", file=sys.stderr)
