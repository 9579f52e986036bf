"""Drawing a trial's samples: stratified by family and label, with clean controls, and the same for the same seed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import cycle

from msgspec.structs import replace

from scanner.context.anchor import anchors_of
from scanner.context.presentation import Presentation
from scanner.context.workspace import Workspace
from scanner.judges.builtin import BuiltinJudge
from scanner.model.cwe import family_of
from scanner.model.errors import InputError
from scanner.model.findings import FAMILIES, Claim, Family, without_leads
from scanner.model.hashing import digest
from scanner.program.symbols import Program
from scanner.sources.snapshot import Snapshot
from scanner.trials.labelling import labelled_samples
from scanner.trials.mutation import plan_mutants
from scanner.trials.plan import WHOLE_FILE, Labels, Plan, Sample, Settings


def plan_trial(
    snapshot: Snapshot,
    workspace: Workspace,
    settings: Settings,
    labels: Labels | None = None,
    *,
    analysed_only: bool = True,
) -> Plan:
    """Pass `analysed_only=False` if every judge is a model, which reads any language."""
    settings.check()
    modules = workspace.program.modules
    paths = {path for path in modules if workspace.program.language(path).analysed or not analysed_only}
    population, unmatched = labelled_samples(labels.labels if labels else (), snapshot, modules, paths)
    if labels is None or labels.source == "triage":  # a few decisions label their own samples, and exclude no other
        decided = {sample.key for sample in population}
        population += [sample for sample in _candidates(workspace, paths) if sample.key not in decided]
        population += _controls(workspace, paths, population, settings.seed)
    else:
        if not population:
            why = f": {unmatched[0].label.path}: {unmatched[0].reason}" if unmatched else ""
            raise InputError(f"none of the {len(labels.labels):,} labels matches any code{why}")
        # Where few samples are labelled safe, unlabelled code makes the clean ones up to half.
        if (lacking := sum(1 if sample.flawed else -1 for sample in population)) > 0:
            taken = population + _candidates(workspace, paths)
            families = sorted({sample.family for sample in population}, key=FAMILIES.index)
            population += _controls(workspace, paths, taken, settings.seed, families)[:lacking]
    if not population:
        raise InputError("there is nothing to sample: no file holds code that the judge can read")
    samples = stratified(population, settings.samples, settings.seed)
    flawed = Counter(family_of(label.cwe) for label in labels.labels if label.flawed) if labels else {}
    return Plan(
        settings=settings,
        samples=samples,
        population=len(population),
        label_source=labels.source if labels else None,
        flawed_labels=dict(flawed),
        unmatched=tuple(unmatched),
        mutants=plan_mutants(snapshot, workspace.program, samples, settings),
    )


def stratified(population: Iterable[Sample], size: int, seed: int) -> tuple[Sample, ...]:
    """Strata take turns until they run out, so a small family is drawn whole. Weights undo the imbalance."""
    strata: dict[tuple[str, str], list[Sample]] = {}
    for sample in sorted(population, key=lambda sample: digest(seed, sample.key)):
        strata.setdefault((sample.family, sample.kind), []).append(sample)
    # With fewer samples than strata, flagged and clean strata alternate, so that neither is left out.
    flagged = [key for key in strata if key[1] in ("flawed", "candidate")]
    clean = [key for key in strata if key not in flagged]
    place = {key: (index, side) for side, keys in enumerate((flagged, clean)) for index, key in enumerate(keys)}
    turns = sorted((turn, place[key], key) for key, members in strata.items() for turn in range(len(members)))
    drawn = Counter(key for _, _, key in turns[:size])
    chosen = [replace(s, weight=len(strata[key]) / count) for key, count in drawn.items() for s in strata[key][:count]]
    return tuple(sorted(chosen, key=lambda sample: (sample.path, sample.line, sample.symbol, sample.family)))


def _candidates(workspace: Workspace, paths: set[str]) -> list[Sample]:
    return [sample for sample in workspace.program.derived(_flagged) if sample.path in paths]


def _flagged(program: Program) -> list[Sample]:
    """This costs a whole scan, so it is kept with the program for the next trial."""
    workspace, modules, judge = Workspace(program), program.modules, BuiltinJudge(program.rules)
    found: dict[tuple[str, str, Family], int] = {}
    for path in (path for path in modules if workspace.program.language(path).analysed):
        for chunk in workspace.chunks("graph", paths=[path]):
            for claim in _claims_unless_faulty(judge, chunk):
                key = claim.site.path, workspace.symbol_of(claim.site), family_of(claim.cwe)
                if key[1] in anchors_of(modules[key[0]]):
                    line = workspace.line_of(claim.site)
                    found[key] = min(line, found.get(key, line))
    return [Sample(*key, "candidate", line=line) for key, line in sorted(found.items())]


def _claims_unless_faulty(judge: BuiltinJudge, chunk: Presentation) -> tuple[Claim, ...]:
    """Code on which the analysis fails can still be drawn as a control, whose verdicts then count as errors."""
    try:
        return () if chunk.fault else without_leads(judge.judge(chunk).claims)
    except Exception:
        return ()


def _controls(
    workspace: Workspace, paths: set[str], taken: Sequence[Sample], seed: int, families: Sequence[Family] = FAMILIES
) -> list[Sample]:
    """Every other symbol, in a seeded order, each asked about one family. Test code is a last resort."""
    used = {(sample.path, sample.symbol) for sample in taken}
    modules = workspace.program.modules
    symbols = [
        (path, symbol, modules[path].lines[units[0].key][0])
        for path in [path for path in paths if not workspace.program.is_test(path)] or paths
        for symbol, units in anchors_of(modules[path]).items()
        if used.isdisjoint([(path, symbol), (path, WHOLE_FILE)])
    ]
    symbols.sort(key=lambda symbol: digest(seed, "control", symbol[:2]))
    # Families that have candidates come first, so that a small corpus has controls where they are of most use.
    present = {sample.family for sample in taken}
    in_turn = cycle(sorted(families, key=lambda family: family not in present))
    return [Sample(path, symbol, next(in_turn), "control", line=line) for path, symbol, line in symbols]
