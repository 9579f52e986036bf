"""A faulty check and a flow that passes it are one flaw. The flow is reported, with the check among its steps."""

from collections.abc import Sequence

from msgspec.structs import replace

from scanner.model import ir
from scanner.model.findings import Evidence, Finding
from scanner.model.results import Tallied
from scanner.program.symbols import Program
from scanner.scan.fingerprint import Hasher

_FAULTY_CHECKS = frozenset(
    {"weak-path-check", "partial-path-check", "partial-host-check", "weak-redirect-check", "partial-redirect-check"}
)


def with_passed_checks(
    program: Program, entries: Sequence[tuple[Tallied, str]], findings: Sequence[Finding]
) -> list[Finding]:
    """`findings` are those of `entries`, in the same order."""
    claims = [tallied.claim for tallied, _ in entries]
    shown = [index for index, each in enumerate(findings) if each.confidence != "low" and not each.suppression]
    checks = {(findings[it].family, claims[it].site): it for it in shown if claims[it].rule in _FAULTY_CHECKS}
    families = {family for family, _ in checks}
    merged, passed = list(findings), set()
    for index in shown:
        flow = findings[index]
        if flow.family not in families or not flow.rule.startswith("flow/"):
            continue
        defences = program.derived(Hasher).defences(claims[index])
        sites = {ir.Site(*each.unit_id, node.row) for each in defences for node in ir.walk(each.code)}
        own = sorted(checks[flow.family, site] for site in sites if (flow.family, site) in checks)
        steps = (Evidence(it.path, it.line, it.message, "guard", it.code) for it in map(findings.__getitem__, own))
        merged[index] = replace(flow, evidence=(*flow.evidence[:-1], *steps, *flow.evidence[-1:]))
        passed.update(own)
    return [each for index, each in enumerate(merged) if index not in passed]
