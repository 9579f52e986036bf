"""What a rehearsal's candidate made of the corpus's findings. Nothing here writes to them."""

from msgspec import Struct

from flawdash.compare.models import Rehearsal
from flawdash.compare.sides import judge_of
from flawdash.findings.models import Decision, Finding, Kind
from flawdash.trials.explain.advice import Advice, advise
from flawdash.trials.explain.changes import Change, between_arms
from flawdash.trials.judge_names import JudgeNames
from scanner.model import findings as reported
from scanner.model.results import ScanResult
from scanner.scan.matching import match
from scanner.trials.figures import Metric
from scanner.trials.wording import counted

_REAL = (Decision.CONFIRMED, Decision.ACCEPTED)


class Outcome(Struct):
    kept: list[Finding] = []  # confirmed or accepted
    lost: list[Finding] = []
    false_kept: list[Finding] = []  # marked false positives
    false_dropped: list[Finding] = []
    open_kept: list[Finding] = []  # not yet triaged
    open_lost: list[Finding] = []
    unjudged: list[Finding] = []  # the candidate gave no verdict there, so they are neither kept nor lost
    regraded: list[tuple[Finding, reported.Finding]] = []  # kept, with another CWE or severity
    only_candidate: list[reported.Finding] = []

    @property
    def sentence(self) -> str:
        real, false = len(self.kept) + len(self.lost), len(self.false_kept) + len(self.false_dropped)
        parts = [f"keeps {len(self.kept):,} of {counted(real, 'confirmed finding')}"] if real else []
        if false:
            parts.append(f"drops {len(self.false_dropped):,} of {counted(false, 'false positive')}")
        if untriaged := len(self.open_kept) + len(self.open_lost):
            parts.append(f"keeps {len(self.open_kept):,} of {untriaged:,} not yet triaged")
        new = f"{len(self.only_candidate):,}" if self.only_candidate else "nothing"
        parts.append(f"finds {new} that the current judge does not")
        return f"The candidate {', '.join(parts[:-1])}{' and ' if parts[1:] else ''}{parts[-1]}."


def advice_on(rehearsal: Rehearsal, outcome: Outcome, judges: JudgeNames) -> Advice:
    """From the triaged findings and, if both judges were also repeated, from how steady each was."""
    changes: dict[Metric, Change] = {}
    if rehearsal.trial and rehearsal.trial.finished_at and (report := rehearsal.trial.report()):
        changes = {metric: c for metric, c in between_arms(report, 0, 1).items() if metric == "consistency"}
    counts: dict[Metric, tuple[list[Finding], list[Finding]]] = {
        "detection": (outcome.kept, outcome.lost),
        "false_positives": (outcome.false_kept, outcome.false_dropped),
    }
    for metric, (kept, dropped) in counts.items():
        if kept or dropped:
            changes[metric] = Change(metric, 1.0, len(kept) / len(kept + dropped), sure=True, from_triage=True)
    old = judge_of(rehearsal.current, judges)
    untriaged = len(outcome.only_candidate) + len(outcome.open_lost)
    have_old = old == rehearsal.corpus.judge
    return advise(old, rehearsal.judge, changes, have_old=have_old, lost=len(outcome.lost), untriaged=untriaged)


def outcome_of(rehearsal: Rehearsal, candidate: ScanResult) -> Outcome:
    occurrences = rehearsal.current.occurrences.filter(present=True, kind=Kind.ACTIVE).select_related("finding")
    current = list(occurrences.order_by("finding__priority", "pk"))
    matched = match([occurrence.reported for occurrence in current], candidate.findings)
    found = {before: candidate.findings[after] for after, before in matched.items()}
    scanned = set(candidate.scanned)
    unjudged = {(chunk.path, symbol) for chunk in candidate.unjudged for symbol in chunk.symbols}
    outcome = Outcome(only_candidate=[new for index, new in enumerate(candidate.findings) if index not in matched])
    for index, occurrence in enumerate(current):
        finding, was, now = occurrence.finding, occurrence.reported, found.get(index)
        if now is None and ((was.path, was.symbol) in unjudged or (was.path not in scanned and not candidate.complete)):
            outcome.unjudged.append(finding)
        elif finding.decision in _REAL:
            (outcome.kept if now else outcome.lost).append(finding)
        elif finding.decision == Decision.FALSE_POSITIVE:
            (outcome.false_kept if now else outcome.false_dropped).append(finding)
        else:
            (outcome.open_kept if now else outcome.open_lost).append(finding)
        if now and (now.cwe, now.severity) != (was.cwe, was.severity):
            outcome.regraded.append((finding, now))
    return outcome
