"""GitLab's SAST report, schema 15.0.7."""

import re
from collections.abc import Collection
from datetime import UTC, datetime

from scanner import __version__
from scanner.formats.report import json_text
from scanner.formats.repository_paths import from_root
from scanner.model.cwe import cwe_url, title_of
from scanner.model.findings import Finding
from scanner.model.results import ScanResult

MAX_NAME = 255
MAX_DESCRIPTION = 1_048_576
MAX_SOLUTION = 7_000

_TOOL = {"id": "flawdash", "name": "FlawDash", "version": __version__, "vendor": {"name": "FlawDash"}}
_PUNCTUATION = re.compile(r"[\\`*_\[\]<>()!#|~&@$:{}]")


def to_gitlab(result: ScanResult, started: datetime, ended: datetime, dismissed: Collection[str] = ()) -> str:
    scan = {
        "type": "sast",
        "analyzer": _TOOL,
        "scanner": _TOOL,
        "start_time": _time(started),
        "end_time": _time(ended),
        "status": "success" if result.complete else "failure",
        "messages": [
            {"level": "warn", "value": f"Not read: {result.folder}{s.path}: {s.reason}"} for s in result.unread
        ],
    }
    entries = [_entry(from_root(f, result.folder)) for f in result.findings if f.fingerprint not in dismissed]
    return json_text({"version": "15.0.7", "scan": scan, "vulnerabilities": entries})


def _entry(finding: Finding) -> dict[str, object]:
    flow = [f"1. {_as_text(f'{step.path}:{step.line}: {step.note}')}" for step in finding.evidence]
    paragraphs = [_as_text(finding.message), _as_text(finding.risk), "\n".join(flow)]
    place = {"file": finding.path, "start_line": finding.line}
    # Without a signature GitLab knows a finding by its line, and reports it anew whenever that shifts.
    signatures = [{"algorithm": "hash", "value": finding.fingerprint}]
    return {
        "id": finding.fingerprint,
        "name": title_of(finding)[:MAX_NAME],
        "description": "\n\n".join(filter(None, paragraphs))[:MAX_DESCRIPTION],
        "severity": finding.severity.capitalize(),
        "solution": _as_text(finding.fix)[:MAX_SOLUTION],
        # The schema has no key of its own for it.
        "details": {"confidence": {"type": "text", "name": "Confidence", "value": finding.confidence}},
        "identifiers": [_identifier(finding)],
        "location": place | {"method": finding.symbol},
        "tracking": {"type": "source", "items": [place | {"end_line": finding.line, "signatures": signatures}]},
    }


def _identifier(finding: Finding) -> dict[str, str]:
    if cwe := finding.cwe:
        return {"type": "cwe", "name": f"CWE-{cwe}", "value": str(cwe), "url": cwe_url(cwe)}
    return {"type": "rule", "name": title_of(finding), "value": finding.rule or finding.fingerprint}


def _as_text(text: str) -> str:
    """GitLab reads descriptions as Markdown, where scanned code could plant a link, an image or a mention."""
    return _PUNCTUATION.sub(r"\\\g<0>", " ".join(text.split()))


def _time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")
