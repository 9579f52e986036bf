"""The sentences that a report opens with."""

from typing import Any

import msgspec

from flawdash.trials.explain.advice import Advice, advise
from flawdash.trials.explain.changes import between_arms, listed, values_of
from flawdash.trials.explain.lineup import Lineup, setup_phrase
from flawdash.trials.names import PROTOCOLS
from scanner.trials.wording import counted, percent

BUILTIN_NOTE = (
    "The built-in judge is static analysis, not a language model. It cannot wobble on the same input: "
    "its verdict flips only when it is shown something else."
)


def summary(lineup: Lineup) -> str:
    if advice := advice_on_rivals(lineup):
        return " ".join(map(str, advice))
    report, lead = lineup.report, lineup.lead
    arm, name = report.arms[lead], lineup.judge_name(lead)
    if arm.consistency is None:
        imported_nothing = report.protocol == "imported" and not report.samples
        return f"No run of {name} reported anything." if imported_nothing else f"{name} has no two verdicts to compare."
    if report.protocol == "imported":
        return f"Over {counted(report.repeats, 'run')}, {name} {_steadiness(lineup, lead, 'finding')}."
    subject = "the built-in judge" if name == "builtin" else name
    setup = setup_phrase(arm.pipeline)
    text = f"With {setup}, {subject} {listed([_steadiness(lineup, lead, 'sample'), *_rightness(lineup, lead)])}."
    plainest = lineup.steps(arm.judge)[0]
    if plainest != lead and report.arms[plainest].pipeline == "baseline" and report.arms[plainest].consistency:
        found = _rightness(lineup, plainest)[:1]
        text += f" With no improvement, it {listed([_steadiness(lineup, plainest, 'sample'), *found])}."
    return text if report.label_source else f"{text} Nothing is labelled, so how right it is remains unknown."


def advice_on_rivals(lineup: Lineup) -> list[Advice]:
    """On each other judge, against the first."""
    lead, name = lineup.lead, lineup.judge_name
    return [
        advise(name(lead), name(rival), changes, have_old=lineup.is_current(lead))
        for rival in lineup.rivals[1:]
        if (changes := between_arms(lineup.report, lead, rival))
    ]


def how_it_was_measured(lineup: Lineup) -> list[str]:
    report = lineup.report
    if report.protocol == "imported":
        return ["Saved runs list only what was flagged, so every figure is over findings reported at least once."]
    lines = [
        f"A sample is one function, checked for one family of flaws. Each was judged {report.repeats:,} times, "
        f"{PROTOCOLS[report.protocol].meaning}."
    ]
    if any(arm.deterministic for arm in report.arms):
        lines.append(BUILTIN_NOTE)
    return lines


def report_document(lineup: Lineup) -> dict[str, Any]:
    """The JSON report."""
    return {**msgspec.to_builtins(lineup.report), "summary": summary(lineup)}


def _steadiness(lineup: Lineup, index: int, noun: str) -> str:
    arm = lineup.report.arms[index]
    judged, flipped = counted(arm.samples - arm.standings["unjudged"], noun), arm.standings["unstable"]
    return f"changed its verdict on {f'{flipped:,}' if flipped else 'none'} of {judged}"


def _rightness(lineup: Lineup, index: int) -> list[str]:
    values = values_of(lineup.report, index)
    found, false = values["detection"], values["false_positives"]
    flaws = "confirmed findings" if lineup.report.label_source == "triage" else "known flaws"
    parts = [] if found is None else [f"found {percent(found)} of the {flaws}"]
    if false is not None:
        parts.append(f"raised a false alarm on {percent(false)} of the safe code" if false else "raised no false alarm")
    return parts
