"""The chunk that asks for a second opinion on one finding: its sink's symbol, and every unit on the way there."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from scanner.context.layout import Layout, Pipeline
from scanner.context.presentation import Presentation, Question
from scanner.context.workspace import Workspace
from scanner.model.cwe import family_of
from scanner.model.errors import internal_error
from scanner.model.findings import Claim, confidence_rank, severity_rank
from scanner.model.ir import Site

MAX_FLOWS = 3  # to one line, that a question shows


def questions(workspace: Workspace, claims: Iterable[Claim], pipeline: Pipeline, layout: Layout) -> list[Presentation]:
    """One for each line and CWE. A model is shown no secret, so it can have no opinion on one."""
    flows: dict[tuple[Site, int], list[Claim]] = defaultdict(list)
    for claim in claims:
        if family_of(claim.cwe) != "secrets":
            flows[claim.site, claim.cwe].append(claim)
    return [_asking(workspace, sorted(flows[key], key=_weight)[:MAX_FLOWS], pipeline, layout) for key in sorted(flows)]


def _weight(claim: Claim) -> tuple[object, ...]:
    return -confidence_rank(claim.confidence), -severity_rank(claim.severity), claim.message, len(claim.steps)


def _asking(workspace: Workspace, flows: list[Claim], pipeline: Pipeline, layout: Layout) -> Presentation:
    site = flows[0].site
    question = Question(site, flows[0].cwe, tuple(dict.fromkeys(claim.message for claim in flows)))
    try:
        chunk = workspace.around(site, [step.site for claim in flows for step in claim.steps], pipeline, layout)
    except Exception as error:
        fault = internal_error(error)
        return Presentation(site.path, (workspace.symbol_of(site),), (), notes=(fault,), fault=fault)
    return replace(chunk, question=question)
