"""Reads a SARIF log into one run for each tool. All its text comes out masked, but for the code that it quotes."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from scanner.formats import sarif_runs as sarif
from scanner.formats.json_input import dig, items, parse_json, string, text_of, whole_number
from scanner.formats.run_fields import text_field
from scanner.imports.advisories import advisory_in, package_of
from scanner.model.errors import InputError
from scanner.model.findings import OWN_TOOL, Severity

MAX_RESULTS = 100_000
MAX_STEPS = 50
MAX_TOOL_NAME = 100

_HARD_CODED_SECRET, _VULNERABLE_DEPENDENCY = 798, 1395
_FINDS_SECRETS = re.compile(
    r"(?i)gitleaks|trufflehog|secret|(?:api|private|access)[-_]?(?:key|token)|hard.?coded.?pass"
)
# Rules of Bandit and Semgrep whose own CWE no other tool gives to that flaw.
_REFILED = {"B201": 489, "B506": 502, "B701": 79, "tainted-sql-string": 89} | {f"B{n}": 611 for n in range(313, 321)}
_EDITION = re.compile(r" (?:OSS|PRO|CE|command-line toolchain)$")
_LINK_TO_A_LOCATION = re.compile(r"(?<!\\)\[((?:[^\[\]\\]|\\.){0,200})\]\(\d+\)")


class Place(Struct, frozen=True, array_like=True):
    path: str = ""
    line: int = 0
    note: str = ""


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True):
    place: Place
    last_line: int = 0
    quote: str = ""  # the first line of the code that it quotes, unmasked
    steps: tuple[Place, ...] = ()  # from the source to the sink
    rule: str
    cwe: int = 0
    severity: Severity
    message: str
    title: str = ""
    description: str = ""
    package: str = ""
    suppression: str = ""


class ToolRun(Struct, frozen=True):
    tool: str
    version: str
    results: tuple[Result, ...]
    failure: str  # why the tool says that the whole run failed
    notices: tuple[tuple[Place, bool], ...]  # of trouble, and whether each is an error


def is_sarif(data: bytes) -> bool:
    return bool(re.search(rb'"\0*r\0*u\0*n\0*s\0*"[\s\0]*:', data))


def read_report(data: bytes, name: str, tool: str = "") -> tuple[ToolRun, ...]:
    """`tool` replaces the names that the report gives."""
    log = parse_json(text_of(data, name), name)
    if not isinstance(log, dict) or "runs" not in log:
        raise InputError(f"{name} is not SARIF: have the scanner write SARIF 2.1.0")
    sarif.check_version(log, name)
    by_tool: dict[str, list[Any]] = {}
    for run in items(log["runs"]):
        by_tool.setdefault(_tool_name(run, tool, name), []).append(run)
    if not by_tool:
        raise InputError(f"{name} holds no run, so it does not show that anything was scanned")
    if sum(len(items(dig(run, "results"))) for runs in by_tool.values() for run in runs) > MAX_RESULTS:
        raise InputError(f"{name} holds more than {MAX_RESULTS:,} results, which is the limit")
    return tuple(_tool_run(tool, runs, name) for tool, runs in by_tool.items())


def checked_tool(name: str) -> str:
    name = " ".join(string(name).replace("|", " ").split())[:MAX_TOOL_NAME]
    return f"{OWN_TOOL} (imported)" if name.casefold() == OWN_TOOL.casefold() else name


def _tool_name(run: Any, given: str, name: str) -> str:
    """With its category, as on GitHub: a run on one language says nothing of another."""
    tool = checked_tool(given or _EDITION.sub("", text_field(dig(run, "tool", "driver", "name"))))
    if not tool:
        raise InputError(f"{name} has a run that does not name its tool")
    category = text_field(dig(run, "automationDetails", "id")).rpartition("/")[0].strip("/")
    return checked_tool(f"{tool} ({category[-60:]})") if category and not given else tool


def _tool_run(tool: str, runs: list[Any], name: str) -> ToolRun:
    driver = dig(runs[0], "tool", "driver")
    return ToolRun(
        tool,
        text_field(dig(driver, "semanticVersion") or dig(driver, "version")),
        tuple(_result(tool, run, result, rule) for run in runs for result, rule in sarif.findings_of(run, name)),
        next(filter(None, map(sarif.failure_of, runs)), ""),
        tuple(notice for run in runs for notice in _notices(run)),
    )


def _notices(run: Any) -> Iterator[tuple[Place, bool]]:
    for notice in sarif.notifications_of(run):
        if (level := dig(notice, "level") or "warning") in ("error", "warning"):
            # Past its first line a message may quote the code.
            text = text_field(string(dig(notice, "message", "text")).strip().partition("\n")[0]) or "no cause is given"
            for location in items(dig(notice, "locations")) or [None]:
                yield _place(run, location, text), level == "error"


def _result(tool: str, run: Any, result: Any, rule: Any) -> Result:
    locations = items(dig(result, "locations"))
    physical, place = dig(locations, 0, "physicalLocation"), _place(run, dig(locations, 0))
    rule_id, title = sarif.rule_id_of(result, rule), text_field(dig(rule, "shortDescription", "text"))
    message = _message(dig(result, "message"), rule) or title or rule_id
    advisory = advisory_in(rule_id)
    cwe = _REFILED.get(rule_id.rpartition(".")[2]) or next(iter(sarif.cwes_of(result, rule)), 0)
    cwe = cwe or (_VULNERABLE_DEPENDENCY if advisory else 0)
    description = text_field(dig(rule, "fullDescription", "text"))
    return Result(
        place=place,
        last_line=max(whole_number(dig(physical, "region", "endLine")) or 0, place.line),
        quote=_quote(physical, place.line),
        steps=_steps(run, result),
        rule=advisory or rule_id,
        cwe=cwe or (_HARD_CODED_SECRET if _FINDS_SECRETS.search(f"{tool} {rule_id}") else 0),
        severity=sarif.severity_in(result, rule),
        message=message,
        title=title,
        description="" if description == message else description,
        package=package_of(result, rule, message) if advisory or not place.line else "",
        suppression=_suppression(result),
    )


def _place(run: Any, location: Any, note: str = "") -> Place:
    physical = dig(location, "physicalLocation")
    path = sarif.path_in(run, dig(physical, "artifactLocation"))
    return Place(path, whole_number(dig(physical, "region", "startLine")) or 0 if path else 0, note)


def _message(message: Any, rule: Any) -> str:
    text = string(dig(message, "text") or dig(rule, "messageStrings", string(dig(message, "id")), "text"))
    if arguments := items(dig(message, "arguments")):
        text = re.sub(r"\{(\d{1,3})\}", lambda found: string(dig(arguments, int(found[1]))), text[:2000])
    text = _LINK_TO_A_LOCATION.sub(r"\1", text[:2000] or string(dig(message, "markdown")))
    text = " ".join(dict.fromkeys(text.split("\n")))  # CodeQL repeats a line for each flow
    return text_field(text.replace("\\[", "[").replace("\\]", "]"))


def _quote(physical: Any, line: int) -> str:
    lines = string(dig(physical, "region", "snippet", "text")).split("\n")
    if not lines[0] and (first := whole_number(dig(physical, "contextRegion", "startLine"))) and first <= line:
        lines = string(dig(physical, "contextRegion", "snippet", "text")).split("\n")[line - first :][:1]
    return next((text.strip()[:200] for text in lines if text.strip()), "")


def _steps(run: Any, result: Any) -> tuple[Place, ...]:
    flow = items(dig(result, "codeFlows", 0, "threadFlows", 0, "locations"))
    locations = [dig(step, "location") for step in flow[:1] + flow[1:][1 - MAX_STEPS :]]
    return tuple(_place(run, location, _message(dig(location, "message"), None)) for location in locations)


def _suppression(result: Any) -> str:
    accepted = [entry for entry in items(dig(result, "suppressions")) if dig(entry, "status") in (None, "accepted")]
    return (text_field(dig(accepted, 0, "justification")) or "The report marks it as suppressed.") if accepted else ""
