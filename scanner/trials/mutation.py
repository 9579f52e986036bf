"""The mutation set: variants of labelled samples that keep or flip the label by construction."""

from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from scanner.model.hashing import digest
from scanner.model.ir import Module, UnitId
from scanner.program.edits import MutationKind, Original, edits_of
from scanner.program.symbols import Program
from scanner.sources.snapshot import Snapshot, SourceFile, decode_source
from scanner.trials.plan import MUTATION_KINDS, WHOLE_FILE, Mutant, Sample, Settings
from scanner.trials.views import units_of

_NEW_LABEL: dict[MutationKind, bool] = {"unprotect": True, "protect": False}


class Mutation(Struct, frozen=True):
    files: dict[str, str]
    modules: tuple[Module, ...]
    units: frozenset[UnitId]  # the sample's, and any helper that took over a part of it


def plan_mutants(
    snapshot: Snapshot, program: Program, samples: Sequence[Sample], settings: Settings
) -> tuple[Mutant, ...]:
    mutants: list[Mutant] = []
    for kind in MUTATION_KINDS if settings.mutants else ():
        order = sorted(enumerate(samples), key=lambda item: digest(settings.seed, kind, item[1].key))
        possible = (
            Mutant(index, kind, _NEW_LABEL.get(kind, sample.flawed))
            for index, sample in order
            if sample.flawed is not None and sample.flawed != _NEW_LABEL.get(kind)
            if mutate(snapshot, program, sample, kind)
        )
        mutants += islice(possible, settings.mutants)
    return tuple(mutants)


def mutate(snapshot: Snapshot, program: Program, sample: Sample, kind: MutationKind) -> Mutation | None:
    """None where this kind of mutant cannot be made with a label that is sure."""
    edits = edits_of(program.language(sample.path))
    source = decode_source(next(file.data for file in snapshot.files if file.path == sample.path))
    symbol = None if sample.symbol == WHOLE_FILE else sample.symbol
    original = Original(sample.path, source, symbol, sample.line, sample.family, sample.cwes)
    mutated = edits.mutate(original, kind) if edits else None
    if mutated is None:
        return None
    files, helper = mutated
    lowered = [program.languages.lower(SourceFile(path, text.encode())) for path, text in files.items()]
    modules = {module.path: module for module in lowered if isinstance(module, Module) and not module.syntax_errors}
    if len(modules) < len(files) or any(path != sample.path and path in program.modules for path in files):
        return None
    units = units_of(modules[sample.path], sample.symbol)
    if helper:
        units |= units_of(modules[helper[0]], helper[1])
    return Mutation(files, tuple(modules.values()), units)
