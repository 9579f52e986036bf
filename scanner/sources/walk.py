"""Walking a folder without following a link, blocking on a pipe or stopping at a file that cannot be read."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from scanner.model.limits import MAX_FILE_BYTES
from scanner.model.results import Skip
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.ignoring import Excludes, GitIgnore
from scanner.sources.skip_rules import VERSION_CONTROL, folder_reason

_SNIFF_BYTES = 8192
_READ_BYTES = 65_536
NOT_REGULAR = "not a regular file"
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def walk(types: FileTypes[FileType], root: Path, excludes: Excludes) -> Iterator[tuple[str, bytes] | Skip]:
    """Each file with its data, or why it was passed over. A folder's skip has a path that ends in a slash."""
    pending: list[tuple[Path, str, GitIgnore | None, Collection[str]]] = [(root, "", None, ())]
    while pending:
        folder, prefix, outer, siblings = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
            ignore = outer.enter(folder, entries) if outer else GitIgnore.at(root)
        except OSError as error:
            yield Skip(prefix or "./", _unreadable(error))
            continue
        if prefix and (reason := folder_reason(prefix[:-1], entries, siblings)):
            yield Skip(prefix, reason)
            continue
        for name in sorted(entries.keys() - VERSION_CONTROL):
            entry, path = entries[name], prefix + printable_name(name)
            is_folder = entry.is_dir(follow_symlinks=False)
            if excludes.match(path, is_folder):
                yield Skip(path + "/" * is_folder, "excluded")
            elif ignore.hides(name, is_folder):
                yield Skip(path + "/" * is_folder, "ignored by .gitignore")
            elif entry.is_symlink():
                inside = Path(os.path.realpath(entry.path)).is_relative_to(root)
                yield Skip(path, "symbolic link" if inside else "symbolic link out of the tree")
            elif is_folder:
                pending.append((folder / name, path + "/", ignore, entries.keys()))
            else:
                yield read_file(types, entry.path, path) if entry.is_file() else Skip(path, NOT_REGULAR)


def read_file(types: FileTypes[FileType], file: str, path: str) -> tuple[str, bytes] | Skip:
    """Reads one byte past the limit at most, and only the start of a file that is not source."""
    try:
        descriptor = os.open(file, _OPEN_FLAGS)
        try:
            data = _read(descriptor, _SNIFF_BYTES)
            if len(data) == _SNIFF_BYTES and types.may_be_source(path, data):
                data += _read(descriptor, MAX_FILE_BYTES + 1 - _SNIFF_BYTES)
        finally:
            os.close(descriptor)
    except OSError as error:
        return Skip(path, _unreadable(error))
    return path, data


def _read(descriptor: int, most: int) -> bytes:
    """Without a file object, which costs more than reading a small file does."""
    parts = []
    while most and (part := os.read(descriptor, min(most, _READ_BYTES))):
        parts.append(part)
        most -= len(part)
    return b"".join(parts)


def printable_name(name: str) -> str:
    """A name that is not UTF-8 has its odd bytes spelled out, so that it can be stored and stays distinct."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _unreadable(error: OSError) -> str:
    return f"unreadable: {(error.strerror or type(error).__name__).lower()}"
