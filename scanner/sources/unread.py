"""Which of a scan's gaps are in the project's own source. Unread code is never clean."""

import re
from collections.abc import Iterable, Set

from scanner.model.hashing import digest
from scanner.model.results import ScanResult, Skip
from scanner.sources.file_types import FileType, FileTypes
from scanner.sources.snapshot import Snapshot

# Someone else's code, a copy of what was read, or left out at the user's wish.
_SELF_DECLARED = frozenset({"ignored by .gitignore", "vendored", "generated", "minified"})
_ACCEPTED = _SELF_DECLARED | {"excluded", "symbolic link"}
_ENDINGS = re.compile(r"(?:-min|_pb2\w*)?\..*")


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


def no_longer_read(result: ScanResult, read: Set[str], skipped: Set[str]) -> tuple[Skip, ...]:
    """The skips that hide what an earlier scan `read`. No change may excuse its own code from the scan."""
    lost = read - set(result.scanned)
    renamed = {_stem(path) for path in lost - {skip.path for skip in result.skipped}}

    def hides(path: str) -> bool:
        if path.endswith("/"):
            return any(each.startswith(path) for each in lost)
        return path in lost or (path not in skipped and _stem(path) in renamed)

    hiding = (skip for skip in result.skipped if skip.reason in _SELF_DECLARED and hides(skip.path))
    return tuple(Skip(skip.path, f"{skip.reason}, but was read before") for skip in hiding)


def _stem(path: str) -> str:
    return _ENDINGS.sub("", path.rpartition("/")[2])
