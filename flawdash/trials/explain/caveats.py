"""What a report owns up to: its answers to five questions that any benchmark should face, and its limits."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from flawdash.trials.explain.lineup import Lineup
from flawdash.trials.names import PROTOCOLS
from scanner.trials.early_stop import SETTLED_AFTER
from scanner.trials.figures import ArmReport, Question, TrialReport
from scanner.trials.plan import Plan
from scanner.trials.wording import counted, percent


def with_caveats(report: TrialReport, plan: Plan) -> TrialReport:
    notes = () if report.protocol == "imported" else tuple(_notes(plan, report.arms))
    return replace(report, questions=_five_questions(report, plan), notes=report.notes + notes)


def _five_questions(report: TrialReport, plan: Plan) -> tuple[Question, ...]:
    protocol, arm = report.protocol, report.arms[Lineup(report).lead]
    answers = {
        "Were verdicts repeated?": _repeated(protocol, report.repeats, plan, report.arms),
        "Is the false-positive rate raw or post-processed?": _false_positives(arm),
        "How large is the clean control group?": _controls(protocol, plan),
        "Is there a synthetic mutation set?": _mutations(plan, arm),
        "Are figures given per family?": _families(arm),
    }
    return tuple(
        Question(question, answer if measured else f"Not measured: {answer}", measured)
        for question, (measured, answer) in answers.items()
    )


def _repeated(protocol: str, repeats: int, plan: Plan, arms: Sequence[ArmReport]) -> tuple[bool, str]:
    if all(arm.consistency is None for arm in arms):
        return False, "no sample got two verdicts."
    times = f"{'up to ' if plan.settings.early_stop else ''}{repeats:,} times"
    verdicts, errors = sum(arm.verdicts for arm in arms), sum(arm.errors for arm in arms)
    failed = f", and {errors:,} more that failed and count for nothing" if errors else ""
    how = PROTOCOLS[protocol].meaning if protocol in PROTOCOLS else "in saved runs of the scanner"
    answer = f"Yes, {times}, {how}: {counted(verdicts, 'verdict')}{failed}."
    if reusing := [arm for arm in arms if arm.deterministic]:
        distinct = counted(sum(arm.distinct_presentations for arm in reusing), "distinct prompt")
        answer += f" The built-in judge was shown {distinct}, and reused its answers."
    return True, answer


def _false_positives(arm: ArmReport) -> tuple[bool, str]:
    if arm.false_positives is None:
        return False, "no sample is labelled safe."
    raw, post = percent(arm.false_positives.raw), percent(arm.false_positives.post)
    over = counted(arm.safe_samples, "sample")
    answer = f"Both: {raw} raw and {post} post-processed for {arm.pipeline}, over {over} labelled safe."
    if arm.deterministic or arm.pipeline != "vote":
        answer += " They cannot differ here: only a model's vote takes a flag off a sample."
    return True, answer


def _controls(protocol: str, plan: Plan) -> tuple[bool, str]:
    kinds = Counter(sample.kind for sample in plan.samples)
    if not kinds["safe"] + kinds["control"]:
        return False, "imported runs list only what was flagged." if protocol == "imported" else "it is empty."
    return True, (
        f"{kinds['safe'] + kinds['control']:,} of {counted(len(plan.samples), 'sample')}: {kinds['safe']:,} labelled "
        f"safe, and {kinds['control']:,} unlabelled in which the static analysis sees nothing."
    )


def _mutations(plan: Plan, arm: ArmReport) -> tuple[bool, str]:
    if not (mutants := sum(kind.mutants for kind in arm.mutations)):
        return (
            False,
            "no mutant was judged; mutants need labelled code in a language that has them."
            if plan.settings.mutants
            else "none was run.",
        )
    original, mutated = sum(k.original_right for k in arm.mutations), sum(k.mutated_right for k in arm.mutations)
    flipping = sum(kind.mutants for kind in arm.mutations if kind.flips_label)
    return True, (
        f"Yes: {arm.pipeline} is right on {mutated:,} of {counted(mutants, 'mutant')}, and on {original:,} of their "
        f"originals. The label flips in {flipping or 'none'} of them."
    )


def _families(arm: ArmReport) -> tuple[bool, str]:
    measured = {name: figures.consistency.value for name, figures in arm.families.items() if figures.consistency}
    if not measured:
        return False, "no family has a sample with two verdicts."
    weakest, name = min(measured, key=measured.__getitem__), arm.pipeline or arm.judge
    if measured[weakest] > 1 - 1e-12:
        return True, f"Yes, for {len(measured)}; with {name}, no verdict flipped in any."
    return (
        True,
        f"Yes, for {len(measured)}; with {name}, the least steady is {weakest}, at {percent(measured[weakest])}.",
    )


def _notes(plan: Plan, arms: Sequence[ArmReport]) -> Iterable[str]:
    if any(arm.deterministic for arm in arms):
        yield (
            "The built-in judge is deterministic, and its answer is reused for an identical prompt. Its figures "
            "show how well a pipeline delivers evidence, not how a model behaves."
        )
    if any(arm.samples < len(plan.samples) for arm in arms):
        yield (
            f"Not every arm has reached all {counted(len(plan.samples), 'sample')}. They are judged in the order of "
            "their paths, so these figures speak only for the first files. For a small budget, draw fewer samples."
        )
    settings, pipelines = plan.settings, {arm.pipeline for arm in arms}
    if settings.protocol == "drift" and settings.repeats > settings.variants and pipelines - {"baseline", "wide"}:
        yield (
            f"The inserted code comes from {settings.variants} variants of the corpus, used in turn. Fixed chunks "
            f"also move with a fresh comment in each repeat, but anchor chunks met only those {settings.variants} "
            "edited programs: further repeats test the judge, and not the pipeline."
        )
    if any(not arm.deterministic and "secrets" in arm.families for arm in arms):
        yield "Secrets are masked from a model, so its arms include those that the static analysis finds, as scans do."
    if {"baseline", "graph"} <= pipelines and "wide" not in pipelines:
        yield (
            "The baseline's chunks are smaller than graph's. Structure is not told apart from size without the wide "
            "arm, which has graph's token budget (--ablation adds it)."
        )
    if plan.label_source is None:
        yield "There are no labels, so strata come from the static analysis's candidates and detection is unknown."
    if plan.label_source == "triage":
        yield "The labels come from triage, so they cover only what was once reported: detection is unknown."
    if plan.unmatched:
        missed = sum(unmatched.label.flawed for unmatched in plan.unmatched)
        yield f"{counted(len(plan.unmatched), 'label')} matched no code, adding {counted(missed, 'missed flaw')}."
    if plan.settings.early_stop and plan.settings.repeats > SETTLED_AFTER:
        yield (
            f"A sample stopped once its first {SETTLED_AFTER} repeats agreed. Consistency and detection are corrected "
            "for that; the count of unstable samples can miss those that flip rarely."
        )
