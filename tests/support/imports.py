"""Real reports of other scanners on one small app, and made-up ones."""

import json

from scanner.imports.fitting import fit
from scanner.imports.pipeline import submission_from
from scanner.imports.reports import read_report
from scanner.scan.inputs import load_rules
from scanner.scan.loading import load_workspace
from tests.support.shop import ROOT, snapshot_from

FIXTURES = ROOT / "tests/scanner/imports/fixtures"
APP = {name: (FIXTURES / "app" / name).read_text() for name in ("views.py", "store.py")}
PASSWORD = "vK4r-Tq82-xwLm"


def real(name):
    return (FIXTURES / "reports" / f"{name}.sarif").read_bytes()


def result(path="views.py", line=17, cwe=78, rule="rule", level="error", text="A flaw.", quote=None, **more):
    region = {"startLine": line, "snippet": {"text": quote}}
    place = {"physicalLocation": {"artifactLocation": {"uri": path}, "region": region}}
    tags = {"tags": [f"CWE-{cwe}"] if cwe else []}
    entry = {"ruleId": rule, "level": level, "message": {"text": text}, "properties": tags}
    return entry | {"locations": [place] if path else []} | more


def result_at(files, code, **fields):
    [(path, text)] = [(path, text) for path, text in files.items() if code in text]
    return result(path, text[: text.index(code)].count("\n") + 1, **fields)


def report(*results, tool="Robot", **more):
    run = {"tool": {"driver": {"name": tool}}, "results": list(results), **more}
    return json.dumps({"version": "2.1.0", "runs": [run]}).encode()


def imported(data, files=APP, snapshot=None):
    """What the command would send of the report's one tool."""
    [run], snapshot = read_report(data, "report"), snapshot or snapshot_from(files)
    return submission_from(fit(run, snapshot), load_workspace(snapshot, load_rules())[0], snapshot)
