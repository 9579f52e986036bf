"""The paths of a program, indexed for finding the file that an import or a template's name means."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from posixpath import splitext

from scanner.program.aliases import Aliases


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
        self, files: Iterable[str], templates: Iterable[str], libraries: frozenset[tuple[str, str]], aliases: Aliases
    ) -> None:
        self.files = frozenset(files)
        self.aliases = aliases
        self.templates = frozenset(templates)
        self.libraries = libraries  # (language, top-level name), for those that rules describe
        self._named_for: dict[tuple[str, str], list[tuple[str, str]]] = {}
        self._located: dict[tuple[str, str], str | None] = {}

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(above for folder in self._by_folder for above in (folder, *folders_above(folder)))

    def located(self, locate: Callable[["Paths", str, str], str | None], importer: str, module: str) -> str | None:
        if (importer, module) not in self._located:
            self._located[importer, module] = locate(self, importer, module)
        return self._located[importer, module]

    def files_in(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def ending_with(self, suffix: str) -> list[str]:
        """The files and folders whose last whole segments are `suffix`, sorted."""
        alike = self._by_last_segment.get(suffix.rpartition("/")[2], ())
        return [path for path in alike if path == suffix or path.endswith(f"/{suffix}")]

    def named_for(self, word: str, ending: str) -> list[tuple[str, str]]:
        """The files whose names hold `word`, each after its name in bare lower-case letters."""
        if (word, ending) not in self._named_for:
            names = ((_bare_name(path), path) for path in self.files if path.endswith(ending))
            self._named_for[word, ending] = sorted((name, path) for name, path in names if word in name)
        return self._named_for[word, ending]

    def template(self, name: str, user: str) -> str | None:
        """The template that the file `user` means by `name`, which may lack its extension."""
        name = name.removeprefix("./").lstrip("/")
        alike = self._templates_by_name.get(name.rpartition("/")[2], ())
        found = [path for path in alike if f"/{path}".endswith(f"/{name}") or splitext(path)[0].endswith(f"/{name}")]
        direct = [path for path in found if path.rpartition(name)[0].endswith(("templates/", "views/"))]
        return nearest(user, direct or found)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in sorted(self.files):
            index.setdefault(folder_of(path), []).append(path)
        return index

    @cached_property
    def _by_last_segment(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in sorted(self.files | self.folders):
            index.setdefault(path.rpartition("/")[2], []).append(path)
        return index

    @cached_property
    def _templates_by_name(self) -> dict[str, list[str]]:
        index: dict[str, list[str]] = {}
        for path in sorted(self.templates):
            name = path.rpartition("/")[2]
            for spelling in {name, splitext(name)[0]}:
                index.setdefault(spelling, []).append(path)
        return index
