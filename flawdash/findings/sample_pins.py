"""A verdict that someone pinned before any scan reported it decides the finding that a scan later makes of it."""

from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.findings.models import Action, Decision, Finding, TriageEvent
from scanner.model import findings as reported
from scanner.model.findings import severity_rank


class SamplePins:
    def __init__(self, corpus: Corpus) -> None:
        self._standing = corpus.pins.filter(lifted_at=None)
        self._pins = {(pin.path, pin.symbol, pin.family, pin.body_hash): pin for pin in self._standing.all()}
        self._taken: set[int] = set()

    def are_current(self) -> bool:
        return set(self._standing.values_list("pk", flat=True)) == {pin.pk for pin in self._pins.values()}

    def decide(self, finding: Finding, report: reported.Finding) -> TriageEvent | None:
        """A safe sample has no true finding. A flawed one vouches only for the flaw that its reader saw."""
        pin = self._pins.get((report.path, report.symbol, report.family, report.body_hash))
        if pin is None or finding.decision != Decision.OPEN or (pin.flawed and pin.cwe != report.cwe):
            return None
        self._taken.add(pin.pk)
        finding.decision = Decision.CONFIRMED if pin.flawed else Decision.FALSE_POSITIVE
        finding.reason, finding.pinned, finding.decided_rank = pin.reason, True, severity_rank(report.severity)
        finding.decided_by_id, finding.decided_at = pin.user_id, pin.created_at
        finding.version += 1
        return TriageEvent(
            finding=finding,
            at=pin.created_at,
            actor_id=pin.user_id,
            action=Action.PINNED,
            summary=f"pinned the verdict as {'flawed' if pin.flawed else 'safe'}, before a scan reported it",
            text=pin.reason,
            version=finding.version,
        )

    def retire_taken(self) -> None:
        """From now on the findings hold those decisions, and are where they are changed."""
        self._standing.filter(pk__in=self._taken).update(lifted_at=timezone.now())
