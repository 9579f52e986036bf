"""Storing what a scan's jobs find. The caller holds the transaction."""

from collections.abc import Mapping, Sequence

from django.utils import timezone
from msgspec.structs import asdict, replace

from flawdash.corpora.rules import corpus_rules
from flawdash.findings.memory import Recording
from flawdash.scans.models import Chunk, Report, Scan
from flawdash.site.storable import pack, storable, unpack
from scanner.context.presentation import Presentation
from scanner.formats.submission import hash_settings
from scanner.model.results import STAGES, ChunkResult, ScanResult, SymbolState
from scanner.scan.symbol_states import Showing, showing_of


class StoredResult(ChunkResult, frozen=True, kw_only=True):
    showing: Showing | None = None  # None in a scan that ran on the command line
    tokens: int = 0  # of the presentation
    seconds: float = 0.0  # that the built-in judge took; a model's are in its answers


def chunk_row(
    scan: Scan, position: int, result: ChunkResult, shown: Presentation | None = None, seconds: float = 0.0
) -> Chunk:
    claims = len(result.accepted) + len(result.contested)
    # A model's replies are in the transcripts, once each.
    brief = replace(result, answers=tuple(replace(answer, reply="") for answer in result.answers))
    showing, tokens = (showing_of(shown), shown.tokens) if shown else (None, 0)
    return Chunk(
        scan=scan,
        path=storable(result.path),
        position=position,
        prompt_hash=storable(result.prompt_hash),
        outcome=result.outcome,
        claim_count=claims,
        packed=pack(StoredResult(**asdict(brief), showing=showing, tokens=tokens, seconds=seconds)),
        presentation=storable(shown.text) if shown and claims and scan.judge_run_id is None else "",
    )


def store_chunks(rows: Sequence[Chunk]) -> None:
    """A resumed scan replaces the chunks that got no verdict."""
    Chunk.objects.bulk_create(
        rows,
        batch_size=100,
        update_conflicts=True,
        unique_fields=["scan", "path", "position"],
        update_fields=["prompt_hash", "outcome", "claim_count", "packed", "presentation"],
    )


def stored_results(scan: Scan) -> list[StoredResult]:
    # Sorted here, since databases differ in how they order text.
    chunks = sorted(scan.chunks.defer("presentation"), key=lambda chunk: (chunk.path, chunk.position))
    return [unpack(chunk.packed, StoredResult) for chunk in chunks]


def add_seconds(scan: Scan, seconds: Mapping[str, float]) -> None:
    scan.refresh_from_db(fields=["seconds"])
    scan.seconds = {stage: scan.seconds.get(stage, 0.0) + seconds.get(stage, 0.0) for stage in STAGES}
    scan.save(update_fields=["seconds"])


def settings_hash(scan: Scan) -> str:
    return hash_settings(scan.pipeline, corpus_rules(scan.rules), scan.excludes, scan.spec, scan.scope)


def plan_recording(scan: Scan, result: ScanResult, states: Sequence[SymbolState], settings: str) -> Recording | None:
    """Slow, so it comes before the transaction, and after the chunks are stored. A rehearsal records nothing."""
    return None if scan.rehearsal else Recording(scan, result, states, settings)


def store_result(scan: Scan, result: ScanResult, recording: Recording | None) -> None:
    """End the scan, and bring its corpus's findings up to date."""
    Report.objects.update_or_create(scan=scan, defaults={"packed": pack(result)})
    scan.finished_at, scan.complete, scan.finding_count = timezone.now(), result.complete, len(result.findings)
    scan.unread_count = len(result.unread)
    scan.save(update_fields=["finished_at", "complete", "finding_count", "unread_count"])
    if recording:
        recording.store()
