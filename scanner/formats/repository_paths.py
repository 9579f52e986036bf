"""GitHub and GitLab resolve a report's paths from the repository's root, and a scan's start at the scanned folder."""

from msgspec.structs import replace

from scanner.model.findings import Finding


def from_root(finding: Finding, folder: str) -> Finding:
    evidence = tuple(replace(step, path=folder + step.path) for step in finding.evidence)
    return replace(finding, path=finding.path and folder + finding.path, evidence=evidence)
