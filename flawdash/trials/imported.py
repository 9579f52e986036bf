"""Another scanner's runs, stored as a trial with one arm so that they get the same pages."""

from collections.abc import Iterator

from msgspec import Struct, msgpack
from msgspec.structs import replace

from flawdash.site.storable import pack, unpack
from flawdash.trials.engines import source_of
from flawdash.trials.explain.caveats import with_caveats
from flawdash.trials.models import Arm, Document, Trial
from flawdash.trials.rows import insert_rows
from flawdash.trials.storage import store_samples, store_tallies
from scanner.model.results import Outcome
from scanner.trials.plan import Plan, Settings
from scanner.trials.saved_runs import SavedRun
from scanner.trials.sides import Side, side_of_runs
from scanner.trials.stability import Stability, measure_stability
from scanner.trials.verdicts import CLEAN, Row, Tally


class ListedRun(Struct, frozen=True):
    name: str
    tool: str
    results: int
    failure: str


class Measurement(Struct, frozen=True):
    stability: Stability
    side: Side
    runs: list[ListedRun]


def measure(trial: Trial) -> Measurement:
    runs = unpack(Document.read(trial, Document.Kind.UPLOAD) or pack([]), list[SavedRun])
    modules = source_of(trial).workspace.program.modules if trial.snapshot else None
    listed = [ListedRun(run.name, run.tool, len(run.results), run.failure) for run in runs]
    stability = measure_stability(runs, trial.name)
    report = with_caveats(stability.report, _plan_of(stability))
    return Measurement(replace(stability, report=report), side_of_runs(trial.name, runs, modules), listed)


def store(trial: Trial, measured: Measurement) -> None:
    samples, tallies = measured.stability.samples, measured.stability.tallies
    trial.documents.filter(kind=Document.Kind.UPLOAD).delete()  # another scanner's messages may quote secrets
    Document.write(trial, Document.Kind.RUNS, pack(measured.runs))
    Document.write(trial, Document.Kind.SIDE, msgpack.encode(measured.side))  # JSON has no compound keys
    Document.write(trial, Document.Kind.PLAN, pack(_plan_of(measured.stability)))
    store_samples(trial, samples, [""] * len(samples))
    arm = Arm.objects.create(trial=trial, index=0, judge=trial.name, pipeline="")
    store_tallies(arm, samples, tallies)
    insert_rows(arm, (row for tally in tallies for row in _rows(tally)))


def runs_of(trial: Trial) -> list[ListedRun]:
    return unpack(Document.read(trial, Document.Kind.RUNS) or pack([]), list[ListedRun])


def side_of(trial: Trial) -> Side:
    return msgpack.decode(Document.read(trial, Document.Kind.SIDE) or b"", type=Side)


def _plan_of(stability: Stability) -> Plan:
    return Plan(settings=Settings(arms=()), samples=stability.samples)


def _rows(tally: Tally) -> Iterator[Row]:
    verdicts = {count.mark: count.verdict for count in tally.counts}
    for run, mark in enumerate(tally.strip):
        verdict = verdicts.get(mark, CLEAN)
        outcome: Outcome = "judged" if mark in verdicts else "failed"
        yield Row(tally.sample, run, outcome, verdict.cwe, verdict.severity, verdict.flagged, "")
