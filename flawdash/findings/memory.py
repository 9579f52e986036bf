"""Records a finished scan: matches its findings with the known ones, and moves their states."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Count, Max, Q
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.findings.changes import Conditions, Earlier, LaterScan
from flawdash.findings.models import (
    OPEN_STATES,
    PATH_START,
    Action,
    Change,
    Decision,
    Finding,
    Kind,
    Occurrence,
    ScanTally,
    Seen,
    State,
    TriageEvent,
)
from flawdash.findings.signals import scan_recorded
from flawdash.findings.writes import Writes
from flawdash.scans.models import Scan
from scanner.model import findings as reported
from scanner.model.findings import REACHABILITIES, SEVERITIES, severity_rank
from scanner.model.results import ScanResult, SymbolState
from scanner.scan.matching import match

_Outcome = tuple[Occurrence | None, TriageEvent | None]

_COPIED = ("fingerprint", "path", "line", "symbol", "cwe", "family", "severity", "message")


class Recording:
    """Making one does the slow work, and takes no lock. `store` then allows for what has happened since."""

    def __init__(self, scan: Scan, result: ScanResult, states: Sequence[SymbolState], settings_hash: str) -> None:
        self._scan, self._result = scan, result
        self._plan_afresh = partial(_Plan, scan, result, states, settings_hash)
        self._plan = self._plan_afresh()

    @transaction.atomic
    def store(self) -> ScanTally:
        """Safe to do twice. Once an incomplete scan is resumed, a further recording adds what the rest of it found."""
        Corpus.objects.select_for_update(no_key=True).get(pk=self._scan.corpus_id)  # one scan at a time
        stored = ScanTally.objects.filter(scan=self._scan).first()
        if stored and stored.complete:
            return stored
        # Locked, so that a decision taken from here on waits and then meets the new version.
        rows = Finding.objects.filter(corpus_id=self._scan.corpus_id).select_for_update(no_key=True).order_by("pk")
        versions = dict(rows.values_list("pk", "version"))
        plan = self._plan if self._plan.catch_up(versions) else self._plan_afresh()
        tally, added = plan.tally, plan.writes.store()
        if stored and not added and not self._result.complete:
            return tally
        for name, count in _counts(self._scan).items():
            setattr(tally, name, count)
        tally.recorded = timezone.now()
        tally.save()
        scan_recorded.send(sender=ScanTally, scan=self._scan, tally=tally)
        return tally


class _Plan:
    def __init__(self, scan: Scan, result: ScanResult, states: Sequence[SymbolState], settings_hash: str) -> None:
        self._scan, self._history = scan, _history(scan)
        self.tally = tally = ScanTally.objects.filter(scan=scan).first() or ScanTally(scan=scan)
        overtaken = ScanTally.objects.filter(scan__corpus=scan.corpus_id, scan__pk__gt=scan.pk, sets_state=True)
        on_default_ref = Corpus.objects.filter(pk=scan.corpus_id, default_ref=scan.ref)
        self._sets_state = tally.sets_state = on_default_ref.exists() and not overtaken.exists()
        tally.complete, tally.files, tally.settings_hash = result.complete, len(result.scanned), settings_hash
        tally.judge, tally.pipeline, tally.model_versions = result.judge, result.pipeline, list(result.models)
        self._later = LaterScan(result, states, _conditions(tally), scan.chunks.values_list("prompt_hash", flat=True))
        self.writes = Writes(scan)
        self._steps: dict[int, Callable[[Finding], _Outcome]] = {}
        known = list(Finding.objects.filter(corpus_id=scan.corpus_id).select_related("latest").order_by("pk"))
        self._seen = {finding.pk: (finding.version, finding.state) for finding in known}
        self._match(known, _reports(result))
        for finding in known:
            self._take_step(finding)

    def catch_up(self, versions: Mapping[int, int]) -> bool:
        """Go over the findings that people have changed since. False if the matching itself is out of date."""
        if _history(self._scan) != self._history:
            return False
        changed = [pk for pk, (version, _) in self._seen.items() if versions[pk] != version]
        for finding in Finding.objects.in_bulk(changed).values():
            if finding.state != self._seen[finding.pk][1]:
                return False
            self._take_step(finding)
        return True

    def _match(self, known: Sequence[Finding], reports: Sequence[tuple[reported.Finding, Kind]]) -> None:
        tallies = ScanTally.objects.filter(scan__in={finding.last_report.scan_id for finding in known})
        conditions = {tally.scan_id: _conditions(tally) for tally in tallies.select_related("scan__snapshot")}
        earlier = [
            Earlier(last.reported, msgspec.convert(last.seen, Seen), conditions[last.scan_id])
            for last in (finding.last_report for finding in known)
        ]
        closed = {index for index, finding in enumerate(known) if finding.state not in OPEN_STATES}
        pairs = match([e.finding for e in earlier], [r for r, _ in reports], is_gone=self._later.is_gone, closed=closed)
        for index, (report, kind) in enumerate(reports):
            if (paired := pairs.get(index)) is None:
                self._add(report, kind)
            else:
                self._steps[known[paired].pk] = partial(self._follow, earlier=earlier[paired], report=report, kind=kind)
        for index in set(range(len(known))) - closed - set(pairs.values()):
            self._steps[known[index].pk] = partial(self._miss, earlier=earlier[index])
        for recorded in self._scan.occurrences.values_list("finding_id", flat=True):  # before the scan was resumed
            self._steps.pop(recorded, None)

    def _take_step(self, finding: Finding) -> None:
        if step := self._steps.get(finding.pk):
            before = self.writes.values_of(finding)
            self.writes.change(finding, before, *step(finding))

    def _add(self, report: reported.Finding, kind: Kind) -> None:
        finding = Finding(corpus_id=self._scan.corpus_id, state=State.NEW if self._sets_state else State.BRANCH)
        finding.unstable = self._sets_state and kind == Kind.CONTESTED
        occurrence = self._occur(finding, report, kind, change=Change.NEW)
        self._adopt(finding, occurrence)
        self.writes.add(finding, occurrence)

    def _follow(self, finding: Finding, earlier: Earlier, report: reported.Finding, kind: Kind) -> _Outcome:
        causes = self._later.causes(earlier, report)
        same_evidence = not {"code", "context"} & set(causes)
        flow_changed = self._later.flow_changed(earlier, report)
        new_verdict = (finding.cwe, finding.severity, finding.kind) != (report.cwe, report.severity, kind)
        rose = severity_rank(report.severity) > finding.decided_rank and not (finding.pinned and same_evidence)
        change = _change(State(finding.state), flow_changed or new_verdict)
        reopens = finding.decision != Decision.OPEN and (flow_changed or rose)
        causes = () if change in (Change.NEW, Change.UNCHANGED) else causes
        occurrence = self._occur(finding, report, kind, change=change, causes=causes, reopens=reopens)
        if not self._sets_state and finding.state != State.BRANCH:
            return occurrence, None
        event = None
        if reopens:
            event = _reopen(finding, "its flow changed" if flow_changed else f"its severity rose to {report.severity}")
        elif flow_changed or new_verdict:
            finding.version += 1  # whoever is deciding on the old report should see the new one first
        if flow_changed:
            finding.unstable, finding.flagged_repeats, finding.repeats, finding.stability_url = False, None, None, ""
        if self._sets_state:
            arrived = finding.state in (State.FIXED, State.BRANCH)
            contested = kind == Kind.CONTESTED and (kind != finding.kind or arrived or flow_changed)
            wavered = new_verdict and not causes and Kind.SUPPRESSED not in (kind, finding.kind)
            finding.unstable = (finding.unstable or contested or wavered) and not finding.pinned
            finding.state = State.NEW if arrived else State.UNCHANGED
        self._adopt(finding, occurrence)
        return occurrence, event

    def _miss(self, finding: Finding, earlier: Earlier) -> _Outcome:
        change, causes, why_unchecked = self._later.absence(earlier)
        occurrence = None
        if change is not None and not (change == Change.VANISHED and finding.state == State.VANISHED):
            occurrence = self._occur(
                finding, earlier.finding, Kind(finding.kind), change=change, causes=causes, present=False
            )
        if not self._sets_state:
            return occurrence, None
        finding.unchecked = why_unchecked
        if change == Change.FIXED:
            finding.state, finding.unstable = State.FIXED, False
        elif change == Change.VANISHED and finding.state != State.VANISHED:
            finding.state, finding.unstable = State.VANISHED, not finding.pinned
        return occurrence, None

    def _occur(self, finding: Finding, report: reported.Finding, kind: Kind, **fields: Any) -> Occurrence:
        occurrence = Occurrence(
            scan_id=self._scan.pk, finding_id=finding.pk, kind=kind, severity=report.severity, **fields
        )
        occurrence.data = msgspec.to_builtins(report)
        occurrence.seen = msgspec.to_builtins(self._later.seen(report))
        occurrence.secret_path = report.path if report.family == "secrets" else ""
        occurrence.reported = report
        return occurrence

    def _adopt(self, finding: Finding, occurrence: Occurrence) -> None:
        report = occurrence.reported
        for name in _COPIED:
            setattr(finding, name, getattr(report, name))
        finding.severity_rank, finding.priority = severity_rank(report.severity), _priority(report)
        finding.words = " ".join((report.path, report.symbol, finding.title, report.message)).casefold()
        finding.path_start, finding.reported_in_id = report.path[:PATH_START], self._scan.pk
        finding.kind, finding.unchecked = occurrence.kind, ""


def _reopen(finding: Finding, why: str) -> TriageEvent:
    finding.decision, finding.reason, finding.accepted_until, finding.pinned = Decision.OPEN, "", None, False
    finding.version += 1
    summary = f"reopened it, because {why}"
    return TriageEvent(finding=finding, action=Action.REOPENED, summary=summary, version=finding.version)


def _history(scan: Scan) -> object:
    """Changes when a scan of the corpus is recorded, or its default ref is changed."""
    tallies = Count("scans__tally"), Max("scans__tally__recorded")
    return Corpus.objects.filter(pk=scan.corpus_id).aggregate(Max("default_ref"), *tallies)


def _reports(result: ScanResult) -> list[tuple[reported.Finding, Kind]]:
    groups = {Kind.ACTIVE: result.findings, Kind.CONTESTED: result.contested, Kind.SUPPRESSED: result.suppressed}
    return [(_storable(report), kind) for kind, reports in groups.items() for report in reports]


def _storable(report: reported.Finding) -> reported.Finding:
    """PostgreSQL cannot store a NUL, which a model's reply or a string in the code may hold."""
    encoded = msgspec.json.encode(report)
    if b"\\u0000" not in encoded:
        return report
    # Escaped backslashes are set aside first, so that the six characters of a literal "\u0000" stay.
    cleaned = b"\\\\".join(part.replace(b"\\u0000", b"\\ufffd") for part in encoded.split(b"\\\\"))
    return msgspec.json.decode(cleaned, type=reported.Finding)


def _conditions(tally: ScanTally) -> Conditions:
    snapshot = tally.scan.snapshot.digest if tally.scan.snapshot else ""
    return Conditions(snapshot, tally.settings_hash, tally.judge, tally.model_versions, tally.files)


def _change(state: State, differs: bool) -> Change:
    if state == State.BRANCH:
        return Change.NEW
    if state in (State.FIXED, State.VANISHED):
        return Change.RETURNED
    return Change.CHANGED if differs else Change.UNCHANGED


def _priority(report: reported.Finding) -> int:
    """The scanner's ranking as one number: test code last, otherwise by severity and then by reachability."""
    from_top = len(SEVERITIES) - 1 - severity_rank(report.severity)
    return 100 * (report.reachability == "test") + 10 * from_top + REACHABILITIES.index(report.reachability)


def _counts(scan: Scan) -> dict[str, int]:
    tests = {change: Q(change=change) for change in Change.values}
    tests |= {severity: Q(severity=severity, present=True) for severity in SEVERITIES}
    tests["reopened"] = Q(reopens=True)
    counts = {name: Count("pk", filter=test) for name, test in tests.items()}
    return scan.occurrences.filter(kind=Kind.ACTIVE).aggregate(**counts)
