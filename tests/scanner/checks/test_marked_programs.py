"""Each folder of fixtures is a program. `# flaw: CWE` marks what must be found, and nothing else may be."""

from functools import cache
from pathlib import Path

import pytest

from scanner.checks.subject import advice
from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, read_tree, snapshot_of
from scanner.scan.pipeline import ScanOptions, scan
from scanner.secrets import MASK
from tests.support.flows import marked, source_files

FIXTURES = Path(__file__).parent / "fixtures"
PROGRAMS = sorted(folder.name for folder in FIXTURES.iterdir())


def checked(snapshot, pipeline="graph"):
    rules = load_rules()
    result = scan(snapshot, BuiltinJudge(rules), rules, ScanOptions(pipeline=pipeline))
    assert result.complete
    return [finding for finding in result.findings if finding.rule in advice()]


@cache
def findings_of(name, pipeline="graph"):
    return checked(read_tree(FIXTURES / name), pipeline)


def places(findings):
    return {(finding.path, finding.line, finding.cwe) for finding in findings}


@pytest.mark.parametrize("name", PROGRAMS)
def test_finds_the_marked_flaws_and_spares_their_safe_twins(name):
    snapshot = read_tree(FIXTURES / name)
    assert marked(snapshot, "ok")
    assert places(findings_of(name)) == marked(snapshot, "flaw")
    assert all(finding.risk and finding.fix and finding.evidence[-1].role == "sink" for finding in findings_of(name))


def test_every_rule_has_a_fixture():
    library = read_tree(FIXTURES.parents[1] / "languages/javascript/fixtures/markup")  # no chunk shows its manifest
    found = [*checked(library, None), *(finding for name in PROGRAMS for finding in findings_of(name))]
    assert {finding.rule for finding in found} == set(advice())


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_anchor_chunks_miss_only_what_rests_on_the_routes_beside_them(name):
    def alike(findings):  # with no sibling in sight, a missing guard is reported as missing authentication
        return {(path, line, 862 if cwe == 306 else cwe) for path, line, cwe in places(findings)}

    assert alike(findings_of(name, "anchor")) == alike(findings_of(name))


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_fixed_windows_are_judged_whatever_they_cut(name):
    assert places(findings_of(name, "baseline")) & places(findings_of(name))


def test_a_finding_never_repeats_its_secret():
    for finding in findings_of("secrets"):
        assert finding.cwe != 798 or MASK in finding.code
        assert "tulip" not in repr(finding).lower()


def test_the_fix_is_for_the_framework_in_use():
    def fix(name):
        return next(finding.fix for finding in findings_of(name) if finding.rule == "unthrottled-login")

    assert "Flask-Limiter" in fix("flask_bank")
    assert "django-axes" in fix("django_site")


def test_a_live_key_is_reported_even_in_a_test():
    key = "AKIA" + "Q3EGRZ7WN5JH2KPL"
    [finding] = checked(snapshot_of(source_files({"tests/test_upload.py": f"client = connect('{key}')"})))
    assert (finding.cwe, finding.reachability) == (798, "test")
