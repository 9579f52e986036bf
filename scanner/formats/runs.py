"""Reads a saved run: SARIF, Semgrep's JSON, FlawDash's own JSON, or the record of a run that left no report."""

from typing import Any

from scanner.formats.json_input import dig, items, parse_json, string, text_of, whole_number
from scanner.formats.run_fields import cwes_in_field, hash_of, path_of, severity_of, text_field
from scanner.formats.sarif_runs import read_sarif
from scanner.model.errors import InputError
from scanner.trials.saved_runs import RunResult, SavedRun


def read_runs(data: bytes, name: str) -> tuple[SavedRun, ...]:
    """The file's run; or none if it only records that a run succeeded, since that run has a report of its own."""
    document = parse_json(text_of(data, name), name)
    keys = document.keys() if isinstance(document, dict) else ()
    if "runs" in keys and "results_per_run" not in keys:
        return (read_sarif(document, name),)
    if isinstance(dig(document, "results"), list):
        return (_from_semgrep(document, name),)
    if "format" in keys and isinstance(dig(document, "findings"), list):
        return (_from_flawdash(document, name),)
    if status := text_field(dig(document, "exit_status")):
        cause = text_field(dig(document, "error_message")) or status
        return () if status == "success" else (SavedRun(name, failure=cause),)
    raise InputError(f"{name} is not a scanner's report: expected SARIF, Semgrep's JSON or FlawDash's JSON")


def _from_semgrep(report: Any, name: str) -> SavedRun:
    results = []
    for number, result in enumerate(report["results"], start=1):
        if not string(dig(result, "path")):
            raise InputError(f'{name}: result {number} has no "path", so this is not Semgrep\'s JSON; try SARIF')
        extra = dig(result, "extra")
        cwes = tuple(dict.fromkeys(cwes_in_field(dig(extra, "metadata", "cwe"))))
        results.append(
            RunResult(
                path=path_of(result["path"]),
                line=whole_number(dig(result, "start", "line")) or 0,
                cwe=cwes[0] if cwes else 0,
                cwes=cwes,
                severity=severity_of(dig(extra, "severity")) or "medium",
                rule=text_field(dig(result, "check_id")),
                message=text_field(dig(extra, "message")),
                code=hash_of(dig(extra, "lines")),
                fingerprints=tuple(filter(None, [hash_of(dig(extra, "fingerprint"))])),
                suppressed=dig(extra, "is_ignored") is True,
            )
        )
    # A file that was partly parsed was still scanned; any other error on a file leaves it in doubt.
    errors = [error for error in items(dig(report, "errors")) if "PartialParsing" not in items(dig(error, "type"))]
    unscanned = tuple(sorted({path_of(dig(error, "path")) for error in errors} - {""}))
    fatal = [e for e in errors if not dig(e, "path") and dig(e, "level") not in ("warn", "warning", "info")]
    failure = (text_field(dig(fatal[0], "message") or fatal[0]) or "it reports an error") if fatal else ""
    if not failure and not results and dig(report, "paths", "scanned") == []:
        failure = "it scanned no file"
    return SavedRun(name, "", tuple(results), failure, unscanned)


def _from_flawdash(report: Any, name: str) -> SavedRun:
    results = []
    for number, finding in enumerate(report["findings"], start=1):
        cwes, severity = cwes_in_field(dig(finding, "cwe")), severity_of(dig(finding, "severity"))
        if not cwes or not severity:
            raise InputError(f"{name}: finding {number} has no CWE or no severity")
        results.append(
            RunResult(
                path=path_of(dig(finding, "path")),
                line=whole_number(dig(finding, "line")) or 0,
                cwe=cwes[0],
                cwes=(cwes[0],),
                severity=severity,
                rule=f"CWE-{cwes[0]}",
                message=text_field(dig(finding, "message")),
                code=hash_of(dig(finding, "code")),
                fingerprints=tuple(filter(None, [hash_of(dig(finding, "fingerprint"))])),
            )
        )
    unjudged = items(dig(report, "chunks", "unjudged"))
    unscanned = {path_of(dig(entry, "path")) for entry in (*unjudged, *items(dig(report, "files", "skipped")))}
    failure = text_field(dig(report, "stopped"))
    if not failure and not unjudged and dig(report, "complete") is False:
        failure = "the scan is incomplete"
    return SavedRun(name, "FlawDash", tuple(results), failure, tuple(sorted(unscanned)))
