"""De-duplication, and ranking by severity and by reachability from entry points."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from scanner.checks.guards.reachability import Reach
from scanner.languages import LANGUAGES
from scanner.model.findings import REACHABILITIES, Claim, Finding, Reachability, confidence_rank, severity_rank
from scanner.program.routes.route import Route
from scanner.program.symbols import Program


def entry_points(program: Program, claim: Claim) -> list[Route]:
    """The routes that lead to every step of the flow: a shared helper at either end is reached by others too."""
    reach = program.derived(Reach)
    handlers = reach.handlers(claim.site.unit_id)
    for step in claim.steps:
        leading = reach.handlers(step.site.unit_id)
        handlers = handlers & leading or handlers or leading
    return reach.routes(handlers)


def reachability(path: str, routes: Sequence[Route]) -> Reachability:
    if LANGUAGES.is_test_path(path):
        return "test"
    if not routes:
        return "unknown"
    return "guarded" if all(route.guards for route in routes) else "public"


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Test code and what a model disagrees with last; otherwise by severity, confidence and reachability."""
    return tuple(sorted(findings, key=_rank))


def deduplicated(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each line and CWE: the one that ranks highest, with the exposures of them all."""
    alike: dict[tuple[str, int, int], list[Finding]] = {}
    for finding in ranked(findings):
        alike.setdefault((finding.path, finding.line, finding.cwe), []).append(finding)
    return tuple(
        replace(
            flows[0],
            exposures=tuple(sorted({exposure for flow in flows for exposure in flow.exposures})),
            sinks=max(flow.sinks for flow in flows),
        )
        for flows in alike.values()
    )


def without_echoes(findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """A check that sees one function may mark a place on a flow that is reported, and the flow says more."""
    flows = (each for each in findings if each.rule.startswith("flow/") and each.confidence != "low")
    traced = {(step.path, step.line, flow.cwe) for flow in flows for step in flow.evidence}
    return tuple(
        each
        for each in findings
        if each.rule != "unescaped-text"
        or any((step.path, step.line, each.cwe) not in traced for step in each.evidence if step.role == "sink")
    )


def set_back(finding: Finding) -> int:
    return (finding.reachability == "test") + bool(finding.opinion and not finding.opinion.agrees)


def doubt(finding: Finding) -> int:
    """A model's agreement counts as high confidence."""
    is_seconded = finding.opinion and finding.opinion.agrees
    return 0 if is_seconded else confidence_rank("high") - confidence_rank(finding.confidence)


def _rank(finding: Finding) -> tuple[object, ...]:
    return (
        set_back(finding),
        -severity_rank(finding.severity),
        doubt(finding),
        REACHABILITIES.index(finding.reachability),
        finding.path,
        finding.line,
        finding.cwe,
        # Ties are settled by what survives a rename, so that a rescan keeps the same flow.
        not any(step.role == "source" for step in finding.evidence),
        finding.flow_hash,
        len(finding.evidence),
        finding.message,
        finding.prompt_hash,
    )
