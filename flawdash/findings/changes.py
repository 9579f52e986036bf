"""What changed for a finding between the scan that last reported it and a later one."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec.structs import replace

from flawdash.corpora.models import Snapshot
from flawdash.findings.flow_lines import FlowLines
from flawdash.findings.models import LEFT_OUT, SKIPPED, Change, Seen
from scanner.model.findings import Finding
from scanner.model.results import ScanResult, SymbolState
from scanner.scan.matching import Place, place_of
from scanner.scan.worsening import worsening

# A scan of fewer than this share of the files is taken for a scan of one part, not for a mass deletion.
NARROWER_BELOW = 0.5


class Conditions(NamedTuple):
    """What a scan ran on, and with."""

    ref: str
    snapshot: Snapshot | None
    settings_hash: str
    judge: str
    model_versions: Sequence[str]
    files: int
    folder: str  # of its repository
    tool: str

    def same_code(self, other: "Conditions") -> bool:
        return bool(self.snapshot and other.snapshot and self.snapshot.digest == other.snapshot.digest)


class Earlier(NamedTuple):
    finding: Finding
    seen: Seen
    conditions: Conditions
    kind: str
    state: str  # by this report's tool alone


class Difference(NamedTuple):
    """Between two reports of one finding."""

    causes: tuple[str, ...]
    flow_changed: bool
    needs_second_look: bool  # what someone who dismissed it relied on may no longer hold
    worse: str
    another_version: bool  # the code made it another, and not a judge that wavered
    regraded: bool = False  # by an upgrade of the scanner alone
    joins: bool = False  # the earlier report is another tool's
    leads: bool = True  # the finding is to show the later report


class Absence(NamedTuple):
    change: Change | None  # None: this scan cannot tell
    causes: tuple[str, ...] = ()
    why_unchecked: str = ""


class LaterScan:
    def __init__(
        self, result: ScanResult, states: Sequence[SymbolState], conditions: Conditions, prompts: Iterable[str]
    ) -> None:
        self._prompts = frozenset(prompts)
        self._complete = result.complete
        self._conditions = conditions
        self._states = {(state.path, state.symbol): state for state in states}
        self._bodies = {state.body_hash for state in states}
        self._scanned = frozenset(result.scanned)
        self._skipped = {skip.path.rstrip("/"): skip.reason for skip in result.skipped}
        self._unread = {gap.path: gap.reason for gap in result.unread}
        self._flow_lines = FlowLines(conditions.snapshot)
        self._partly_parsed = frozenset(skip.path for skip in result.partly_parsed)

    def seen(self, finding: Finding) -> Seen:
        state = self._states.get(place_of(finding))
        hashes = (state.code_hash, state.context_hash) if state else ("", "")
        return Seen(*hashes, partly_parsed=finding.path in self._partly_parsed)

    def is_gone(self, place: Place) -> bool:
        return place not in self._states and not self._skip_reason(place[0])

    def causes(self, earlier: Earlier, finding: Finding) -> tuple[str, ...]:
        """What differs for `finding`, of code, context, settings and model."""
        then, now, seen = earlier.conditions, self._conditions, self.seen(finding)
        edited = not then.same_code(now)
        settings = then.settings_hash != now.settings_hash
        code = edited and (seen.code_hash != earlier.seen.code_hash or place_of(finding) != place_of(earlier.finding))
        # New code or new settings change a presentation by themselves, so then its hash says nothing more.
        context = not code and not settings and seen.context_hash != earlier.seen.context_hash
        # A scan that was answered from the cache reports no version.
        versions = then.model_versions and now.model_versions and set(then.model_versions) != set(now.model_versions)
        differs = {"code": code, "context": context, "settings": settings, "model": then.judge != now.judge or versions}
        return tuple(cause for cause, holds in differs.items() if holds)

    def difference(self, earlier: Earlier, finding: Finding) -> Difference:
        if earlier.conditions.tool != self._conditions.tool:
            return Difference((), False, False, "", False, joins=True)
        then, was, causes = earlier.conditions, earlier.finding, self.causes(earlier, finding)
        same_code, same_judge = then.same_code(self._conditions), then.judge == self._conditions.judge
        older_scanner = bool(finding.exposures) and not was.exposures
        if same_code and same_judge and older_scanner and then.judge.startswith("builtin"):
            return Difference((), False, False, "", False, regraded=True)
        same_prompts = not then.judge.startswith("builtin") and self.seen(finding) == earlier.seen
        same_prompts &= not finding.origin or _routes(was) == _routes(finding)  # its context reaches one call far
        if same_code or same_prompts:  # any other account of the flow is the judge's, and not the code's
            flow_changed, was = False, replace(finding, severity=was.severity, confidence=was.confidence)
        elif not same_judge:  # judges name different steps of one flow
            flow_changed = finding.sink_hash != was.sink_hash
            was = replace(was, exposures=finding.exposures, sinks=finding.sinks)
        else:
            flow_changed = finding.flow_hash != was.flow_hash
            if flow_changed and older_scanner:
                flow_changed = self._flow_lines.lost(was, then.snapshot)
        worse = worsening(was, finding)
        more_exposed = bool(worse and worsening(replace(was, severity="critical", confidence="high"), finding))
        second_look = more_exposed or (flow_changed and not _only_gained_guards(was, finding))
        other_severity = was.severity != finding.severity and not same_code
        return Difference(causes, flow_changed, second_look, worse, flow_changed or more_exposed or other_severity)

    def absence(self, earlier: Earlier) -> Absence:
        """What it means that this scan does not report a finding."""
        if earlier.finding.origin and not earlier.finding.body_hash:
            return self._absence_without_code(earlier)
        if why := self._why_unchecked(earlier):
            return Absence(None, why_unchecked=why)
        causes = self.causes(earlier, earlier.finding)
        if earlier.finding.prompt_hash in self._prompts:  # the very presentation that it was claimed in
            return Absence(Change.VANISHED, tuple(cause for cause in causes if cause in ("settings", "model")))
        if "code" in causes and self._only_names_or_layout_changed(earlier):
            # A deterministic judge is blind to those, so the fix is elsewhere. A model may have been swayed by them.
            fixed = self._conditions.judge.startswith("builtin") and not {"settings", "model"} & set(causes)
        else:
            edited = not earlier.conditions.same_code(self._conditions)
            fixed = "code" in causes or (edited and causes == ("context",))
            if edited and not fixed and earlier.finding.origin and earlier.finding.evidence[1:]:
                fixed = self._flow_lines.lost(earlier.finding, earlier.conditions.snapshot)
        return Absence(Change.FIXED if fixed else Change.VANISHED, causes)

    def _absence_without_code(self, earlier: Earlier) -> Absence:
        """Of a dependency, or of a file that is not stored, only the tool's word is known."""
        path, origin = earlier.finding.path, earlier.finding.origin
        if not self._complete or path in self._unread or self._skip_reason(path) == "excluded":
            return Absence(None, why_unchecked=self._why_unchecked(earlier))
        in_sight = not (origin and origin.package) and (path in self._scanned or not path)
        if in_sight and earlier.conditions.same_code(self._conditions):
            return Absence(Change.VANISHED, self.causes(earlier, earlier.finding))
        return Absence(Change.FIXED, ("code",))

    def _only_names_or_layout_changed(self, earlier: Earlier) -> bool:
        state = self._states.get(place_of(earlier.finding))
        return state.body_hash == earlier.finding.body_hash if state else earlier.finding.body_hash in self._bodies

    def _why_unchecked(self, earlier: Earlier) -> str:
        finding = earlier.finding
        if not self._complete:
            return "the scan was incomplete"
        if earlier.conditions.folder != self._conditions.folder:  # a file of the same name there is another file
            return f"{LEFT_OUT} {earlier.conditions.folder}{finding.path}"
        for path in dict.fromkeys((finding.path, *(step.path for step in finding.evidence))):
            if reason := self._skip_reason(path):
                return f"{path} {SKIPPED} {reason}"
            if reason := self._unread.get(path, ""):
                return f"{path} was not read whole: {reason}"
            if path not in self._scanned and self._is_narrower(earlier.conditions):
                return f"{LEFT_OUT} {path}"
        if finding.path in self._partly_parsed and not earlier.seen.partly_parsed:
            return f"{finding.path} has a syntax error"
        state = self._states.get(place_of(finding))
        by_a_model = not (finding.rule or finding.origin)
        if state and by_a_model and not state.in_scope and finding.prompt_hash not in self._prompts:
            return "its code was outside the scope that the model was shown"
        return "its code got no verdict" if state and not state.judged else ""

    def _is_narrower(self, then: Conditions) -> bool:
        now = self._conditions
        return now.files < then.files * NARROWER_BELOW or now.settings_hash != then.settings_hash

    def _skip_reason(self, path: str) -> str:
        if path in self._scanned:
            return ""
        around = (path, *map(str, PurePosixPath(path).parents))
        return next((self._skipped[name] for name in around if name in self._skipped), "")


def _routes(finding: Finding) -> object:
    return {(exposure.route, exposure.authentication, exposure.authorization) for exposure in finding.exposures}


def _only_gained_guards(before: Finding, after: Finding) -> bool:
    """For a flow that changed and lost nothing."""

    def but_for_guards(finding: Finding) -> object:
        sources = ["".join(step.code.split()) for step in finding.evidence if step.role == "source"]
        return finding.sink_hash, sources, {exposure.sanitisers for exposure in finding.exposures}

    def guards(finding: Finding) -> object:
        return {(exposure.authentication, exposure.authorization) for exposure in finding.exposures}

    return guards(before) != guards(after) and but_for_guards(before) == but_for_guards(after)
