"""One side of a comparison: a trial's arm, scans, or imported runs, all as tallies by symbol and family."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from scanner.model.cwe import family_of
from scanner.model.findings import Family, Finding
from scanner.model.ir import TOP_LEVEL, Module
from scanner.trials.labelling import locate
from scanner.trials.matching import with_common_root
from scanner.trials.plan import WHOLE_FILE, LabelSource, Plan, Sample
from scanner.trials.saved_runs import RunResult, SavedRun
from scanner.trials.scores import Score, score
from scanner.trials.stability import tally_of_runs
from scanner.trials.verdicts import Tally, Verdict, reduce_verdicts

Key = tuple[str, str, Family]


class ScanVerdicts(Struct, frozen=True):
    """One look at a whole corpus: what it does not list is clean, unless it failed there."""

    verdicts: dict[Key, Verdict]
    failed: bool = False
    unjudged: frozenset[tuple[str, str]] = frozenset()  # (path, symbol or WHOLE_FILE)

    def covers(self, path: str, symbol: str) -> bool:
        if symbol == WHOLE_FILE:
            return not self.failed and all(unjudged != path for unjudged, _ in self.unjudged)
        return not self.failed and self.unjudged.isdisjoint([(path, symbol), (path, WHOLE_FILE)])


class Workload(Struct, frozen=True):
    """What a scan spent on the chunks that review one symbol. Zero is unknown."""

    tokens: int = 0
    seconds: float = 0.0


class Side(Struct, frozen=True, kw_only=True):
    name: str
    kind: Literal["arm", "scans", "imported"]
    deterministic: bool
    samples: dict[Key, Sample]  # an arm's samples, or whatever a pass flagged
    scores: dict[Key, Score] = {}  # an arm's
    passes: tuple[ScanVerdicts, ...] = ()
    label_source: LabelSource | None = None
    cost: float | None = None
    tokens: int = 0  # that the cost paid for
    workloads: dict[tuple[str, str], Workload] = {}  # a scan's, by path and symbol or WHOLE_FILE

    @property
    def token_price(self) -> float | None:
        if not self.cost:  # free, or unknown
            return self.cost
        return self.cost / self.tokens if self.tokens else None

    def score_of(self, sample: Sample) -> Score | None:
        """None if this side never looked at the sample."""
        if self.kind == "arm":
            own = self.scores.get(sample.key)
            return own and replace(own, sample=sample)
        verdicts = {n: look.verdicts[sample.key] for n, look in enumerate(self.passes) if sample.key in look.verdicts}
        covered = [look.covers(sample.path, sample.symbol) for look in self.passes]
        tally = tally_of_runs(0, verdicts, covered)
        if tally.judged and (workload := self.workloads.get((sample.path, sample.symbol))):
            tally = replace(tally, tokens=workload.tokens, seconds=workload.seconds)
        return score(sample, tally)


def side_of_arm(
    plan: Plan, arm: int, tallies: Iterable[Tally], *, deterministic: bool, name: str = "", cost: float | None = None
) -> Side:
    own = [score(plan.samples[t.sample], t, plan.settings.early_stop) for t in tallies if t.arm == arm]
    scores = {scored.sample.key: scored for scored in sorted(own, key=lambda scored: scored.tally.sample)}
    return Side(
        name=name or plan.settings.arms[arm].name,
        kind="arm",
        deterministic=deterministic,
        samples={key: scored.sample for key, scored in scores.items()},
        scores=scores,
        label_source=plan.label_source,
        cost=cost,
        tokens=sum(scored.tally.tokens for scored in own),
    )


def side_of_scan(
    name: str,
    findings: Iterable[Finding],
    *,
    deterministic: bool,
    unjudged: Collection[tuple[str, str]] = (),
    cost: float | None = None,
) -> Side:
    found = [((f.path, f.symbol, family_of(f.cwe)), f.line, Verdict(f.cwe, f.severity)) for f in findings]
    passes = (ScanVerdicts(_verdicts(found), unjudged=frozenset(unjudged)),)
    return Side(
        name=name, kind="scans", deterministic=deterministic, samples=_samples([found]), passes=passes, cost=cost
    )


def side_of_runs(name: str, runs: Sequence[SavedRun], modules: Mapping[str, Module] | None = None) -> Side:
    """Without the corpus's `modules`, no symbol is known and a whole file stands in for it."""
    if modules:
        corpus = SavedRun("", results=tuple(RunResult(path=path, line=0, cwe=0, severity="low") for path in modules))
        runs = with_common_root([corpus, *runs])[1:]
    else:
        runs = with_common_root(runs)

    def key_of(result: RunResult) -> Key:
        module = (modules or {}).get(result.path)
        symbol = (locate(module, result.line) or (TOP_LEVEL,))[0] if module and result.line else WHOLE_FILE
        return result.path, symbol, family_of(result.cwe)

    found = [[(key_of(result), result.line, result.verdict) for result in run.results] for run in runs]
    passes = tuple(
        ScanVerdicts(_verdicts(own), bool(run.failure), frozenset((path, WHOLE_FILE) for path in run.unscanned))
        for run, own in zip(runs, found, strict=True)
    )
    return Side(name=name, kind="imported", deterministic=False, samples=_samples(found), passes=passes)


def _samples(found: list[list[tuple[Key, int, Verdict]]]) -> dict[Key, Sample]:
    places = sorted({(key, line) for own in found for key, line, _ in own}, reverse=True)
    return {key: Sample(*key, "candidate", line=line) for key, line in places}


def _verdicts(found: list[tuple[Key, int, Verdict]]) -> dict[Key, Verdict]:
    """By symbol, and by whole file too."""
    verdicts = defaultdict(list)
    for (path, symbol, family), _, verdict in found:
        verdicts[path, symbol, family].append(verdict)
        verdicts[path, WHOLE_FILE, family].append(verdict)
    return {key: reduce_verdicts(own) for key, own in verdicts.items()}
