"""A finding that several tools report. Each is followed apart, and the finding shows the leading one's report."""

from typing import NamedTuple

from flawdash.findings.changes import Conditions, Difference, Earlier
from flawdash.findings.models import ENDED_STATES, OPEN_STATES, Finding, Kind, ScanTally, State, tool_list
from flawdash.scans.models import Scan
from scanner.model import findings as reported
from scanner.model.findings import OWN_TOOL, severity_rank

_REPORTING = (State.NEW, State.UNCHANGED)


class Sighting(NamedTuple):
    scan_id: int | None  # the tool's last to report it
    state: str  # as if no other tool did


def sightings_of(finding: Finding) -> dict[str, Sighting]:
    if not finding.sightings:
        return {finding.tool_names[0]: Sighting(finding.reported_in_id, finding.state)}
    is_open = finding.state in OPEN_STATES
    return {tool: Sighting(at, state if is_open else finding.state) for tool, (at, state) in finding.sightings.items()}


def leader_of(finding: Finding) -> str:
    return next(tool for tool, sighting in sightings_of(finding).items() if sighting.scan_id == finding.reported_in_id)


class Track:
    """What one scan's tool says of findings that other tools may report too."""

    def __init__(self, scan: Scan, conditions: Conditions) -> None:
        self._scan, self._conditions, self.tool = scan, conditions, scan.tool_name
        own = ScanTally.objects.filter(scan__corpus=scan.corpus_id, scan__tool=scan.tool, scan__pk__lt=scan.pk)
        self._previous = own.filter(sets_state=True).select_related("scan__snapshot").order_by("scan_id").last()
        self._alone = tool_list([self.tool])

    def beside_others(
        self, finding: Finding, earlier: Earlier, report: reported.Finding, kind: Kind, difference: Difference
    ) -> Difference:
        """While the leader is still being run, it alone says whether the finding has changed."""
        if finding.tools == self._alone:
            return difference
        difference = difference._replace(leads=self._leads(finding, report, kind))
        previous, is_open = self._previous, finding.state in OPEN_STATES
        if is_open and earlier.state in ENDED_STATES:
            return difference._replace(worse="it is back after its fix")
        if not difference.leads and (finding.reported_in_id or 0) > (previous.scan_id if previous else 0):
            return difference._replace(flow_changed=False, needs_second_look=False, worse="", another_version=False)
        if difference.joins and is_open and self._was_silent_on_other_code(finding):
            worse = f"{self.tool} now reports it too"
            return difference._replace(needs_second_look=True, worse=worse, another_version=True)
        return difference

    def note_report(self, finding: Finding, sets_state: bool) -> None:
        """Before the finding's own state moves."""
        if finding.pk is None:
            finding.tools = self._alone
        elif finding.tools != self._alone:
            self._store(finding, Sighting(self._scan.pk, State.UNCHANGED if sets_state else State.BRANCH))

    def note_silence(self, finding: Finding, state: State) -> State:
        """Gives the finding's own state: one tool's silence closes nothing that another reported."""
        if finding.tools == self._alone:
            return state
        sightings = self._store(finding, sightings_of(finding)[self.tool]._replace(state=state))
        if reporting := [tool for tool, sighting in sightings.items() if sighting.state in _REPORTING]:
            if state == State.FIXED:
                finding.unchecked = f"{self.tool} finds it fixed, and {' and '.join(reporting)} last reported it"
            return State(finding.state)
        return State.VANISHED if any(each.state == State.VANISHED for each in sightings.values()) else State.FIXED

    def _store(self, finding: Finding, sighting: Sighting) -> dict[str, Sighting]:
        sightings = sightings_of(finding) | {self.tool: sighting}
        finding.tools, finding.sightings = tool_list(sightings), {tool: list(it) for tool, it in sightings.items()}
        return sightings

    def _leads(self, finding: Finding, report: reported.Finding, kind: Kind) -> bool:
        """A report that counts goes before one that does not; then ours, which traces the flow; then the graver."""
        leader = leader_of(finding)
        if leader == self.tool:
            return True
        is_merged = finding.state == State.BRANCH and self._conditions.ref == self._scan.corpus.default_ref
        if is_merged or sightings_of(finding)[leader].state not in (*_REPORTING, State.BRANCH):
            return True
        offered = kind == Kind.ACTIVE, self.tool == OWN_TOOL, severity_rank(report.severity)
        return offered > (finding.kind == Kind.ACTIVE, leader == OWN_TOOL, finding.severity_rank)

    def _was_silent_on_other_code(self, finding: Finding) -> bool:
        previous, snapshot = self._previous, self._conditions.snapshot
        if not (previous and previous.scan.snapshot and snapshot):
            return False
        return previous.recorded > finding.opened_at and previous.scan.snapshot.digest != snapshot.digest
