"""`flawdash trial`: repeat verdicts and report their consistency."""

import gc
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from flawdash.cli import judge_options
from flawdash.cli.exit_codes import INCOMPLETE, OK
from flawdash.cli.options import add_output_options, add_source_options, analysis_cache, positive_integer, write_output
from flawdash.cli.progress import progress_bar
from flawdash.cli.trial_text import trial_text
from flawdash.site.home import home_folder
from flawdash.trials.explain.caveats import with_caveats
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.summary import report_document, summary
from scanner import __version__
from scanner.context.layout import PIPELINES
from scanner.formats.json_input import read_input
from scanner.formats.labels import read_labels
from scanner.formats.report import json_text
from scanner.formats.verdicts_csv import verdict_lines
from scanner.judges.budget import LocalBudget
from scanner.judges.estimate import Estimate, estimate_requests, require_limit
from scanner.judges.registry import JudgeSpec, opened_judge
from scanner.model.errors import InputError
from scanner.model.hashing import digest
from scanner.model.printable import printable_line
from scanner.model.results import Outcome
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load, require_source
from scanner.scan.stopwatch import Stopwatch
from scanner.trials.engine import Engine
from scanner.trials.estimate import TrialEstimate, estimate_trial
from scanner.trials.figures import TrialReport
from scanner.trials.plan import ARM_PIPELINES, PROTOCOLS, Arm, Plan, Settings
from scanner.trials.report import build_report
from scanner.trials.runner import run_trial
from scanner.trials.sampling import plan_trial
from scanner.trials.sequence import Results
from scanner.trials.verdicts import Row, Spent

ABLATION_MUTANTS = 30
_DEFAULTS = Settings()


def add_arguments(parser: ArgumentParser) -> None:
    add_source_options(parser)
    add_output_options(parser, ("text", "json", "csv"))
    add = parser.add_argument_group("trial").add_argument
    add(
        "--protocol",
        choices=PROTOCOLS,
        default=_DEFAULTS.protocol,
        help="what differs between repeats (default: drift)",
    )
    add("--pipeline", choices=ARM_PIPELINES, action="append", help=f"repeatable (default: {', '.join(PIPELINES)})")
    add("--repeats", type=positive_integer, default=_DEFAULTS.repeats, metavar="N", help="default: %(default)s")
    add(
        "--samples",
        type=positive_integer,
        default=_DEFAULTS.samples,
        metavar="N",
        help="at most (default: %(default)s)",
    )
    add("--seed", type=int, default=_DEFAULTS.seed, metavar="N", help="of the samples and the edits (default: 0)")
    add(
        "--editions",
        type=positive_integer,
        default=_DEFAULTS.variants,
        metavar="N",
        help="distinct edited programs that anchored pipelines meet under drift (default: %(default)s)",
    )
    add("--labels", type=Path, metavar="FILE", help="CSV with path, line, cwe and flawed, or a public corpus's labels")
    add("--ablation", action="store_true", help="add the wide and ceiling arms and, with labels, the mutation set")
    add("--mutants", type=int, metavar="N", help="judge up to N mutants of each kind; needs --labels")
    add("--early-stop", action="store_true", help="end a sample's repeats once it is settled")
    add(
        "--attribution-calls",
        type=int,
        default=_DEFAULTS.attribution_calls,
        metavar="N",
        help="fresh verdicts to find the cause of one unstable sample (default: %(default)s)",
    )
    judge_options.add_judge_options(parser, many=True)
    judge_options.add_budget_options(parser)


def run(arguments: Namespace) -> int:
    gc.set_threshold(200_000, 50, 1000)  # nearly all that a trial builds lives to its end
    specs = {spec.name: spec for spec in judge_options.judge_specs(arguments)}
    limits, settings = judge_options.limits_of(arguments), _settings(arguments, list(specs.values()))
    labels = read_labels(read_input(arguments.labels), str(arguments.labels)) if arguments.labels else None
    snapshot, rules = read_tree(arguments.path, arguments.exclude, arguments.include), load_rules(arguments.rules)
    budget, stopwatch, rows = LocalBudget(limits), Stopwatch(), list[tuple[int, Row]]()
    with ExitStack() as stack:
        judges = {name: stack.enter_context(opened_judge(spec, rules, budget)) for name, spec in specs.items()}
        progress = stack.enter_context(progress_bar())
        loaded = load(snapshot, rules, arguments.jobs, analysis_cache(arguments), progress, stopwatch)
        require_source(loaded.paths, loaded.skipped)
        workspace = loaded.workspace
        progress("sample", 0, 0)
        all_models = all(spec.is_model for spec in specs.values())
        with stopwatch.timing("preprocess"):
            plan = plan_trial(snapshot, workspace, settings, labels, analysed_only=not all_models)
        engine = Engine(plan, snapshot, workspace, judges, arguments.concurrency)
        estimate = estimate_trial(engine, specs)
        requests = _requests(plan, estimate, specs)
        if arguments.dry_run:
            write_output(_dry_run(estimate, requests, arguments.format), arguments.output)
            return OK
        require_limit(requests, limits)
        _tell(estimate.precision.sentence, *([requests.describe()] if requests.requests else []))
        key = digest(__version__, snapshot.digest, rules.digest, plan, [judge.identity for judge in judges.values()])
        journal = None if arguments.no_cache else home_folder() / "unfinished-trials" / key
        if journal and journal.is_dir():
            _tell("Resuming an unfinished run of this trial; --no-cache starts afresh.")

        def keep(arm: int, new: Sequence[Row]) -> None:
            rows.extend((arm, row) for row in new if arguments.format == "csv")

        trial, stop = run_trial(engine, arguments.jobs, journal, progress, keep)
    if stop and stop.misconfigured:
        raise InputError(str(stop))
    for arm in range(len(settings.arms)):  # done once, and needed by each
        trial.spent[arm] += Spent(seconds=dict(stopwatch.seconds))
    report = build_report(plan, trial, {n for n, s in specs.items() if not s.is_model}, specs, str(stop or ""))
    write_output(_render(arguments.format, plan, trial, with_caveats(report, plan), rows), arguments.output)
    if arguments.format != "text" or arguments.output:
        _tell(
            summary(Lineup(report)),
            *([f"{len(plan.unmatched):,} of the labels match no code."] if plan.unmatched else []),
        )
    if budget.usage.requests:
        _tell(f"{budget.usage.requests:,} requests were sent, counting retries and verdicts that were cut off.")
    if stop:
        _tell(f"Stopped: {stop}." + ("" if arguments.no_cache else " Run it again to go on."))
    elif failed := sum((Counter(arm.outcomes) for arm in report.arms), Counter[Outcome]()):
        _tell(f"Incomplete: some calls gave no verdict ({', '.join(f'{n:,} {kind}' for kind, n in failed.items())}).")
    return OK if report.complete else INCOMPLETE


def _settings(arguments: Namespace, specs: Sequence[JudgeSpec]) -> Settings:
    pipelines = dict.fromkeys(arguments.pipeline or PIPELINES)
    if "ceiling" in pipelines and all(spec.is_model for spec in specs):
        raise InputError("the ceiling has no size limit, so only the built-in judge takes it")
    if arguments.ablation:
        pipelines = dict.fromkeys(p for p in ARM_PIPELINES if p in pipelines or p in ("wide", "ceiling"))
    if arguments.mutants and not arguments.labels:
        raise InputError("--mutants needs --labels, since a mutant's label comes from its original's")
    default_mutants = ABLATION_MUTANTS if arguments.ablation and arguments.labels else 0
    settings = Settings(
        arms=tuple(Arm(spec.name, p) for spec in specs for p in pipelines if p != "ceiling" or not spec.is_model),
        protocol=arguments.protocol,
        repeats=arguments.repeats,
        samples=arguments.samples,
        seed=arguments.seed,
        variants=arguments.editions,
        early_stop=arguments.early_stop,
        mutants=default_mutants if arguments.mutants is None else arguments.mutants,
        attribution_calls=arguments.attribution_calls,
    )
    settings.check()
    return settings


def _requests(plan: Plan, estimate: TrialEstimate, specs: dict[str, JudgeSpec]) -> Estimate:
    total = Estimate(files=len({sample.path for sample in plan.samples}))
    for arm in estimate.arms:
        each = arm.tokens_in / max(1, arm.requests)
        total += estimate_requests(specs[arm.judge], arm.requests, each, most_requests=arm.most_requests)
    return total


def _dry_run(estimate: TrialEstimate, requests: Estimate, output_format: str) -> str:
    if output_format == "json":
        return json_text(
            {"format": 1, "dry_run": True, **msgspec.to_builtins(estimate), **msgspec.to_builtins(requests)}
        )
    lines = [
        f"{'Samples':<10}{estimate.samples:,}",
        f"{'Verdicts':<10}{estimate.verdicts:,}",
        estimate.precision.sentence,
    ]
    if estimate.attribution_requests:
        lines.append(
            "Finding the causes of flips comes on top: nothing where a prompt stays the same, and up to "
            f"{estimate.attribution_requests:,} requests if every sample flips (see --attribution-calls)."
        )
    return judge_options.render_estimate(requests, output_format) + "\n".join(lines) + "\n"


def _render(output_format: str, plan: Plan, trial: Results, report: TrialReport, rows: list[tuple[int, Row]]) -> str:
    if output_format == "csv":
        return "".join(verdict_lines(plan, sorted(rows, key=lambda entry: entry[0])))
    if output_format == "json":
        return json_text({**report_document(Lineup(report)), "unstable": _unstable(plan, trial)})
    return trial_text(report, plan.samples, trial)


def _unstable(plan: Plan, trial: Results) -> list[dict[str, Any]]:
    fields = msgspec.structs.asdict
    attributions = {(attribution.arm, attribution.sample): attribution for attribution in trial.attributions}
    entries = []
    for tally in sorted((tally for tally in trial.tallies if tally.unstable), key=lambda t: (t.arm, t.sample)):
        sample, found = plan.samples[tally.sample], attributions.get((tally.arm, tally.sample))
        entry = {
            **fields(plan.settings.arms[tally.arm]),
            "path": sample.path,
            "line": sample.line,
            "symbol": sample.symbol,
            "family": sample.family,
            "flawed": sample.flawed,
            "verdicts": [{**fields(count.verdict), "count": count.count} for count in tally.counts],
            "cause": found and found.cause,
        }
        if found:
            entry |= {key: getattr(found, key) for key in ("explanation", "diff", "swaps", "calls", "budget")}
            for key, shown in (("first", found.first), ("second", found.second)):
                entry[key] = {**fields(shown), "verdict": fields(shown.verdict)}
        entries.append(entry)
    return entries


def _tell(*lines: str) -> None:
    print(*map(printable_line, lines), sep="\n", file=sys.stderr)
