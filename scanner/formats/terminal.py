"""A scan for people to read: annotated source first, then what was left out, then a summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import wrap

from scanner.model.cwe import name_of
from scanner.model.findings import SEVERITIES, Evidence, Finding
from scanner.model.printable import printable_line
from scanner.model.results import STAGES, ScanResult, Skip
from scanner.scan.gate import Gate
from scanner.scan.repeats import folded

WIDTH = 110
MAX_LISTED = 20
_STYLES = {"critical": "1;35", "high": "1;31", "medium": "1;33", "low": "1;36", "title": "1", "frame": "34"}
_REACH = {"public": "with no guard", "guarded": "behind a guard", "test": "from test code"}


def to_text(result: ScanResult, gate: Gate, colour: bool = False) -> str:
    return "\n".join(_Page(colour).lines(result, gate)) + "\n"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


class _Page:
    def __init__(self, colour: bool) -> None:
        self.colour = colour

    def paint(self, text: str, style: str) -> str:
        safe = printable_line(text)
        return f"\x1b[{_STYLES[style]}m{safe}\x1b[0m" if self.colour else safe

    def lines(self, result: ScanResult, gate: Gate) -> Iterator[str]:
        for finding in (each for each in gate.new if each.fingerprint in gate.worse):
            yield from self.finding(finding, gate.worse[finding.fingerprint])
        for finding, *repeats in folded([each for each in gate.new if each.fingerprint not in gate.worse]):
            yield from self.finding(finding, "", repeats)
        newly_suppressed = set(gate.newly_suppressed)
        yield from self.listing("Contested, for review", [_brief(f, f.dispute) for f in result.contested])
        yield from self.listing("Dismissed in the dashboard", [_brief(f, f.message) for f in gate.dismissed])
        yield from self.listing("Newly suppressed", [_brief(f, f.suppression) for f in gate.newly_suppressed])
        yield from self.listing(
            "Suppressed", [_brief(f, f.suppression) for f in result.suppressed if f not in newly_suppressed]
        )
        yield from self.listing("Malformed suppressions", _malformed(result))
        yield from self.listing("Newly skipped", _skips(_other(gate.newly_skipped, result)))
        others = _other(sorted({*result.skipped, *result.partly_parsed} - set(gate.newly_skipped)), result)
        yield from self.listing("Skipped", _skips(others))
        yield from self.listing("Not read", _cut_short(_unread(result, gate)))
        unjudged = _cut_short([f"{c.path}: {', '.join(c.symbols)}: {c.outcome}: {c.detail}" for c in result.unjudged])
        yield from self.listing("No verdict", unjudged)
        yield from self.summary(result, gate)

    def finding(self, finding: Finding, worse: str, repeats: Sequence[Finding] = ()) -> Iterator[str]:
        steps = list(finding.evidence)
        if not any((step.path, step.line) == (finding.path, finding.line) for step in steps):
            steps.append(Evidence(finding.path, finding.line, "", "sink", finding.code))
        margin = " " * max(len(str(step.line)) for step in steps)
        label = self.paint(f"{finding.severity}[CWE-{finding.cwe}]", finding.severity)
        yield f"{label} {self.paint(finding.message or name_of(finding.cwe), 'title')}"
        place = printable_line(f"{finding.path}:{finding.line} in {finding.symbol}")
        yield f"{self.paint(f'{margin}-->', 'frame')} {place} ({finding.confidence} confidence)"
        shown_path = finding.path
        for (path, line), same_line in groupby(steps, key=lambda step: (step.path, step.line)):
            if path != shown_path:
                shown_path = path
                yield f"{self.paint(f'{margin}:::', 'frame')} {printable_line(path)}"
            yield from self.annotated(list(same_line), f"{line:>{len(margin)}}", finding)
        reach = ""
        if finding.entry_points:
            reach = f"{', '.join(finding.entry_points[:3])}, {_REACH[finding.reachability]}"
        votes = "{} of {} ballots".format(*finding.votes) if finding.votes else ""
        notes = {
            "reached": reach,
            "opinion": str(finding.opinion or finding.dispute),
            "vote": votes,
            "risk": finding.risk,
            "fix": finding.fix,
        }
        for name, text in {"worse": worse, "also at": ", ".join(each.location for each in repeats), **notes}.items():
            lead = f"{margin} = {name}: "
            yield from wrap(
                printable_line(text),
                WIDTH,
                initial_indent=lead,
                subsequent_indent=" " * len(lead),
                break_on_hyphens=False,
            )
        yield ""

    def annotated(self, steps: list[Evidence], number: str, finding: Finding) -> Iterator[str]:
        code = printable_line(steps[0].code.strip().expandtabs(4))
        code = code if len(code) <= WIDTH else code[: WIDTH - 3] + "..."
        yield f"{self.paint(f'{number} |', 'frame')} {code}"
        is_sink = any(step.role == "sink" for step in steps)
        notes = "; ".join(dict.fromkeys(step.note for step in steps if step.note not in ("", finding.message)))
        style = finding.severity if is_sink else "frame"
        mark = f"{('^' if is_sink else '-') * min(len(code), 8)} {notes}".rstrip()
        yield f"{self.paint(' ' * len(number) + ' |', 'frame')} {self.paint(mark, style)}"

    def listing(self, title: str, entries: Sequence[str]) -> Iterator[str]:
        if entries:
            yield self.paint(f"{title}:", "title")
            yield from (f"  {printable_line(entry)}" for entry in entries)
            yield ""

    def summary(self, result: ScanResult, gate: Gate) -> Iterator[str]:
        yield self.paint(summary_line(result, gate), "title")
        stages = ", ".join(f"{stage} {result.seconds.get(stage, 0):.2f}" for stage in STAGES)
        yield printable_line(f"Judge {result.judge}, pipeline {result.pipeline}. Seconds: {stages}.")
        if not result.judge.startswith("builtin"):
            yield printable_line(_spending(result))
        if result.reviewed:
            yield str(result.reviewed)
        if not result.complete:
            yield self.paint(incomplete_line(result), "high")
        if gate.fail_on:
            yield self.paint(gate_line(gate), "title" if gate.passed else "high")


def closing_lines(result: ScanResult, gate: Gate) -> Iterator[str]:
    """For a build's log, when the report itself goes to a file or to another program."""
    for finding in gate.failing:
        how = gate.worse.get(finding.fingerprint)
        label = "Worse" if how else "New" if gate.has_baseline else "Found"
        yield f"{label}: {_brief(finding, how or finding.message)}"
    yield from (f"Newly suppressed: {_brief(finding, finding.suppression)}" for finding in gate.newly_suppressed)
    yield from (f"Malformed suppression: {entry}" for entry in _malformed(result))
    yield from (f"Newly skipped: {skip}" for skip in _skips(_other(gate.newly_skipped, result)))
    yield from (f"Not read: {entry}" for entry in _cut_short(_unread(result, gate)))
    yield summary_line(result, gate)
    if result.reviewed:
        yield str(result.reviewed)
    if not result.complete:
        yield incomplete_line(result)
    if gate.fail_on:
        yield gate_line(gate)


def summary_line(result: ScanResult, gate: Gate) -> str:
    counts = Counter(finding.severity for finding in result.findings)
    by_severity = ", ".join(f"{counts[severity]} {severity}" for severity in reversed(SEVERITIES) if counts[severity])
    parts = [f"{counted(len(result.findings), 'finding')}{f' ({by_severity})' if by_severity else ''}"]
    if gate.has_baseline:
        parts.append(f"{len(gate.new):,} new")
    for word, findings in (("contested", result.contested), ("suppressed", result.suppressed)):
        if findings:
            parts.append(f"{len(findings):,} {word}")
    if result.hidden:
        parts.append(f"{len(result.hidden):,} less certain (see --confidence low)")
    files = f"{counted(len(result.scanned), 'file')} scanned, {len(result.skipped):,} skipped"
    files = f"reported by {result.tool}" if result.tool else files
    unread = f" {counted(len(result.unread), 'source file')} not read, or not whole." if result.unread else ""
    return f"{', '.join(parts)}; {files}.{unread}"


def incomplete_line(result: ScanResult) -> str:
    if result.tool:
        return f"INCOMPLETE: {result.stopped}"
    cause = f" Stopped: {result.stopped}" if result.stopped else ""
    return f"INCOMPLETE: {len(result.unjudged):,} of {counted(result.chunks, 'chunk')} got no verdict.{cause}"


def gate_line(gate: Gate) -> str:
    findings = f"{counted(len(gate.failing), 'new finding')} at {gate.fail_on} or above"
    if gate.failing or gate.passed:
        return f"Gate {'passed' if gate.passed else 'failed'}: {findings}."
    advice = (
        f" Make {counted(len(gate.unread), 'unread file')} readable, or accept with --exclude." if gate.unread else ""
    )
    return f"Gate incomplete: {findings} in what was read.{advice}"


def _unread(result: ScanResult, gate: Gate) -> list[str]:
    """What holds the gate comes first."""
    known = sorted(set(result.unread) - set(gate.unread))
    return [*_skips(gate.unread), *(f"{entry} (as in the baseline)" for entry in _skips(known))]


def _malformed(result: ScanResult) -> list[str]:
    advice = "it suppresses nothing; write `flawdash: ignore[CWE-89] reason`"
    return _cut_short([f"{path}:{line}: {advice}" for path, line in result.malformed_suppressions])


def _other(skips: Sequence[Skip], result: ScanResult) -> list[Skip]:
    unread = {gap.path for gap in result.unread}
    return [skip for skip in skips if skip.path not in unread]


def _cut_short(entries: list[str]) -> list[str]:
    more = len(entries) - MAX_LISTED
    return [*entries[:MAX_LISTED], f"and {more:,} more; --format json lists them all"] if more > 0 else entries


def _spending(result: ScanResult) -> str:
    usage, vote = result.usage, result.vote_usage
    cost = "unknown" if result.cost is None else f"${result.cost:,.4f}"
    line = (
        f"{counted(usage.requests, 'request')}, {usage.tokens_in:,} tokens in, {usage.tokens_out:,} out; cost {cost}."
    )
    if vote.requests and usage.seconds:
        shares = f"{vote.requests / usage.requests:.0%} of requests and {vote.seconds / usage.seconds:.0%} of latency"
        line += f" The vote took {shares}."
    return line + (f" Model: {', '.join(result.models)}." if result.models else "")


def _brief(finding: Finding, remark: str) -> str:
    return f"{finding.location}: {finding.severity} {f'CWE-{finding.cwe}' if finding.cwe else finding.rule}: {remark}"


def _skips(skips: Sequence[Skip]) -> list[str]:
    return [f"{skip.path}: {skip.reason}" for skip in skips]
