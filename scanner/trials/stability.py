"""Agreement between saved runs of any scanner, in the figures of a trial."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import cast

from msgspec import Struct
from msgspec.structs import replace

from scanner.model.cwe import family_of
from scanner.model.errors import InputError
from scanner.trials.figures import TrialReport
from scanner.trials.matching import Match, match_runs, with_common_root
from scanner.trials.plan import Arm, ArmPipeline, Plan, Sample, Settings
from scanner.trials.report import build_report
from scanner.trials.saved_runs import SavedRun
from scanner.trials.sequence import Results
from scanner.trials.verdicts import CLEAN, Row, Tally, Verdict, tally

MAX_RUNS = 100
NO_LOCATION = "(no location)"


class FailedRun(Struct, frozen=True):
    name: str
    reason: str


class Stability(Struct, frozen=True, kw_only=True):
    format: int = 1
    runs: tuple[str, ...]
    results_per_run: tuple[int | None, ...]  # None for a run that failed and left no result
    findings: int
    in_every_run: int  # that could have reported it, and in two at least
    same_verdict_in_every_run: int
    failed_runs: tuple[FailedRun, ...]
    report: TrialReport
    samples: tuple[Sample, ...]  # one for each finding; its symbol is its rule and line
    tallies: tuple[Tally, ...]


def measure_stability(runs: Sequence[SavedRun], name: str = "") -> Stability:
    failed = tuple(FailedRun(run.name, run.failure) for run in runs if run.failure)
    if len(runs) > MAX_RUNS:
        raise InputError(f"{len(runs):,} runs are too many: the limit is {MAX_RUNS}")
    if sum(run.usable for run in runs) < 2:
        why = "".join(f"; {run.name} is no evidence of a clean scan: {run.reason}" for run in failed)
        raise InputError(f"agreement needs at least two runs that gave a result{why}")
    runs = with_common_root(runs)
    found = sorted(((_sample(match), match) for match in match_runs(runs)), key=lambda f: (f[0].path, f[0].line))
    samples = tuple(sample for sample, _ in found)
    tallies = tuple(
        tally_of_runs(index, {n: r.verdict for n, r in match.items()}, [run.covers(sample.path) for run in runs])
        for index, (sample, match) in enumerate(found)
    )
    always = [tally for tally in tallies if 1 < tally.judged == tally.flagged]
    return Stability(
        runs=tuple(run.name for run in runs),
        results_per_run=tuple(len(run.results) if run.usable else None for run in runs),
        findings=len(samples),
        in_every_run=len(always),
        same_verdict_in_every_run=sum(not tally.unstable for tally in always),
        failed_runs=failed,
        report=_report(runs, name or next((run.tool for run in runs if run.tool), "the scanner"), samples, tallies),
        samples=samples,
        tallies=tallies,
    )


def tally_of_runs(sample: int, verdicts: Mapping[int, Verdict], covered: Sequence[bool]) -> Tally:
    """A run that does not cover the place, and says nothing of it, gives no verdict."""
    rows = []
    for number, is_covered in enumerate(covered):
        verdict = verdicts.get(number, CLEAN)
        judged = is_covered or verdict.flagged
        rows.append(
            Row(sample, number, "judged" if judged else "failed", verdict.cwe, verdict.severity, verdict.flagged, "")
        )
    return tally(0, sample, rows)


def _sample(match: Match) -> Sample:
    first = match[min(match)]
    cwe = min(Counter(result.cwe for result in match.values()).items(), key=lambda item: (-item[1], item[0]))[0]
    symbol = (first.rule or f"CWE-{cwe}") + (f" at line {first.line}" if first.line else "")
    return Sample(first.path or NO_LOCATION, symbol, family_of(cwe), "candidate", line=first.line, cwes=first.cwes)


def _report(runs: Sequence[SavedRun], name: str, samples: tuple[Sample, ...], tallies: Sequence[Tally]) -> TrialReport:
    settings = Settings(arms=(Arm(name, cast(ArmPipeline, "")),), repeats=len(runs))
    plan = Plan(settings=settings, samples=samples)
    report = build_report(plan, Results(tallies=list(tallies)), ())
    notes = [
        f"{run.name} failed, so what it does not report is not taken as clean: {run.failure}"
        for run in runs
        if run.failure
    ]
    if len(tools := sorted({run.tool for run in runs if run.tool})) > 1:
        notes.append(f"The runs come from different tools: {', '.join(tools)}.")
    complete = not report.arms[0].errors and all(run.usable for run in runs)
    return replace(report, protocol="imported", complete=complete, notes=tuple(notes))
