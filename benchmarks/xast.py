"""How well data is followed through each language's constructs, on xAST's twin cases.

python -m benchmarks.xast XAST_FOLDER [--language NAME]... [--wrong] [--semgrep EXE --semgrep-rules FOLDER]
"""

import argparse
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from benchmarks.detection import Scan, add_tool_arguments, print_table, tool_scans
from scanner.model.cwe import family_of

MARKER = '"taint_src_value"'
_CASE = re.compile(r".+_[TF](?=$|_|\.)")


class Suite(NamedTuple):
    folder: str
    ending: str
    source: str = ""  # takes the marker's place
    imports: tuple[str, str] = ("", "")  # a pattern, and what it becomes
    shared: tuple[str, ...] = ()  # packages with sinks that several cases use
    numeric: str = ""  # a pattern for a case whose input is a number, which carries no injection


SUITES = {
    "python": Suite("sast-python3", ".py", 'flask.request.args["q"]', (r"\A", "import flask\n")),
    "javascript": Suite("sast-js", ".js", "document.location.hash"),
    "java": Suite(
        "sast-java",
        ".java",
        shared=(
            "com.sast.astbenchmark.common.utils",
            "com.sast.astbenchmark.service",
            "com.sast.astbenchmark.model.custom",
        ),
        numeric=r"@(?:PathVariable|Request\w+) (?i:int|integer|long|short|double|float|boolean) (?!type|condition)",
    ),
    "go": Suite(
        "sast-go", ".go", 'new(http.Request).FormValue("q")', (r"(?m)^package .*", r'\g<0>\nimport "net/http"')
    ),
}


def case_of(path: str) -> str:
    """The outermost folder or file whose name marks a case, or "" for shared code."""
    parts = PurePosixPath(path).parts
    for depth, part in enumerate(parts):
        if name := _CASE.match(part):
            return "/".join((*parts[:depth], name[0]))
    return ""


def with_sources(xast: Path, suite: Suite, scratch: Path) -> Path:
    copy = Path(shutil.copytree(xast / suite.folder, scratch / suite.folder))
    for file in copy.rglob(f"*{suite.ending}"):
        if MARKER in (text := file.read_text(encoding="utf-8")):
            file.write_text(re.sub(*suite.imports, text.replace(MARKER, suite.source), count=1), encoding="utf-8")
    for package in suite.shared:
        _share_out(copy, suite, package)
    return copy


def _share_out(copy: Path, suite: Suite, package: str) -> None:
    """A sink is one finding however many cases reach it, so each case gets its own copy of the classes it names."""
    home = next(copy.rglob(package.replace(".", "/")))
    classes = {file.stem: file.read_text(encoding="utf-8") for file in home.glob(f"*{suite.ending}")}
    for number, file in enumerate(sorted(copy.rglob(f"*_[TF]{suite.ending}"))):
        text, own = file.read_text(encoding="utf-8"), f"{package}.case{number}"
        if package in text:
            file.write_text(text.replace(package, own), encoding="utf-8")
            file.with_suffix("").mkdir(exist_ok=True)
            needed = [name for name in classes if re.search(rf"\b{name}\b", text)]
            for name in needed:  # grows as it goes
                needed += [each for each in classes if each not in needed and re.search(rf"\b{each}\b", classes[name])]
                (file.with_suffix("") / f"{name}{suite.ending}").write_text(
                    classes[name].replace(package, own), "utf-8"
                )


def cases_in(folder: Path, suite: Suite) -> list[str]:
    """Without those that start from a number or the like instead of the marker, since they have no source."""
    files = (file for file in folder.rglob(f"*{suite.ending}") if suite.source in file.read_text(encoding="utf-8"))
    return sorted({case_of(file.relative_to(folder).as_posix()) for file in files} - {""})


def flagged_cases(scan: Scan, folder: Path) -> set[str]:
    flows = (alarm for alarm in scan(folder) if family_of(alarm.cwe) in ("injection", "path", "ssrf"))
    return {case_of(alarm.path) for alarm in flows}


def rates(cases: Iterable[str], flagged: set[str]) -> str:
    by_label = [[case in flagged for case in cases if case.endswith(label)] for label in "TF"]
    true, false = (sum(outcomes) / len(outcomes) for outcomes in by_label)
    return f"{true - false:.3f} ({true:.2f} - {false:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("xast", type=Path)
    parser.add_argument("--language", choices=SUITES, action="append")
    parser.add_argument("--wrong", action="store_true", help="list the cases that FlawDash gets wrong")
    add_tool_arguments(parser)
    arguments = parser.parse_args()
    rows = {}
    with tool_scans(arguments) as scans, tempfile.TemporaryDirectory() as scratch:
        for language in arguments.language or SUITES:
            suite = SUITES[language]
            folder = with_sources(arguments.xast, suite, Path(scratch))
            cases = cases_in(folder, suite)
            flagged = [flagged_cases(scan, folder) for scan in scans.values()]
            rows[f"{language} ({len(cases)} cases)"] = [rates(cases, each) for each in flagged]
            if suite.numeric:
                texts = {file: file.read_text(encoding="utf-8") for file in folder.rglob(f"*{suite.ending}")}
                numbers = {
                    case_of(file.relative_to(folder).as_posix())
                    for file in texts
                    if re.search(suite.numeric, texts[file])
                }
                cases = [case for case in cases if case not in numbers]
                rows[f"{language}, with text as input ({len(cases)} cases)"] = [rates(cases, each) for each in flagged]
            if arguments.wrong:
                print(*(case for case in cases if (case in flagged[0]) != case.endswith("T")), sep="\n")
        print_table("xAST: true minus false positive rate", scans, rows)


if __name__ == "__main__":
    main()
