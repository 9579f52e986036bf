"""Turns the claims of every chunk into located, fingerprinted, de-duplicated and ranked findings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import starmap

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from scanner.context.conceal import Concealer
from scanner.context.workspace import Workspace
from scanner.judges.opinions import beside_analysis
from scanner.model.cwe import family_of
from scanner.model.findings import MAX_ENTRY_POINTS, Claim, Confidence, Evidence, Finding, Step, confidence_rank
from scanner.model.ir import Site
from scanner.model.results import ChunkResult, Tallied
from scanner.program.memo import Query
from scanner.program.symbols import Program
from scanner.scan.audience import for_its_audience
from scanner.scan.fingerprint import Hasher
from scanner.scan.parallel import work_on_files
from scanner.scan.passed_checks import with_passed_checks
from scanner.scan.rank import deduplicated, entry_points, ranked, reachability, without_echoes
from scanner.scan.repeats import with_repeats
from scanner.secrets import mask_lines, mask_literals

MAX_CODE_CHARACTERS = 500


class Postprocessed(Struct, frozen=True):
    findings: tuple[Finding, ...]
    raw: tuple[Finding, ...]
    contested: tuple[Finding, ...]
    suppressed: tuple[Finding, ...]
    hidden: tuple[Finding, ...]


def postprocess(
    workspace: Workspace,
    results: Sequence[ChunkResult],
    honour_suppressions: bool,
    least: Confidence = "medium",
    claims: Iterable[Claim] = (),
    jobs: int = 1,
) -> Postprocessed:
    """`claims` are the analysis's, where `results` are a model's."""
    accepted, disputed = beside_analysis(claims, results)
    located = located_findings(workspace.program, accepted + disputed, honour_suppressions, jobs)
    found = ranked(without_echoes(with_passed_checks(workspace.program, accepted, located[: len(accepted)])))
    raw = tuple(finding for finding in found if confidence_rank(finding.confidence) >= confidence_rank(least))
    reported = {(finding.path, finding.line, finding.cwe) for finding in raw}
    settled = {(finding.path, finding.line, finding.family) for finding in raw}
    contested = (f for f in located[len(accepted) :] if confidence_rank(f.confidence) >= confidence_rank(least))
    distinct = deduplicated(raw)
    return Postprocessed(
        findings=with_repeats([finding for finding in distinct if not finding.suppression]),
        raw=raw,
        contested=deduplicated(f for f in contested if (f.path, f.line, f.family) not in settled and not f.suppression),
        suppressed=tuple(finding for finding in distinct if finding.suppression),
        hidden=deduplicated(f for f in found if (f.path, f.line, f.cwe) not in reported and not f.suppression),
    )


class _Claimed(Struct, array_like=True):
    """All that is needed, beside the program, to make the findings of one file."""

    entries: list[tuple[Tallied, str]]  # each with its prompt's hash
    secrets: list[Site]  # among the sites that they quote
    honour_suppressions: bool


def located_findings(
    program: Program, entries: Sequence[tuple[Tallied, str]], honour_suppressions: bool, jobs: int = 1
) -> list[Finding]:
    secrets = {tallied.claim.site for tallied, _ in entries if family_of(tallied.claim.cwe) == "secrets"}
    by_path = defaultdict(list)
    for entry in entries:
        by_path[entry[0].claim.site.path].append(entry)
    subjects = {}
    for path, own in by_path.items():
        claims = [tallied.claim for tallied, _ in own]
        quoted = {site for claim in claims for site in (claim.site, *(step.site for step in claim.steps))}
        claimed = _Claimed(own, sorted(secrets & quoted), honour_suppressions)
        subjects[path] = msgspec.json.encode(claimed).decode()
    missing = {path: subject for path, subject in subjects.items() if not program.memo.has(_findings_of.name, subject)}
    list(work_on_files(program, _find, missing, jobs))
    findings = {path: iter(_findings_of(program, subject)) for path, subject in subjects.items()}
    return [next(findings[tallied.claim.site.path]) for tallied, _ in entries]


def unsuppressed(program: Program, claims: Sequence[Claim], honour_suppressions: bool) -> dict[str, list[Claim]]:
    """By file."""
    commented = [claim for claim in claims if program.modules[claim.site.path].suppressions]
    findings = located_findings(program, [(Tallied(claim), "") for claim in commented], honour_suppressions)
    settled = {claim for claim, finding in zip(commented, findings, strict=True) if finding.suppression}
    by_path = defaultdict(list)
    for claim in claims:
        if claim not in settled:
            by_path[claim.site.path].append(claim)
    return by_path


def _find(program: Program, subject: str) -> None:
    _findings_of(program, subject)


def _locate(program: Program, subject: str) -> list[Finding]:
    claimed = msgspec.json.decode(subject, type=_Claimed)
    return list(starmap(_Locator(program, claimed).finding, claimed.entries))


_findings_of = Query("findings", _locate, list[Finding], is_final=True)


class _Locator:
    def __init__(self, program: Program, claimed: _Claimed) -> None:
        self._workspace = workspace = Workspace(program)
        self._hasher, self._concealer = program.derived(Hasher), program.derived(Concealer)
        self._secrets, self._honour_suppressions = set(claimed.secrets), claimed.honour_suppressions
        claims = [tallied.claim for tallied, _ in claimed.entries]
        # Findings that would share a fingerprint are numbered in the order of the file, leads last.
        alike: dict[str, set[tuple[str, int, int]]] = defaultdict(set)
        for claim in claims:
            plain = self._hasher.fingerprint(claim.site, family_of(claim.cwe), 0)
            alike[plain].add((claim.site.path, workspace.line_of(claim.site), claim.cwe))
        likely = {(c.site.path, workspace.line_of(c.site), c.cwe) for c in claims if c.confidence != "low"}
        ordered = (sorted(places, key=lambda place: (place not in likely, place)) for places in alike.values())
        self._ordinals = {place: ordinal for places in ordered for ordinal, place in enumerate(places)}

    def finding(self, tallied: Tallied, prompt_hash: str) -> Finding:
        claim, site = tallied.claim, tallied.claim.site
        line, symbol = self._workspace.line_of(site), self._workspace.symbol_of(site)
        family = family_of(claim.cwe)
        try:
            routes = entry_points(self._workspace.program, claim)
        except Exception:  # the route's own chunk reports the fault, and the finding stands without its routes
            routes = []
        reach = reachability(site.path, routes)
        weighed = for_its_audience(self._workspace.program, claim, routes)
        finding = Finding(
            fingerprint=self._hasher.fingerprint(site, family, self._ordinals[site.path, line, claim.cwe]),
            path=site.path,
            line=line,
            symbol=symbol,
            cwe=claim.cwe,
            family=family,
            severity=weighed.severity,
            confidence=weighed.confidence,
            message=claim.message,
            evidence=tuple(map(self._evidence, claim.steps or (Step(site, claim.message, "sink"),))),
            code=self._code(site),
            rule=claim.rule,
            risk=claim.risk,
            fix=claim.fix,
            reachability=reach,
            entry_points=tuple(dict.fromkeys(route.label for route in routes))[:MAX_ENTRY_POINTS],
            exposures=self._hasher.exposures(claim, routes),
            sinks=claim.sinks,
            body_hash=self._hasher.body_hash(site.path, symbol),
            sink_hash=self._hasher.sink_hash(site),
            flow_hash=self._hasher.flow_hash(claim, routes),
            prompt_hash=prompt_hash,
            votes=tallied.votes,
            dispute=tallied.dispute,
            opinion=tallied.opinion,
        )
        finding = self._concealer.wording(finding, [site, *(step.site for step in claim.steps)])
        reason = self._suppression(site, claim.cwe) if self._honour_suppressions else ""
        return replace(finding, suppression=reason) if reason else finding

    def _evidence(self, step: Step) -> Evidence:
        return Evidence(step.site.path, self._workspace.line_of(step.site), step.note, step.role, self._code(step.site))

    def _code(self, site: Site) -> str:
        line = self._concealer.line(site)
        return (mask_literals(line) if site in self._secrets else line).strip()[:MAX_CODE_CHARACTERS]

    def _suppression(self, site: Site, cwe: int) -> str:
        """A comment counts on the sink's line or, since formatters move sinks, on the first line of its statement."""
        suppressions = self._workspace.program.modules[site.path].suppressions
        if not suppressions:
            return ""
        lines = {
            self._workspace.line_of(site),
            self._workspace.line_of(site._replace(row=self._hasher.statement_row(site))),
        }
        reasons = (s.reason for s in suppressions if s.reason and s.line in lines and (not s.cwes or cwe in s.cwes))
        return mask_lines((next(reasons, ""),))[0]
