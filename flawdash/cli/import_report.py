"""`flawdash import`: send another scanner's SARIF to a dashboard, with the source that it scanned."""

import gc
from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from flawdash.cli.checkout import folder_in_repository
from flawdash.cli.exit_codes import GATE_FAILED, INCOMPLETE, OK
from flawdash.cli.options import add_dashboard_options, add_source_options, analysis_cache
from flawdash.cli.server import Dashboard
from scanner.formats import terminal
from scanner.formats.json_input import read_input
from scanner.imports.fitting import fit
from scanner.imports.pipeline import submission_from
from scanner.imports.reports import read_report
from scanner.model.findings import SEVERITIES
from scanner.model.printable import printable_line
from scanner.scan.gate import apply_gate
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load_workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT", help="SARIF 2.1.0")
    add_source_options(parser)
    parser.add_argument("--tool", metavar="NAME", default="", help="default: as the report names it")
    parser.add_argument(
        "--fail-on", choices=SEVERITIES, type=str.lower, help="exit with 1 on a new finding this severe or worse"
    )
    add_dashboard_options(parser, required=True)


def run(arguments: Namespace) -> int:
    gc.set_threshold(500_000, 50, 1000)  # as in a scan, nearly all that is built lives to the end
    runs = read_report(read_input(arguments.report), str(arguments.report), arguments.tool)
    dashboard = Dashboard(arguments)
    snapshot = read_tree(arguments.path, [*arguments.exclude, *dashboard.excludes], arguments.include)
    fitted = [fit(each, snapshot, arguments.path) for each in runs]
    dashboard.add_corpus()
    workspace = load_workspace(snapshot, load_rules(arguments.rules), arguments.jobs, analysis_cache(arguments))[0]
    failed = incomplete = False
    for each in fitted:
        submission = submission_from(each, workspace, snapshot)
        result = replace(submission.result, folder=folder_in_repository(arguments.path))
        dismissed, default_ref = dashboard.send(snapshot, replace(submission, result=result))
        gate = apply_gate(result, arguments.fail_on, default_ref, dismissed)
        print(*map(printable_line, terminal.closing_lines(result, gate)), sep="\n")
        failed |= bool(gate.failing)
        incomplete |= not result.complete or bool(gate.unread and arguments.fail_on)
    return GATE_FAILED if failed else INCOMPLETE if incomplete else OK
