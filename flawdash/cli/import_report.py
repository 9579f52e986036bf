"""`flawdash import`: send another scanner's SARIF to a dashboard, with the source that it scanned."""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from flawdash.cli import judge_options
from flawdash.cli.checkout import folder_in_repository
from flawdash.cli.exit_codes import GATE_FAILED, INCOMPLETE, OK
from flawdash.cli.options import add_dashboard_options, add_source_options, analysis_cache
from flawdash.cli.server import Dashboard
from scanner.formats import terminal
from scanner.formats.json_input import read_input
from scanner.imports.fitting import FittedRun, fit
from scanner.imports.locating import claims_of, secrets_in
from scanner.imports.pipeline import submission_from
from scanner.imports.reports import read_report
from scanner.judges.budget import LocalBudget
from scanner.judges.cache import VerdictCache
from scanner.judges.estimate import Estimate, describe_cost, require_limit
from scanner.judges.registry import opened_judge
from scanner.judges.spec import JudgeSpec
from scanner.model.findings import SEVERITIES
from scanner.model.printable import printable_line
from scanner.scan.gate import apply_gate
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load
from scanner.scan.options import ScanOptions
from scanner.scan.review import Review
from scanner.scan.stopwatch import Stopwatch


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT", help="SARIF 2.1.0")
    add_source_options(parser)
    parser.add_argument("--tool", metavar="NAME", default="", help="default: as the report names it")
    parser.add_argument(
        "--fail-on", choices=SEVERITIES, type=str.lower, help="exit with 1 on a new finding this severe or worse"
    )
    add_dashboard_options(parser, required=True)
    judge_options.add_judge_options(parser)
    judge_options.add_budget_options(parser)


def run(arguments: Namespace) -> int:
    gc.set_threshold(500_000, 50, 1000)  # as in a scan, nearly all that is built lives to the end
    spec, limits = judge_options.judge_spec(arguments), judge_options.limits_of(arguments)
    runs = read_report(read_input(arguments.report), str(arguments.report), arguments.tool)
    dashboard = Dashboard(arguments)
    snapshot = read_tree(arguments.path, [*arguments.exclude, *dashboard.excludes], arguments.include)
    fitted = [fit(each, snapshot, arguments.path) for each in runs]
    rules = load_rules(arguments.rules)
    loaded = load(snapshot, rules, arguments.jobs, analysis_cache(arguments))
    verdicts, budget = judge_options.verdict_cache(spec, arguments.no_cache), LocalBudget(limits)
    with opened_judge(spec, rules, budget, verdicts) as judge:
        options = ScanOptions(concurrency=arguments.concurrency)
        review = Review(loaded, judge, options, Stopwatch()) if spec.is_model else None
        estimate = sum((_estimate(review, each, spec, verdicts) for each in fitted if review), Estimate())
        if arguments.dry_run:
            print(judge_options.render_estimate(estimate, "text"), end="")
            return OK
        require_limit(estimate, limits)
        dashboard.add_corpus()
        submissions = [submission_from(each, loaded.workspace, snapshot, review) for each in fitted]
    failed = incomplete = False
    for submission in submissions:
        result = replace(submission.result, folder=folder_in_repository(arguments.path))
        dismissed, default_ref = dashboard.send(snapshot, replace(submission, result=result))
        gate = apply_gate(result, arguments.fail_on, default_ref, dismissed)
        print(*map(printable_line, terminal.closing_lines(result, gate)), sep="\n")
        if unanswered := [chunk for chunk in submission.chunks if chunk.outcome != "judged"]:
            print(printable_line(f"INCOMPLETE: no opinion on {len(unanswered):,} of them: {unanswered[0].detail}"))
        failed |= bool(gate.failing)
        incomplete |= not result.complete or bool(unanswered) or bool(gate.unread and arguments.fail_on)
    if review:
        print(f"{terminal.counted(budget.usage.requests, 'request')}; cost {describe_cost(spec.cost(budget.usage))}.")
    return GATE_FAILED if failed else INCOMPLETE if incomplete else OK


def _estimate(review: Review, run: FittedRun, spec: JudgeSpec, verdicts: VerdictCache | None) -> Estimate:
    asking = review.of_others(claims_of(run, review.workspace), secrets_in(run, review.workspace))
    return asking.estimate(spec, asking.chunks(), verdicts)
