"""Whole scans of files as they really are."""

from bisect import bisect_left

import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.model.results import Skip
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import SourceFile
from tests.support.lowering import lowered

VIEW = """# résumé
import os
from flask import request

def ping():
    label = "é€"; os.system("ping " + request.args["host"])
"""
# What goes before, what is repeated to open and to close, and what goes after. Each is run at its deepest.
NESTINGS = {
    "calls.py": ("import os\ndef f(request):\n    os.system(", "g(", "request.GET['a']", ")", ")"),
    "keywords.py": ("import os\ndef f(request):\n    os.system(", "g(a=", "request.GET['a']", ")", ")"),
    "chain.py": ("import os\ndef f(request):\n    os.system(", "", "request.GET['a']", ".strip()", ")"),
    "lambdas.py": ("def f(request):\n    return ", "g(lambda: ", "eval(request.GET['a'])", ")", ""),
    "choices.py": ("def f(request):\n    eval(", "(a if b else ", "request.GET['a']", ")", ")"),
    "entries.js": ("function f(req) { eval(", "{a: ", "req.query.a", "}", ") }"),
    "logic.js": ("function f(req) { eval(", "(a && ", "req.query.a", ")", ") }"),
    "callbacks.js": ("function f(req) {", "g(() => {", "eval(req.query.a)", "})", "}"),
    "blocks.js": ("function f(req) {", "while (a) try {\n", "eval(req.query.a)", "} catch (e) {}", "}"),
    "functions.js": ("", "function f(req) {\n", "eval(req.query.a)", "}", ""),
    "elements.jsx": ("const F = (req) => ", "<A b={", "eval(req.query.a)", "}/>", ""),
    "loops.html": ("", "{% for a in a %}", "{{ a|safe }}", "{% endfor %}", ""),
}


def scanned(files):
    rules = load_rules()
    snapshot = snapshot_of(SourceFile(path, data) for path, data in files.items())
    return scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(jobs=1))


def test_every_way_of_saving_a_file_gives_the_same_finding_on_the_same_line():
    files = {
        "plain.py": VIEW.encode(),
        "windows.py": VIEW.replace("\n", "\r\n").encode("utf-8-sig"),
        "western.py": VIEW.encode("cp1252"),
        "wide.py": VIEW.encode("utf-16"),
        "declared.py": VIEW.replace("résumé", "coding: iso-8859-15").encode("iso-8859-15"),
        "tabs.py": VIEW.replace("    ", "\t").encode(),
        "python2.py": (VIEW + '    print "done", `label`\n').encode(),
        "my app/café #2.py": VIEW.encode(),
    }
    findings = scanned(files).findings
    assert {(finding.path, finding.line, finding.cwe) for finding in findings} == {(path, 6, 78) for path in files}
    assert all("é€" in finding.code for finding in findings)


@pytest.mark.parametrize("path", NESTINGS)
def test_whatever_is_not_too_deep_to_lower_can_be_analysed(path):
    before, opening, middle, closing, after = NESTINGS[path]
    sources = [before + opening * depth + middle + closing * depth + after for depth in range(130)]
    deepest = sources[bisect_left(sources, True, key=lambda source: isinstance(lowered(path, source), Skip)) - 1]
    result = scanned({path: deepest.encode()})
    assert result.complete
    assert result.scanned == (path,)
