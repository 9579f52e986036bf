import json
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from scanner.formats import json_input
from scanner.formats.report import to_json
from scanner.formats.runs import read_runs
from scanner.formats.sarif import to_sarif
from scanner.model.errors import InputError
from scanner.trials.saved_runs import SavedRun
from scanner.trials.stability import measure_stability
from tests.support.damage import damaged
from tests.support.shop import SHOP, scan_of

REPORTS = Path(__file__).parents[4] / "shared" / "formats" / "reports"


def place(uri, line):
    return [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}}}]


RULES = [
    {"id": "tagged", "properties": {"tags": ["security", "external/cwe/cwe-022"], "security-severity": "9.1"}},
    {
        "id": "related",
        "defaultConfiguration": {"level": "note"},
        "relationships": [
            {"target": {"id": "CWE-119"}, "kinds": ["incomparable"]},
            {"target": {"id": "120", "toolComponent": {"name": "CWE"}}, "kinds": ["relevant"]},
        ],
    },
]
RESULTS = [
    {"ruleId": "tagged", "locations": place("file:///work/caf%C3%A9%20x.py", 3), "fingerprints": {"v1": "a" * 20}},
    {"ruleIndex": 1, "message": {"text": "copy"}, "locations": place("./src\\b.c", 9)},
    {"ruleId": "own", "level": "error", "properties": {"cwe": "CWE-532 Logs"}, "suppressions": [{"kind": "inSource"}]},
    {"ruleId": "bare", "message": {"id": "default", "arguments": ["main"]}, "suppressions": []},
    {"ruleId": "related", "kind": "pass"},
    {"ruleId": "related", "baselineState": "absent"},
]
SARIF = {
    "version": "2.1.0",
    "runs": [
        {
            "tool": {"driver": {"name": "Tool", "rules": RULES}},
            "originalUriBaseIds": {"ROOT": {"uri": "file:///work/"}},
            "invocations": [{"executionSuccessful": True}],
            "results": RESULTS,
        }
    ],
}
SEMGREP = {
    "results": [
        {"check_id": "r", "path": "a.py", "start": {"line": line}, "extra": {"severity": severity, **extra}}
        for line, severity, extra in [
            (1, "ERROR", {"metadata": {"cwe": ["CWE-89: SQL Injection", "CWE-564"]}, "lines": "requires login"}),
            (2, "WARNING", {"metadata": {"cwe": "CWE-327: Broken"}, "lines": "md5(x)"}),
            (3, "INFO", {}),
        ]
    ],
    "errors": [{"type": ["PartialParsing", []], "path": "a.py"}, {"type": "Timeout", "path": "b.py"}],
}


def run_of(document, encoding="utf-8"):
    (run,) = read_runs((document if isinstance(document, str) else json.dumps(document)).encode(encoding), "run")
    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sarif(encoding):
    run = run_of(SARIF, encoding)
    assert (run.tool, run.failure) == ("Tool", "")
    assert [(r.path, r.line, r.cwes, r.severity, r.suppressed) for r in run.results] == [
        ("café x.py", 3, (22,), "critical", False),
        ("src/b.c", 9, (120, 119), "low", False),
        ("", 0, (532,), "high", True),
        ("", 0, (), "medium", False),
    ]


def test_semgrep():
    run = run_of(SEMGREP)
    expected = [(89, "high", False), (327, "medium", True), (0, "low", False)]
    assert [(r.cwe, r.severity, bool(r.code)) for r in run.results] == expected
    assert (run.covers("a.py"), run.covers("b.py")) == (True, False)


def test_flawdashs_own_reports():
    result = scan_of(SHOP)
    expected = [(finding.path, finding.line, finding.cwe, finding.severity) for finding in result.findings]
    assert expected
    for write in (to_json, to_sarif):
        assert [(r.path, r.line, r.cwe, r.severity) for r in run_of(write(result)).results] == expected
        assert run_of(write(replace(result, stopped="the budget is spent"))).failure


@pytest.mark.parametrize(
    "document",
    [
        {"version": "2.1.0", "runs": []},
        {"version": "2.1.0", "runs": None},
        {"runs": [{"tool": {}}]},
        {"runs": [{"results": [], "invocations": [{"executionSuccessful": False}]}]},
        {"results": [], "errors": [{"level": "error", "message": "bad rule"}]},
        {"results": [], "paths": {"scanned": []}},
        {"exit_status": "timeout"},
    ],
)
def test_a_failed_run_is_not_a_clean_one(document):
    assert not run_of(document).usable


def test_an_empty_list_of_results_is_a_clean_run_and_a_record_of_success_is_no_run():
    assert run_of({"runs": [{"results": []}]}).covers("a.py")
    assert run_of({"results": []}).covers("a.py")
    assert read_runs(b'{"exit_status": "success"}', "run") == ()


def test_a_secret_in_a_report_is_not_kept():
    secret = "AKIA" + "Q7ZW4XK2M9PLN3RT"
    result = {"path": "a.py", "extra": {"message": f"found {secret}", "lines": f"KEY = '{secret}'"}}
    assert secret not in repr(run_of({"results": [result]}))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ('{\n"runs": [', "line 2: not valid JSON"),
        ("[]", "not a scanner's report"),
        ('{"results": [{"filename": "a.py"}]}', "not Semgrep's JSON"),
        ('{"version": "1.0.0", "runs": []}', "SARIF 1"),
        ('{"runs": ' + "[" * 100_000, "nested too deeply: the limit is 100"),
        ('{"runs": ' + "9" * 5000 + "}", "too long"),
    ],
    ids=range(7),
)
def test_what_is_no_report_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        run_of(text)


def test_brackets_in_strings_are_not_nesting_and_size_has_a_limit(monkeypatch):
    document = {"results": [], "note": '\\"[{' * 500}
    assert run_of(document).usable
    monkeypatch.setattr(json_input, "MAX_INPUT_BYTES", 100)
    with pytest.raises(InputError, match="too large"):
        run_of(document)


@pytest.mark.parametrize("original", [SARIF, SEMGREP], ids=["sarif", "semgrep"])
def test_a_damaged_report_is_refused_by_name_or_read_into_what_can_be_stored(original):
    for seed in range(400):
        try:
            runs = read_runs(damaged(json.dumps(original), seed), "run")
        except InputError as error:
            assert str(error).startswith("run")
        else:
            assert msgspec.json.decode(msgspec.json.encode(runs), type=tuple[SavedRun, ...]) == runs


@pytest.mark.outside_files
@pytest.mark.skipif(not REPORTS.is_dir(), reason="the real scanners' reports in ../shared are absent")
@pytest.mark.parametrize(
    ("name", "cwes"),
    [
        ("codeql.sarif", {0: 47, 22: 1, 79: 2, 89: 2, 215: 4, 390: 7, 561: 4, 563: 3, 628: 1, 685: 1}),
        ("semgrep.json", {0: 4, 327: 33, 611: 10, 1236: 1}),
        ("flawfinder.sarif", {120: 44, 126: 4, 134: 2, 190: 1, 327: 2}),
        ("njsscan.sarif", {327: 1, 798: 1}),
        ("mobsfscan.sarif", {78: 1, 200: 2, 295: 2, 353: 1, 532: 1, 919: 2}),
        ("spotbugs.sarif", {0: 56}),
        ("suppressions.sarif", {0: 5}),
        ("dockle.sarif", {0: 4}),
        ("no-runs.sarif", {}),
    ],
)
def test_real_scanners_reports(name, cwes):
    (run,) = read_runs((REPORTS / name).read_bytes(), name)
    assert (Counter(result.cwe for result in run.results), run.usable) == (cwes, bool(cwes))
    for shift in (0, 7, 45) if cwes else ():
        moved = replace(run, results=tuple(replace(r, line=r.line and r.line + shift) for r in run.results))
        stability = measure_stability([run, moved])
        assert stability.findings == stability.same_verdict_in_every_run == sum(cwes.values())
