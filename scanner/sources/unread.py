"""Which of a scan's gaps are in the project's own source. Unread code is never clean."""

from collections.abc import Iterable

from scanner.model.hashing import digest
from scanner.model.results import Skip
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.snapshot import Snapshot

# Someone else's code, a copy of what was read, or left out at the user's wish.
_ACCEPTED = frozenset({"excluded", "ignored by .gitignore", "vendored", "generated", "minified", "symbolic link"})


def unread_source(types: FileTypes[FileType], snapshot: Snapshot, gaps: Iterable[Skip]) -> tuple[Skip, ...]:
    """`gaps` are all that a scan skipped, parsed in part, or cut short at a limit."""
    contents = {file.path: file.data for file in snapshot.files}
    unread: dict[str, Skip] = {}
    for gap in sorted(gaps):
        data = contents.get(gap.path, b"")
        is_source = (
            gap.digest or gap.path.endswith("/") or gap.reason == "submodule" or types.is_application(gap.path, data)
        )
        if is_source and gap.reason not in _ACCEPTED:
            unread.setdefault(gap.path, Skip(gap.path, gap.reason, digest(data) if data else gap.digest))
    return tuple(unread.values())
