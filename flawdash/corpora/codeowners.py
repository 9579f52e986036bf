"""Who owns a path, by a CODEOWNERS file. GitHub and GitLab read the same lines differently, so each has its rules."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape
from pathlib import Path
from typing import NamedTuple

from scanner.sources.git_index import plain_file
from scanner.sources.snapshot import SourceFile

_GITHUB_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # each service takes the first it finds
_GITLAB_PLACES = ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
PLACES = tuple(dict.fromkeys((*_GITHUB_PLACES, *_GITLAB_PLACES)))

_ENTRY = re.compile(r"((?:\\.|[^\s\\])+)(.*)")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[[^\]]*\])?(\s.*)?")
_OWNER = re.compile(r"@@?[\w.-]+(?:/[\w.-]+)*|[^@\s]+@[\w-]+(?:\.[\w-]+)+")
_ANY_FOLDERS = "**"


class Rule(NamedTuple):
    patterns: tuple[tuple[str, ...], ...]  # each as the globs of a whole path's parts
    owners: tuple[str, ...]
    section: str = ""
    excludes: bool = False


def files_in(root: Path) -> tuple[SourceFile, ...]:
    unlinked = (place for place in PLACES if not (root / place.partition("/")[0]).is_symlink())
    return tuple(SourceFile(place, data) for place in unlinked if (data := plain_file(root / place)))


def choose(files: Sequence[SourceFile], paths: Collection[str], address: str) -> tuple[str, str]:
    """The service and the text that count. Where both would read a file, the repository's other signs decide."""
    texts = {file.path: file.data.decode("utf-8-sig", "replace") for file in files}
    github, gitlab = (next(filter(texts.get, places), "") for places in (_GITHUB_PLACES, _GITLAB_PLACES))
    has_sections = any(_SECTION.fullmatch(line.strip()) for line in texts.get(gitlab, "").splitlines())
    signs = has_sections or ".gitlab-ci.yml" in paths
    if gitlab and (not github or "gitlab" in address.lower() or (signs and github == gitlab)):
        return "gitlab", texts[gitlab]
    return "github", texts.get(github, "")


def read_rules(service: str, text: str) -> list[Rule]:
    lines = (line.strip() for line in text.splitlines())
    return list(_READERS[service]([line for line in lines if line and not line.startswith("#")]))


def owners_of(path: str, rules: Sequence[Rule]) -> list[str]:
    """The last match of each section, unless the section excludes the path. Later sections come first."""
    parts = path.split("/")
    matching = [rule for rule in rules if any(_matches(pattern, parts) for pattern in rule.patterns)]
    excluded = {rule.section for rule in matching if rule.excludes}
    last = {rule.section: rule.owners for rule in matching if rule.section not in excluded}
    return list(dict.fromkeys(owner for owners in reversed(last.values()) for owner in owners))


def _github_rules(lines: Sequence[str]) -> Iterator[Rule]:
    """As .gitignore, but with no `!`, `[a-z]` or `\\#`, and `docs/*` stays out of subfolders. A bad line is skipped."""
    for entry in filter(None, map(_ENTRY.fullmatch, lines)):
        pattern, owners = entry[1], tuple(entry[2].partition("#")[0].split())
        if re.search(r"^!|^\\#|(?<!\\)[\[\]]", pattern) or not all(map(_OWNER.fullmatch, owners)):
            continue
        parts = _globs(pattern.strip("/"))
        if "/" not in pattern.rstrip("/"):
            parts = (_ANY_FOLDERS, *parts)
        inside = (*parts, _ANY_FOLDERS, "*")
        if pattern.endswith(("/", "/**")):
            yield Rule((inside,), owners)
        else:
            yield Rule((parts,) if pattern.endswith("/*") else (parts, inside), owners)


def _gitlab_rules(lines: Sequence[str]) -> Iterator[Rule]:
    """Any relative path matches at any depth, a folder needs its slash, and a line has no trailing comment."""
    section, defaults = "", tuple[str, ...]()
    for line in lines:
        if heading := _SECTION.fullmatch(line):
            section, defaults = heading[1].casefold(), _mentions(heading[2] or "")
        elif entry := _ENTRY.fullmatch(line):
            pattern = entry[1].removeprefix("!")
            whole = (pattern[1:] if pattern.startswith("/") else f"**/{pattern}") + "**/*" * pattern.endswith("/")
            *folders, name = _globs(whole.replace("[^", "[!"))
            parts = (*folders, "*" if name == _ANY_FOLDERS else name)
            yield Rule((parts,), _mentions(entry[2]) if entry[2] else defaults, section, pattern != entry[1])


_READERS: dict[str, Callable[[Sequence[str]], Iterator[Rule]]] = {"github": _github_rules, "gitlab": _gitlab_rules}


def _mentions(text: str) -> tuple[str, ...]:
    return tuple(filter(_OWNER.fullmatch, re.split(r"[\s,]+", text)))


def _globs(pattern: str) -> tuple[str, ...]:
    return tuple(re.sub(r"\\(.)", lambda found: escape(found[1]), pattern).split("/"))


def _matches(globs: Sequence[str], parts: Sequence[str]) -> bool:
    """Part by part, since one regular expression for many wildcards would take exponential time."""
    reached = {0}
    for glob in globs:
        if glob == _ANY_FOLDERS:
            reached = set(range(min(reached), len(parts) + 1))
        elif not (reached := {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], glob)}):
            return False
    return len(parts) in reached
