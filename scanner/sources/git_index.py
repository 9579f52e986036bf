"""What git's index says of a work tree. Running git would run whatever the scanned repository configures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from scanner.model.limits import MAX_FILE_BYTES

_GITLINK = 0o160000
_SKIP_WORKTREE = 0x4000
_SUBMODULE_PATH = re.compile(rb"""^[ \t]*path[ \t]*=[ \t]*"?([^"\r\n]*[^"\s/])""", re.MULTILINE)


class Tracked(NamedTuple):
    path: str  # a submodule's, or that of a folder in a sparse index, ends in a slash
    object_id: str
    is_sparse: bool


class Repository:
    """Its index is read only when an answer depends on it. Paths are relative to the work tree."""

    def __init__(self, work_tree: Path) -> None:
        self._work_tree = work_tree

    def may_track(self, path: str) -> bool:
        return self._index is None or path in self._paths

    def submodule_commit(self, folder: str) -> str | None:
        """None for an ordinary folder. Empty in an export, where only `.gitmodules` tells."""
        return self._submodules.get(folder)

    def outside_checkout(self, folder: str) -> dict[str, list[Tracked]]:
        """What a sparse checkout leaves out under `folder`, by the name of the entry that leads to it."""
        return self._sparse.get(folder, {})

    @cached_property
    def _index(self) -> list[Tracked] | None:
        """None if it cannot be read."""
        if not (self._work_tree / ".git").exists():
            return []
        try:
            return list(_tracked(self._work_tree))
        except Exception:  # dulwich names no error for a damaged file
            return None

    @cached_property
    def _paths(self) -> set[str]:
        return {folder + name.rstrip("/") for each in self._index or () for folder, name in steps_to(each.path)}

    @cached_property
    def _submodules(self) -> dict[str, str]:
        listed = _SUBMODULE_PATH.findall(plain_file(self._work_tree / ".gitmodules"))
        linked = {each.path: each.object_id for each in self._index or () if each.path.endswith("/")}
        return {f"{os.fsdecode(path)}/": "" for path in listed} | linked

    @cached_property
    def _sparse(self) -> dict[str, dict[str, list[Tracked]]]:
        git = self._work_tree / ".git"
        below: defaultdict[str, dict[str, list[Tracked]]] = defaultdict(dict)
        is_sparse = (git / "info/sparse-checkout").exists()
        if is_sparse and self._index is None:  # so nothing tells what is missing
            below[""]["./"] = [Tracked("./", "", True)]
        if is_sparse or git.is_file():
            for each in self._index or ():
                for folder, name in steps_to(each.path) if each.is_sparse else ():
                    below[folder].setdefault(name, []).append(each)
        return below


def _tracked(work_tree: Path) -> Iterator[Tracked]:
    from dulwich.index import read_index, read_index_header
    from dulwich.repo import Repo

    with Repo(work_tree, bare=False) as repo:
        git = Path(repo.controldir())
        # A split index keeps most of its entries in a shared file of the same format.
        for index in filter(Path.is_file, (git / "index", *git.glob("sharedindex.*"))):
            data = index.read_bytes()
            version, _ = read_index_header(BytesIO(data))
            for entry in read_index(BytesIO(data), repo.object_format):
                if version == 4 and len(entry.name) >= 128:
                    raise ValueError("dulwich 1.2 misreads the name that follows a long one")
                path = os.fsdecode(entry.name) + "/" * (entry.mode == _GITLINK)
                yield Tracked(path, entry.sha.decode(), bool(entry.extended_flags & _SKIP_WORKTREE))


def steps_to(path: str) -> list[tuple[str, str]]:
    """Each folder on the way, with the name of the next entry in it. A folder's name and path end in a slash."""
    return [(path[: name.start()], name[0]) for name in re.finditer("[^/]+/?", path)]


def plain_file(file: Path) -> bytes:
    """Empty unless it is a regular file of modest size, and can be read."""
    try:
        is_plain = not file.is_symlink() and file.is_file() and file.stat().st_size <= MAX_FILE_BYTES
        return file.read_bytes() if is_plain else b""
    except OSError:
        return b""
