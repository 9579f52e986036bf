"""Whether the lines of a flow are still there: the one test that holds across versions of the scanner's hashes."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from flawdash.corpora.models import Snapshot
from flawdash.corpora.snapshots import masked_texts
from scanner.model.findings import Finding


class FlowLines:
    def __init__(self, now: Snapshot | None) -> None:
        self._now = now
        self._text = cache(lambda snapshot, path: masked_texts(snapshot, [path]).get(path, ""))

    def lost(self, finding: Finding, then: Snapshot | None) -> bool:
        """Whether a line of its flow, as it was `then`, has since been removed or rewritten."""
        steps = {(finding.path, finding.line), *((step.path, step.line) for step in finding.evidence)}
        for path in {path for path, _ in steps}:
            before, after = self._text(then, path).split("\n"), "".join(self._text(self._now, path).split())
            rows = sorted(line - 1 for other, line in steps if other == path and line <= len(before))
            if any("".join(line.split()) not in after for line in _along(before, rows)):
                return True
        return False


def _along(lines: Sequence[str], rows: Sequence[int]) -> Iterator[str]:
    """The steps, and what lies between two of them in one function."""
    yield from (lines[row] for row in rows)
    for first, last in pairwise(rows):
        between = [line for line in lines[first:last] if line.strip()]
        if all(_indent(line) >= min(_indent(lines[first]), _indent(lines[last])) > 0 for line in between):
            yield from between


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
