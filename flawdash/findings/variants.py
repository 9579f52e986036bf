"""A ref's changed version of a finding is a finding of its own, a variant, until the default ref has that version."""

from flawdash.findings.models import Action, Decision, Finding, State, TriageEvent

_DECISION = ("decision", "reason", "accepted_until", "decided_rank", "decided_by_id", "decided_at", "pinned")


def fork(finding: Finding) -> Finding:
    """It starts with what the finding has: the scan then reopens it, or not, as it would on the default ref."""
    inherited = {name: getattr(finding, name) for name in (*_DECISION, "corpus_id", "owner_id")}
    return Finding(variant_of=finding, state=State.BRANCH, **inherited)


def take_over(finding: Finding, variant: Finding, ref: str) -> TriageEvent | None:
    """Give the finding the decision that someone took on its variant, if there is one."""
    if variant.decision == Decision.OPEN or not variant.events.filter(action__in=(Action.DECIDED, Action.PINNED)):
        return None
    for name in _DECISION:
        setattr(finding, name, getattr(variant, name))
    finding.version += 1
    summary = f"took over “{variant.get_decision_display()}” from {ref}, whose version of it was merged"
    return TriageEvent(
        finding=finding, action=Action.DECIDED, summary=summary, text=variant.reason, version=finding.version
    )


def retire(variant: Finding) -> tuple[None, None]:
    variant.state = State.MERGED
    variant.version += 1
    return None, None
