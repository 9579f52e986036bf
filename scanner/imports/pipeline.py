"""An import, from a fitted run to what a scan of ours would end with."""

from scanner.context.workspace import Workspace
from scanner.formats.submission import Submission
from scanner.imports.fitting import FittedRun
from scanner.imports.locating import evidence_states, locate
from scanner.model.hashing import digest
from scanner.sources.snapshot import Snapshot


def submission_from(run: FittedRun, workspace: Workspace, snapshot: Snapshot) -> Submission:
    result = locate(run, workspace, snapshot)
    return Submission(
        result=result,
        chunks=(),
        states=evidence_states(workspace, result),
        settings_hash=digest(run.version),
    )
