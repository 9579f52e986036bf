"""An import, from a fitted run to what a scan of ours would end with."""

from msgspec.structs import replace

from scanner.context.workspace import Workspace
from scanner.formats.submission import Submission
from scanner.imports.fitting import FittedRun
from scanner.imports.locating import claims_of, evidence_states, locate, secrets_in
from scanner.model.hashing import digest
from scanner.scan.review import Review
from scanner.sources.snapshot import Snapshot


def submission_from(
    run: FittedRun, workspace: Workspace, snapshot: Snapshot, review: Review | None = None
) -> Submission:
    """An opinion that `review` fails to get is a chunk with no verdict. The tool's report is complete all the same."""
    asking = review and review.of_others(claims_of(run, workspace), secrets_in(run, workspace))
    opinions = asking.run() if asking else []
    result = locate(run, workspace, snapshot, opinions)
    result = replace(result, reviewed=asking and asking.reviewed(opinions))
    return Submission(
        result=result,
        chunks=tuple(opinions),
        states=evidence_states(workspace, result),
        settings_hash=digest(run.version),
    )
