"""What there is to show about a finding that vanished, wavered between scans or is contested."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from django.urls import reverse

from flawdash.findings.excerpts import masked_lines
from flawdash.findings.models import Change, Finding, Occurrence
from flawdash.judges.transcripts import read_texts
from flawdash.scans.models import Scan
from flawdash.trials.distribution import distribution, of_tallies
from flawdash.trials.evidence import ShownAnswer, excerpt_from, further_repeats
from flawdash.trials.explain.lineup import with_setup
from flawdash.trials.judge_names import JudgeNames
from scanner.model.cwe import family_of
from scanner.model.results import Answer, ChunkResult
from scanner.secrets import mask_text
from scanner.trials.verdicts import CLEAN, Verdict, reduce_verdicts

_SCANS_COUNTED = 50


def finding_evidence(finding: Finding) -> dict[str, Any]:
    last = finding.last_report
    reports = finding.occurrences.filter(scan__ref=last.scan.ref).select_related("scan").order_by("-scan_id")
    # Two tools that differ have not wavered, so the history is that of the last one to change its verdict.
    changed = reports.filter(change__in=(Change.VANISHED, Change.CHANGED, Change.RETURNED)).first() or last
    history = list(reports.filter(scan__tool=changed.scan.tool)[:_SCANS_COUNTED])
    flip = next(((after, before) for after, before in pairwise(history) if _verdict(after) != _verdict(before)), None)
    further = further_repeats(finding.further_trials.all())
    answers = [_in_scan(finding, occurrence) for occurrence in reversed(flip)] if flip else _ballots(finding, last)
    lines = masked_lines(last, [last.reported.path]).get(last.reported.path)
    return {
        "finding": finding,
        "reported": last.reported,
        "distribution": distribution(Counter(map(_verdict, history))),
        "flip": bool(flip),
        "causes": _causes(*flip) if flip else (),
        "answers": answers,
        "further": further,
        "combined": of_tallies(*(more for _, more in further if more)),
        "excerpt": excerpt_from(lines, last.reported.path, last.reported.line) if lines else None,
    }


def _verdict(occurrence: Occurrence) -> Verdict:
    """A disputed finding is one that the judge's final answer left out."""
    reported = occurrence.reported
    return Verdict(reported.cwe, reported.severity) if occurrence.present and not reported.dispute else CLEAN


def _causes(after: Occurrence, before: Occurrence) -> list[str]:
    """Between these two scans. The causes that `after` stores are since the last report, which may be further back."""
    now, then = after.scan.tally, before.scan.tally
    versions = now.model_versions and then.model_versions and set(now.model_versions) != set(then.model_versions)
    since_report = {*after.causes, *(() if before.present else before.causes)}
    same_code = after.scan.snapshot_id is not None and after.scan.snapshot_id == before.scan.snapshot_id
    differs = {
        "code": "code" in since_report and not same_code,
        "context": "context" in since_report and not same_code,
        "settings": now.settings_hash != then.settings_hash,
        "model": now.judge != then.judge or versions,
    }
    return [cause for cause, holds in differs.items() if holds]


def _in_scan(finding: Finding, occurrence: Occurrence) -> ShownAnswer:
    scan, verdict = occurrence.scan, _verdict(occurrence)
    hashes = [chunk.prompt_hash for chunk in _chunks(finding, occurrence) if chunk.answers]
    return ShownAnswer(
        f"{scan}: {scan.tool or with_setup(JudgeNames().of(scan.judge_name, scan.spec), scan.pipeline)}",
        str(verdict),
        occurrence.reported.message if verdict.flagged else "",
        _prompts(scan, hashes),
        tuple(_prompt_url(scan, prompt_hash) for prompt_hash in hashes),
    )


def _ballots(finding: Finding, occurrence: Occurrence) -> list[ShownAnswer]:
    """Two ballots that disagree or, where all agree, the judge's answer beside the static analysis's."""
    scan, reported = occurrence.scan, occurrence.reported
    said: dict[str, ShownAnswer] = {}
    for chunk in _chunks(finding, occurrence):
        for number, answer in enumerate(chunk.answers, 1):
            if answer.outcome == "judged":
                verdict, reason = _read(answer, finding)
                title = f"{scan}: {scan.judge_name}" + (f", ballot {number}" if len(chunk.answers) > 1 else "")
                links = (_prompt_url(scan, chunk.prompt_hash),)
                prompt = read_texts(scan.corpus_id, [answer.prompt_hash]).get(answer.prompt_hash, "")
                said.setdefault(verdict, ShownAnswer(title, verdict, reason, prompt, links))
    if len(said) == 1 and reported.dispute and str(CLEAN) in said:
        said[""] = ShownAnswer("The static analysis", str(Verdict(reported.cwe, reported.severity)), reported.message)
    return list(said.values())[:2]


def _read(answer: Answer, finding: Finding) -> tuple[str, str]:
    reasons = {Verdict(c.cwe, c.severity): c.message for c in answer.claims if family_of(c.cwe) == finding.family}
    verdict = reduce_verdicts(reasons)
    return str(verdict), mask_text(reasons.get(verdict, ""))


def _chunks(finding: Finding, occurrence: Occurrence) -> list[ChunkResult]:
    """The chunk that the finding was claimed in if the scan has it, and otherwise those that review its symbol."""
    chunks = occurrence.scan.chunks.order_by("position")
    if claimed_in := chunks.filter(prompt_hash=occurrence.reported.prompt_hash).first():
        return [claimed_in.result()]
    return [
        result for chunk in chunks.filter(path=finding.path) if finding.symbol in (result := chunk.result()).symbols
    ]


def _prompts(scan: Scan, presentations: Sequence[str]) -> str:
    """As they were sent to a model. The built-in judge's are not stored."""
    if scan.judge_run is None:
        return ""
    sent = dict(
        scan.judge_run.exchanges.filter(presentation__in=presentations).values_list("presentation", "prompt_hash")
    )
    texts = read_texts(scan.corpus_id, list(sent.values()))
    return "\n\n".join(texts.get(sent.get(presentation, ""), "") for presentation in presentations).strip()


def _prompt_url(scan: Scan, prompt_hash: str) -> str:
    return reverse("scans:prompt", args=[scan.pk, prompt_hash])
