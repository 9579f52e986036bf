"""Scan time and memory: beside Semgrep and Bandit, and after edits to one file.

python -m benchmarks.scan_speed FOLDER... [--bandit EXE] [--semgrep EXE --semgrep-rules FOLDER]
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
    cpu_seconds: float
    mebibytes: float  # the peak of the largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"


def measure(command: list[str | Path], folder: Path, home: Path) -> Cost:
    started = perf_counter()
    environment = os.environ | {"FLAWDASH_HOME": str(home)}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):  # Bandit exits with 1 when it finds something
        raise SystemExit(f"{command[0]} failed on {folder}")
    return Cost(perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def typical(run: Callable[[int], Cost], rounds: int) -> Cost:
    seconds, cpu_seconds, mebibytes = zip(*map(run, range(rounds)), strict=True)
    return Cost(median(seconds), median(cpu_seconds), max(mebibytes))


def longest_files(folder: Path) -> list[Path]:
    """Of Python, with a function, and no tests."""
    sources = [path for path in folder.rglob("*.py") if not LANGUAGES.is_test_path(path.relative_to(folder).as_posix())]
    return sorted((path for path in sources if b"def " in path.read_bytes()), key=lambda p: (-p.stat().st_size, p))


def edit_a_function(path: Path) -> None:
    lines = path.read_bytes().split(b"\n")
    functions = [node for node in ast.walk(ast.parse(b"\n".join(lines))) if isinstance(node, ast.FunctionDef)]
    last = functions[len(functions) // 2].body[-1]
    lines.insert(last.lineno - 1, lines[last.lineno - 1][: last.col_offset] + b"edited = 1")
    path.write_bytes(b"\n".join(lines))


def add_a_function(path: Path) -> None:
    path.write_bytes(path.read_bytes() + b"\n\ndef added(name):\n    return open(name)\n")


def add_a_file(path: Path) -> None:
    path.with_stem(f"{path.stem}_added").write_text(
        f"from . import {path.stem}\n\n\ndef added(name):\n    open(name)\n"
    )


EDITS = {"an edited function": edit_a_function, "an added function": add_a_function, "an added file": add_a_file}


def python_lines(folder: Path) -> int:
    return sum(path.read_bytes().count(b"\n") for path in folder.rglob("*.py"))


def time_flawdash(folder: Path, rounds: int) -> Cost:
    """Prints the cold scan and the rescan, and returns the first. `folder` is a copy, and is edited."""
    command: list[str | Path] = [sys.executable, "-P", "-m", "flawdash", "scan", ".", "--format", "json"]
    with tempfile.TemporaryDirectory() as homes:
        cold = typical(lambda number: measure(command, folder, Path(homes, str(number))), rounds)

        print(f"  FlawDash, {python_lines(folder):,} lines of Python: {cold}, {cold.mebibytes:,.0f} MiB")
        for name, edit in EDITS.items():
            costs = []
            for path in longest_files(folder)[:3]:
                edit(path)
                costs.append(measure(command, folder, Path(homes, "0")))
            print(f"    after {name}, at worst: {max(costs)}, {max(costs).seconds / cold.seconds:.2f} of the cold time")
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
        peer = typical(lambda _: measure(command, single, scratch), arguments.rounds)  # noqa: B023
        print(f"  {name}: {peer}; FlawDash takes {cold.seconds / peer.seconds:.2f} of that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--bandit", metavar="EXE")
    parser.add_argument("--semgrep", metavar="EXE")
    parser.add_argument("--semgrep-rules", type=Path, metavar="FOLDER")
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
