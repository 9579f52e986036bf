import random

import pytest
from msgspec.structs import replace

from scanner.model.errors import InputError
from scanner.trials.matching import match_runs
from scanner.trials.saved_runs import RunResult, SavedRun
from scanner.trials.stability import measure_stability


def at(line, cwe=89, severity="high", path="a.py", **fields):
    return RunResult(path=path, line=line, cwe=cwe, cwes=(cwe,), severity=severity, **{"rule": f"r{cwe}", **fields})


def counts(*runs):
    stability = measure_stability(
        [run if isinstance(run, SavedRun) else SavedRun("run", results=tuple(run)) for run in runs]
    )
    return stability.findings, stability.in_every_run, stability.same_verdict_in_every_run


@pytest.mark.parametrize("shift", [3, 40, 500])
def test_shifted_lines_are_the_same_findings_with_the_same_verdicts(shift):
    results = [at(10, severity="low"), at(13), at(16, severity="medium"), at(90, 22), at(5, 79, path="b.py")]
    assert counts(results, [replace(result, line=result.line + shift) for result in results]) == (5, 5, 5)


def test_lines_inserted_midway_move_only_what_follows():
    assert counts([at(10), at(50), at(70), at(80, 22)], [at(10), at(250), at(270), at(280, 22)]) == (4, 4, 4)


def test_quoted_code_or_a_fingerprint_follows_a_finding_anywhere():
    assert counts([at(10, code="x", severity="low")], [at(10, code="y"), at(900, code="x", severity="low")]) == (
        2,
        1,
        1,
    )
    assert counts([at(10, fingerprints=("f",))], [at(900, fingerprints=("f",))]) == (1, 1, 1)


def test_reworded_results_match_by_place_and_by_spacing():
    first = [at(10, message="a"), at(60, 22, message="b"), at(120, 78, message="c")]
    for shifts in ((2, -3, 7), (100, 100, 100)):
        second = [replace(r, line=r.line + s, rule="other", message="new") for r, s in zip(first, shifts, strict=True)]
        assert counts(first, second) == (3, 3, 3)


def test_what_is_far_apart_or_in_another_file_stays_apart():
    assert counts([at(10)], [at(300)]) == (2, 0, 0)
    assert counts([at(10)], [at(10, path="b.py")]) == (2, 0, 0)
    assert counts([at(10)], [at(12, 798)]) == (2, 0, 0)
    assert counts([at(10, path="x/a.py")], [at(10, path="y/a.py")]) == (2, 0, 0)


def test_another_cwe_or_severity_is_the_same_finding_with_another_verdict():
    assert counts([at(10), at(50), at(90)], [at(10, 564), at(50, severity="low"), at(90)]) == (3, 3, 1)


def test_two_alike_results_stay_two():
    assert counts([at(10), at(10)], [at(10)], [at(10), at(10)]) == (2, 1, 1)


def test_runs_made_in_different_folders_match():
    assert counts([at(10, path="/ci/1/src/a.py")], [at(10, path="/ci/2/src/a.py")], [at(10, path="src/a.py")]) == (
        1,
        1,
        1,
    )


def test_a_failed_run_is_never_a_clean_one():
    good, failed = SavedRun("good", results=(at(10),)), SavedRun("late", failure="timed out")
    stability = measure_stability([good, failed, good])
    assert (stability.results_per_run, stability.in_every_run, stability.tallies[0].strip) == ((1, None, 1), 1, "a!a")
    assert (stability.report.arms[0].consistency.value, stability.report.complete) == (1, False)
    assert measure_stability([good, SavedRun("clean"), good]).report.arms[0].consistency.value == pytest.approx(1 / 3)
    with pytest.raises(InputError, match="late is no evidence of a clean scan: timed out"):
        measure_stability([good, failed])


def test_a_run_that_failed_in_part_counts_only_for_what_it_saw():
    whole = SavedRun("whole", results=(at(10), at(10, path="b.py"), at(10, path="c.py")))
    strips = [
        [tally.strip for tally in measure_stability([whole, SavedRun("part", results=(at(10),), **fault)]).tallies]
        for fault in ({"unscanned": ("b.py",)}, {"failure": "it crashed"})
    ]
    assert strips == [["aa", "a!", "a."], ["aa", "a!", "a!"]]


@pytest.mark.parametrize("seed", range(20))
def test_every_result_belongs_to_exactly_one_finding(seed):
    draw = random.Random(seed)

    def result():
        return at(draw.randint(0, 80), draw.choice([0, 22, 89]), path=draw.choice("ab"), code=draw.choice(["", "x"]))

    runs = [SavedRun("run", results=tuple(result() for _ in range(draw.randint(0, 25)))) for _ in range(4)]
    findings = match_runs(runs)
    for number, run in enumerate(runs):
        assert sorted(id(finding[number]) for finding in findings if number in finding) == sorted(map(id, run.results))
    shuffled = replace(runs[0], results=tuple(draw.sample(runs[0].results, len(runs[0].results))))
    assert counts(runs[0], shuffled) == (len(runs[0].results),) * 3
