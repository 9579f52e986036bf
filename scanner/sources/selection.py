"""Going through a tree, to take the files that are scanned and list what is skipped."""

from collections import deque
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from scanner.model.errors import InputError
from scanner.model.hashing import digest
from scanner.model.results import Skip
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.git_index import steps_to
from scanner.sources.ignoring import Globs
from scanner.sources.skip_rules import (
    PACKAGE_MANIFEST,
    VERSION_CONTROL,
    file_skip,
    folder_reason,
    is_installed,
    may_be_built,
    package_name,
)
from scanner.sources.snapshot import Snapshot, SourceFile
from scanner.sources.walk import Closed, Disk, Entry, File, Folder, printable_name

_LONGEST_POINTER = 1000  # bytes
_MOST_PRODUCTS = 20  # differently named files that a build makes for each source, with its formats and chunks


class _Visit(NamedTuple):
    prefix: str
    folder: Folder
    siblings: Collection[str] = ()
    included: bool = False
    passed_over: bool = False  # entered only for what `--include` may name in it


class Selection:
    def __init__(self, types: FileTypes[FileType], excludes: Sequence[str] = (), includes: Sequence[str] = ()) -> None:
        self._types = types
        self._excludes, self._includes = Globs(excludes), Globs(includes)
        self._files: list[SourceFile] = []
        self._skipped: list[Skip] = []
        self._package = ""

    def of_path(self, path: Path) -> Snapshot:
        """Read a folder, or a single file."""
        try:
            root = path.resolve(strict=True)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise InputError(f"{printable_name(str(path))} does not exist") from error
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"{printable_name(str(path))} cannot be read: {error}") from error
        disk, name = Disk(self._types, root), printable_name(path.name)
        if root.is_dir():
            return self.of_tree(Folder(disk.entries))
        snapshot = self.of_tree(Folder({name: disk.file(str(root), name, root.is_file())}.copy))
        return snapshot if snapshot.files or snapshot.skipped else Snapshot((), (Skip(name, "not source code"),))

    def of_tree(self, root: Folder, skipped: Sequence[Skip] = ()) -> Snapshot:
        """`skipped` is what an earlier selection left out of the tree. An exclude accepts that too."""
        for skip in skipped:
            is_excluded = any(self._excludes.match(folder + name) for folder, name in steps_to(skip.path))
            self._skipped.append(Skip(skip.path, "excluded") if is_excluded else skip)
        pending = deque([_Visit("", root)])
        while pending:
            visit = pending.pop()
            try:
                for inner in self._enter(visit):  # a build's folder waits until its sources are known
                    (pending.appendleft if may_be_built(inner.prefix, inner.siblings) else pending.append)(inner)
            except OSError as error:
                self._skipped.append(_unreadable(visit.prefix or "./", error))
        files = sorted(self._files, key=lambda file: file.path)
        return Snapshot(tuple(files), tuple(sorted(set(self._skipped))))

    def _enter(self, visit: _Visit) -> Iterator[_Visit]:
        prefix, folder, siblings, included, passed_over = visit
        entries = folder.entries()
        if prefix and not included and not passed_over:
            is_built = may_be_built(prefix, siblings) and self._has_sources(prefix, folder)
            if reason := folder_reason(prefix, entries, siblings, is_built):
                names = sorted(self._sources_in(prefix, entries)) if reason == "vendored" else ()
                self._skipped.append(Skip(prefix, reason, digest(names) if names else ""))
                if not (passed_over := bool(self._includes)):
                    return
        for name, entry in entries.items():
            path = prefix + name
            wanted = included or self._includes.match(path)
            if name.rstrip("/") in VERSION_CONTROL or (passed_over and not wanted and not isinstance(entry, Folder)):
                continue
            if self._excludes.match(path):
                self._skipped.append(Skip(path, "excluded"))
            elif isinstance(entry, Closed):
                reason = folder_reason(path, (), entries) if entry.digest and path.endswith("/") else None
                self._skipped.append(Skip(path, reason) if reason else Skip(path, *entry))
            elif isinstance(entry, Folder):
                yield _Visit(path, entry, entries, wanted, passed_over and not wanted)
            else:
                self._take(path, entry, wanted)

    def _take(self, path: str, file: File, included: bool) -> None:
        try:
            data = file.read()
        except OSError as error:
            self._skipped.append(_unreadable(path, error))
            return
        language = self._types.of_file(path, data)
        if path == PACKAGE_MANIFEST:  # read before any folder is entered
            self._package = package_name(data)
        if skip := file_skip(path, data, language, included, self._package):
            self._skipped.append(skip)
        elif language:
            self._files.append(SourceFile(path, data))

    def _sources_in(self, prefix: str, entries: Mapping[str, Entry]) -> Iterator[str]:
        """By their names alone, for a gate to see that a file was moved in. Installed packages are too many to list."""
        pending = [(prefix, entries)]
        while pending:
            prefix, entries = pending.pop()
            for name, entry in entries.items():
                if isinstance(entry, File) and self._types.is_application(prefix + name):
                    yield prefix + name
                elif isinstance(entry, Folder) and not is_installed(prefix, entries):
                    with suppress(OSError):
                        pending.append((prefix + name, entry.entries()))

    def _has_sources(self, prefix: str, folder: Folder) -> bool:
        """Whether a file in the folder could be made of one that was read beside it, and those are not far too few."""
        project = prefix[: prefix.rfind("/", 0, -1) + 1]
        pointer = f"./{prefix[len(project) : -1]}".encode()  # a short file that only loads the build is no source
        beside = (file for file in self._files if file.path.startswith(project))
        paths = (file.path for file in beside if len(file.data) > _LONGEST_POINTER or pointer not in file.data)
        products = [
            names for path in paths if not self._types.is_test_path(path) and (names := self._types.products(path))
        ]
        built = [path.rpartition("/")[2] for path in self._sources_in(prefix, folder.entries())]
        is_named_alike = not set(chain.from_iterable(products)).isdisjoint(built)
        return is_named_alike and len(set(built)) <= _MOST_PRODUCTS * len(products)


def _unreadable(path: str, error: OSError) -> Skip:
    return Skip(path, f"unreadable: {(error.strerror or type(error).__name__).lower()}")
