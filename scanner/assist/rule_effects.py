"""Finds out, by scanning again, which findings each proposed rule adds or removes."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from scanner.assist.proposals import ROLES, Proposal
from scanner.assist.rescanning import analysed
from scanner.model.findings import Finding
from scanner.program.rulebook import Rules
from scanner.scan.loading import Loaded, Progress, no_progress
from scanner.scan.parallel import map_in_processes

_Findings = dict[str, Finding]  # by fingerprint
_Group = tuple[Proposal, ...]


class Effect(NamedTuple):
    added: tuple[Finding, ...] = ()
    removed: tuple[Finding, ...] = ()


class Effects(NamedTuple):
    total: Effect
    of: dict[Proposal, Effect]  # lacks the rules that change nothing


def effects_of(loaded: Loaded, proposals: Sequence[Proposal], jobs: int, progress: Progress = no_progress) -> Effects:
    """A rule's effect is what striking it from the file would undo, so a source and its sink both show their flaw."""
    if not proposals:
        return Effects(Effect(), {})

    def findings(chosen: Collection[Proposal]) -> _Findings:
        result = analysed(loaded, _with(loaded.workspace.program.rules, chosen)).result
        return {finding.fingerprint: finding for finding in result.findings}

    before, after = findings(()), findings(proposals)
    total = _change(before, after)

    def if_struck(group: _Group) -> Effect:
        return _change(findings([each for each in proposals if each not in group]), after)

    effects = _narrowed(proposals, if_struck, jobs, progress)
    # Where either of two rules is enough, striking one undoes nothing.
    unexplained = {*total.added, *total.removed}.difference(*(each.added + each.removed for each in effects.values()))

    def alone(group: _Group) -> Effect:
        return Effect(*(tuple(filter(unexplained.__contains__, side)) for side in _change(before, findings(group))))

    for proposal, effect in _narrowed(proposals if unexplained else (), alone, jobs, progress).items():
        known = effects.get(proposal, Effect())
        effects[proposal] = Effect(known.added + effect.added, known.removed + effect.removed)
    return Effects(total, effects)


def _narrowed(
    proposals: Sequence[Proposal], measure: Callable[[_Group], Effect], jobs: int, progress: Progress
) -> dict[Proposal, Effect]:
    """Most rules change nothing, so they are tried in groups, of one role each: two roles could cancel out."""
    groups = [group for role in ROLES if (group := tuple(each for each in proposals if each.role == role))]
    effects = {}
    while groups:
        progress("try rules", len(proposals) - sum(map(len, groups)), len(proposals))
        halves = []
        for group, effect in zip(groups, map_in_processes(measure, groups, jobs), strict=True):
            if any(effect) and len(group) == 1:
                effects[group[0]] = effect
            elif any(effect):
                halves += [group[: len(group) // 2], group[len(group) // 2 :]]
        groups = halves
    return effects


def _change(before: _Findings, after: _Findings) -> Effect:
    return Effect(
        tuple(finding for key, finding in after.items() if key not in before),
        tuple(finding for key, finding in before.items() if key not in after),
    )


def _with(rules: Rules, proposals: Collection[Proposal]) -> Rules:
    """Through the reader, so that what is tried is what the file will say."""
    text = "\n".join(each.toml(named_language=True) for each in proposals)
    return rules.extended([(text, "the proposed rules")])
