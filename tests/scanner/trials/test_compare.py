from types import SimpleNamespace

import msgspec
import pytest

from scanner.trials.compare import Comparison, compare
from scanner.trials.plan import WHOLE_FILE, Arm, Plan, Sample, Settings
from scanner.trials.saved_runs import RunResult, SavedRun
from scanner.trials.sides import side_of_arm, side_of_runs, side_of_scan
from tests.support.shop import SHOP, workspace_of
from tests.support.trials import tally_from


def arm(name, strips, samples=None):
    samples = samples or [Sample("a.py", f"f{n}", "injection", "flawed") for n in range(len(strips))]
    plan = Plan(settings=Settings(arms=(Arm(name, "graph"),)), samples=tuple(samples), label_source="file")
    tallies = [tally_from(strip, sample=index) for index, strip in enumerate(strips)]
    return side_of_arm(plan, 0, tallies, deterministic=False, name=name)


def scan(name, symbols, deterministic=True, **options):
    findings = [SimpleNamespace(path="a.py", line=1, symbol=symbol, cwe=89, severity="high") for symbol in symbols]
    return side_of_scan(name, findings, deterministic=deterministic, **options)


def imported(name, *lines_of_runs, modules=None):
    def result(line):
        return RunResult(path="/ci/shop/views.py", line=line, cwe=89, severity="high")

    runs = [
        SavedRun("r", failure="timeout") if ls is None else SavedRun("r", results=tuple(map(result, ls)))
        for ls in lines_of_runs
    ]
    return side_of_runs(name, runs, modules)


def test_two_noisy_copies_of_one_judge_cannot_be_told_apart():
    comparison = compare(arm("old", ["aaa.a", "aaaaa", "a.a.a"] * 8), arm("new", ["aaaaa", "aa.aa", ".aa.."] * 8))
    assert comparison.between > 0
    assert comparison.exceeds is False
    assert msgspec.json.decode(msgspec.json.encode(comparison), type=Comparison) == comparison


def test_a_real_loss_exceeds_the_noise_and_is_tested_on_paired_samples():
    comparison = compare(arm("old", ["aaaa.aaaaa"] * 20), arm("new", ["aaaa.aaaaa"] * 10 + [".........a"] * 10))
    detection = comparison.overall["detection"]
    assert comparison.exceeds
    assert (detection.first.value, detection.second.value, detection.p_value) == pytest.approx((0.9, 0.5, 2 / 1024))
    assert [differing.change for differing in comparison.differing] == ["lost"] * 10


def test_families_are_corrected_for_being_many():
    samples = [Sample("a.py", f"f{n}", family, "flawed") for family in ("injection", "xss") for n in range(6)]
    comparison = compare(arm("old", ["aa"] * 12, samples), arm("new", [".."] * 6 + ["aa"] * 6, samples))
    assert comparison.families["injection"]["detection"].p_value == 2 * 2 / 64


def test_lost_confirmed_findings_come_first_and_what_was_not_judged_is_not_lost():
    old, new = scan("old", ["a", "b", "kept", "unseen"]), scan("new", ["kept", "new"], unjudged=[("a.py", "unseen")])
    comparison = compare(old, new, [Sample("a.py", "b", "injection", "flawed")], "triage")
    assert [(d.sample.symbol, d.change) for d in comparison.differing] == [
        ("b", "lost"),
        ("a", "lost"),
        ("new", "gained"),
    ]
    assert comparison.exceeds


def test_one_scan_by_a_model_says_nothing_of_its_own_noise():
    comparison = compare(scan("builtin", ["a"]), scan("model", ["b"], deterministic=False))
    assert (comparison.exceeds, comparison.within_first, comparison.within_second) == (None, 0, None)


def test_imported_runs_are_an_arm_on_flagged_samples_only():
    kinds = {"search": "flawed", "ping": "flawed", "version": "safe"}
    samples = [Sample("shop/views.py", symbol, "injection", kind) for symbol, kind in kinds.items()]
    runs = imported("theirs", [14], None, [13, 22], modules=workspace_of(SHOP).program.modules)
    comparison = compare(arm("ours", ["aa", "aa", ".."], samples), runs)
    assert (comparison.samples, comparison.flagged_only) == (2, True)
    assert comparison.overall["consistency"].second.value == 0.5
    assert comparison.overall["detection"].second.value == 0.75
    assert comparison.overall["false_positives"].second is None


def test_without_a_corpus_imported_runs_pair_by_file_and_family():
    comparison = compare(imported("old", [5], [5]), imported("new", [], []))
    assert [(d.sample.symbol, d.change) for d in comparison.differing] == [(WHOLE_FILE, "lost")]


def test_sides_with_nothing_in_common_say_so():
    other = arm("new", ["aa"], [Sample("b.py", "g", "xss", "safe")])
    assert compare(arm("old", ["aa"]), other).between is None
