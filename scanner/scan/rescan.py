"""Takes up the last scan of the same files, so that a rescan reads, cuts and judges only what an edit can reach."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from scanner.context.anchor import anchors_of
from scanner.context.presentation import Presentation
from scanner.model.errors import INTERNAL_ERROR
from scanner.model.hashing import digest
from scanner.model.ir import Module, Site, UnitId
from scanner.model.results import ChunkResult, Skip
from scanner.program.routes.table import route_table
from scanner.program.rulebook import Rules
from scanner.program.symbols import Program
from scanner.scan.cache import Cache
from scanner.scan.image import Image, RestoredProgram, image_of
from scanner.scan.loading import Loaded, cached_module, content_key, lower_files, partly_parsed
from scanner.scan.touched import touched_units
from scanner.sources.snapshot import SourceFile

# An edit is linked on one core, so past this share of the files it is quicker to start afresh.
MOST_EDITED_SHARE = 0.1
LEAST_EDITED_FILES = 20
# Any other file may be read for what it says about the whole tree, where no link leads to it.
_LINKED_LANGUAGES = frozenset({"python", "javascript", "typescript", "template"})


class Verdicts(Struct, frozen=True, array_like=True, gc=False):
    """Those of one symbol's chunks, and what they rest on besides the symbol's references."""

    results: tuple[ChunkResult, ...]
    shown: tuple[UnitId, ...] = ()  # routes' evidence, and the sinks that other code calls too
    quoted: tuple[UnitId, ...] = ()  # of which single rows are shown


Ledger = dict[str, dict[str, Verdicts | None]]  # by file and symbol, in the order of both; None is still to be judged


class _Record(Struct, frozen=True):
    contents: dict[str, str]
    skipped: tuple[Skip, ...]
    partly_parsed: tuple[Skip, ...]
    image: Image
    ledger: Ledger


def verdicts_of(program: Program, chunks: Sequence[Presentation], results: Sequence[ChunkResult]) -> Verdicts:
    routes = route_table(program)
    reviewed = (unit_id for chunk in chunks for unit_id in chunk.reviewed)  # none, if it could not be cut
    evidence = [each for unit_id in reviewed for each in routes.evidence(unit_id)]
    facts = (unit for chunk in chunks if chunk.header for unit in chunk.header.flow.units)
    shown = {hit.site.unit_id for unit in facts for callee in unit.callees.values() for hit in callee.summary.hits}
    shown.update(each for each in evidence if not isinstance(each, Site))
    quoted = {each.unit_id for each in evidence if isinstance(each, Site)}
    return Verdicts(tuple(results), tuple(sorted(shown)), tuple(sorted(quoted)))


class LastScan:
    def __init__(self, files: Sequence[SourceFile], rules: Rules, cache: Cache, settings: object) -> None:
        self._files = {file.path: file for file in files}
        self._contents = {file.path: content_key(file) for file in files}
        self._rules = rules
        self._cache = cache
        self._key = f"scan:{digest(settings, rules.digest, list(self._files))}"
        self._is_current = False
        self._image: Image | None = None

    def resume(self, jobs: int) -> tuple[Loaded, Ledger] | None:
        """The program as it is now, with the verdicts that still hold. None if all has to be looked at again."""
        record = self._cache.get(self._key, _Record)
        if record is None:
            return None
        edited = [self._files[path] for path, key in self._contents.items() if key != record.contents[path]]
        if len(edited) > max(LEAST_EDITED_FILES, MOST_EDITED_SHARE * len(self._files)):
            return None
        modules, skipped = lower_files(edited, jobs, self._cache)
        if skipped or any(self._is_another_file(record, module) for module in modules):
            return None
        base = RestoredProgram(record.image, lambda path: self._module(record, path), self._rules, self._cache)
        program = base.with_modules(modules)
        try:
            touched = touched_units(program)
        except Exception:  # a scan from the start meets the fault too, and names its file
            return None
        if touched is None:
            return None
        ledger = _without_touched(record.ledger, program, touched)
        self._is_current = not edited and all(all(by_symbol.values()) for by_symbol in ledger.values())
        as_before = (skip for skip in record.partly_parsed if skip.path not in program.edited)
        return Loaded(program, record.skipped, tuple(sorted((*as_before, *partly_parsed(modules))))), ledger

    def take_image(self, program: Program) -> None:
        """Needs no verdict, so it can be done while they are found."""
        if not self._is_current:
            with suppress(Exception):  # the chunks that meet the same fault report it
                self._image = image_of(program, self._cache)
            self._cache.save()

    def keep(self, loaded: Loaded, ledger: Ledger) -> None:
        if self._image and not any(skip.reason.startswith(INTERNAL_ERROR) for skip in loaded.skipped):
            judged = {path: {symbol: _if_judged(kept) for symbol, kept in by.items()} for path, by in ledger.items()}
            record = _Record(self._contents, loaded.skipped, loaded.partly_parsed, self._image, judged)
            self._cache.put(self._key, record)

    def _is_another_file(self, record: _Record, module: Module) -> bool:
        before = cached_module(self._cache, record.contents[module.path])
        return before is None or before.language != module.language or module.language not in _LINKED_LANGUAGES

    def _module(self, record: _Record, path: str) -> Module:
        """As it was at the last scan."""
        module = cached_module(self._cache, record.contents[path])
        if module is None and record.contents[path] == self._contents[path]:  # the cache has lost it since
            (module,), _ = lower_files([self._files[path]], 1, self._cache)
        if module is None:
            raise KeyError(path)
        return module


def _if_judged(kept: Verdicts | None) -> Verdicts | None:
    return kept if kept and all(result.outcome == "judged" for result in kept.results) else None


def _without_touched(ledger: Ledger, program: Program, touched: set[UnitId]) -> Ledger:
    base = program.base or program
    for path in program.edited:
        ledger[path] = {symbol: ledger[path].get(symbol) for symbol in anchors_of(program.modules[path])}
    for each in (base, program):
        for unit_id in filter(each.has, touched):
            if (symbol := each.unit(unit_id).symbol) in ledger[unit_id.path]:
                ledger[unit_id.path][symbol] = None
    for by_symbol in ledger.values():
        for symbol, kept in by_symbol.items():
            if kept and (not touched.isdisjoint(kept.shown) or any(_differs(program, each) for each in kept.quoted)):
                by_symbol[symbol] = None
    return ledger


def _differs(program: Program, unit_id: UnitId) -> bool:
    if program.base is None or unit_id.path not in program.edited:
        return False
    return not program.has(unit_id) or program.unit(unit_id).digest != program.base.unit(unit_id).digest
