"""SARIF 2.1.0, within the limits of GitHub code scanning."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from scanner import __version__
from scanner.formats.report import json_text
from scanner.model.cwe import cwe_url, name_of
from scanner.model.findings import Evidence, Finding, Severity, severity_rank
from scanner.model.results import ScanResult

FINGERPRINT_KEY = "flawdash/v1"
SKIP_NOTICE = "Skipped: "
MAX_RESULTS = 25_000
MAX_FLOW_STEPS = 1_000
MAX_NOTIFICATIONS = 5_000

_LEVELS: dict[Severity, str] = {"low": "note", "medium": "warning", "high": "error", "critical": "error"}
# GitHub turns these scores back into the same four words.
_SCORES: dict[Severity, str] = {"low": "2.0", "medium": "5.5", "high": "8.0", "critical": "9.5"}

Json = dict[str, Any]


def to_sarif(result: ScanResult, dismissed: Mapping[str, str] | None = None) -> str:
    """`dismissed` maps a fingerprint to the reason why a triager dismissed that finding."""
    listed = [*result.findings, *result.suppressed, *result.contested]
    findings, left_out = listed[:MAX_RESULTS], len(listed) - MAX_RESULTS
    rules, contested = _rules(findings), set(result.contested)
    index_of = {cwe: index for index, cwe in enumerate(rules)}
    notifications = _notifications(result)
    if left_out > 0:
        notice = f"The {left_out} lowest-ranked findings are left out: a run holds at most {MAX_RESULTS}."
        notifications.insert(0, {"level": "warning", "message": _message(notice)})
    run = {
        "tool": {"driver": {"name": "FlawDash", "semanticVersion": __version__, "rules": list(rules.values())}},
        "invocations": [
            {"executionSuccessful": result.complete, "toolExecutionNotifications": notifications[:MAX_NOTIFICATIONS]}
        ],
        "results": [_result(each, index_of[each.cwe], dismissed or {}, each in contested) for each in findings],
        "properties": {"judge": result.judge, "pipeline": result.pipeline},
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json_text({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _rules(findings: Iterable[Finding]) -> dict[int, Json]:
    worst = {finding.cwe: finding for finding in sorted(findings, key=lambda f: severity_rank(f.severity))}
    return {
        cwe: {
            "id": f"CWE-{cwe}",
            "shortDescription": {"text": name_of(cwe)},
            "fullDescription": {"text": (finding.risk or name_of(cwe))[:1024]},
            "help": {"text": finding.fix or name_of(cwe)},
            "helpUri": cwe_url(cwe),
            "defaultConfiguration": {"level": _LEVELS[finding.severity]},
            "properties": {
                "tags": ["security", finding.family, f"external/cwe/cwe-{cwe}"],
                "security-severity": _SCORES[finding.severity],
            },
        }
        for cwe, finding in sorted(worst.items())
    }


def _result(finding: Finding, rule_index: int, dismissed: Mapping[str, str], contested: bool) -> Json:
    location = _location(finding.path, finding.line)
    location["logicalLocations"] = [{"fullyQualifiedName": finding.symbol}]
    result: Json = {
        "ruleId": f"CWE-{finding.cwe}",
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(finding.message),
        "locations": [location],
        "partialFingerprints": {FINGERPRINT_KEY: finding.fingerprint},
        "properties": {
            "severity": finding.severity,
            "family": finding.family,
            "reachability": finding.reachability,
            "fix": finding.fix,
            "bodyHash": finding.body_hash,
            "sinkHash": finding.sink_hash,
        },
    }
    if finding.evidence:
        steps = [_flow_step(step) for step in finding.evidence[-MAX_FLOW_STEPS:]]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    if contested:
        result |= {"kind": "review", "level": "none"}
        result["properties"]["contested"] = finding.dispute
    if finding.suppression:
        result["suppressions"] = [{"kind": "inSource", "justification": finding.suppression}]
    elif finding.fingerprint in dismissed:
        reason = dismissed[finding.fingerprint]
        result["suppressions"] = [{"kind": "external", "status": "accepted", "justification": reason}]
    return result


def _flow_step(step: Evidence) -> Json:
    return {"location": {**_location(step.path, step.line), "message": _message(step.note or step.role)}}


def _notifications(result: ScanResult) -> list[Json]:
    notices = [("error", None, f"The scan stopped early: {result.stopped}")] if result.stopped else []
    entries: list[tuple[str, str | None, str]] = [
        *notices,
        *(
            ("error", c.path, f"No verdict for {', '.join(c.symbols)} ({c.outcome}): {c.detail}")
            for c in result.unjudged
        ),
        *(("warning", skip.path, f"Partly parsed: {skip.reason}") for skip in result.partly_parsed),
        *(("note", skip.path, SKIP_NOTICE + skip.reason) for skip in result.skipped),
    ]
    return [
        {"level": level, "message": _message(text), "locations": [_location(path)] if path else []}
        for level, path, text in entries
    ]


def _location(path: str, line: int | None = None) -> Json:
    physical: Json = {"artifactLocation": {"uri": quote(path), "uriBaseId": "%SRCROOT%"}}
    if line is not None:
        physical["region"] = {"startLine": line}
    return {"physicalLocation": physical}


def _message(text: str) -> Json:
    # Brackets make links even in a plain SARIF message.
    return {"text": text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}
