"""Runs a whole trial on one machine. Finished steps wait on disk until it ends, so that a killed trial goes on."""

import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from time import monotonic

from msgspec import DecodeError, msgpack
from msgspec.structs import replace

from scanner.judges.protocol import JudgeStopped
from scanner.model.hashing import digest
from scanner.scan.loading import Progress, no_progress
from scanner.scan.parallel import map_in_processes
from scanner.trials.engine import Engine, StepInterrupted
from scanner.trials.sequence import Results, batches, next_round, outcomes_to_retry
from scanner.trials.steps import Batch, Step, StepResult
from scanner.trials.verdicts import Row

SAVE_EVERY_SECONDS = 30.0


def run_trial(
    engine: Engine,
    jobs: int = 1,
    journal: Path | None = None,
    progress: Progress = no_progress,
    on_rows: Callable[[int, Sequence[Row]], None] = lambda arm, rows: None,
) -> tuple[Results, JudgeStopped | None]:
    """`on_rows` is given each batch's arm and rows, which are not kept here."""
    has_model = not all(judge.deterministic for judge in engine.judges.values())
    results = Results(batches(engine.plan, has_model))
    while groups := next_round(engine.plan, results, has_model):
        work = partial(_run_group, engine, results, journal)
        # The first group builds the edited programs, which forked processes then inherit. A budget cannot be forked.
        ended = chain(map(work, groups[:1]), map_in_processes(work, groups[1:], 1 if has_model else jobs))
        for done, (group, own) in enumerate(zip(groups, ended, strict=True), 1):
            progress(str(group[0].__struct_config__.tag), done, len(groups))
            for step, result in zip(group, own, strict=True):
                results.add(step, result)
                if isinstance(step, Batch):
                    on_rows(step.arm, result.rows)
                if result.stopped:
                    return results, JudgeStopped(result.stopped, misconfigured=result.misconfigured)
    if journal:
        shutil.rmtree(journal, ignore_errors=True)
    return results, None


def _run_group(engine: Engine, results: Results, journal: Path | None, steps: list[Step]) -> list[StepResult]:
    return [_run_step(engine, results, journal and journal / digest(repr(step)), step) for step in steps]


def _run_step(engine: Engine, results: Results, saved: Path | None, step: Step) -> StepResult:
    whole = StepResult(finished=False)
    if saved:
        with suppress(OSError, DecodeError):
            whole = replace(msgpack.decode(saved.read_bytes(), type=StepResult), stopped="")
        again = outcomes_to_retry(any(row.outcome == "judged" for row in whole.rows))
        if (rows := tuple(row for row in whole.rows if row.outcome not in again)) != whole.rows:
            whole = replace(whole, rows=rows, finished=False)
    while not whole.finished and not whole.stopped:
        try:
            part = engine.run(step, whole.rows, results.tallies, deadline(SAVE_EVERY_SECONDS), whole.paid)
            whole = _save(saved, whole, part)
        except StepInterrupted as interrupted:
            _save(saved, whole, interrupted.result)
            raise
    return whole


def _save(saved: Path | None, earlier: StepResult, part: StepResult) -> StepResult:
    """In a folder that cannot be written nothing is kept, and the trial merely cannot resume."""
    rows = tuple(sorted(earlier.rows + part.rows, key=lambda row: (row.sample, row.repeat)))
    whole = replace(part, rows=rows, spent=earlier.spent + part.spent, exchanges=())
    if saved and (part.rows or part.paid or part.finished):
        with suppress(OSError):
            saved.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # attributions quote source code
            draft = saved.with_suffix(f".{os.getpid()}")
            draft.write_bytes(msgpack.encode(whole))
            draft.replace(saved)
    return whole


def deadline(seconds: float) -> Callable[[], bool]:
    end = monotonic() + seconds
    return lambda: monotonic() > end
