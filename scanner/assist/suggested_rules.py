"""Asks a model about the names that no rule describes, and writes its proposals as a commented rules file."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from textwrap import shorten, wrap

from msgspec import Struct
from msgspec.structs import replace

from scanner.assist.asking import Asked, ask, cache_key, text_of
from scanner.assist.proposals import Proposal, Proposed, distinct, read_proposals
from scanner.assist.rule_effects import Effect, Effects
from scanner.assist.rule_prompts import RulePrompt
from scanner.context.layout import estimate_tokens
from scanner.judges.cache import VerdictCache
from scanner.judges.client import Client
from scanner.judges.estimate import Estimate, estimate_requests
from scanner.judges.protocol import JudgeStopped
from scanner.judges.spec import JudgeSpec
from scanner.model.findings import Finding
from scanner.model.printable import printable_line
from scanner.program.rulebook import Rules
from scanner.scan.loading import Progress, no_progress

_LONGEST_REASON = 300
_MOST_LISTED = 50  # findings of one rule, or refusals: a rules file has a largest size


class Suggestions(Struct, frozen=True, kw_only=True):
    names: int  # that the model was to be shown
    proposals: tuple[Proposal, ...]
    refused: tuple[str, ...]
    faults: tuple[str, ...]  # one for each prompt that has no answer
    models: tuple[str, ...]


def estimate_suggestions(spec: JudgeSpec, prompts: Sequence[RulePrompt], cache: VerdictCache | None) -> Estimate:
    new = [each.prompt for each in prompts if not (cache and cache.get(cache_key(spec.identity, each.prompt)))]
    tokens = sum(estimate_tokens(len(text_of(prompt))) for prompt in new)
    estimate = estimate_requests(spec, len(new), tokens / max(len(new), 1))
    return replace(estimate, chunks=len(prompts), cached=len(prompts) - len(new))


def suggest(
    client: Client,
    prompts: Sequence[RulePrompt],
    rules: Rules,
    cache: VerdictCache | None,
    concurrency: int,
    progress: Progress = no_progress,
) -> Suggestions:
    """Raises `JudgeStopped` only for a judge that is set up wrongly. A spent budget keeps what was paid for."""

    def answer(each: RulePrompt) -> Asked[Proposed]:
        try:
            return ask(client, each.prompt, partial(read_proposals, shown=each.unknowns, kinds=rules.kinds), cache)
        except JudgeStopped as stop:
            if stop.misconfigured:
                raise
            return Asked(None, str(stop))

    answers, pool = [], ThreadPoolExecutor(concurrency)
    try:
        for asked in pool.map(answer, prompts):
            answers.append(asked)
            progress("judge", len(answers), len(prompts))
    finally:  # after Ctrl-C, closing the judge ends the rest
        pool.shutdown(wait=len(answers) == len(prompts), cancel_futures=True)
    read = [asked.value for asked in answers if asked.value]
    return Suggestions(
        names=sum(len(each.unknowns) for each in prompts),
        proposals=tuple(distinct(proposal for each in read for proposal in each.proposals)),
        refused=tuple(cause for each in read for cause in each.refused),
        faults=tuple(asked.fault for asked in answers if asked.value is None),
        models=tuple(sorted({asked.model for asked in answers if asked.model})),
    )


def summary_of(suggestions: Suggestions, effects: Effects) -> list[str]:
    total = effects.total
    lines = [
        f"Names with no rule: {suggestions.names:,}. Rules proposed: {len(suggestions.proposals):,}. "
        f"Findings that they add: {len(total.added):,}, and remove: {len(total.removed):,}."
    ]
    if faults := suggestions.faults:
        lines.append(f"Incomplete. Prompts with no answer: {len(faults):,} ({shorten(faults[0], _LONGEST_REASON)}).")
    return lines


def rules_file(judge: str, suggestions: Suggestions, effects: Effects) -> str:
    languages = {proposal.language for proposal in suggestions.proposals}
    head = [
        f"Proposed by {judge}" + (f" ({', '.join(suggestions.models)[:200]})." if suggestions.models else "."),
        "Read each rule, and delete those that you doubt: one that removes a finding may hide a flaw.",
        "Then pass this file with --rules, or paste it into the corpus's settings.",
        *summary_of(suggestions, effects),
    ]
    blocks = [_comments(head), *(f'language = "{language}"' for language in languages if len(languages) == 1)]
    for proposal in sorted(suggestions.proposals, key=lambda each: each not in effects.of):
        # Every line of the model's is marked, so that none can pass for a result of the scan.
        reason = [f"Model: {line}" for line in wrap(shorten(proposal.reason, _LONGEST_REASON), 110)]
        comments = _comments([*reason, *_changes(effects.of.get(proposal, Effect()))])
        blocks.append(f"{comments}\n{proposal.toml(named_language=len(languages) > 1)}")
    if suggestions.refused:
        blocks.append(_comments([f"Left out: {cause}" for cause in suggestions.refused[:_MOST_LISTED]]))
    return "\n\n".join(blocks) + "\n"


def _changes(effect: Effect) -> Iterator[str]:
    if not any(effect):
        yield "Changes no finding today."
    for verb, findings in (("Adds", effect.added), ("Removes", effect.removed)):
        yield from (f"{verb} {_named(finding)}" for finding in findings[:_MOST_LISTED])
        if len(findings) > _MOST_LISTED:
            yield f"{verb} {len(findings) - _MOST_LISTED:,} more"


def _named(finding: Finding) -> str:
    return f"{finding.location}: CWE-{finding.cwe}, {finding.severity}, in {finding.symbol}"


def _comments(lines: Sequence[str]) -> str:
    """Whatever the lines hold, each stays one comment."""
    return "\n".join(f"# {printable_line(line)}" for line in lines)
