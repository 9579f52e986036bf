"""The demo's scans, trials and rehearsal. They are ordinary jobs, and what a snapshot already has is not run again."""

from collections.abc import Callable, Sequence
from functools import partial

from django.contrib.auth.models import User
from msgspec.structs import replace

from flawdash.compare.upgrades import rehearse
from flawdash.corpora.models import Corpus, Snapshot
from flawdash.findings.decisions import Choice, decide
from flawdash.findings.models import Decision, TriageEvent
from flawdash.queue.models import Run
from flawdash.queue.waiting import wait_for_runs
from flawdash.scans.services import start_scan
from flawdash.trials.models import Trial
from flawdash.trials.starting import start_trial
from scanner.context.layout import Layout
from scanner.formats.labels import read_labels
from scanner.model.cwe import family_of
from scanner.trials.plan import ARM_PIPELINES, Arm, Settings

CANDIDATE = "builtin/local"  # the built-in judge, confined to one function at a time
_DRIFT = Settings(
    arms=tuple(Arm("builtin", pipeline) for pipeline in ARM_PIPELINES), samples=120, variants=4, mutants=3
)
# The bundled apps are so small that nearly everything fits the usual budget, however it is squeezed.
_STRESS = Settings(protocol="stress", samples=120, repeats=12, layout=Layout(budget_tokens=2400))
_RIVALS = Settings(arms=(Arm("builtin", "vote"), Arm(CANDIDATE, "vote")), samples=120, variants=4)
# Real code has far larger chunks, and someone is waiting.
_FOR_OWN_CODE = (
    replace(_STRESS, samples=40, repeats=6, layout=Layout()),
    replace(_DRIFT, samples=40, variants=2, arms=_STRESS.arms, mutants=0),
    replace(_RIVALS, samples=40, variants=2),
)
_DECIDED_FAMILIES = ("injection", "xss", "path")  # the rest is left for the visitor to triage
_REASON = "Decided by the demo, from this application's model-labelled label file."


def fill(snapshots: Sequence[Snapshot], *, bundled: bool, progress: Callable[[str, int, int], None]) -> list[Run]:
    """Returns the runs that did not end well."""
    scans = [_scan(snapshot) for snapshot in snapshots]
    wait_for_runs(scans, partial(progress, "scans"))  # first, so that trials have findings to measure
    scanned = [snapshot for snapshot, scan in zip(snapshots, scans, strict=True) if scan.state == Run.State.DONE]
    stress, drift, rivals = (_STRESS, _DRIFT, _RIVALS) if bundled else _FOR_OWN_CODE
    trials = [_trial(snapshot, drift) for snapshot in scanned]
    if scanned and bundled:
        _decide_from_labels(scanned[-1].corpus)
    if scanned:
        trials += [_trial(scanned[-1], rivals, "The built-in judge's two configurations"), *_rehearsal(scanned[-1])]
    trials += [_trial(snapshot, stress) for snapshot in reversed(scanned)]  # last, so that they head the list
    wait_for_runs(trials, partial(progress, "trials"))
    return [run for run in (*scans, *trials) if run.state != Run.State.DONE]


def _scan(snapshot: Snapshot) -> Run:
    earlier = snapshot.scans.filter(rehearsal=False, judge_name="builtin").exclude(run__state__in=Run.RESUMABLE).first()
    return (earlier or start_scan(snapshot.corpus, snapshot=snapshot, judge="builtin")).run


def _trial(snapshot: Snapshot, settings: Settings, name: str = "") -> Run:
    earlier = snapshot.trials.filter(purpose=Trial.Purpose.TRIAL).exclude(run__state__in=Run.RESUMABLE)
    trial = next((trial for trial in earlier if trial.settings() == settings), None)
    return (trial or start_trial(snapshot.corpus, settings, snapshot=snapshot, name=name)).run


def _rehearsal(snapshot: Snapshot) -> list[Run]:
    corpus = snapshot.corpus
    rehearsal = corpus.rehearsals.filter(judge=CANDIDATE, candidate__snapshot=snapshot).first()
    if rehearsal is None and corpus.scans.filter(complete=True).exists():
        rehearsal = rehearse(corpus, CANDIDATE)
    return [rehearsal.candidate.run] if rehearsal else []


def _decide_from_labels(corpus: Corpus) -> None:
    """A rehearsal shows which confirmed findings a candidate loses, so some must be confirmed."""
    if TriageEvent.objects.filter(finding__corpus=corpus).exists():
        return
    labels = read_labels(bytes(corpus.label_file.data), corpus.label_file.name).labels
    flawed = {(label.path, label.line, family_of(label.cwe)): label.flawed for label in labels}
    actor, _ = User.objects.get_or_create(username="flawdash-demo", defaults={"is_active": False, "password": "!"})
    for finding in corpus.findings.filter(family__in=_DECIDED_FAMILIES).order_by("pk"):
        if (key := (finding.path, finding.line, finding.family)) in flawed:
            decision = Decision.CONFIRMED if flawed[key] else Decision.FALSE_POSITIVE
            decide(actor, finding, Choice(decision, _REASON), finding.version)
