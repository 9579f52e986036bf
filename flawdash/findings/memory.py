"""Records a finished scan: matches its findings with the known ones, and moves their states."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import Count, Max, Q
from django.utils import timezone

from flawdash.corpora.models import Corpus
from flawdash.findings import ranking, timeline, variants
from flawdash.findings.changes import Difference, LaterScan
from flawdash.findings.last_reports import conditions_of, last_reports
from flawdash.findings.models import (
    COUNTS_AS_NEW,
    ENDED_STATES,
    OPEN_STATES,
    PATH_START,
    Action,
    Change,
    Decision,
    Finding,
    Kind,
    Occurrence,
    ScanTally,
    State,
    TriageEvent,
)
from flawdash.findings.news import is_new_verdict, news_of, why_reopened
from flawdash.findings.sample_pins import SamplePins
from flawdash.findings.sightings import Track, leader_of
from flawdash.findings.signals import scan_recorded
from flawdash.findings.writes import Writes
from flawdash.scans.models import Scan
from flawdash.site.limits import PATH_CHARACTERS
from scanner.model import findings as reported
from scanner.model.cwe import title_of
from scanner.model.findings import SEVERITIES, severity_rank
from scanner.model.results import ScanResult, SymbolState
from scanner.scan.matching import match, match_across_tools

_Outcome = tuple[Occurrence | None, TriageEvent | None]

_COPIED = ("fingerprint", "path", "line", "symbol", "cwe", "family", "confidence", "message")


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
        if tally.sets_state:
            plan.pins.retire_taken()
        if stored and not added and not self._result.complete:
            return tally
        for name, count in _counts(self._scan).items():
            setattr(tally, name, count)
        tally.recorded = timezone.now()
        tally.save()
        if tally.sets_state:
            timeline.update(Finding.objects.filter(corpus_id=self._scan.corpus_id), tally.recorded, self._scan)
        scan_recorded.send(sender=ScanTally, scan=self._scan, tally=tally)
        return tally


class _Plan:
    def __init__(self, scan: Scan, result: ScanResult, states: Sequence[SymbolState], settings_hash: str) -> None:
        self._scan, self._history = scan, _history(scan)
        self.tally = tally = ScanTally.objects.filter(scan=scan).first() or ScanTally(scan=scan)
        by_its_tool = ScanTally.objects.filter(scan__corpus=scan.corpus_id, scan__tool=scan.tool)
        overtaken = by_its_tool.filter(scan__pk__gt=scan.pk, sets_state=True)
        self._on_default_ref = Corpus.objects.filter(pk=scan.corpus_id, default_ref=scan.ref).exists()
        self._sets_state = tally.sets_state = self._on_default_ref and not overtaken.exists()
        tally.complete, tally.files, tally.settings_hash = result.complete, len(result.scanned), settings_hash
        tally.judge, tally.pipeline, tally.model_versions = result.judge, result.pipeline, list(result.models)
        tally.folder = result.folder
        self._conditions = conditions_of(tally)
        self._track = Track(scan, self._conditions)
        self._later = LaterScan(result, states, self._conditions, scan.chunks.values_list("prompt_hash", flat=True))
        self.writes, self.pins = Writes(scan), SamplePins(scan.corpus)
        self._repeated = {report.repeats for report in result.findings}
        self._steps: dict[int, Callable[[Finding], _Outcome]] = {}
        rows = Finding.objects.filter(corpus_id=scan.corpus_id).exclude(state=State.MERGED)
        known = list(rows.select_related("latest").order_by("pk"))
        self._earlier = last_reports(known, scan.tool_name)
        self._variants: dict[int, list[Finding]] = {}  # by their finding, the newest first
        for variant in reversed(known):
            if variant.variant_of_id:
                self._variants.setdefault(variant.variant_of_id, []).append(variant)
        self._copied: set[int] = set()  # findings whose decisions the plan for another one rests on
        self._seen = {finding.pk: (finding.version, finding.state) for finding in known}
        self._match([finding for finding in known if not finding.variant_of_id], _reports(result))
        for finding in known:
            self._take_step(finding)

    def catch_up(self, versions: Mapping[int, int]) -> bool:
        """Go over the findings that people have changed since. False if the matching itself is out of date."""
        if _history(self._scan) != self._history or not self.pins.are_current():
            return False
        changed = [pk for pk, (version, _) in self._seen.items() if versions[pk] != version]
        for finding in Finding.objects.in_bulk(changed).values():
            if finding.state != self._seen[finding.pk][1] or finding.pk in self._copied:
                return False
            self._take_step(finding)
        return True

    def _match(self, known: Sequence[Finding], reports: Sequence[tuple[reported.Finding, Kind]]) -> None:
        """Each report is sought among its own tool's findings, and then among those that only others have."""
        own = [finding for finding in known if self._earlier[finding.pk].conditions.tool == self._track.tool]
        before, after = [self._earlier[finding.pk].finding for finding in own], [report for report, _ in reports]
        closed = {index for index, finding in enumerate(own) if self._earlier[finding.pk].state not in OPEN_STATES}
        pairs = match(before, after, is_gone=self._later.is_gone, closed=closed)
        paired = {index: own[earlier] for index, earlier in pairs.items()}
        others = [f for f in known if self._track.tool not in f.tool_names and f.state not in ENDED_STATES]
        others.sort(key=lambda finding: finding.state == State.BRANCH)
        left = [index for index in range(len(after)) if index not in pairs]
        theirs = [self._earlier[finding.pk].finding for finding in others]
        shared = match_across_tools(theirs, [after[index] for index in left], self._later.is_gone)
        paired |= {left[index]: others[earlier] for index, earlier in shared.items()}
        for index, (report, kind) in enumerate(reports):
            if index in paired:
                self._pair(paired[index], report, kind)
            else:
                self._add(report, kind)
        for index in set(range(len(own))) - closed - set(pairs.values()):
            self._steps[own[index].pk] = self._miss
        for recorded in self._scan.occurrences.values_list("finding_id", flat=True):  # before the scan was resumed
            self._steps.pop(recorded, None)

    def _take_step(self, finding: Finding) -> None:
        if step := self._steps.get(finding.pk):
            before = self.writes.values_of(finding)
            self.writes.change(finding, before, *step(finding))

    def _add(self, report: reported.Finding, kind: Kind) -> None:
        finding = Finding(corpus_id=self._scan.corpus_id, state=State.NEW if self._sets_state else State.BRANCH)
        event = self.pins.decide(finding, report)
        finding.unstable = self._sets_state and _is_disputed(report, kind) and not finding.pinned
        if finding.dismissed and self._sets_state:
            finding.state = State.UNCHANGED
        occurrence = self._occur(finding, report, kind, change=Change.UNCHANGED if finding.dismissed else Change.NEW)
        self._track.note_report(finding, self._sets_state)
        self._adopt(finding, occurrence)
        self.writes.add(finding, occurrence, event)

    def _pair(self, finding: Finding, report: reported.Finding, kind: Kind) -> None:
        """Choose the row that the report belongs to: the finding's own, or a variant's."""
        difference = self._difference(finding, report, kind)
        own = self._sets_state or (finding.state == State.BRANCH and self._is_own(finding))
        forks = not own and not self._on_default_ref
        if not (difference.another_version and (forks or self._sets_state)):
            self._steps[finding.pk] = partial(self._follow, report=report, kind=kind, difference=difference, own=own)
            return
        others = sorted(self._variants.get(finding.pk, ()), key=self._is_own, reverse=True)
        alike = [variant for variant in others if self._is_alike(variant, report)]
        self._copied.update(row.pk for row in (finding, *others))
        if self._sets_state:
            self._steps[finding.pk] = partial(self._merge, report=report, kind=kind, difference=difference, alike=alike)
            self._steps.update({variant.pk: variants.retire for variant in alike})
            return
        vary = partial(self._vary, finding=finding, report=report, kind=kind, difference=difference)
        if variant := next(iter(alike or filter(self._is_own, others)), None):
            self._steps[variant.pk] = vary
        else:
            variant = variants.fork(finding)
            self.writes.add(variant, vary(variant)[0])

    def _difference(self, finding: Finding, report: reported.Finding, kind: Kind) -> Difference:
        earlier = self._earlier[finding.pk]
        return self._track.beside_others(finding, earlier, report, kind, self._later.difference(earlier, report))

    def _is_alike(self, variant: Finding, report: reported.Finding) -> bool:
        """Two tools' reports are known to be of one version only if they are of the same code."""
        earlier = self._earlier[variant.pk]
        difference = self._later.difference(earlier, report)
        return earlier.conditions.same_code(self._conditions) if difference.joins else not difference.another_version

    def _is_own(self, finding: Finding) -> bool:
        return self._earlier[finding.pk].conditions.ref == self._scan.ref

    def _vary(
        self, variant: Finding, finding: Finding, report: reported.Finding, kind: Kind, difference: Difference
    ) -> tuple[Occurrence, TriageEvent | None]:
        """The variant's decision follows its own last report. What is new about it, the finding tells."""
        since = self._difference(variant, report, kind) if variant.pk else difference
        occurrence, event = self._follow(variant, report, kind, since, own=not variant.pk or self._is_own(variant))
        for name, value in news_of(finding, self._earlier[finding.pk], report, kind, difference).items():
            setattr(occurrence, name, value)
        return occurrence, event

    def _merge(
        self, finding: Finding, report: reported.Finding, kind: Kind, difference: Difference, alike: Sequence[Finding]
    ) -> _Outcome:
        for variant in alike:
            if event := variants.take_over(finding, variant, self._earlier[variant.pk].conditions.ref):
                return self._follow(finding, report, kind, difference._replace(needs_second_look=False), True)[0], event
        return self._follow(finding, report, kind, difference, own=True)

    def _follow(
        self, finding: Finding, report: reported.Finding, kind: Kind, difference: Difference, own: bool
    ) -> tuple[Occurrence, TriageEvent | None]:
        """Only a scan that `own`s the finding changes it."""
        why = why_reopened(finding, report, difference)
        earlier = self._earlier[finding.pk or finding.variant_of_id or 0]
        news = news_of(finding, earlier, report, kind, difference)
        occurrence = self._occur(finding, report, kind, reopens=bool(why), **news)
        if not own:
            return occurrence, None
        causes, flow_changed = occurrence.causes, difference.flow_changed
        new_verdict = is_new_verdict(earlier, report, kind, difference)
        event = ranking.lapse_override(finding, report, difference.worse)
        if why:
            event = _reopen(finding, f"{why}, and took back its lowered severity" if event else why)
        elif difference.another_version or new_verdict:
            finding.version += 1  # whoever is deciding on the old report should see the new one first
        if difference.regraded or (difference.joins and difference.leads):
            finding.decided_rank = max(finding.decided_rank, severity_rank(report.severity))
        if flow_changed:
            finding.unstable, finding.flagged_repeats, finding.repeats, finding.stability_url = False, None, None, ""
        self._track.note_report(finding, self._sets_state)
        if self._sets_state:
            arrived = finding.state in (*ENDED_STATES, State.BRANCH)
            if arrived and not event:
                event = self.pins.decide(finding, report)
            known = _is_disputed(earlier.finding, earlier.kind) and not (arrived or flow_changed)
            contested = _is_disputed(report, kind) and not known
            wavered = new_verdict and not causes and not {Kind.SUPPRESSED, Kind.LEAD} & {kind, earlier.kind}
            finding.unstable = (finding.unstable or contested or wavered) and not finding.pinned
            still_new = finding.state == State.NEW and (difference.joins or not difference.leads)
            finding.state = State.NEW if arrived or occurrence.worse or still_new else State.UNCHANGED
        finding.unchecked = ""
        if difference.leads or finding.pk is None:
            self._adopt(finding, occurrence)
        return occurrence, event

    def _miss(self, finding: Finding) -> _Outcome:
        earlier = self._earlier[finding.pk]
        change, causes, why_unchecked = self._later.absence(earlier)
        occurrence = None
        if change is not None and not (change == Change.VANISHED and earlier.state == State.VANISHED):
            occurrence = self._occur(
                finding, earlier.finding, Kind(earlier.kind), change=change, causes=causes, present=False
            )
        if not self._sets_state:
            return occurrence, None
        if leader_of(finding) == self._track.tool:
            finding.unchecked = why_unchecked
        if change == Change.FIXED:
            finding.state = self._track.note_silence(finding, State.FIXED)
            finding.unstable &= finding.state != State.FIXED
        elif change == Change.VANISHED and earlier.state != State.VANISHED:
            finding.state, finding.unstable = self._track.note_silence(finding, State.VANISHED), not finding.pinned
        return occurrence, None

    def _occur(self, finding: Finding, report: reported.Finding, kind: Kind, **fields: Any) -> Occurrence:
        occurrence = Occurrence(scan_id=self._scan.pk, finding_id=finding.pk, kind=kind, **fields)
        occurrence.severity, occurrence.confidence = report.severity, report.confidence
        occurrence.data = msgspec.to_builtins(report)
        occurrence.seen = msgspec.to_builtins(self._later.seen(report))
        # No longer path is stored as a file, and PostgreSQL could not index it.
        occurrence.secret_path = report.path[:PATH_CHARACTERS] if report.family == "secrets" else ""
        occurrence.reported = report
        return occurrence

    def _adopt(self, finding: Finding, occurrence: Occurrence) -> None:
        report = occurrence.reported
        for name in _COPIED:
            setattr(finding, name, getattr(report, name))
        finding.severity, finding.severity_rank = finding.override or report.severity, severity_rank(report.severity)
        finding.priority = ranking.priority(report, finding.severity)
        finding.words = " ".join((report.path, report.symbol, title_of(report), report.message)).casefold()
        finding.path_start, finding.reported_in_id = report.path[:PATH_START], self._scan.pk
        finding.kind = occurrence.kind
        finding.warning = report.fingerprint if report.fingerprint in self._repeated else report.repeats


def _is_disputed(report: reported.Finding, kind: str) -> bool:
    """A finding of the analysis stays active when a model denies it, but a person should settle the matter."""
    return kind == Kind.CONTESTED or (kind == Kind.ACTIVE and bool(report.dispute) and not report.origin)


def _reopen(finding: Finding, why: str) -> TriageEvent:
    finding.decision, finding.reason, finding.accepted_until, finding.pinned = Decision.OPEN, "", None, False
    finding.decided_by_id = finding.decided_at = None
    finding.version += 1
    summary = f"reopened it, because {why}"
    return TriageEvent(finding=finding, action=Action.REOPENED, summary=summary, version=finding.version)


def _history(scan: Scan) -> object:
    """Changes when a scan of the corpus is recorded, or its default ref is changed."""
    tallies = Count("scans__tally"), Max("scans__tally__recorded")
    return Corpus.objects.filter(pk=scan.corpus_id).aggregate(Max("default_ref"), *tallies)


def _reports(result: ScanResult) -> list[tuple[reported.Finding, Kind]]:
    """The same whatever `--confidence` the scan was sent with."""
    found = (*result.findings, *result.hidden)
    groups = {
        Kind.ACTIVE: [report for report in found if report.confidence != "low"],
        Kind.LEAD: [report for report in found if report.confidence == "low"],
        Kind.CONTESTED: result.contested,
        Kind.SUPPRESSED: result.suppressed,
    }
    return [(_storable(report), kind) for kind, reports in groups.items() for report in reports]


def _storable(report: reported.Finding) -> reported.Finding:
    """PostgreSQL cannot store a NUL, which a model's reply or a string in the code may hold."""
    encoded = msgspec.json.encode(report)
    if b"\\u0000" not in encoded:
        return report
    # Escaped backslashes are set aside first, so that the six characters of a literal "\u0000" stay.
    cleaned = b"\\\\".join(part.replace(b"\\u0000", b"\\ufffd") for part in encoded.split(b"\\\\"))
    return msgspec.json.decode(cleaned, type=reported.Finding)


def _counts(scan: Scan) -> dict[str, int]:
    tests = {change: Q(change=change) for change in Change.values}
    tests |= {severity: Q(severity=severity, present=True) for severity in SEVERITIES}
    tests |= {"new": COUNTS_AS_NEW, "reopened": Q(reopens=True)}
    counts = {name: Count("pk", filter=test) for name, test in tests.items()}
    leads = scan.occurrences.filter(kind=Kind.LEAD, present=True).count()
    return scan.occurrences.filter(kind=Kind.ACTIVE).aggregate(**counts) | {"leads": leads}
