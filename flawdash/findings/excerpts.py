"""The source that a finding's flow runs through: masked, highlighted, and with each step noted under its line."""

from collections.abc import Sequence

from django.utils.safestring import SafeString
from msgspec import Struct

from flawdash.corpora.snapshots import masked_texts
from flawdash.findings.models import Occurrence
from flawdash.findings.secret_lines import secret_lines
from flawdash.ui.highlight import highlight_lines
from scanner.model.findings import Evidence, Finding
from scanner.secrets import mask_literals

LINES_AROUND = 4
LINES_AROUND_IN_SEVERAL_FILES = 2  # so that the source and the sink still share a screen
MAX_FILES = 12
MAX_LINE_CHARACTERS = 1_000


class Step(Struct, frozen=True):
    number: int
    evidence: Evidence
    label: str  # "Source"; none for a step on the way


class Line(Struct, frozen=True):
    number: int
    html: SafeString
    steps: tuple[Step, ...]
    is_sink: bool
    after_gap: bool


class Excerpt(Struct, frozen=True):
    path: str
    lines: tuple[Line, ...]  # none if the snapshot lacks the file

    @property
    def first_noted(self) -> int | None:
        return next((line.number for line in self.lines if line.steps), None)


def steps_of(report: Finding) -> list[Step]:
    evidence = list(report.evidence)
    if not any((step.path, step.line) == (report.path, report.line) for step in evidence):
        evidence.append(Evidence(report.path, report.line, report.message, "sink", report.code))
    # A flaw with no source, such as a weak hash, has no sink either.
    labels = {"flow": "", "sink": "Sink" if any(step.role == "source" for step in evidence) else "Flaw"}
    return [Step(n, step, labels.get(step.role, step.role.capitalize())) for n, step in enumerate(evidence, 1)]


def paths_of(report: Finding) -> list[str]:
    """In the order of the flow. Of a very long one, the first files and the sink's."""
    paths = list(dict.fromkeys(step.evidence.path for step in steps_of(report)))
    return list(dict.fromkeys([*paths[:MAX_FILES], report.path])) if report.line else []


def excerpts_of(occurrence: Occurrence, paths: Sequence[str], *, whole: bool = False) -> list[Excerpt]:
    report, texts = occurrence.reported, masked_lines(occurrence, paths)
    around = LINES_AROUND if len(paths) == 1 else LINES_AROUND_IN_SEVERAL_FILES
    excerpts = []
    for path in paths:
        html = highlight_lines("\n".join(map(_cut, texts[path])), path) if path in texts else ()
        steps: dict[int, list[Step]] = {}
        for step in steps_of(report):
            if step.evidence.path == path:
                steps.setdefault(step.evidence.line, []).append(step)
        near = {number for line in steps for number in _window(html, line, around)}
        near |= {number + 1 for number in near if number + 2 in near}  # a gap of one line would hide nothing
        numbers = [number for number in range(1, len(html) + 1) if whole or number in near]
        lines = (
            Line(
                number,
                html[number - 1],
                tuple(steps.get(number, ())),
                is_sink=(path, number) == (report.path, report.line),
                after_gap=not whole and number != numbers[0] and number - 1 not in near,
            )
            for number in numbers
        )
        excerpts.append(Excerpt(path, tuple(lines)))
    return excerpts


def masked_lines(occurrence: Occurrence, paths: Sequence[str]) -> dict[str, list[str]]:
    """Of those files that its snapshot has, and that are not empty."""
    texts = masked_texts(occurrence.scan.snapshot, paths)
    lines = {path: text.removesuffix("\n").split("\n") for path, text in texts.items() if text}
    for path, number in secret_lines(occurrence.scan_id, paths):
        if 0 < number <= len(lines.get(path, ())):
            lines[path][number - 1] = mask_literals(lines[path][number - 1])
    return lines


def _window(lines: Sequence[str], line: int, around: int) -> range:
    """The lines around `line`, without blank ones at either end."""
    numbers = range(max(line - around, 1), min(line + around, len(lines)) + 1)
    written = [number for number in numbers if number == line or lines[number - 1].strip()]
    return range(written[0], written[-1] + 1) if written else range(0)


def _cut(line: str) -> str:
    return line if len(line) <= MAX_LINE_CHARACTERS else f"{line[:MAX_LINE_CHARACTERS]} …"
