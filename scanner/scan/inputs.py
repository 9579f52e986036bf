"""What a scan is given: code and rules. Here the registry of languages is handed down to the code that reads them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from scanner.languages import LANGUAGES
from scanner.model.results import Skip
from scanner.program.rulebook import Rules, read_rules
from scanner.rules.reader import read_text
from scanner.sources.snapshot import Snapshot, SourceFile, select_files, select_tree


def load_rules(user_files: Sequence[Path] = (), texts: Iterable[tuple[str, str]] = ()) -> Rules:
    """The built-in rules, and the user's own from files and from (text, origin) pairs. Raises InputError."""
    return read_rules(LANGUAGES, [*((read_text(path), str(path)) for path in user_files), *texts])


def read_tree(path: Path, excludes: Sequence[str] = ()) -> Snapshot:
    return select_tree(LANGUAGES, path, excludes)


def snapshot_of(files: Iterable[SourceFile], excludes: Sequence[str] = (), skipped: Iterable[Skip] = ()) -> Snapshot:
    return select_files(LANGUAGES, files, excludes, skipped)
