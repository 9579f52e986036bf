"""Finds a report's files in the source, and refuses a report that was made from other code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NoReturn

from msgspec import Struct
from msgspec.structs import replace

from scanner.formats.run_fields import path_of
from scanner.imports.reports import Place, Result, ToolRun
from scanner.languages import LANGUAGES
from scanner.model.errors import InputError
from scanner.model.hashing import digest
from scanner.model.results import Skip
from scanner.sources.git_index import steps_to
from scanner.sources.snapshot import Snapshot, decode_source

_WITHHELD = re.compile(r"requires login|REDACTED|\*{4}|\.\.\.$|\ufffd")
_PATH_IN_TEXT = re.compile(r"[^\s:'\"`()]+\.\w+")
_Shift = tuple[str, str]  # what to take off the start of a report's path, and what to put there


class FittedRun(Struct, frozen=True):
    tool: str
    version: str
    results: tuple[Result, ...]  # with the source's own paths
    failure: str
    failed_on: tuple[Skip, ...]


def fit(run: ToolRun, snapshot: Snapshot, folder: Path | None = None) -> FittedRun:
    """Raises InputError. Results in excluded files are left out. `folder` is where the source lies, if known."""
    source = _Source(snapshot, folder)
    named = {place.path for result in run.results for place in (result.place, *result.steps)}
    paths = source.find((named | {notice.path for notice, _ in run.notices}) - {""})

    def moved(place: Place) -> Place:
        return replace(place, path=paths.get(place.path, ""))

    results = [replace(each, place=moved(each.place), steps=tuple(map(moved, each.steps))) for each in run.results]
    results = [result for result in results if source.skip_reason(result.place.path) != "excluded"]
    _check(run.tool, [result for result in results if result.place.path and not result.package], source)
    failure, failed_on = run.failure, {}
    for notice, is_error in run.notices:
        # Semgrep names the file in its message alone.
        mentioned = (source.shifted(word) for word in _PATH_IN_TEXT.findall(notice.note))
        files = [paths[notice.path]] if notice.path else [path for path in mentioned if path in source.data]
        for path in (path for path in files if path in source.data or not source.skip_reason(path)):
            failed_on[path] = Skip(path, f"{run.tool} failed on it: {notice.note}", digest(source.data.get(path)))
        if is_error and not files:
            failure = failure or notice.note
    return FittedRun(run.tool, run.version, tuple(results), failure, tuple(sorted(failed_on.values())))


class _Source:
    def __init__(self, snapshot: Snapshot, folder: Path | None) -> None:
        self.data = {file.path: file.data for file in snapshot.files}
        self.lines = cache(lambda path: decode_source(self.data[path]).split("\n"))
        self.skip_reason = cache(self._skip_reason)
        self._skipped = {skip.path: skip.reason for skip in snapshot.skipped}
        self._shift: _Shift = f"{path_of(folder.resolve().as_posix())}/" if folder else "", ""
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in (*self.data, *self._skipped):
            self._by_name[path.rpartition("/")[2]].append(path)

    def find(self, paths: Iterable[str]) -> dict[str, str]:
        """A tool's paths may start above the source or inside it. The start that explains the most of them holds."""
        shifts = {path: list(self._shifts(path)) for path in paths}
        votes = Counter(shift for possible in shifts.values() for shift in possible)
        self._shift = min(votes, key=lambda s: (-votes[s], len(s[1]), len(s[0]), s), default=self._shift)
        found = {}
        for path, possible in shifts.items():
            # Java's tools start at each module's own root.
            inside = [added for taken, added in possible if not taken]
            found[path] = inside[0] + path if len(inside) == 1 and self._shift not in possible else self.shifted(path)
        return found

    def shifted(self, path: str) -> str:
        taken, added = self._shift
        return added + path.removeprefix(taken)

    def _shifts(self, path: str) -> Iterator[_Shift]:
        for own in self._by_name.get(path.rpartition("/")[2], ()):
            if path == own or path.endswith(f"/{own}"):
                yield path.removesuffix(own), ""
            elif own.endswith(f"/{path}"):
                yield "", own.removesuffix(path)

    def _skip_reason(self, path: str) -> str:
        around = (folder + name for folder, name in steps_to(path)) if path not in self.data else ()
        return next((self._skipped[name] for name in around if name in self._skipped), "")


def _check(tool: str, results: Sequence[Result], source: _Source) -> None:
    by_path: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_path[result.place.path].append(result)
    # A snapshot does not list lock files, documents and the like.
    missing = [p for p in by_path if p not in source.data and LANGUAGES.is_application(p) and not source.skip_reason(p)]
    if missing:
        others = f" and {len(missing) - 1:,} more" if missing[1:] else ""
        _refuse(tool, f"it names {missing[0]}{others}, which the source lacks")
    for path in (path for path in by_path if path in source.data):
        lines = source.lines(path)
        if (last := max(result.place.line for result in by_path[path])) > len(lines):
            _refuse(tool, f"it names line {last:,} of {path}, which is shorter")
        quoting = [r for r in by_path[path] if r.place.line and r.quote and not _WITHHELD.search(r.quote)]
        wrong = [result for result in quoting if not _is_quoted_right(result, lines)]
        if len(wrong) * 2 > len(quoting):  # a model may misquote now and then
            _refuse(tool, f"it quotes other code than line {wrong[0].place.line:,} of {path}")


def _is_quoted_right(result: Result, lines: Sequence[str]) -> bool:
    return _letters(result.quote) in _letters("".join(lines[result.place.line - 1 : result.last_line]))


def _letters(code: str) -> bytes:
    """Tools differ in how they decode, and in the blanks that they keep."""
    return b"".join(code.encode("ascii", "ignore").split())


def _refuse(tool: str, cause: str) -> NoReturn:
    raise InputError(f"{tool}'s report does not fit the source: {cause}. Send the folder and commit that it scanned")
