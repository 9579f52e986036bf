"""Scan time and memory: beside Semgrep and Bandit, after a one-function edit, and at ten times the size.

python -m benchmarks.scan_speed FOLDER... [--bandit EXE] [--semgrep EXE --semgrep-rules FOLDER] [--copies N]
"""

import argparse
import ast
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import NamedTuple

import scanner
from flawdash import cli
from scanner.languages import LANGUAGES


class Cost(NamedTuple):
    seconds: float
    mebibytes: float  # the peak of the largest process


def measure(command: list[str | Path], folder: Path, home: Path) -> Cost:
    started = perf_counter()
    environment = os.environ | {"FLAWDASH_HOME": str(home)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # Bandit exits with 1 when it finds something
        raise SystemExit(f"{command[0]} failed on {folder}")
    return Cost(perf_counter() - started, usage.ru_maxrss / 1024)


def typical(run: Callable[[int], Cost], rounds: int) -> Cost:
    costs = [run(number) for number in range(rounds)]
    return Cost(median(cost.seconds for cost in costs), max(cost.mebibytes for cost in costs))


def edit_one_function(folder: Path, number: int) -> None:
    """Add a statement to the middle function of one of the longest files that is not a test."""
    sources = [path for path in folder.rglob("*.py") if not LANGUAGES.is_test_path(path.relative_to(folder).as_posix())]
    for path in sorted(sources, key=lambda path: (-path.stat().st_size, path))[number:]:
        lines = path.read_bytes().split(b"\n")
        functions = [node for node in ast.walk(ast.parse(b"\n".join(lines))) if isinstance(node, ast.FunctionDef)]
        if functions:
            last = functions[len(functions) // 2].body[-1]
            lines.insert(last.lineno - 1, lines[last.lineno - 1][: last.col_offset] + b"edited = %d" % number)
            path.write_bytes(b"\n".join(lines))
            return
    raise SystemExit(f"{folder} has no Python function to edit")


def python_lines(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))


def time_flawdash(folder: Path, rounds: int) -> Cost:
    """Prints the cold scan and the rescan, and returns the first. `folder` is a copy, and is edited."""
    command: list[str | Path] = [sys.executable, "-P", "-m", "flawdash", "scan", ".", "--format", "json"]
    with tempfile.TemporaryDirectory() as homes:
        cold = typical(lambda number: measure(command, folder, Path(homes, str(number))), rounds)

        def rescan(number: int) -> Cost:
            edit_one_function(folder, number)
            return measure(command, folder, Path(homes, "0"))

        warm = typical(rescan, max(rounds, 3))
    print(f"  FlawDash, {python_lines(folder):,} lines of Python: {cold.seconds:.2f} s, {cold.mebibytes:,.0f} MiB")
    print(f"    after a one-function edit: {warm.seconds:.2f} s, {warm.seconds / cold.seconds:.2f} of the cold time")
    return cold


def peers(arguments: argparse.Namespace) -> dict[str, list[str | Path]]:
    commands: dict[str, list[str | Path]] = {}
    if arguments.bandit:
        commands["Bandit"] = [arguments.bandit, "-q", "-f", "json", "-r", "."]
    if arguments.semgrep:
        options = ["--json", "--metrics=off", "--disable-version-check", "--no-git-ignore"]
        commands["Semgrep"] = [arguments.semgrep, "scan", *options, "--config", arguments.semgrep_rules.resolve(), "."]
    return commands


def benchmark(source: Path, scratch: Path, arguments: argparse.Namespace) -> None:
    print(source.name)
    single = shutil.copytree(source, scratch / "single", symlinks=True)
    cold = time_flawdash(single, arguments.rounds)
    for name, command in peers(arguments).items():
        seconds = median(measure(command, single, scratch).seconds for _ in range(arguments.rounds))
        print(f"  {name}: {seconds:.2f} s; FlawDash takes {cold.seconds / seconds:.2f} of that")
    if arguments.copies:
        for number in range(arguments.copies):
            shutil.copytree(source, scratch / "many" / f"copy{number}", symlinks=True)
        many = time_flawdash(scratch / "many", 1)
        print(f"    {arguments.copies} times the code takes {many.seconds / cold.seconds:.1f} times the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bandit", metavar="EXE")
    parser.add_argument("--semgrep", metavar="EXE")
    parser.add_argument("--semgrep-rules", type=Path, metavar="FOLDER")
    parser.add_argument("--copies", type=int, default=0, help="also scan this many copies side by side")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many runs is reported")
    arguments = parser.parse_args()
    if arguments.semgrep and not arguments.semgrep_rules:
        parser.error("--semgrep needs --semgrep-rules")
    # pip compiles what it installs, the peers included; a checkout may not have been.
    for package in (scanner, cli):
        compileall.compile_dir(package.__path__[0], quiet=1)
    for folder in arguments.folders:
        with tempfile.TemporaryDirectory() as scratch:
            benchmark(folder, Path(scratch), arguments)


if __name__ == "__main__":
    main()
