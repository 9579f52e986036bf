"""What each scope costs on a corpus, and how many labelled flaws the default scope puts under review.

python -m benchmarks.scopes [--cost FOLDER] [--realvuln FOLDER JSON]... [--advisories JSON TREES]

A flaw counts only if a line of it is in a symbol that `risky` selects. Second opinions and context show more.
Of an advisory's package, only the labelled files are read.
"""

import argparse
import gc
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from scanner.context.anchor import anchors_of
from scanner.context.scope import SCOPES, is_risky
from scanner.judges.prompt import prompt_tokens
from scanner.judges.protocol import Unasked
from scanner.judges.vote import BALLOTS, calls_for_vote
from scanner.languages import LANGUAGES
from scanner.model.ir import Module, UnitId
from scanner.program.symbols import Program
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import prepare
from scanner.scan.review import Review
from scanner.scan.stopwatch import Stopwatch
from scanner.sources.snapshot import SourceFile

Place = tuple[str, int, int]  # path, first line, last line


def costs(folder: Path) -> Iterator[str]:
    """With the votes that the analysis's own findings are sure to cause."""
    loaded = prepare(read_tree(folder, [], []), Unasked(), load_rules([])).loaded
    yield "| Scope | Requests | Tokens in |\n|---|---|---|"
    for scope in SCOPES:
        review, requests, tokens = Review(loaded, Unasked(), ScanOptions(scope=scope), Stopwatch()), 0, 0
        for chunk in review.chunks():
            ballots = BALLOTS if calls_for_vote((), review.static_claims(chunk)) else 1
            requests, tokens = requests + ballots, tokens + ballots * prompt_tokens(chunk)
        yield f"| `{scope}` | {requests:,} | {tokens:,} |"


def program_of(files: Iterable[SourceFile]) -> Program:
    """Linked on demand, since only the labelled files are asked about."""
    lowered = map(LANGUAGES.lower, files)
    return Program([module for module in lowered if isinstance(module, Module)], load_rules([]))


def is_under_review(program: Program, places: Sequence[Place]) -> bool:
    for path, first, last in places:
        for units in anchors_of(program.modules[path]).values() if path in program.modules else ():
            lines = (line for unit in units for line in program.modules[path].lines[unit.key])
            if any(first <= line <= last for line in lines) and any(
                is_risky(program, UnitId(path, unit.key)) for unit in units
            ):
                return True
    return False


def realvuln(folder: Path, labels: Path) -> Iterator[tuple[str, bool]]:
    program = program_of(read_tree(folder).files)
    for flaw in json.loads(labels.read_text())["findings"]:
        if flaw["is_vulnerable"]:
            first = flaw["location"]["start_line"] or 1
            place = flaw["file"], first, flaw["location"]["end_line"] or first
            yield f"{flaw['id']} {place}", is_under_review(program, [place])


def advisories(cases: Path, trees: Path) -> Iterator[tuple[str, bool]]:
    for case in json.loads(cases.read_text()):
        places = [(place["path"], place["lines"][0], place["lines"][1]) for place in case["places"]]
        tree = trees / f"{case['package'].replace('/', '+')}-{case['before']}"
        program = program_of(SourceFile(path, (tree / path).read_bytes()) for path in {place[0] for place in places})
        yield f"{case['id']} {case['package']} {places}", is_under_review(program, places)


def report(title: str, flaws: Iterator[tuple[str, bool]]) -> None:
    seen = []
    for name, is_shown in flaws:
        seen.append(is_shown)
        if not is_shown:
            print(f"not under review: {name}", flush=True)
    print(f"{title}: {sum(seen)} of {len(seen)} ({sum(seen) / len(seen):.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost", type=Path, metavar="FOLDER")
    parser.add_argument("--realvuln", type=Path, nargs=2, action="append", metavar=("FOLDER", "JSON"))
    parser.add_argument("--advisories", type=Path, nargs=2, metavar=("JSON", "TREES"))
    arguments = parser.parse_args()
    gc.set_threshold(500_000, 50, 1000)  # as in a scan
    for row in costs(arguments.cost) if arguments.cost else ():
        print(row, flush=True)
    if arguments.realvuln:
        report("Labelled flaws", (flaw for app in arguments.realvuln for flaw in realvuln(*app)))
    if arguments.advisories:
        report("Advisories", advisories(*arguments.advisories))


if __name__ == "__main__":
    main()
