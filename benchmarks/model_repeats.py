"""How much large language models wobble, from the repeats stored in Kolega's Real-Vuln-Benchmark (MIT).

python -m benchmarks.model_repeats REAL-VULN-BENCHMARK/scan-results

Only the six tuning applications are read. The benchmark's other applications are a test set.
"""

import argparse
from collections import Counter
from pathlib import Path

from scanner.formats.runs import read_runs
from scanner.model.findings import FAMILIES
from scanner.trials.saved_runs import SavedRun
from scanner.trials.scores import Score, score
from scanner.trials.stability import measure_stability
from scanner.trials.statistics import Observation, rate_interval
from scanner.trials.wording import percent, with_interval

APPS = ("pygoat", "vampi", "vulpy", "dvpwa", "vfapi", "dsvpwa")

Findings = list[tuple[tuple[str, str, int], Score]]  # with the place that findings of all set-ups are clustered by


def stored_runs(folder: Path) -> list[SavedRun]:
    return [run for path in sorted(folder.glob("run-*.json")) for run in read_runs(path.read_bytes(), path.name)]


def consistency(findings: Findings) -> str:
    measured = (Observation(place, 1.0, s.consistency) for place, s in findings if s.consistency is not None)
    return with_interval(rate_interval(measured))


def row(name: str, counts: Counter[str], findings: Findings) -> str:
    always = [s for _, s in findings if s.tally.flagged == s.tally.judged]
    shares = len(always), sum(not s.tally.unstable for s in always)
    cells = [counts["apps"], counts["runs"], counts["failed"], f"{len(findings):,}"]
    cells += [*(percent(count / len(findings) if findings else None) for count in shares), consistency(findings)]
    return f"| {name} | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = parser.parse_args().results
    models = sorted({path.parent.name for app in APPS for path in results.glob(f"realvuln-{app}/*/run-*.json")})
    if not models:
        parser.error(f"{results} holds no realvuln-NAME/MODEL/run-N.json")
    print("| Set-up | Apps with two reports | Runs | Failed | Findings | In every run | Same verdict | Consistency |")
    print("|---|---|---|---|---|---|---|---|")
    total, pooled = Counter[str](), Findings()
    for model in models:
        counts, findings = Counter[str](), Findings()
        for app in APPS:
            runs = stored_runs(results / f"realvuln-{app}" / model)
            counts.update(runs=len(runs), failed=sum(not run.usable for run in runs))
            if sum(run.usable for run in runs) > 1:
                stability = measure_stability(runs)
                counts["apps"] += 1
                scores = map(score, stability.samples, stability.tallies)
                findings += [((app, s.sample.path, s.sample.line // 20), s) for s in scores]
        print(row(model, counts, findings))
        total += counts
        pooled += findings
    print(row("**All**", total, pooled))
    print("\n| Family | Findings | Consistency |\n|---|---|---|")
    for family in FAMILIES:
        own = [finding for finding in pooled if finding[1].sample.family == family]
        print(f"| {family} | {len(own):,} | {consistency(own)} |")
    flipped = Counter(part for _, s in pooled for part in s.flipped)
    print("\nFindings in which a part flipped: " + ", ".join(f"{part} {n:,}" for part, n in flipped.most_common()))


if __name__ == "__main__":
    main()
