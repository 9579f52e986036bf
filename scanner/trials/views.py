"""What a judge is shown of one sample in one repeat. It is always cut from the edited program, never assumed."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from scanner.context.fixed import fixed_chunks
from scanner.context.layout import Layout, Pipeline
from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.model.errors import internal_error
from scanner.model.hashing import digest
from scanner.model.ir import Module, UnitId
from scanner.program.symbols import Program
from scanner.sources.snapshot import Snapshot
from scanner.trials.conditions import Conditions
from scanner.trials.drift import Drift
from scanner.trials.plan import WHOLE_FILE, ArmPipeline, Sample, Settings

# Besides its own chunks, a symbol is judged in at most this many chunks that force it in, nearest first.
MOST_FORCED_IN = 6
_SAMPLES_PER_WORKSPACE = 300
_CUTS_REMEMBERED = 100  # of the file at hand


class View(Struct, frozen=True):
    presentations: tuple[Presentation, ...]
    units: frozenset[UnitId]  # a claim counts if its sink is in one of these
    digest: str

    @property
    def text(self) -> str:
        return "\n\n".join(presentation.text for presentation in self.presentations)


class _Variants:
    """A program's edited versions under one seed. They outlive a trial, since a worker takes turns between trials."""

    def __init__(self, original: Program) -> None:
        self._original = original
        self._seed = 0
        self._programs: dict[int, Program] = {}

    def program(self, drift: Drift, variant: int) -> Program:
        if drift.seed != self._seed:
            self._seed, self._programs = drift.seed, {}
        if variant not in self._programs:
            # The first variant is analysed from nothing. The others keep what their edits leave valid, as a rescan
            # does, which takes a third of the memory.
            modules, original = drift.modules(variant), self._original
            self._programs[variant] = original.with_modules(modules) if variant else Program(modules, original.rules)
        return self._programs[variant]


class ViewBuilder:
    """Builds views, and keeps the edited programs that they are cut from."""

    def __init__(self, snapshot: Snapshot, workspace: Workspace, settings: Settings) -> None:
        self._program = workspace.program
        self._layout = settings.layout
        self._workspaces: dict[int | None, Workspace] = {None: Workspace(self._program)}
        self._samples_seen = 0
        self._drift = Drift(snapshot, self._program, settings.seed, settings.variants)
        self._shown: tuple[Sample, ArmPipeline] | None = None
        self._views: dict[object, View] = {}
        self._file = ""
        self._file_cuts: dict[tuple[int | None, Layout], list[Presentation]] = {}

    def view(self, sample: Sample, pipeline: ArmPipeline, conditions: Conditions) -> View:
        if self._shown != (sample, pipeline):
            self._shown, self._views = (sample, pipeline), {}
            self._samples_seen += 1
            if self._samples_seen % _SAMPLES_PER_WORKSPACE == 0:  # a workspace keeps every chunk that it has cut
                self._workspaces = {key: Workspace(kept.program) for key, kept in self._workspaces.items()}
        fixed = is_fixed(self._program.modules[sample.path], pipeline)
        edit = conditions.edit
        if fixed:
            key: object = conditions if edit is None else self._drift.placement(sample.path, edit)
        else:
            # Anchor chunks have no offset, and repeats of one variant differ only in where a comment stands.
            edit = None if edit is None else edit % self._drift.variants
            key = edit, conditions.divisor, conditions.order
        if (view := self._views.get(key)) is None:
            view = self._views[key] = self._cut(sample, pipeline, conditions, edit, fixed)
        return view

    def _workspace(self, variant: int | None) -> Workspace:
        if variant is not None and variant not in self._workspaces:
            self._workspaces[variant] = Workspace(self._program.derived(_Variants).program(self._drift, variant))
        return self._workspaces[variant]

    def _fixed_chunks(self, module: Module, edit: int | None, layout: Layout) -> list[Presentation]:
        """Samples come file by file, and those of one file share its cuts."""
        if self._file != module.path:
            self._file, self._file_cuts = module.path, {}
        if (chunks := self._file_cuts.get((edit, layout))) is None:
            chunks = fixed_chunks(module if edit is None else self._drift.module(module.path, edit), layout)
            if len(self._file_cuts) < _CUTS_REMEMBERED:
                self._file_cuts[edit, layout] = chunks
        return chunks

    def _cut(
        self, sample: Sample, pipeline: ArmPipeline, conditions: Conditions, edit: int | None, fixed: bool
    ) -> View:
        module = self._program.modules[sample.path]
        units = units_of(module, sample.symbol)
        layout = conditions.layout(self._layout, pipeline)
        if fixed:
            chunks = _showing(self._fixed_chunks(module, edit, layout), units)
        else:
            chunks = _anchored(self._workspace(edit), units, pipeline, replace(layout, offset_lines=0))
        if conditions.order is not None:
            chunks = [chunk.reordered(conditions.order) for chunk in chunks]
        return _view(chunks, units)


def view_of(workspace: Workspace, units: frozenset[UnitId], pipeline: ArmPipeline, layout: Layout) -> View:
    """`units` of any files, in a program as it stands."""
    chunks = []
    for path in sorted({unit.path for unit in units}):
        module, own = workspace.program.modules[path], frozenset(unit for unit in units if unit.path == path)
        fixed = is_fixed(module, pipeline)
        chunks += _showing(fixed_chunks(module, layout), own) if fixed else _anchored(workspace, own, pipeline, layout)
    return _view(chunks, units)


def units_of(module: Module, symbol: str) -> frozenset[UnitId]:
    own = (unit for unit in module.units if symbol in (WHOLE_FILE, unit.symbol) and unit.kind != "import")
    return frozenset(UnitId(module.path, unit.key) for unit in own)


def is_fixed(module: Module, pipeline: ArmPipeline) -> bool:
    return pipeline in ("baseline", "wide") or module.is_text


def _showing(chunks: Iterable[Presentation], units: frozenset[UnitId]) -> list[Presentation]:
    return [chunk for chunk in chunks if not units.isdisjoint(chunk.reviewed)]


def _anchored(
    workspace: Workspace, units: frozenset[UnitId], pipeline: ArmPipeline, layout: Layout
) -> list[Presentation]:
    path = next(iter(units)).path
    anchors = workspace.anchors(path)
    cut_as: Pipeline = "anchor" if pipeline == "anchor" else "graph"
    symbols = sorted({workspace.program.unit(unit).symbol for unit in units} & anchors.keys())
    try:
        chunks = [c for name in symbols for c in workspace.chunks_showing(path, name, cut_as, layout, MOST_FORCED_IN)]
        if pipeline == "ceiling":
            shown = dict.fromkeys((chunk.path, chunk.symbols[0]) for chunk in chunks)
            return [workspace.whole_program(*anchor) for anchor in shown]
    except Exception as error:  # as in a scan, a fault in the analysis costs only this verdict
        fault = internal_error(error)
        return [Presentation(path, tuple(symbols), (), notes=(fault,), fault=fault)]
    return chunks


def _view(chunks: Iterable[Presentation], units: frozenset[UnitId]) -> View:
    distinct = {chunk.digest: chunk for chunk in chunks}
    return View(tuple(distinct.values()), units, digest(list(distinct))[:16])
