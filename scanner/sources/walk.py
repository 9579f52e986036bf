"""Trees of files, listed one folder at a time. On disk no link is followed, and no pipe is opened."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scanner.model.hashing import digest
from scanner.model.limits import MAX_FILE_BYTES
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.git_index import steps_to
from scanner.sources.ignoring import GitIgnore

_SNIFF_BYTES = 8192
_OPEN_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_RDONLY", "O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class File(NamedTuple):
    read: Callable[[], bytes]


class Folder(NamedTuple):
    entries: Callable[[], Mapping[str, "Entry"]]  # by name, and a folder's ends in a slash


class Closed(NamedTuple):
    """What cannot be opened, or must not be."""

    reason: str
    digest: str = ""


Entry = File | Folder | Closed


def in_memory(contents: Mapping[str, bytes]) -> Folder:
    folders: defaultdict[str, dict[str, Entry]] = defaultdict(dict)
    for path, data in contents.items():
        for folder, name in steps_to(path):
            is_folder = name.endswith("/")
            folders[folder][name] = Folder(folders[folder + name].copy) if is_folder else File(partial(bytes, data))
    return Folder(folders[""].copy)


class Disk:
    def __init__(self, types: FileTypes[FileType], root: Path) -> None:
        self._types = types
        self._root = root

    def entries(self, prefix: str = "", folder: Path | None = None, outer: GitIgnore | None = None) -> dict[str, Entry]:
        folder = folder or self._root
        with os.scandir(folder) as listing:
            found = {entry.name: entry for entry in listing}
        ignore = outer.enter(folder, found) if outer else GitIgnore.at(folder)
        entries: dict[str, Entry] = {}
        for name, left_out in ignore.repository.outside_checkout(ignore.folder).items():
            if source := [
                each for each in left_out if each.path.endswith("/") or self._types.is_application(each.path)
            ]:
                entries[printable_name(name)] = Closed(
                    "outside the sparse checkout", source[0].object_id and digest(source)
                )
        for name, entry in found.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            key = printable_name(name) + "/" * is_folder
            if ignore.hides(name, is_folder):
                entries[key] = Closed("ignored by .gitignore")
            elif entry.is_symlink():
                inside = Path(os.path.realpath(entry.path)).is_relative_to(self._root)
                entries[key] = Closed("symbolic link" if inside else "symbolic link out of the tree")
            elif is_folder and _is_empty(entry.path) and (commit := ignore.submodule_commit(name)) is not None:
                entries[key] = Closed("submodule", commit)
            elif is_folder:
                entries[key] = Folder(partial(self.entries, prefix + key, folder / name, ignore))
            else:
                entries[key] = self.file(entry.path, prefix + key, entry.is_file())
        return entries

    def file(self, file: str, path: str, is_regular: bool) -> Entry:
        return File(partial(self._read, file, path)) if is_regular else Closed("not a regular file")

    def _read(self, file: str, path: str) -> bytes:
        """Only the start of a file that is not source. Past the limit, a hash stands for the rest."""
        descriptor = os.open(file, _OPEN_FLAGS)  # a file object costs more than reading a small file does
        try:
            data = os.read(descriptor, _SNIFF_BYTES)
            if len(data) < _SNIFF_BYTES or not self._types.may_be_source(path, data):
                return data
            with open(descriptor, "rb", closefd=False) as rest:
                data += rest.read(MAX_FILE_BYTES + 1 - _SNIFF_BYTES)
                is_cut = len(data) > MAX_FILE_BYTES and self._types.is_application(path, data)
                return data + hashlib.file_digest(rest, "sha256").digest() if is_cut else data
        finally:
            os.close(descriptor)


def _is_empty(folder: str) -> bool:
    try:
        with os.scandir(folder) as listing:
            return next(listing, None) is None
    except OSError:
        return False  # listing it says why


def printable_name(name: str) -> str:
    """A name that is not UTF-8 has its odd bytes spelled out, so that it can be stored and stays distinct."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")
