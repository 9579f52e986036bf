"""What each improvement gains with the built-in judge: drift, stress, detection and mutants, on labelled corpora.

python -m benchmarks.ablation FOLDER LABELS [FOLDER LABELS ...]

The corpora are pooled, each sample with its weight. The run fails if `graph` misses its targets under drift.
"""

import argparse
import gc
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from flawdash.cli.options import usable_cores
from flawdash.cli.trial_text import lines_of
from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.explain.method import paired_tests
from scanner.formats.labels import read_labels
from scanner.judges.builtin import BuiltinJudge
from scanner.model.findings import FAMILIES, Family
from scanner.scan.inputs import load_rules, read_tree
from scanner.scan.loading import load_workspace
from scanner.trials.engine import Engine
from scanner.trials.figures import TrialReport
from scanner.trials.plan import ARM_PIPELINES, MUTATION_KINDS, Arm, Plan, Settings
from scanner.trials.report import build_report
from scanner.trials.runner import run_trial
from scanner.trials.sampling import plan_trial
from scanner.trials.sequence import Results
from scanner.trials.wording import consistency_of, percent

OVERALL_TARGET, FAMILY_TARGET = 0.999, 0.995


def trial_of(folder: Path, labels: Path, settings: Settings, jobs: int) -> tuple[Plan, Results]:
    snapshot, rules = read_tree(folder), load_rules()
    workspace, _ = load_workspace(snapshot, rules, jobs)
    plan = plan_trial(snapshot, workspace, settings, read_labels(labels.read_bytes(), str(labels)))
    return plan, run_trial(Engine(plan, snapshot, workspace, {"builtin": BuiltinJudge(rules)}), jobs)[0]


def pooled_report(corpora: Sequence[tuple[Path, Path]], settings: Settings, jobs: int) -> TrialReport:
    whole = Plan(settings=settings, samples=(), label_source="file")
    tallies, attributions, mutants = [], [], []
    for folder, labels in corpora:
        print(f"{settings.protocol}: {folder}", file=sys.stderr)
        plan, trial = trial_of(folder, labels, settings, jobs)
        start = len(whole.samples)
        tallies += [replace(tally, sample=tally.sample + start) for tally in trial.tallies]
        attributions += [replace(found, sample=found.sample + start) for found in trial.attributions]
        mutants += [replace(result, mutant=result.mutant + len(whole.mutants)) for result in trial.mutants]
        flawed: Counter[Family] = Counter(whole.flawed_labels) + Counter(plan.flawed_labels)
        whole = replace(
            whole,
            samples=whole.samples + tuple(replace(s, path=f"{folder}/{s.path}") for s in plan.samples),
            mutants=whole.mutants + tuple(replace(mutant, sample=mutant.sample + start) for mutant in plan.mutants),
            flawed_labels=dict(flawed),
            unmatched=whole.unmatched + plan.unmatched,
        )
    return build_report(whole, Results([], tallies, attributions, mutants), {"builtin"})


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |")


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_protocol(report: TrialReport) -> None:
    first = report.arms[0]
    print(
        f"\n{report.protocol}: {report.samples:,} samples, {report.repeats} repeats, {first.flawed_labels:,} flawed "
        f"labels ({sum(u.label.flawed for u in report.unmatched_labels)} match no code), {first.safe_samples:,} safe"
    )
    print_header("Arm", "Consistency", "Among flagged", "Detection", "False positives", "Tokens", "Latency", "Causes")
    for arm in report.arms:
        print_row(
            arm.pipeline,
            consistency_of(arm),
            percent(arm.flagged_consistency),
            percent(arm.detection),
            percent(arm.false_positives.post if arm.false_positives else None),
            f"{arm.tokens_per_verdict or 0:,.0f}",
            f"{(arm.seconds_per_verdict or 0) * 1000:.1f} ms",
            ", ".join(f"{cause} {count}" for cause, count in arm.causes.items() if count) or "none",
        )
    print("", *lines_of(paired_tests(Lineup(report))), sep="\n")


def print_families(drift: TrialReport, stress: TrialReport) -> None:
    arms = [arm for report in (drift, stress) for arm in report.arms if arm.pipeline in ("baseline", "graph")]
    titles = "Drift: baseline", "graph", "Stress: baseline", "graph", "Detection under drift: baseline", "graph"
    print_header("Family", "Samples", *titles)
    for family in (family for family in FAMILIES if family in arms[0].families):
        own = [arm.families[family] for arm in arms]
        steadiness = (percent(figures.consistency) for figures in own)
        print_row(family, own[0].samples, *steadiness, *(percent(figures.detection) for figures in own[:2]))


def print_mutations(report: TrialReport) -> None:
    print_header("Mutation (right on original → mutant)", "Mutants", *(arm.pipeline for arm in report.arms))
    for kind in MUTATION_KINDS:
        if own := [figures for arm in report.arms for figures in arm.mutations if figures.kind == kind]:
            print_row(kind, own[0].mutants, *(f"{f.original_right} → {f.mutated_right}" for f in own))


def meets_targets(drift: TrialReport) -> bool:
    baseline, graph = (next(arm for arm in drift.arms if arm.pipeline == name) for name in ("baseline", "graph"))
    weakest = min(figures.consistency.value for figures in graph.families.values() if figures.consistency)
    steady = graph.consistency is not None and graph.consistency.value >= OVERALL_TARGET and weakest >= FAMILY_TARGET
    return steady and (graph.detection or 0) >= (baseline.detection or 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, metavar="FOLDER LABELS")
    parser.add_argument("--samples", type=int, default=1200, help="of each corpus")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--mutants", type=int, default=30, help="of each kind, in each corpus")
    parser.add_argument("--jobs", type=int, default=usable_cores())
    arguments = parser.parse_args()
    if len(arguments.corpora) % 2:
        parser.error("give each folder its labels")
    gc.set_threshold(200_000, 50, 1000)
    corpora = list(zip(arguments.corpora[::2], arguments.corpora[1::2], strict=True))
    arms = tuple(Arm("builtin", pipeline) for pipeline in ARM_PIPELINES)
    settings = Settings(arms=arms, samples=arguments.samples, repeats=arguments.repeats)
    drift = pooled_report(corpora, replace(settings, mutants=arguments.mutants), arguments.jobs)
    stress = pooled_report(corpora, replace(settings, protocol="stress"), arguments.jobs)
    print_protocol(drift)
    print_protocol(stress)
    print_families(drift, stress)
    print_mutations(drift)
    met = meets_targets(drift)
    print(f"\nGraph under drift (99.9%, 99.5% in each family, no lower detection): {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
