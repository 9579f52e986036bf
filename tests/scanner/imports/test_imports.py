import json
from datetime import UTC, datetime

import jsonschema
import msgspec
import pytest

from scanner.formats.csv import to_csv
from scanner.formats.gitlab import to_gitlab
from scanner.formats.sarif import to_sarif
from scanner.imports.reports import read_report
from scanner.model.cwe import title_of
from scanner.model.errors import InputError
from scanner.scan.inputs import snapshot_of
from scanner.scan.matching import match, match_across_tools
from scanner.sources.snapshot import SourceFile
from tests.support.gitlab_schema import GITLAB_SAST
from tests.support.imports import APP, PASSWORD, imported, real, report, result, result_at
from tests.support.shop import ROOT, scan_of

SHARED = ROOT.parent / "shared" / "formats"
outside = pytest.mark.skipif(not SHARED.exists(), reason="other scanners' reports are not beside the checkout")


def found(data, files=APP):
    return imported(data, files).result.findings


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bandit-none", []),
        (
            "semgrep",  # two rules report the first
            [("views.py:17", "OS Command Injection", "high"), ("views.py:30", "assert-in-production", "low")],
        ),
        (
            "osv-scanner",
            [
                ("/builds/shop/requirements.txt", "OSV-0000-1 in left-shift", "critical"),
                ("/builds/shop/requirements.txt", "OSV-0000-2 in left-shift", "medium"),
                ("/builds/shop/requirements.txt", "OSV-0000-3 in tiny-parser", "medium"),
            ],
        ),
    ],
)
def test_real_reports_become_findings(name, expected):
    assert sorted((f.location, title_of(f), f.severity) for f in found(real(name))) == expected


@pytest.mark.parametrize("name", ["bandit", "semgrep", "osv-scanner"])
@pytest.mark.parametrize("count", [0, 1])
def test_a_report_of_none_or_one_is_complete(name, count):
    log = json.loads(real(name))
    del log["runs"][0]["results"][count:]
    outcome = imported(json.dumps(log).encode()).result
    assert (len(outcome.findings), outcome.complete) == (count, True)


def test_a_finding_has_its_code_and_routes_and_no_secret():
    submission = imported(real("bandit"))
    command = next(finding for finding in submission.result.findings if finding.rule == "B602")
    assert (command.symbol, command.code, command.entry_points) == ("ping", "subprocess.run(", ("GET /ping",))
    assert PASSWORD.encode() not in msgspec.json.encode(submission)
    leak = result("deploy.pem", 1, 0, "generic-api-key", text=f"It holds {PASSWORD}", quote=f"key={PASSWORD}")
    assert [(f.cwe, PASSWORD in str(f)) for f in found(report(leak))] == [(798, False)]


def test_the_same_flaw_is_known_across_tools_and_no_other():
    own, bandit = scan_of(APP).findings, found(real("bandit"))
    pairs = match_across_tools(own, bandit, lambda place: False)
    same = {(bandit[theirs].rule, own[ours].cwe) for theirs, ours in pairs.items()}
    assert same >= {("B602", 78), ("B608", 89), ("B105", 798)}  # B608 is at the query, and ours where it runs
    assert not {rule for rule, _ in same} & {"B101", "B404"}
    twins = {"a.py": "import os\n\n\ndef run(a, b):\n    os.system(a)\n    os.system(b)\n"}
    first, second = (found(report(result("a.py", line)), twins) for line in (5, 6))
    assert match_across_tools(first, second, lambda place: False) == {}


def test_two_flaws_in_one_statement_stay_two_and_one_under_two_cwes_is_one():
    assert [len(found(report(*(result(cwe=cwe) for cwe in cwes)))) for cwes in ((327, 330), (489, 215))] == [2, 1]


def test_results_with_no_cwe_are_told_apart_by_their_rule():
    before, after = (found(report(*(result(cwe=0, rule=rule) for rule in rules))) for rules in ("ab", "bc"))
    assert [(before[old].rule, after[new].rule) for new, old in match(before, after).items()] == [("b", "b")]


@pytest.mark.parametrize(
    "message",
    [
        "Package 'left-shift@{}' is vulnerable to 'CVE-2024-1'.",
        "Package: left-shift\nInstalled Version: {}\nVulnerability CVE-2024-1",
        "A high vulnerability in python package: left-shift, version {} was found at: /app",
    ],
)
def test_a_dependency_is_kept_by_rule_and_package(message):
    def advisory(version, path, rule="CVE-2024-1"):
        return result(path, 3, 0, rule, text=message.format(version))

    before = found(report(advisory(1, "poetry.lock"), advisory(1, "api/poetry.lock")))
    assert [(f.symbol, f.cwe, len(f.evidence)) for f in before] == [("left-shift", 1395, 2)]
    assert match(before, found(report(advisory(2, "")))) == {0: 0}
    assert match(before, found(report(advisory(1, "poetry.lock", "CVE-2024-2")))) == {}


@pytest.mark.parametrize(
    "uri",
    [
        "caf%C3%A9 shop/views.py",
        "./café shop//views.py",
        "café shop\\views.py",
        "file:///C:/agent/_work/1/s/caf%C3%A9%20shop/views.py",
        "/home/runner/work/shop/shop/café shop/views.py",
        "../src/café shop/views.py",
        "views.py",
    ],
)
def test_odd_paths_are_found(uri):
    files = {"café shop/views.py": APP["views.py"], "store.py": APP["store.py"]}
    assert [finding.path for finding in found(report(result(uri)), files)] == ["café shop/views.py"]


def test_of_two_files_with_one_name_the_longer_match_is_meant():
    files = {"views.py": APP["views.py"], "admin/views.py": APP["views.py"]}
    assert [finding.path for finding in found(report(result("/src/admin/views.py")), files)] == ["admin/views.py"]


def test_results_outside_the_parsed_code_are_kept_unless_excluded():
    sources = APP | {"node_modules/a/index.js": "eval(x)\n", "old/a.py": "x = 1\n", "main.c": "gets(line);\n"}
    snapshot = snapshot_of((SourceFile(path, text.encode()) for path, text in sources.items()), ["old/"])
    places = [("node_modules/a/index.js", 1), ("old/a.py", 1), ("main.c", 1), ("views.py", 12), ("README.md", 9)]
    data = report(*(result(path, line) for path, line in places), result("", cwe=0, level=None))
    findings = imported(data, snapshot=snapshot).result.findings
    assert {(f.location, f.severity, f.code) for f in findings} == {
        ("node_modules/a/index.js:1", "high", ""),
        ("main.c:1", "high", "gets(line);"),
        ("views.py:12", "high", ""),
        ("README.md:9", "high", ""),
        ("No file", "medium", ""),
    }


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (report(result("billing.py")), "names billing.py, which the source lacks"),
        (report(result(line=900)), "line 900 of views.py, which is shorter"),
        (report(result(quote="os.system(line)")), "quotes other code than line 17 of views.py"),
        (b'{"version": "2.1.0", "runs": []}', "holds no run"),
        (b'{"results": []}', "is not SARIF"),
        (report(tool=""), "does not name its tool"),
    ],
)
def test_a_report_that_does_not_fit_is_refused_with_the_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        imported(data)


@pytest.mark.parametrize("name", ["bandit-failed-on-a-file", "semgrep-failed-on-a-file"])
def test_a_file_on_which_the_tool_failed_is_unread(name):
    outcome = imported(real(name)).result
    assert (outcome.complete, [gap.path for gap in outcome.unread]) == (True, ["store.py"])


def test_an_error_that_names_no_file_fails_the_run():
    notice = {"level": "error", "message": {"text": "Out of memory"}}
    data = report(invocations=[{"executionSuccessful": True, "toolExecutionNotifications": [notice]}])
    assert imported(data).result.stopped == "Robot failed: Out of memory"


def test_each_tool_and_category_of_a_log_is_a_run():
    runs = [{"tool": {"driver": {"name": name}}, "results": [result()]} for name in ("CodeQL", "CodeQL", "flawdash")]
    runs.append(runs[0] | {"automationDetails": {"id": "/language:go/2026-01-01"}})
    tools = [(run.tool, len(run.results)) for run in read_report(json.dumps({"runs": runs}).encode(), "log")]
    assert tools == [("CodeQL", 2), ("FlawDash (imported)", 1), ("CodeQL (language:go)", 1)]


def test_a_flow_gives_the_steps():
    steps = [result_at(APP, code)["locations"][0] for code in ("find_orders(request", "query =", ".execute(")]
    flow = [{"threadFlows": [{"locations": [{"location": step} for step in steps]}]}]
    [finding] = found(report(result_at(APP, ".execute(", cwe=89, text="From [input](1).", codeFlows=flow)))
    assert [(step.path, step.role) for step in finding.evidence] == [
        ("views.py", "source"),
        ("store.py", "flow"),
        ("store.py", "sink"),
    ]
    assert (finding.message, finding.confidence) == ("From input.", "high")


def test_findings_with_no_cwe_line_or_file_can_be_exported():
    outcome = imported(report(result("", cwe=0, rule="root-user"), result("uv.lock", cwe=0, rule="CVE-2024-1"))).result
    jsonschema.validate(json.loads(to_gitlab(outcome, datetime.now(UTC), datetime.now(UTC))), GITLAB_SAST)
    log = json.loads(to_sarif(outcome))
    if SHARED.exists():
        jsonschema.validate(log, json.loads((SHARED / "sarif-schema-2.1.0.json").read_text()))
    assert "root-user" in {rule["id"] for rule in log["runs"][0]["tool"]["driver"]["rules"]}
    assert "CWE-0" not in to_csv(outcome.findings) + json.dumps(log)


@outside
@pytest.mark.outside_files
@pytest.mark.parametrize(
    ("name", "results", "with_cwe", "suppressed"),
    [
        ("codeql", 72, True, 0),
        ("flawfinder", 53, True, 0),
        ("njsscan", 2, True, 0),
        ("mobsfscan", 9, True, 0),
        ("spotbugs", 56, False, 0),
        ("dockle", 4, False, 0),
        ("suppressions", 5, False, 3),
    ],
)
def test_reports_of_further_scanners_fit_the_code_that_they_quote(name, results, with_cwe, suppressed):
    data = (SHARED / "reports" / f"{name}.sarif").read_bytes()
    [run] = read_report(data, name)
    assert (len(run.results), any(r.cwe for r in run.results)) == (results, with_cwe)
    assert [r.message for r in run.results if not r.message or "{0}" in r.message] == []
    lines = {r.place.path.lstrip("/"): {1: "start"} for r in run.results if r.place.path}
    for each in (r for r in run.results if r.place.line):
        quoted = lines[each.place.path.lstrip("/")]
        quoted[each.place.line] = max(quoted.get(each.place.line, ""), each.quote or "code", key=len)
    files = {path: "".join(f"{at.get(n + 1, '')}\n" for n in range(max(at))) for path, at in lines.items()}
    snapshot = snapshot_of(SourceFile(path, text.encode()) for path, text in (files | APP).items())
    outcome = imported(data, snapshot=snapshot).result
    assert ({f.path for f in (*outcome.findings, *outcome.suppressed)} - {""}, len(outcome.suppressed)) == (
        set(files),
        suppressed,
    )
