"""What recording a scan writes, held ready so that its transaction is short."""

from collections import defaultdict
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Max, OuterRef, Subquery

from flawdash.findings.models import Finding, Occurrence, TriageEvent
from flawdash.scans.models import Scan
from flawdash.site.prepared import Table


class _Known(NamedTuple):
    columns: tuple[str, ...]  # that changed; writing no other keeps what a trial stores meanwhile
    values: list[Any]
    occurrence: list[Any] | None
    event: TriageEvent | None


class Writes:
    def __init__(self, scan: Scan) -> None:
        self._scan = scan
        self._findings, self._occurrences = Table(Finding), Table(Occurrence)
        self._new: list[tuple[list[Any], list[Any], TriageEvent | None]] = []
        self._known: dict[int, _Known] = {}
        self.values_of = attrgetter(*self._findings.columns)

    def add(self, finding: Finding, occurrence: Occurrence, event: TriageEvent | None = None) -> None:
        self._new.append((self._findings.row(finding), self._occurrences.row(occurrence), event))

    def change(
        self, finding: Finding, before: tuple[Any, ...], occurrence: Occurrence | None, event: TriageEvent | None
    ) -> None:
        """`before` is `values_of` the finding as it is stored. A later change of one finding replaces an earlier."""
        compared = zip(self._findings.columns, before, self.values_of(finding), strict=True)
        columns = tuple(column for column, old, new in compared if old != new)
        row = None if occurrence is None else self._occurrences.row(occurrence)
        self._known[finding.pk] = _Known(columns, [*self._findings.row(finding, columns), finding.pk], row, event)

    def store(self) -> int:
        """Returns how many occurrences were added. The caller holds the corpus's lock."""
        alike: dict[tuple[str, ...], list[list[Any]]] = defaultdict(list)
        for known in self._known.values():
            if known.columns:
                alike[known.columns].append(known.values)
        for columns, rows in alike.items():
            self._findings.update(columns, rows)
        occurrences = [known.occurrence for known in self._known.values() if known.occurrence] + self._insert_new()
        self._occurrences.insert(occurrences)
        reports = self._scan.occurrences.filter(finding=OuterRef("pk"), present=True)
        Finding.objects.filter(reported_in=self._scan).update(latest=Subquery(reports.values("pk")))
        events = [known.event for known in self._known.values()] + [event for _, _, event in self._new]
        TriageEvent.objects.bulk_create(filter(None, events), 500)
        return len(occurrences)

    def _insert_new(self) -> list[list[Any]]:
        """Returns their occurrences. Ids rise in the order of insertion."""
        last = Finding.objects.aggregate(last=Max("pk"))["last"] or 0
        self._findings.insert([finding for finding, _, _ in self._new])
        added = Finding.objects.filter(reported_in=self._scan, pk__gt=last).order_by("pk").values_list("pk", flat=True)
        place = self._occurrences.columns.index("finding_id")
        for (_, occurrence, event), finding_id in zip(self._new, added, strict=True):
            occurrence[place] = finding_id
            if event:
                event.finding_id = finding_id
        return [occurrence for _, occurrence, _ in self._new]
