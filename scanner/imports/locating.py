"""Makes findings of a tool's results. Where its file parses, a result is identified exactly as one of ours is."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from scanner.context.workspace import Workspace
from scanner.imports.fitting import FittedRun
from scanner.imports.reports import Place, Result
from scanner.judges.opinions import beside_analysis
from scanner.languages import LANGUAGES
from scanner.model.cwe import family_of, topic_of
from scanner.model.findings import Claim, Evidence, Exposure, Finding, Origin, Step, severity_rank
from scanner.model.hashing import digest
from scanner.model.ir import TOP_LEVEL, Site, UnitId
from scanner.model.results import ChunkResult, ScanResult, SymbolState
from scanner.scan.fingerprint import Hasher
from scanner.scan.options import WHOLE
from scanner.scan.postprocess import located_findings
from scanner.scan.rank import ranked
from scanner.scan.symbol_states import states_of
from scanner.secrets import mask_known, mask_literals, spellings_of
from scanner.sources.snapshot import Snapshot

_LITERAL = re.compile(r"""(["'`])(.+?)\1""")


def claims_of(run: FittedRun, workspace: Workspace) -> list[Claim]:
    """Its unsuppressed results that lie in the code."""
    site_of = _sites(workspace)
    chosen = (min(group, key=_precedence) for group in _flaws(run, workspace, site_of))
    return [_claim(each, site, site_of) for each in chosen if not each.suppression and (site := site_of(each.place))]


def secrets_in(run: FittedRun, workspace: Workspace) -> frozenset[str]:
    """Every value on a line where the tool found a secret."""
    site_of = _sites(workspace)
    sites = (site_of(result.place) for result in run.results if family_of(result.cwe) == "secrets")
    lines = (workspace.program.unit(site.unit_id).text[site.row] for site in sites if site)
    return spellings_of(value for line in lines for value in _values_in(line))


def _flaws(run: FittedRun, workspace: Workspace, site_of: Callable[[Place], Site | None]) -> list[list[Result]]:
    hasher = workspace.program.derived(Hasher)
    alike: dict[object, list[Result]] = {}  # several rules may report one flaw
    for result in map(_without_secret, run.results):
        site = site_of(result.place)
        place = (site.unit_id, hasher.statement_row(site)) if site else result.package or result.place
        alike.setdefault((place, _topic(result)), []).append(result)
    return list(alike.values())


def locate(
    run: FittedRun, workspace: Workspace, snapshot: Snapshot, opinions: Sequence[ChunkResult] = ()
) -> ScanResult:
    site_of = _sites(workspace)
    flaws = _flaws(run, workspace, site_of)
    chosen = [min(group, key=_precedence) for group in flaws]
    claims = [_claim(result, site, site_of) for result in chosen if (site := site_of(result.place))]
    cited = dict(zip(dict.fromkeys(claims), beside_analysis(claims, opinions)[0], strict=True))
    in_code = iter(located_findings(workspace.program, [cited[claim] for claim in claims], honour_suppressions=True))
    findings, twins = [], Counter[str]()
    for result, group in zip(chosen, flaws, strict=True):
        finding = next(in_code) if site_of(result.place) else _without_code(result, group)
        twins[finding.fingerprint] += 1
        if (number := twins[finding.fingerprint]) > 1:
            finding = replace(finding, fingerprint=f"{finding.fingerprint}-{number}")
        origin = Origin(run.tool, _topic(result), _title(result), result.package)
        findings.append(replace(finding, origin=origin, suppression=result.suppression or finding.suppression))
    return ScanResult(
        judge=run.tool,
        pipeline=WHOLE,
        tool=run.tool,
        findings=ranked(finding for finding in findings if not finding.suppression),
        suppressed=ranked(finding for finding in findings if finding.suppression),
        scanned=tuple(file.path for file in snapshot.files),
        skipped=snapshot.skipped,
        unread=run.failed_on,
        stopped=run.failure and f"{run.tool} failed: {run.failure}",
    )


def evidence_states(workspace: Workspace, result: ScanResult) -> tuple[SymbolState, ...]:
    """Nothing says what a tool looked at, so a symbol's context is taken to be what it uses and what uses it."""
    program = workspace.program
    contexts: dict[tuple[str, str], set[str]] = {}
    for path, module in program.modules.items():
        for unit in module.units:
            unit_id = UnitId(path, unit.key)
            near = map(program.unit, (*program.references(unit_id), *program.referrers(unit_id)))
            contexts.setdefault((path, unit.symbol), set()).update(each.digest for each in near)
    return states_of(workspace, contexts, set(), (finding for finding in result.findings if finding.body_hash))


def _sites(workspace: Workspace) -> Callable[[Place], Site | None]:
    """None for a place that is not in the code: a lock file, a skipped file, or a comment between two functions."""

    @cache
    def by_line(path: str) -> dict[int, Site]:
        lines = workspace.program.modules[path].lines if path in workspace.program.modules else {}
        return {line: Site(path, key, row) for key, rows in lines.items() for row, line in enumerate(rows)}

    return lambda place: by_line(place.path).get(place.line)


def _without_secret(result: Result) -> Result:
    """Tools repeat the secret that they found. A dependency's line moves with every upgrade, so it is dropped too."""
    if result.package:
        return replace(result, place=Place(result.place.path))
    if family_of(result.cwe) != "secrets":
        return result
    secrets = spellings_of(_values_in(result.quote))
    steps = tuple(replace(step, note="") for step in result.steps)
    return replace(result, message=mask_literals(mask_known(result.message, secrets)), steps=steps)


def _values_in(line: str) -> list[str]:
    return [line.rpartition("=")[2].rpartition(": ")[2].strip(), *(found[2] for found in _LITERAL.finditer(line))]


def _precedence(result: Result) -> tuple[object, ...]:
    return bool(result.suppression), -severity_rank(result.severity), -len(result.steps), result.rule


def _topic(result: Result) -> str:
    if result.package:
        return f"{result.rule} in {result.package.casefold()}"
    return topic_of(result.cwe) if result.cwe and result.place.line else result.rule or result.message


def _title(result: Result) -> str:
    if result.package:
        return f"{result.rule} in {result.package}"
    is_telling = 0 < len(result.title) <= 100 and result.rule not in result.title
    return "" if result.cwe else result.title if is_telling else result.rule.rpartition(".")[2]


def _claim(result: Result, site: Site, site_of: Callable[[Place], Site | None]) -> Claim:
    passed = {at: place.note for place in result.steps if (at := site_of(place)) and at != site}
    steps = [Step(at, note, "flow" if index else "source") for index, (at, note) in enumerate(passed.items())]
    return Claim(
        site,
        result.cwe,
        result.severity,
        result.message,
        (*steps, Step(site, result.message, "sink")),
        result.rule,
        result.description,
        confidence="high" if steps else "medium",
    )


def _without_code(result: Result, group: Iterable[Result]) -> Finding:
    place, topic = result.place, _topic(result)
    quote = "" if family_of(result.cwe) == "secrets" else "".join(result.quote.split())  # a hash of it could be cracked
    identity = digest(topic) if result.package else digest(topic, place.path, quote)
    return Finding(
        fingerprint=f"v1-{identity}",
        path=place.path,
        line=place.line,
        symbol=result.package or TOP_LEVEL,
        cwe=result.cwe,
        family=family_of(result.cwe),
        severity=result.severity,
        confidence="high" if result.package else "medium",
        message=result.message,
        evidence=tuple(_evidence(group)),
        rule=result.rule,
        risk=result.description,
        reachability="test" if LANGUAGES.is_test_path(place.path) else "unknown",
        exposures=(Exposure(),),
        sink_hash=identity,
        flow_hash=identity,
    )


def _evidence(group: Iterable[Result]) -> Iterator[Evidence]:
    notes = {result.place: result.message for result in group if result.place.path}
    return (Evidence(place.path, place.line, note, "sink") for place, note in notes.items())
