"""A report's answers to the five questions that any benchmark should face."""

from collections import Counter
from collections.abc import Sequence

from scanner.trials.figures import ArmReport, Question
from scanner.trials.plan import ARM_PIPELINES, Plan
from scanner.trials.wording import counted, percent

_BETWEEN_REPEATS = {
    "replay": "with nothing changed between repeats",
    "drift": "with unrelated edits between repeats",
    "stress": "with chunk offset, context budget and order forced to change",
    "imported": "in saved runs of the scanner",
}


def _headline_arm(arms: Sequence[ArmReport]) -> ArmReport:
    """The first judge's fullest pipeline that a scan can use, among those that a trial cut short has reached."""
    order = [pipeline for pipeline in ARM_PIPELINES if pipeline != "ceiling"]
    own = [arm for arm in arms if arm.judge == arms[0].judge]
    own = [arm for arm in own if arm.consistency] or own
    return max(own, key=lambda arm: order.index(arm.pipeline) if arm.pipeline in order else -1)


def five_questions(protocol: str, repeats: int, plan: Plan, arms: Sequence[ArmReport]) -> tuple[Question, ...]:
    arm = _headline_arm(arms)
    answers = {
        "Were verdicts repeated?": _repeated(protocol, repeats, plan, arms),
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
    answer = f"Yes, {times}, {_BETWEEN_REPEATS[protocol]}: {counted(verdicts, 'verdict')}{failed}."
    if reusing := [arm for arm in arms if arm.deterministic]:
        distinct = counted(sum(arm.distinct_presentations for arm in reusing), "distinct presentation")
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
