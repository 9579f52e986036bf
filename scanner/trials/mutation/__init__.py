"""The mutation set: variants of labelled Python samples that keep or flip the label by construction.

Mutations work on Python's own syntax tree and use none of the scanner's rules, so no judge has a say in a label.
"""

from collections.abc import Callable, Sequence
from itertools import islice

from msgspec import Struct

from scanner.model.hashing import digest
from scanner.model.ir import Module, UnitId
from scanner.program.symbols import Program
from scanner.sources.snapshot import Snapshot, SourceFile, decode_source
from scanner.trials.mutation import flipping, keeping
from scanner.trials.mutation.draft import Draft, open_draft
from scanner.trials.plan import Mutant, MutationKind, Sample, Settings
from scanner.trials.views import units_of

# Each changes the draft and says whether it could.
_MUTATIONS: dict[MutationKind, Callable[[Draft], bool]] = {
    "rename": keeping.rename,
    "reorder": keeping.reorder,
    "extract": keeping.extract,
    "move": keeping.move,
    "unprotect": flipping.unprotect,
    "protect": flipping.protect,
}
_NEW_LABEL: dict[MutationKind, bool] = {"unprotect": True, "protect": False}


class Mutation(Struct, frozen=True):
    files: dict[str, str]
    modules: tuple[Module, ...]
    units: frozenset[UnitId]  # the sample's, and any helper that took over a part of it


def plan_mutants(
    snapshot: Snapshot, program: Program, samples: Sequence[Sample], settings: Settings
) -> tuple[Mutant, ...]:
    mutants: list[Mutant] = []
    for kind in _MUTATIONS if settings.mutants else ():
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
    if program.modules[sample.path].language != "python":
        return None
    source = next(file.data for file in snapshot.files if file.path == sample.path)
    try:
        draft = open_draft(sample, decode_source(source))
        if draft is None or not _MUTATIONS[kind](draft):
            return None
        files = draft.files()
    except RecursionError:
        return None
    lowered = [program.languages.lower(SourceFile(path, text.encode())) for path, text in files.items()]
    modules = {module.path: module for module in lowered if isinstance(module, Module) and not module.syntax_errors}
    if len(modules) < len(files) or any(path != sample.path and path in program.modules for path in files):
        return None
    units = units_of(modules[sample.path], sample.symbol)
    if draft.helper:
        units |= units_of(modules[draft.helper[0]], draft.helper[1])
    return Mutation(files, tuple(modules.values()), units)
