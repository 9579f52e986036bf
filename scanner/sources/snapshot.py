"""A body of code at one moment: the files to scan, and what was skipped and why."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from scanner.model.errors import InputError
from scanner.model.results import Skip
from scanner.sources.decoding import decode_source
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.ignoring import Excludes
from scanner.sources.skip_rules import VERSION_CONTROL, file_reason, folder_reason
from scanner.sources.walk import NOT_REGULAR, printable_name, read_file, walk

__all__ = ["Snapshot", "SourceFile", "decode_source", "select_files", "select_tree"]


class SourceFile(Struct, frozen=True):
    path: str  # relative, with forward slashes
    data: bytes


class Snapshot(Struct, frozen=True, dict=True):
    files: tuple[SourceFile, ...]  # sorted by path
    skipped: tuple[Skip, ...] = ()

    @cached_property
    def digest(self) -> str:
        """Of the files' paths and contents."""
        whole = hashlib.sha256()
        for file in self.files:
            whole.update(file.path.encode() + b"\0" + hashlib.sha256(file.data).digest())
        return whole.hexdigest()


def select_tree(types: FileTypes[FileType], path: Path, excludes: Sequence[str] = ()) -> Snapshot:
    """Read a folder, or a single file."""
    globs = Excludes(excludes)
    try:
        root = path.resolve(strict=True)
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{printable_name(str(path))} does not exist") from error
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{printable_name(str(path))} cannot be read: {error}") from error
    if root.is_dir():
        return _select(types, walk(types, root, globs))
    name = printable_name(path.name)
    reason = "excluded" if globs.match(name, is_folder=False) else None if root.is_file() else NOT_REGULAR
    snapshot = _select(types, [Skip(name, reason) if reason else read_file(types, str(root), name)])
    return snapshot if snapshot.files or snapshot.skipped else Snapshot((), (Skip(name, "not source code"),))


def select_files(
    types: FileTypes[FileType], files: Iterable[SourceFile], excludes: Sequence[str] = (), skipped: Iterable[Skip] = ()
) -> Snapshot:
    """The same rules for files from elsewhere, save .gitignore: with no repository, it might hide a tracked file."""
    contents = {printable_name(file.path): file.data for file in files}
    return _select(types, [*skipped, *_outside_skipped_folders(contents, Excludes(excludes))])


def _outside_skipped_folders(contents: dict[str, bytes], excludes: Excludes) -> Iterator[tuple[str, bytes] | Skip]:
    listings: defaultdict[str, set[str]] = defaultdict(set)
    for path in contents:
        prefix = ""
        for name in path.split("/"):
            listings[prefix].add(name)
            prefix += name + "/"
    pending = [""]
    while pending:
        prefix = pending.pop()
        for name in listings[prefix] - VERSION_CONTROL:
            path = prefix + name
            if path in contents:
                yield Skip(path, "excluded") if excludes.match(path, is_folder=False) else (path, contents[path])
            if path + "/" not in listings:
                continue
            if excludes.match(path, is_folder=True):
                yield Skip(path + "/", "excluded")
            elif reason := folder_reason(path, listings[path + "/"], listings[prefix]):
                yield Skip(path + "/", reason)
            else:
                pending.append(path + "/")


def _select(types: FileTypes[FileType], entries: Iterable[tuple[str, bytes] | Skip]) -> Snapshot:
    files, skipped = [], set()
    for entry in entries:
        if isinstance(entry, Skip):
            skipped.add(entry)
            continue
        path, data = entry
        language = types.of_file(path, data)
        if reason := file_reason(path, data, language):
            skipped.add(Skip(path, reason))
        elif language:
            files.append(SourceFile(path, data))
    return Snapshot(tuple(sorted(files, key=lambda file: file.path)), tuple(sorted(skipped)))
