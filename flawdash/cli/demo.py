"""`flawdash demo`: the dashboard, filled by real scans and trials of the bundled apps or of the user's own code."""

import argparse
import os
import sys
from pathlib import Path

from flawdash.cli import serve
from flawdash.cli.progress import progress_bar
from scanner.model.errors import InputError
from scanner.model.printable import printable_line
from scanner.scan.inputs import read_tree
from scanner.sources.snapshot import Snapshot


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", type=Path, metavar="PATH", help="your own code, in place of the bundled apps"
    )
    serve.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    own = _read(arguments.path.expanduser()) if arguments.path else None
    os.environ.setdefault("FLAWDASH_LOG_LEVEL", "warning")  # a line for each job would bury the password
    return serve.serve(arguments.port, lambda: _fill(own))


def _read(given: Path) -> tuple[Path, Snapshot]:
    path, tree = given.resolve(), read_tree(given)
    if not tree.files:
        raise InputError(f"there is no source file to scan in {given}")
    if path.is_dir():  # naming it here lets this server read it, so that its page can scan it again
        roots = filter(None, (os.environ.get("FLAWDASH_FOLDER_ROOTS"), str(path)))
        os.environ["FLAWDASH_FOLDER_ROOTS"] = os.pathsep.join(roots)
    return path, tree


def _fill(own: tuple[Path, Snapshot] | None) -> None:
    from flawdash.demo import corpora, seeding  # these need Django, which `serve` has now started

    snapshots = [corpora.own_code(*own)] if own else corpora.bundled_apps()
    names = ", ".join(snapshot.corpus.name for snapshot in snapshots)
    print(f"Scanning and trialling {printable_line(names)} with the built-in judge...", file=sys.stderr)
    with progress_bar() as progress:
        unfinished = seeding.fill(snapshots, bundled=own is None, progress=progress)
    for run in unfinished:
        print(printable_line(f"flawdash: {run.title}: {run.state}: {run.cause}"), file=sys.stderr)
