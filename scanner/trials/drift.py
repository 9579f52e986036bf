"""Seeded edits that leave every symbol as it was.

An edit is spliced into the lowered module, since units hold no line numbers. A property test holds that this
equals making it in the source.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from random import Random

from msgspec import Struct
from msgspec.structs import replace

from scanner.model.ir import Module, Unit
from scanner.program.edits import Edits, edits_of
from scanner.program.symbols import Program
from scanner.sources.snapshot import Snapshot, decode_source
from scanner.trials import snippets
from scanner.trials.conditions import draw
from scanner.trials.snippets import COMMENT_LENGTHS, Snippet

MOST_IMPORTS = 3
MOST_NEIGHBOURS = 3


class Insertion(Struct, frozen=True):
    line: int  # the snippet goes above this line of the original
    snippet: Snippet


class Gaps(Struct, frozen=True):
    """The lines of a file above which each kind of snippet may go."""

    comments: tuple[int, ...]
    imports: tuple[int, ...] = ()
    neighbours: tuple[int, ...] = ()


class Drift:
    """A repeat's code comes from one of a few variants, and its comment is drawn afresh."""

    def __init__(self, snapshot: Snapshot, program: Program, seed: int, variants: int) -> None:
        self._sources = {file.path: file.data for file in snapshot.files}
        self._modules = program.modules
        self._language = program.language
        self.seed = seed
        self.variants = variants
        self._suffix = snippets.unused_suffix(program.modules.values())
        self._gaps: dict[str, Gaps] = {}
        self._code: dict[tuple[str, int], tuple[Insertion, ...]] = {}

    def placement(self, path: str, repeat: int) -> tuple[int, int, int]:
        """The variant, and the comment's line and length. Two repeats with the same placement have the same edit."""
        gaps = self._gaps_of(path).comments
        gap, length = draw((self.seed, path, repeat), len(gaps), len(COMMENT_LENGTHS))
        return repeat % self.variants, gaps[gap], COMMENT_LENGTHS[length]

    def edit(self, path: str, repeat: int) -> list[Insertion]:
        variant, line, length = self.placement(path, repeat)
        if (path, variant) not in self._code:
            self._code[path, variant] = self._draw_code(path, variant)
        remark = Insertion(line, snippets.comment(self._language(path), length))
        return sorted([*self._code[path, variant], remark], key=lambda insertion: insertion.line)

    def module(self, path: str, repeat: int) -> Module:
        return splice(self._modules[path], self.edit(path, repeat))

    def modules(self, repeat: int) -> list[Module]:
        """Every file edited, in a shuffled order."""
        paths = sorted(self._modules)
        Random(f"{self.seed} {repeat}").shuffle(paths)
        return [self.module(path, repeat) for path in paths]

    def _gaps_of(self, path: str) -> Gaps:
        if path not in self._gaps:
            source = decode_source(self._sources[path]).split("\n")
            self._gaps[path] = find_gaps(self._modules[path], edits_of(self._language(path)), source)
        return self._gaps[path]

    def _draw_code(self, path: str, variant: int) -> tuple[Insertion, ...]:
        gaps, language = self._gaps_of(path), self._language(path)
        random = Random(f"{self.seed} {path} {variant}")
        edits, drawn = edits_of(language), []
        if edits and gaps.imports:
            chosen = random.sample(snippets.imports(language, edits, self._suffix), random.randint(0, MOST_IMPORTS))
            drawn += [Insertion(random.choice(gaps.imports), snippet) for snippet in chosen]
        if edits and gaps.neighbours:
            chosen = random.sample(
                snippets.neighbours(language, edits, self._suffix), random.randint(1, MOST_NEIGHBOURS)
            )
            drawn += [Insertion(random.choice(gaps.neighbours), snippet) for snippet in chosen]
        return tuple(drawn)


def find_gaps(module: Module, edits: Edits | None, source: Sequence[str]) -> Gaps:
    top = (2 if source[0].startswith("#!") else 1,)
    if edits is None or module.syntax_errors:
        return Gaps(top)
    suppressed = {suppression.line for suppression in module.suppressions}
    gaps: list[int] = []
    body_start = 0  # how many gaps lie above the first unit that is no import
    reached = 0
    in_body = False
    for unit in module.units:
        lines = module.lines[unit.key]
        if edits.must_come_first(unit):
            gaps.clear()
        elif lines[0] > reached and lines[0] not in suppressed and _opens_line(module, edits, unit, source):
            gaps.append(lines[0])
        if not in_body:
            in_body, body_start = unit.kind != "import", len(gaps)
        reached = max(reached, lines[-1])
    end = [] if edits.opening else [module.line_count + 1]
    neighbours = gaps[max(body_start - 1, 0) :] + end
    return Gaps(tuple(gaps + end) or top, tuple(gaps[:body_start]) if edits.imports else (), tuple(neighbours))


def _opens_line(module: Module, edits: Edits, unit: Unit, source: Sequence[str]) -> bool:
    """Whether `unit` is the first thing on an unindented line, so that a whole statement can go above it."""
    number = module.lines[unit.key][0]
    line = source[number - 1]
    if unit.parent or not line[:1].strip() or (number > 1 and source[number - 2].endswith("\\")):
        return False
    if unit.kind not in ("function", "class") and not edits.has_loose_statements:
        return False
    return line.startswith(("import ", "from ", "const ") if unit.kind == "import" else unit.text[0].rstrip())


def splice(module: Module, edit: Sequence[Insertion]) -> Module:
    """`module` as it would be lowered after `edit`, which is sorted by line."""
    above = [insertion.line for insertion in edit]
    shifts = list(accumulate((len(insertion.snippet.text) for insertion in edit), initial=0))

    def moved(line: int) -> int:
        return line + shifts[bisect_right(above, line)]

    lines = {}
    for key, rows in module.lines.items():
        first, last = bisect_right(above, rows[0]), bisect_right(above, rows[-1])
        shift = shifts[first]
        lines[key] = tuple([line + shift for line in rows] if first == last else map(moved, rows))
    units = list(module.units)
    for insertion, shift in zip(edit, shifts, strict=False):
        if snippet_units := insertion.snippet.units:
            start = insertion.line + shift
            position = next((i for i, unit in enumerate(units) if lines[unit.key][0] > start), len(units))
            units[position:position] = snippet_units
            lines |= {key: tuple([start + row for row in rows]) for key, rows in insertion.snippet.lines.items()}
    return replace(
        module,
        units=tuple(units),
        lines=lines,
        line_count=module.line_count + shifts[-1],
        suppressions=tuple(replace(s, line=moved(s.line)) for s in module.suppressions),
        syntax_errors=tuple(map(moved, module.syntax_errors)),
    )
