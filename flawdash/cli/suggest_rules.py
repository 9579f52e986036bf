"""`flawdash suggest-rules`: ask a model once for the rules that the code lacks."""

import sys
from argparse import ArgumentParser, Namespace

from msgspec.structs import replace

from flawdash.cli import judge_options
from flawdash.cli.exit_codes import INCOMPLETE, OK
from flawdash.cli.options import add_output_options, add_source_options, analysis_cache, write_output
from flawdash.cli.progress import progress_bar
from scanner.assist.rule_effects import effects_of
from scanner.assist.rule_prompts import rule_prompts
from scanner.assist.suggested_rules import estimate_suggestions, rules_file, suggest, summary_of
from scanner.assist.unknowns import unknowns_of
from scanner.judges.budget import LocalBudget
from scanner.judges.estimate import describe_cost, require_limit
from scanner.judges.model import ModelJudge
from scanner.judges.protocol import JudgeStopped
from scanner.model.errors import InputError
from scanner.model.printable import printable_line
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load, require_source


def add_arguments(parser: ArgumentParser) -> None:
    add_source_options(parser)
    add_output_options(parser, ())
    judge_options.add_judge_options(parser)
    judge_options.add_budget_options(parser)


def run(arguments: Namespace) -> int:
    spec, limits = judge_options.judge_spec(arguments), judge_options.limits_of(arguments)
    if not spec.is_model:
        raise InputError("suggest-rules asks a model: name one, as in --judge openai/MODEL")
    if arguments.output and arguments.output.resolve() in [path.resolve() for path in arguments.rules]:
        raise InputError(f"--output would replace the rules in {arguments.output} with only the new ones")
    rules, budget = load_rules(arguments.rules), LocalBudget(limits)
    snapshot = read_tree(arguments.path, arguments.exclude, arguments.include)
    replies = judge_options.verdict_cache(spec, arguments.no_cache)
    with progress_bar() as progress:
        loaded = load(snapshot, rules, arguments.jobs, analysis_cache(arguments), progress, analysed_only=True)
        require_source(loaded.paths, loaded.skipped)
        prompts = rule_prompts(loaded.workspace.program, unknowns_of(loaded.workspace.program))
    estimate = replace(estimate_suggestions(spec, prompts, replies), files=len(loaded.paths))
    if arguments.dry_run:  # never into --output, which may hold the rules of an earlier run
        write_output(judge_options.render_estimate(estimate, "text"), None)
        return OK
    require_limit(estimate, limits)
    with progress_bar() as progress:
        try:
            with ModelJudge(spec, budget) as judge:
                suggestions = suggest(judge.client, prompts, rules, replies, arguments.concurrency, progress)
        except JudgeStopped as stop:
            raise InputError(str(stop)) from stop
        effects = effects_of(loaded, suggestions.proposals, arguments.jobs, progress)
    if not prompts or len(suggestions.faults) < len(prompts):
        write_output(rules_file(spec.name, suggestions, effects), arguments.output)
    spent = f"Requests: {budget.usage.requests:,}. Cost: {describe_cost(spec.cost(budget.usage))}."
    print(*map(printable_line, (*summary_of(suggestions, effects), spent)), sep="\n", file=sys.stderr)
    return INCOMPLETE if suggestions.faults else OK
