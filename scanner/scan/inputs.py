"""What a scan is given: code and rules. Here the registry of languages is handed down to the code that reads them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from scanner.languages import LANGUAGES
from scanner.model.results import Skip
from scanner.program.rulebook import Rules, read_rules
from scanner.rules.reader import read_text
from scanner.sources.selection import Selection
from scanner.sources.snapshot import Snapshot, SourceFile
from scanner.sources.walk import in_memory, printable_name


def load_rules(user_files: Sequence[Path] = (), texts: Iterable[tuple[str, str]] = ()) -> Rules:
    """The built-in rules, and the user's own from files and from (text, origin) pairs. Raises InputError."""
    return read_rules(LANGUAGES, [*((read_text(path), str(path)) for path in user_files), *texts])


def read_tree(path: Path, excludes: Sequence[str] = (), includes: Sequence[str] = ()) -> Snapshot:
    return Selection(LANGUAGES, excludes, includes).of_path(path)


def snapshot_of(
    files: Iterable[SourceFile],
    excludes: Sequence[str] = (),
    skipped: Sequence[Skip] = (),
    includes: Sequence[str] = (),
) -> Snapshot:
    """The same rules for files from elsewhere, save .gitignore: with no repository, it might hide a tracked file."""
    tree = in_memory({printable_name(file.path): file.data for file in files})
    return Selection(LANGUAGES, excludes, includes).of_tree(tree, skipped)
