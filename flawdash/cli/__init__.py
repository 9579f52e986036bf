"""The `flawdash` command. Each subcommand is a module with `add_arguments` and `run`, imported only when used."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType

from flawdash.cli.exit_codes import BAD_INPUT, INTERRUPTED
from scanner import __version__
from scanner.model.errors import InputError
from scanner.model.printable import printable

COMMANDS = {
    "scan": "scan a folder or a file",
    "import": "send another scanner's SARIF to a dashboard",
    "chunks": "show what a judge would be shown",
    "suggest-rules": "ask a model for the rules that your code lacks",
    "trial": "repeat verdicts and report their consistency",
    "stability": "measure agreement between saved runs of any scanner",
    "doctor": "test the set-up and the judge's endpoint",
    "serve": "run the dashboard",
    "demo": "run the dashboard, after scanning and trialling the bundled apps",
    "worker": "run an RQ worker",
    "manage": "run one of Django's management commands",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    try:
        return _dispatch(words)
    except InputError as error:
        print(f"flawdash: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("flawdash: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has gone, as after `| head`; without this Python complains again while it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return INTERRUPTED


def _dispatch(words: list[str]) -> int:
    if words[:1] == ["manage"]:  # Django parses its own options
        return int(import_module("flawdash.cli.manage").run(words[1:]))
    parser = argparse.ArgumentParser(
        prog="flawdash", description="A vulnerability scanner that gives the same answer twice."
    )
    parser.add_argument("--version", action="version", version=f"flawdash {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            _module(name).add_arguments(command)
    arguments = parser.parse_args(words)
    return int(_module(arguments.command).run(arguments))


def _module(command: str) -> ModuleType:
    return import_module(f"flawdash.cli.{'import_report' if command == 'import' else command.replace('-', '_')}")
