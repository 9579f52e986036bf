"""What a scan saw of each symbol, by which a later scan tells a fixed finding from one that merely vanished."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.model.hashing import digest
from scanner.model.results import ChunkResult, SymbolState
from scanner.scan.fingerprint import Hasher


class Showing(Struct, frozen=True, array_like=True):
    """All that the states need of a chunk. Whoever has cut it can keep this, so that it is not cut again."""

    prompt_hash: str
    text_hash: str
    places: tuple[tuple[str, str], ...]  # path and symbol


def showing_of(chunk: Presentation) -> Showing:
    places = {(section.path, run.unit.symbol) for section in chunk.sections for run in section.runs}
    return Showing(chunk.digest, digest(chunk.text), tuple(sorted(places)))


def symbol_states(
    workspace: Workspace, showings: Iterable[Showing], results: Sequence[ChunkResult]
) -> tuple[SymbolState, ...]:
    """A finding may come from any chunk that shows its sink, so every such chunk is part of a symbol's context."""
    answered = {result.prompt_hash for result in results if result.outcome == "judged"}
    contexts: dict[tuple[str, str], set[str]] = defaultdict(set)
    unjudged: set[tuple[str, str]] = set()
    for showing in showings:
        for place in showing.places:
            contexts[place].add(showing.text_hash)
        if showing.prompt_hash not in answered:
            unjudged.update(showing.places)
    states = []
    for path, module in workspace.program.modules.items():
        hasher = Hasher(workspace.program)
        code: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for unit in module.units:
            code[unit.symbol] += [unit.text] if unit.kind != "import" else []
        for symbol, texts in code.items():
            context = digest(sorted(contexts[path, symbol]))
            judged = (path, symbol) not in unjudged
            states.append(SymbolState(path, symbol, hasher.body_hash(path, symbol), digest(texts), context, judged))
    return tuple(states)
