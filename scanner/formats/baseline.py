"""Reads an earlier FlawDash report, JSON or SARIF, as the baseline of a gate."""

from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec

from scanner.formats.report import FORMAT
from scanner.formats.sarif import FINGERPRINT_KEY, SKIP_NOTICE
from scanner.model.errors import InputError
from scanner.scan.gate import Baseline, Known
from scanner.sources.snapshot import decode_source


def read_baseline(path: Path) -> Baseline:
    try:
        document = msgspec.json.decode(decode_source(path.read_bytes()))
    except OSError as error:
        raise InputError(f"cannot read the baseline {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"the baseline {path} is not JSON or SARIF: {error}") from error
    try:
        return _from_sarif(document) if "runs" in document else _from_report(document, path)
    except (LookupError, TypeError, AttributeError, msgspec.ValidationError) as error:
        raise InputError(
            f"the baseline {path} is not a FlawDash report; write one with `flawdash scan --format json`"
        ) from error


def _from_report(report: Any, path: Path) -> Baseline:
    if report["format"] > FORMAT:
        raise InputError(f"the baseline {path} has format {report['format']}, which needs a newer FlawDash")
    return Baseline(
        msgspec.convert(report["findings"], tuple[Known, ...]),
        msgspec.convert(report.get("suppressed", ()), tuple[Known, ...]),
        frozenset(skip["path"] for skip in report["files"]["skipped"]),
    )


def _from_sarif(sarif: Any) -> Baseline:
    run = sarif["runs"][0]
    if run["tool"]["driver"]["name"] != "FlawDash":
        raise LookupError
    active: list[Known] = []
    suppressed: list[Known] = []
    for result in run["results"]:
        if result.get("kind") != "review":
            inline = any(entry["kind"] == "inSource" for entry in result.get("suppressions", ()))
            properties = result["properties"]
            known = {
                "fingerprint": result["partialFingerprints"][FINGERPRINT_KEY],
                "family": properties["family"],
                "body_hash": properties["bodyHash"],
                "sink_hash": properties["sinkHash"],
            }
            (suppressed if inline else active).append(msgspec.convert(known, Known))
    skipped = frozenset(
        unquote(notice["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        for notice in run["invocations"][0]["toolExecutionNotifications"]
        if notice["message"]["text"].startswith(SKIP_NOTICE)
    )
    return Baseline(tuple(active), tuple(suppressed), skipped)
