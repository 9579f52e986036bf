"""A scan's own JSON report."""

from typing import Any

import msgspec

from scanner import __version__
from scanner.model.results import STAGES, ChunkResult, ScanResult
from scanner.scan.gate import Gate

FORMAT = 1


def to_report(result: ScanResult) -> dict[str, Any]:
    plain = msgspec.to_builtins
    return {
        "format": FORMAT,
        "version": __version__,
        "complete": result.complete,
        "judge": result.judge,
        "pipeline": result.pipeline,
        "findings": plain(result.findings),
        "contested": plain(result.contested),
        "suppressed": plain(result.suppressed),
        "malformed_suppressions": [{"path": path, "line": line} for path, line in result.malformed_suppressions],
        "hidden": len(result.hidden),
        "raw": plain(result.raw),
        "files": {
            "scanned": len(result.scanned),
            "read": list(result.scanned),
            "skipped": plain(result.skipped),
            "partly_parsed": plain(result.partly_parsed),
            "unread": plain(result.unread),
        },
        "chunks": {"total": result.chunks, "unjudged": [_unjudged(chunk) for chunk in result.unjudged]},
        "reviewed": result.reviewed and {**plain(result.reviewed), "share": round(result.reviewed.share, 4)},
        "stopped": result.stopped or None,
        "models": list(result.models),
        "usage": {**plain(result.usage), "cost": result.cost},
        "vote": {
            **plain(result.vote_usage),
            "share_of_requests": _share(result.vote_usage.requests, result.usage.requests),
            "share_of_latency": _share(result.vote_usage.seconds, result.usage.seconds),
        },
        "seconds": {stage: round(result.seconds.get(stage, 0.0), 4) for stage in STAGES},
    }


def to_json(result: ScanResult, gate: Gate | None = None) -> str:
    return json_text(to_report(result) | ({"gate": _gate(gate)} if gate else {}))


def json_text(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"


def _gate(gate: Gate) -> dict[str, object]:
    lists = {name: getattr(gate, name) for name in ("new", "failing", "dismissed", "newly_suppressed")}
    return {
        "fail_on": gate.fail_on,
        "passed": gate.passed,
        **{name: [finding.fingerprint for finding in findings] for name, findings in lists.items()},
        "worse": gate.worse,
        "unread": [gap.path for gap in gate.unread],
        "newly_skipped": [skip.path for skip in gate.newly_skipped],
    }


def _unjudged(chunk: ChunkResult) -> dict[str, object]:
    return {"path": chunk.path, "symbols": list(chunk.symbols), "outcome": chunk.outcome, "detail": chunk.detail}


def _share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None
