"""What 0.1.0 found and what people decided on it, beside what today's scanner finds in the same code."""

import gzip
import json
from operator import itemgetter

import pytest

from scanner.formats.baseline import read_baseline
from scanner.scan.gate import apply_gate
from tests.support.shop import scan_of
from tests.support.stored_release import RELEASES, unpacked

pytestmark = pytest.mark.slow
place = itemgetter("corpus", "path", "line", "family")


@pytest.mark.parametrize("edit", ["", "# A comment that shifts every line.\n"])
def test_every_decision_stays_on_its_finding_and_no_unchanged_finding_is_new(tmp_path, edit):
    site = unpacked("0.1.0", tmp_path, "triaged.sqlite3.gz")
    sources, before, after = site.call("tests.support.triaged_site:rescan", edit)
    for finding in before:
        finding["line"] += bool(edit) and finding["path"].endswith(".py")
    kept, added = after[: len(before)], after[len(before) :]
    assert {finding["decision"] for finding in kept} == {"false_positive"}
    assert [finding for finding in kept if finding["state"] not in ("unchanged", "vanished")] == []
    assert sum(finding["state"] == "unchanged" for finding in kept) > 0.9 * len(before)
    assert {place(finding) for finding in added} & {place(finding) for finding in before} == set()

    for app, reports in json.loads(gzip.decompress((RELEASES / "0.1.0/baselines.json.gz").read_bytes())).items():
        result = scan_of({path: edit * path.endswith(".py") + text for path, text in sources[app].items()})
        for report in reports:
            (tmp_path / "baseline").write_text(report)
            baseline = read_baseline(tmp_path / "baseline")
            known = {(f.path, f.line + (bool(edit) and f.path.endswith(".py")), f.family) for f in baseline.findings}
            gate = apply_gate(result, "low", baseline)
            assert (gate.worse, [f for f in gate.new if (f.path, f.line, f.family) in known]) == ({}, [])
