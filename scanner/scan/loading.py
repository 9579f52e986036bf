"""Parses a snapshot into a workspace."""

from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import nullcontext
from typing import NamedTuple

import msgspec

from scanner.context.workspace import Workspace
from scanner.languages import LANGUAGES
from scanner.model.errors import INTERNAL_ERROR, InputError, internal_error
from scanner.model.hashing import digest
from scanner.model.ir import Module
from scanner.model.results import Skip
from scanner.program.routes.index import read_registrations, registering_units
from scanner.program.routes.table import route_table
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program
from scanner.scan.cache import Cache
from scanner.scan.parallel import batches, map_in_processes
from scanner.scan.stopwatch import Stopwatch
from scanner.sources.snapshot import Snapshot, SourceFile

Progress = Callable[[str, int, int], None]  # stage, done, total

NOT_ANALYSED = "not analysed: the built-in judge does not read this language, but a model judge does"
LEAST_BATCH_BYTES = 60_000
LEAST_BATCH_UNITS = 1_000
_decoder = msgspec.msgpack.Decoder(tuple[Module | None, str])


class Loaded(NamedTuple):
    snapshot: Snapshot
    workspace: Workspace
    paths: tuple[str, ...]
    skipped: tuple[Skip, ...]
    partly_parsed: tuple[Skip, ...]


def no_progress(stage: str, done: int, total: int) -> None:
    """For callers that show none."""


def load(
    snapshot: Snapshot,
    rules: Rules,
    jobs: int = 1,
    cache: Cache | None = None,
    progress: Progress = no_progress,
    stopwatch: Stopwatch | None = None,
    *,
    analysed_only: bool = False,
) -> Loaded:
    stopwatch = stopwatch or Stopwatch()
    with stopwatch.timing("parse"):
        unread = {file.path for file in snapshot.files if analysed_only and not _is_analysed(file)}
        modules, skips = lower_files([f for f in snapshot.files if f.path not in unread], jobs, cache, progress)
    progress("preprocess", 0, 0)
    with stopwatch.timing("preprocess"):
        program, faults = prepare_program(modules, rules, jobs, cache)
    skipped = tuple(sorted({*snapshot.skipped, *skips, *faults, *(Skip(path, NOT_ANALYSED) for path in unread)}))
    require_source([path for path in program.modules if not LANGUAGES.is_manifest(path)], skipped)
    return Loaded(
        snapshot, Workspace(program), tuple(program.modules), skipped, partly_parsed(program.modules.values())
    )


def _is_analysed(file: SourceFile) -> bool:
    language = LANGUAGES.of_file(file.path, file.data)
    return language is not None and language.analysed


def load_workspace(
    snapshot: Snapshot, rules: Rules, jobs: int = 1, cache: Cache | None = None
) -> tuple[Workspace, tuple[Skip, ...]]:
    modules, skips = lower_files(snapshot.files, jobs, cache)
    program, faults = prepare_program(modules, rules, jobs, cache)
    return Workspace(program), tuple(sorted({*snapshot.skipped, *skips, *faults}))


def prepare_program(
    modules: Sequence[Module], rules: Rules, jobs: int, cache: Cache | None
) -> tuple[Program, list[Skip]]:
    """Link the files and read their routes. A file on which that fails is left out, so that the rest are scanned."""
    program = Program(modules, rules, cache)
    try:
        link_files(program, jobs, cache)
        with cache.reading() if cache else nullcontext():
            route_table(program)
    except Exception:
        faults = {path: fault for path in program.modules if (fault := _fault_in(program, path))}
        if not faults:
            raise
        program, further = prepare_program([m for m in modules if m.path not in faults], rules, jobs, cache)
        return program, [*map(Skip, faults, faults.values()), *further]
    return program, []


def _fault_in(program: Program, path: str) -> str:
    try:
        program.link_table.link_file(path)
        read_registrations(program, path)
    except Exception as error:
        return internal_error(error)
    return ""


def require_source(modules: Sized, skipped: Sequence[Skip]) -> None:
    if modules:
        return
    if not skipped:
        raise InputError("nothing to scan: there is no source file")
    examples = "; ".join(f"{skip.path}: {skip.reason}" for skip in skipped[:5])
    more = f"; and {len(skipped) - 5} more" if len(skipped) > 5 else ""
    raise InputError(f"nothing to scan: every file was skipped ({examples}{more})")


def lower_files(
    files: Sequence[SourceFile], jobs: int, cache: Cache | None, progress: Progress = no_progress
) -> tuple[list[Module], list[Skip]]:
    keys = {file.path: content_key(file) for file in files}
    encoded: dict[str, bytes] = {}
    if cache:
        with cache.reading():
            encoded = {path: data for path, key in keys.items() if (data := cache.get_encoded(key))}
    missing = [file for file in files if file.path not in encoded]
    groups = batches(missing, lambda file: len(file.data), LEAST_BATCH_BYTES, jobs)

    def lower_group(index: int) -> dict[str, bytes]:
        return {file.path: _encoded(LANGUAGES.lower(file)) for file in groups[index]}

    for lowered in map_in_processes(lower_group, range(len(groups)), jobs):
        encoded |= lowered
        progress("parse", len(encoded), len(files))
    outcomes = {file.path: _decoder.decode(encoded[file.path]) for file in files}
    for file in missing:
        if cache and not outcomes[file.path][1].startswith(INTERNAL_ERROR):
            cache.put_encoded(keys[file.path], encoded[file.path])
    modules = [module for module, _ in outcomes.values() if module]
    return modules, [Skip(path, reason) for path, (module, reason) in outcomes.items() if not module]


def content_key(file: SourceFile) -> str:
    return f"ir:{digest(file.path, file.data)}"


def partly_parsed(modules: Iterable[Module]) -> tuple[Skip, ...]:
    return tuple(Skip(m.path, f"syntax error at line {m.syntax_errors[0]}") for m in modules if m.syntax_errors)


def link_files(program: Program, jobs: int, cache: Cache | None) -> None:
    """Resolve names on every core, through the cache. Without one they are resolved here."""
    if cache is None:
        for path in program.modules:
            program.link_table.link_file(path)
        return
    with cache.reading():
        unlinked = program.link_table.unlinked_paths()
    groups = batches(unlinked, lambda path: len(program.modules[path].units), LEAST_BATCH_UNITS, jobs)
    cache.save()

    def link_group(paths: list[str]) -> None:
        for path in paths:
            program.link_table.link_file(path)
            list(registering_units(program, [path]))
        cache.save()

    list(map_in_processes(link_group, groups, jobs))
    with cache.reading():
        program.link_table.index_callers()  # once, here, and not in each process that is forked later


def _encoded(outcome: Module | Skip) -> bytes:
    return msgspec.msgpack.encode((None, outcome.reason) if isinstance(outcome, Skip) else (outcome, ""))
