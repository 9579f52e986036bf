import json
import re

import pytest

from flawdash.cli import main


def semgrep(*results):
    return {
        "results": [
            {"check_id": f"r{cwe}", "path": path, "start": {"line": line}, "extra": {"metadata": {"cwe": cwe}, **extra}}
            for path, line, cwe, extra in results
        ]
    }


FIRST = semgrep(("a.py", 10, 89, {}), ("a.py", 50, 22, {}), ("\x1b[2Jb.py", 5, 79, {}))
SECOND = semgrep(("a.py", 14, 89, {}), ("a.py", 54, 22, {"severity": "ERROR"}))


@pytest.fixture
def stability(tmp_path, capsys):
    def run(*documents, output_format="json"):
        paths = [tmp_path / f"run-{number}.json" for number in range(len(documents))]
        for path, document in zip(paths, documents, strict=True):
            path.write_text(json.dumps(document))
        return main(["stability", *map(str, paths), "--format", output_format]), *capsys.readouterr()

    return run


def test_the_json_report_holds_the_promised_keys(stability):
    code, out, _ = stability(FIRST, {"exit_status": "success"}, SECOND)
    expected = {
        "format": 1,
        "results_per_run": [3, 2],
        "findings": 3,
        "in_every_run": 2,
        "same_verdict_in_every_run": 1,
    }
    assert code == 0
    assert json.loads(out).items() >= expected.items()


def test_the_text_lists_what_differs_and_is_safe_for_a_terminal(stability):
    _, out, _ = stability(FIRST, SECOND, output_format="text")
    assert "changed its verdict on 2 of 3 findings" in out
    assert re.search(r"^Consistency +33\.3%", out, re.MULTILINE)
    assert "a.py: r22 at line 50: CWE-22 high x1, CWE-22 medium x1" in out
    assert "\x1b" not in out


def test_a_failed_run_makes_the_report_incomplete(stability):
    code, out, _ = stability(FIRST, {"exit_status": "timeout"}, FIRST)
    report = json.loads(out)
    assert (code, report["results_per_run"], report["in_every_run"]) == (3, [3, None, 3], 3)
    assert report["failed_runs"][0]["reason"] == "timeout"


@pytest.mark.parametrize("documents", [(FIRST,), (FIRST, {"runs": []})])
def test_fewer_than_two_usable_runs_exit_2(stability, documents):
    code, _, err = stability(*documents)
    assert code == 2
    assert "at least two runs" in err
