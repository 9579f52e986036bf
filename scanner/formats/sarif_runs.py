"""Reads any tool's SARIF. A log is one run of a scanner, even if it is split into several by language or tool."""

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from scanner.formats.json_input import dig, items, string, whole_number
from scanner.formats.run_fields import (
    cwes_in_field,
    cwes_named,
    hash_of,
    path_of,
    severity_of,
    severity_of_score,
    text_field,
)
from scanner.model.errors import InputError
from scanner.model.findings import Severity
from scanner.trials.saved_runs import RunResult, SavedRun

_NO_FINDING = ("pass", "notapplicable", "informational")


def read_sarif(log: Any, name: str) -> SavedRun:
    check_version(log, name)
    runs = items(dig(log, "runs"))
    results = tuple(_reported(run, result, rule) for run in runs for result, rule in findings_of(run, name))
    tools = sorted({text_field(dig(run, "tool", "driver", "name")) for run in runs} - {""})
    failure = next(filter(None, map(failure_of, runs)), "") if runs else "the file holds no run"
    return SavedRun(name, " + ".join(tools), results, failure)


def check_version(log: Any, name: str) -> None:
    if string(dig(log, "version")).startswith("1."):
        raise InputError(f"{name} is SARIF 1; only version 2.1.0 can be read")


def findings_of(run: Any, name: str) -> Iterator[tuple[Any, Any]]:
    """The results that report a flaw, each with its rule."""
    rules = _Rules(run)
    for number, result in enumerate(items(dig(run, "results")), start=1):
        if not isinstance(result, dict):
            raise InputError(f"{name}: result {number} is not an object")
        if _is_finding(result):
            yield result, rules.of(result)


class _Rules:
    def __init__(self, run: Any) -> None:
        self._tool = dig(run, "tool")
        components = [*items(dig(self._tool, "extensions")), dig(self._tool, "driver")]
        self._by_id = {string(dig(rule, "id")): rule for part in components for rule in items(dig(part, "rules"))}

    def of(self, result: Any) -> Any:
        rule_id = string(dig(result, "ruleId") or dig(result, "rule", "id"))
        extension = whole_number(dig(result, "rule", "toolComponent", "index"))
        component = dig(self._tool, "driver") if extension is None else dig(self._tool, "extensions", extension)
        index = whole_number(result.get("ruleIndex", dig(result, "rule", "index")))
        indexed = None if index is None else dig(component, "rules", index)
        if not rule_id or dig(indexed, "id") == rule_id:
            return indexed
        # An id may add a part to its rule's, as in `CA2101/1`.
        return self._by_id.get(rule_id) or self._by_id.get(rule_id.rpartition("/")[0] or rule_id) or indexed


def notifications_of(run: Any) -> list[Any]:
    kinds = "toolExecutionNotifications", "toolConfigurationNotifications"
    return [notice for each in items(dig(run, "invocations")) for kind in kinds for notice in items(dig(each, kind))]


def failure_of(run: Any) -> str:
    if any(dig(each, "executionSuccessful") in (False, "false") for each in items(dig(run, "invocations"))):
        errors = [notice for notice in notifications_of(run) if dig(notice, "level") == "error"]
        return text_field(dig(errors, 0, "message", "text")) or "the tool says that it did not succeed"
    return "" if isinstance(dig(run, "results"), list | dict) else "the run has no list of results"


def _is_finding(result: Any) -> bool:
    gone = dig(result, "baselineState") == "absent"
    return not (gone or string(dig(result, "kind")).lower() in _NO_FINDING or dig(result, "properties", "contested"))


def _reported(run: Any, result: Any, rule: Any) -> RunResult:
    place = dig(items(dig(result, "locations")), 0, "physicalLocation")
    rule_id, message, cwes = rule_id_of(result, rule), dig(result, "message"), cwes_of(result, rule)
    prints = [field for key in ("fingerprints", "partialFingerprints") if isinstance(field := result.get(key), dict)]
    return RunResult(
        path=path_in(run, dig(place, "artifactLocation")),
        line=whole_number(dig(place, "region", "startLine")) or 0,
        cwe=cwes[0] if cwes else 0,
        cwes=cwes,
        severity=severity_in(result, rule),
        rule=rule_id,
        message=text_field(dig(message, "text") or " ".join(map(string, items(dig(message, "arguments"))))),
        code=hash_of(dig(place, "region", "snippet", "text")),
        # A short one, such as a column, tells nothing apart.
        fingerprints=tuple(
            sorted({hash_of(v) for field in prints for v in field.values() if len(string(v)) > 7} - {""})
        ),
        suppressed=any(dig(entry, "status") in (None, "accepted") for entry in items(dig(result, "suppressions"))),
    )


def rule_id_of(result: Any, rule: Any) -> str:
    return text_field(dig(result, "ruleId") or dig(result, "rule", "id") or dig(rule, "id"))


def cwes_of(result: Any, rule: Any) -> tuple[int, ...]:
    stated = _cwes(result) or _cwes(rule) or cwes_named(rule_id_of(result, rule), dig(result, "message", "text"))
    return tuple(dict.fromkeys(stated))


def _cwes(holder: Any) -> list[int]:
    """Of a result or a rule: from its properties, its tags, or its links to the CWE taxonomy."""
    properties = dig(holder, "properties")
    fields = properties.items() if isinstance(properties, dict) else ()
    cwes = [cwe for key, value in fields if re.fullmatch(r"(?i)cwes?(_?ids?)?", key) for cwe in cwes_in_field(value)]
    cwes += cwes_named(*items(dig(properties, "tags")))
    links = sorted(items(dig(holder, "relationships")), key=lambda link: "incomparable" in items(dig(link, "kinds")))
    related = [dig(link, "target") for link in links if "disjoint" not in items(dig(link, "kinds"))]
    for taxon in (*items(dig(holder, "taxa")), *related):
        in_cwe = string(dig(taxon, "toolComponent", "name")).upper() == "CWE"
        cwes += cwes_in_field(dig(taxon, "id")) if in_cwe else cwes_named(dig(taxon, "id"))
    return cwes


def severity_in(result: Any, rule: Any) -> Severity:
    return (
        severity_of(dig(result, "properties", "severity"))
        or severity_of_score(dig(result, "properties", "security-severity"))
        or severity_of_score(dig(rule, "properties", "security-severity"))
        or severity_of(dig(result, "level"))
        or severity_of(dig(rule, "defaultConfiguration", "level"))
        or "medium"
    )


def path_in(run: Any, location: Any) -> str:
    index = whole_number(dig(location, "index"))
    uri = string(dig(location, "uri") or (None if index is None else dig(run, "artifacts", index, "location", "uri")))
    bases = dig(run, "originalUriBaseIds")
    roots = [string(dig(base, "uri")) for base in bases.values()] if isinstance(bases, dict) else []
    root = max((root for root in roots if root.endswith("/") and uri.startswith(root)), key=len, default="")
    return path_of(unquote(re.sub(r"(?i)^file:(//localhost)?", "", uri.removeprefix(root))))
