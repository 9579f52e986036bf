"""`flawdash chunks`: show what a judge would be shown."""

from argparse import ArgumentParser, Namespace

from flawdash.cli.exit_codes import INCOMPLETE, OK
from flawdash.cli.options import add_output_options, add_source_options, analysis_cache, write_output
from scanner.context.layout import PIPELINES
from scanner.context.presentation import Presentation
from scanner.formats.report import FORMAT, json_text
from scanner.judges.prompt import prompt_text, prompt_tokens
from scanner.model.printable import printable, printable_line
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load_workspace, require_source


def add_arguments(parser: ArgumentParser) -> None:
    add_source_options(parser)
    add_output_options(parser)
    parser.add_argument("--pipeline", choices=PIPELINES, default="vote", help="default: vote")


def run(arguments: Namespace) -> int:
    cache = analysis_cache(arguments)
    snapshot = read_tree(arguments.path, arguments.exclude, arguments.include)
    workspace, skipped = load_workspace(snapshot, load_rules(arguments.rules), arguments.jobs, cache)
    require_source(workspace.program.modules, skipped)
    chunks = workspace.chunks(arguments.pipeline)
    if arguments.format == "json":
        entries = [
            {"path": c.path, "symbols": c.symbols, "prompt": prompt_text(c), "tokens": prompt_tokens(c)} for c in chunks
        ]
        text = json_text({"format": FORMAT, "pipeline": arguments.pipeline, "chunks": entries, "skipped": skipped})
    else:
        lines = [*map(_describe, chunks), *(printable_line(f"Skipped {s.path}: {s.reason}") for s in skipped)]
        text = "\n".join([*lines, f"{len(chunks):,} chunks. --format json adds the instructions that a model gets.\n"])
    write_output(text, arguments.output)
    return INCOMPLETE if any(chunk.fault for chunk in chunks) else OK


def _describe(chunk: Presentation) -> str:
    return f"{'=' * 20} about {chunk.tokens:,} tokens {'=' * 20}\n{printable(chunk.text)}\n"
