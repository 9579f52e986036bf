"""What a scan adds to an earlier one, and whether that fails the build."""

from collections.abc import Callable, Collection, Hashable, Sequence

from msgspec import Struct

from scanner.model.findings import Finding, Severity, severity_rank
from scanner.model.results import ScanResult, Skip


class Known(Struct, frozen=True):
    """A finding of the earlier report."""

    fingerprint: str
    family: str
    body_hash: str = ""
    sink_hash: str = ""


class Baseline(Struct, frozen=True):
    findings: tuple[Known, ...] = ()
    suppressed: tuple[Known, ...] = ()
    skipped: frozenset[str] = frozenset()


class Gate(Struct, frozen=True):
    fail_on: Severity | None
    new: tuple[Finding, ...]
    failing: tuple[Finding, ...]
    dismissed: tuple[Finding, ...]  # by a decision in the dashboard
    has_baseline: bool
    newly_suppressed: tuple[Finding, ...]
    newly_skipped: tuple[Skip, ...]


def apply_gate(
    result: ScanResult, fail_on: Severity | None, baseline: Baseline | None = None, dismissed: Collection[str] = ()
) -> Gate:
    """Contested and suppressed findings never count, nor do those whose fingerprint is in `dismissed`."""
    unmatched = _unmatched(result.findings, baseline.findings if baseline else ())
    new = tuple(finding for finding in unmatched if finding.fingerprint not in dismissed)
    return Gate(
        fail_on=fail_on,
        new=new,
        failing=tuple(f for f in new if fail_on and severity_rank(f.severity) >= severity_rank(fail_on)),
        dismissed=tuple(finding for finding in result.findings if finding.fingerprint in dismissed),
        has_baseline=baseline is not None,
        newly_suppressed=tuple(_unmatched(result.suppressed, baseline.suppressed)) if baseline else (),
        newly_skipped=tuple(skip for skip in result.skipped if skip.path not in baseline.skipped) if baseline else (),
    )


def _unmatched(findings: Sequence[Finding], known: Sequence[Known]) -> list[Finding]:
    """Match one to one: by fingerprint, then by body, which survives a move or a rename."""
    keys: list[Callable[[Finding | Known], Hashable]] = [
        lambda finding: finding.fingerprint,
        lambda finding: (finding.family, finding.body_hash, finding.sink_hash),
    ]
    left = list(findings)
    for key in keys:
        waiting: dict[Hashable, list[Known]] = {}
        for earlier in known:
            waiting.setdefault(key(earlier), []).append(earlier)
        candidates, left = left, []
        for finding in candidates:
            if twins := waiting.get(key(finding)):
                twins.pop()
            else:
                left.append(finding)
        known = [earlier for twins in waiting.values() for earlier in twins]
    return left
