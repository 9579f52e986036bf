"""Patterns in the syntax of .gitignore: the tree's own, and the user's `--exclude` and `--include`."""

import os
import re
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from scanner.model.errors import InputError
from scanner.sources.git_index import Repository, plain_file

# Matching time grows exponentially with the wildcards in a pattern. Dropping a pattern hides nothing.
_MAX_WILDCARDS = 5


class _Pattern(NamedTuple):
    regex: re.Pattern[str]
    ignores: bool
    folder: str  # that it is relative to: empty, or ending in a slash


def _compile(line: str, folder: str = "") -> _Pattern | None:
    from pathspec import GitIgnoreSpec  # not every scan has a pattern to match

    for pattern in GitIgnoreSpec.from_lines([line]).patterns:
        if pattern.include is not None and pattern.regex is not None:
            # A pattern that names a folder would also match all that is in it, which git decides entry by entry.
            entry_only = pattern.regex.pattern.replace("(?P<ps_d>/)", r"/\Z")
            return _Pattern(re.compile(entry_only), pattern.include, folder)
    return None


def _ignored(patterns: Sequence[_Pattern], path: str) -> bool:
    """The last pattern that names the entry itself decides: folders above it were decided on the way down."""
    for regex, ignores, folder in reversed(patterns):
        if regex.search(path.removeprefix(folder)):
            return ignores
    return False


class Globs:
    def __init__(self, globs: Iterable[str]) -> None:
        self._patterns: list[_Pattern] = []
        for glob in globs:
            try:
                pattern = _compile(re.sub(r"^#", r"\\#", glob.removeprefix(".") if glob.startswith("./") else glob))
            except (ValueError, re.error) as error:
                raise InputError(f"the pattern {glob!r} is not a valid glob") from error
            self._patterns += [pattern] if pattern else []

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def match(self, path: str) -> bool:
        """A folder's path ends in a slash."""
        return _ignored(self._patterns, path)


class GitIgnore(NamedTuple):
    """What is ignored in one folder. A file that git tracks is never ignored."""

    repository: Repository
    folder: str = ""  # relative to the work tree: empty, or ending in a slash
    patterns: tuple[_Pattern, ...] = ()
    inside_ignored: bool = False  # entered only for the sake of the tracked files in it

    @classmethod
    def at(cls, root: Path) -> "GitIgnore":
        """The rules for a scan of `root`, with those of the folders above it in the same repository."""
        work_tree = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
        folder = work_tree or root
        rules = cls(Repository(folder))._with_file(folder)
        for name in root.relative_to(folder).parts:
            folder /= name
            rules = rules.enter(folder)
        # Whoever names an ignored folder wants it scanned.
        return cls(rules.repository, rules.folder)._with_file(root) if rules.inside_ignored else rules

    def enter(self, folder: Path, names: Container[str] = (".git", ".gitignore")) -> "GitIgnore":
        """`names` are those of the folder's entries, where they are known."""
        if ".git" in names and (folder / ".git").exists():
            return GitIgnore(Repository(folder))._with_file(folder)
        path = self.folder + folder.name
        ignored = self.inside_ignored or _ignored(self.patterns, path + "/")
        inside = GitIgnore(self.repository, path + "/", self.patterns, ignored)
        return inside._with_file(folder) if ".gitignore" in names else inside

    def hides(self, name: str, is_folder: bool) -> bool:
        path = self.folder + name
        ignored = self.inside_ignored or _ignored(self.patterns, path + "/" * is_folder)
        return ignored and not self.repository.may_track(path)

    def submodule_commit(self, name: str) -> str | None:
        return self.repository.submodule_commit(f"{self.folder}{name}/")

    def _with_file(self, folder: Path) -> "GitIgnore":
        patterns = list(self.patterns)
        for line in os.fsdecode(plain_file(folder / ".gitignore")).removeprefix("\ufeff").splitlines():
            try:
                pattern = _compile(line, self.folder) if len(re.findall(r"\*+", line)) <= _MAX_WILDCARDS else None
            except (ValueError, re.error):
                continue  # git passes over a malformed line too
            patterns += [pattern] if pattern else []
        return self._replace(patterns=tuple(patterns))
