import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta, timezone

import jsonschema
import pytest
from msgspec.structs import replace

from scanner.formats import sarif
from scanner.formats.csv import to_csv
from scanner.formats.gitlab import to_gitlab
from scanner.formats.terminal import to_text
from scanner.model.results import ChunkResult, Skip
from scanner.scan.gate import apply_gate
from tests.support.gitlab_schema import GITLAB_SAST
from tests.support.shop import ROOT, SHOP, scan_of

SCHEMA = ROOT.parent / "shared" / "formats" / "sarif-schema-2.1.0.json"


@pytest.fixture(scope="module")
def result():
    return scan_of(SHOP)


@pytest.fixture(scope="module")
def injection(result):
    return next(finding for finding in result.findings if finding.cwe == 89)


@pytest.fixture(scope="module")
def everything(result, injection):
    return replace(
        result,
        findings=(injection, replace(injection, fingerprint="odd", path="café menu/#1.py")),
        suppressed=(replace(injection, fingerprint="quiet", suppression="checked upstream"),),
        contested=(replace(injection, fingerprint="unsure", dispute="lost the vote"),),
        skipped=(Skip("app.min.js", "minified"),),
        unjudged=(ChunkResult(path="a.py", symbols=("run",), prompt_hash="", outcome="refused"),),
        stopped="the budget is spent",
    )


@pytest.mark.outside_files
@pytest.mark.skipif(not SCHEMA.exists(), reason="the SARIF schema is not beside the checkout")
def test_sarif_validates_against_the_schema(result, everything):
    validator = jsonschema.Draft4Validator(json.loads(SCHEMA.read_text()))
    for scanned in (result, everything, replace(result, findings=())):
        validator.validate(json.loads(sarif.to_sarif(scanned, {"odd": "a false positive"})))


def test_sarif_carries_cwes_flows_fingerprints_and_suppressions(everything, injection):
    [run] = json.loads(sarif.to_sarif(everything, {"odd": "a false positive"}))["runs"]
    [plain], (odd, quiet, unsure) = run["results"], run["properties"]["setAside"]
    assert "external/cwe/cwe-89" in run["tool"]["driver"]["rules"][plain["ruleIndex"]]["properties"]["tags"]
    assert plain["partialFingerprints"] == {"flawdash/v1": injection.fingerprint}
    steps = [step["location"]["physicalLocation"] for step in plain["codeFlows"][0]["threadFlows"][0]["locations"]]
    assert [(step["artifactLocation"]["uri"], step["region"]["startLine"]) for step in (steps[0], steps[-1])] == [
        ("shop/views.py", 13),
        ("shop/queries.py", 8),
    ]
    assert odd["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "caf%C3%A9%20menu/%231.py"
    assert [r["suppressions"][0]["kind"] for r in (odd, quiet)] == ["external", "inSource"]
    assert unsure["kind"] == "review"


def test_each_alert_has_its_own_severity_in_its_rule(result, injection):
    findings = tuple(replace(injection, severity=severity) for severity in ("low", "high", "critical"))
    [run] = json.loads(sarif.to_sarif(replace(result, findings=findings)))["runs"]
    rules = [run["tool"]["driver"]["rules"][alert["ruleIndex"]] for alert in run["results"]]
    assert [(rule["id"], rule["properties"]["security-severity"]) for rule in rules] == [
        ("CWE-89-low", "2.0"),
        ("CWE-89", "8.0"),
        ("CWE-89-critical", "9.5"),
    ]


def test_paths_start_at_the_repositorys_root(everything):
    inside, now = replace(everything, folder="services/api/"), datetime.now(UTC)
    paths = re.findall(r'"(?:uri|file)": "(.*?)"', sarif.to_sarif(inside) + to_gitlab(inside, now, now))
    assert {path.startswith("services/api/") for path in paths} == {True}


def test_gitlabs_report_is_valid_and_tracks_a_finding_across_lines(result, everything):
    moved, now = scan_of({path: "# moved\n" + text for path, text in SHOP.items()}), datetime.now(UTC)
    unread = replace(everything, unread=(Skip("a.rs", "unread"),))
    reports = [json.loads(to_gitlab(r, now, now)) for r in (result, moved, unread, replace(result, findings=()))]
    for report in reports:
        jsonschema.validate(report, GITLAB_SAST)
    before, after = ([entry["tracking"]["items"][0] for entry in report["vulnerabilities"]] for report in reports[:2])
    assert [(a["start_line"] + 1, a["signatures"]) for a in before] == [
        (a["start_line"], a["signatures"]) for a in after
    ]


def test_an_incomplete_scan_says_so_in_every_format(everything):
    [invocation] = json.loads(sarif.to_sarif(everything))["runs"][0]["invocations"]
    assert invocation["executionSuccessful"] is False
    assert [notice["level"] for notice in invocation["toolExecutionNotifications"]] == ["error", "error", "note"]
    assert json.loads(to_gitlab(everything, datetime.now(UTC), datetime.now(UTC)))["scan"]["status"] == "failure"
    assert "INCOMPLETE" in to_text(everything, apply_gate(everything, None))


def test_sarif_keeps_within_githubs_limit_and_says_what_it_left_out(result, injection, monkeypatch):
    monkeypatch.setattr(sarif, "MAX_RESULTS", 3)
    [run] = json.loads(sarif.to_sarif(replace(result, findings=(injection,) * 5)))["runs"]
    assert len(run["results"]) == 3
    assert "The 2 lowest-ranked" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_gitlab_gets_its_times_limits_and_plain_text(result, injection):
    finding = replace(injection, message="![x](/logo.png) @all", fix="a" * 9000, severity="high")
    moment = datetime(2026, 1, 2, 3, 4, 5, 678, timezone(timedelta(hours=1)))
    report = json.loads(to_gitlab(replace(result, findings=(finding,)), moment, moment))
    [entry] = report["vulnerabilities"]
    assert (report["scan"]["start_time"], report["scan"]["status"]) == ("2026-01-02T02:04:05", "success")
    assert entry["description"].startswith(r"\!\[x\]\(/logo.png\) \@all")
    assert (entry["severity"], len(entry["solution"]), entry["identifiers"][0]["value"]) == ("High", 7000, "89")
    assert entry["location"] == {"file": "shop/queries.py", "start_line": 8, "method": "find_products"}


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1"])
def test_csv_keeps_accents_and_holds_no_live_formula(injection, formula):
    data = to_csv([replace(injection, path="café.py", message=formula)]).encode()
    assert data.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert (row["path"], row["message"]) == ("café.py", f"'{formula}")


def test_the_terminal_shows_the_source_from_input_to_sink(result):
    text = to_text(result, apply_gate(result, None))
    assert "--> shop/queries.py:8 in find_products" in text
    assert text.index('13 | term = request.args["q"]') < text.index(" 8 | return connection.execute(")


def test_scanned_text_cannot_steer_the_terminal(result, injection):
    hostile = "\x1b[2J\r\u202e"
    steps = tuple(replace(step, code=hostile, note=hostile, path=hostile) for step in injection.evidence)
    finding = replace(injection, message=hostile, path=hostile, symbol=hostile, fix=hostile, evidence=steps)
    scanned = replace(result, findings=(finding,), skipped=(Skip(hostile, hostile),))
    assert not set(to_text(scanned, apply_gate(scanned, None))) & set("\x1b\r\u202e")
