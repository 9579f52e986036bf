"""`flawdash chunks`: print the prompts that a model's scan would send first."""

from argparse import ArgumentParser, Namespace

from flawdash.cli.exit_codes import INCOMPLETE, OK
from flawdash.cli.options import (
    add_output_options,
    add_review_options,
    add_source_options,
    analysis_cache,
    write_output,
)
from scanner.context.presentation import Presentation
from scanner.formats.report import FORMAT, json_text
from scanner.judges.prompt import prompt_text, prompt_tokens
from scanner.judges.protocol import Unasked
from scanner.model.printable import printable, printable_line
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import prepare


def add_arguments(parser: ArgumentParser) -> None:
    add_source_options(parser)
    add_output_options(parser)
    add_review_options(parser)


def run(arguments: Namespace) -> int:
    rules = load_rules(arguments.rules)
    snapshot = read_tree(arguments.path, arguments.exclude, arguments.include)
    options = ScanOptions(
        pipeline=arguments.pipeline,
        scope=arguments.scope,
        jobs=arguments.jobs,
        honour_suppressions=not arguments.no_suppressions,
    )
    review = prepare(snapshot, Unasked(), rules, options, analysis_cache(arguments))
    review.analysis()
    review.loaded.finish()
    chunks, skipped = review.chunks(), review.loaded.skipped
    if arguments.format == "json":
        entries = [
            {"path": c.path, "symbols": c.symbols, "prompt": prompt_text(c), "tokens": prompt_tokens(c)} for c in chunks
        ]
        text = json_text(
            {
                "format": FORMAT,
                "pipeline": review.pipeline,
                "scope": review.scope,
                "chunks": entries,
                "skipped": skipped,
            }
        )
    else:
        lines = [*map(_describe, chunks), *(printable_line(f"Skipped {s.path}: {s.reason}") for s in skipped)]
        text = "\n".join([*lines, f"{len(chunks):,} chunks. --format json adds the instructions that a model gets.\n"])
    write_output(text, arguments.output)
    return INCOMPLETE if any(chunk.fault for chunk in chunks) else OK


def _describe(chunk: Presentation) -> str:
    return f"{'=' * 20} about {chunk.tokens:,} tokens {'=' * 20}\n{printable(chunk.text)}\n"
