"""The paths of a program, indexed for finding the file that an import or a template's name means."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from posixpath import splitext
from typing import Any, TypeVar

from scanner.program.aliases import Aliases
from scanner.program.memo import Memo, Tables

T = TypeVar("T")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def joined(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def folders_above(path: str) -> list[str]:
    """The folders that hold `path`, nearest first, ending with the root, which is the empty string."""
    folders = []
    while path:
        path = folder_of(path)
        folders.append(path)
    return folders


def nearest(path: str, candidates: Iterable[str]) -> str | None:
    """The candidate that shares the deepest folder with `path`, or None when that leaves a choice."""
    candidates = list(candidates)
    for folder in folders_above(path):
        if inside := [other for other in candidates if not folder or other.startswith(f"{folder}/")]:
            return inside[0] if len(inside) == 1 else None
    return None


def _bare_name(path: str) -> str:
    return re.sub(r"[^a-z]", "", path.rpartition("/")[2].lower())


class Paths:
    def __init__(
        self,
        files: Collection[str],
        templates: Collection[str],
        libraries: frozenset[tuple[str, str]],
        aliases: Aliases,
        memo: Memo,
    ) -> None:
        self.libraries = libraries  # (language, top-level name), for those that rules describe
        self._aliases, self._memo = aliases, memo
        by_folder = _grouped((folder_of(path), path) for path in files)
        folders = dict.fromkeys(above for folder in by_folder for above in (folder, *folders_above(folder)))
        names = ((path.rpartition("/")[2], path) for path in templates)
        self._tables: dict[str, Mapping[str, Any]] = {
            "files": dict.fromkeys(files),
            "templates": dict.fromkeys(templates),
            "folders": folders,
            "by folder": by_folder,
            "by last segment": _grouped((path.rpartition("/")[2], path) for path in {*files, *folders}),
            "by name": _grouped((each, path) for name, path in names for each in {name, splitext(name)[0]}),
        }
        self.files, self.templates, self.folders, self._by_folder, self._by_last_segment, self._templates_by_name = (
            memo.watched(name, table) for name, table in self._tables.items()
        )

    def tables(self) -> Tables:
        """All that a query can read of the paths."""
        return {**self._tables, "aliases": {"": self._aliases.declared}}

    @property
    def aliases(self) -> Aliases:
        self._memo.note("aliases", "")
        return self._aliases

    def located(self, locate: Callable[["Paths", str, str], T], importer: str, module: str) -> T:
        return self._memo.shared(f"{locate.__name__} {importer} {module}", lambda: locate(self, importer, module))

    def files_in(self, folder: str) -> list[str]:
        return list(self._by_folder.get(folder, ()))

    def ending_with(self, suffix: str) -> list[str]:
        """The files and folders whose last whole segments are `suffix`, sorted."""
        alike = self._by_last_segment.get(suffix.rpartition("/")[2], ())
        return [path for path in alike if path == suffix or path.endswith(f"/{suffix}")]

    def named_for(self, word: str, ending: str) -> list[tuple[str, str]]:
        """The files whose names hold `word`, each after its name in bare lower-case letters."""

        def find() -> list[tuple[str, str]]:
            names = ((_bare_name(path), path) for path in self.files if path.endswith(ending))
            return sorted((name, path) for name, path in names if word in name)

        return self._memo.shared(f"named {word} {ending}", find)

    def template(self, name: str, user: str) -> str | None:
        """The template that the file `user` means by `name`, which may lack its extension."""
        name = name.removeprefix("./").lstrip("/")
        alike = self._templates_by_name.get(name.rpartition("/")[2], ())
        found = [path for path in alike if f"/{path}".endswith(f"/{name}") or splitext(path)[0].endswith(f"/{name}")]
        direct = [path for path in found if path.rpartition(name)[0].endswith(("templates/", "views/"))]
        return nearest(user, direct or found)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for key, path in sorted(pairs):
        groups.setdefault(key, []).append(path)
    return groups
