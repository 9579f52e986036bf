"""A trial's report: built once from its tallies, stored, and passed on to findings and the unstable queue."""

from django.urls import reverse
from django.utils import timezone

from flawdash.findings.stability import Measured, record_stability
from flawdash.site.storable import pack, storable
from flawdash.trials.explain.caveats import with_caveats
from flawdash.trials.explain.summary import summary
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Arm, Document, Tally, Trial
from flawdash.trials.unstable import requeue
from scanner.trials.figures import TrialReport
from scanner.trials.plan import Plan
from scanner.trials.report import build_report
from scanner.trials.sequence import Results


def build(trial: Trial, plan: Plan, results: Results, stopped: str) -> TrialReport:
    deterministic = {key for key, spec in trial.specs().items() if not spec.is_model}
    return with_caveats(build_report(plan, results, deterministic, trial.specs(), stopped), plan)


def store(trial: Trial, report: TrialReport) -> None:
    Document.write(trial, Document.Kind.REPORT, pack(report))
    trial.summary = storable(summary(JudgeNames().lineup(trial, report)))
    trial.save(update_fields=["summary"])


def finish(trial: Trial, report: TrialReport) -> None:
    store(trial, report)
    trial.finished_at = timezone.now()
    trial.save(update_fields=["finished_at"])
    if trial.snapshot is None or trial.snapshot.ref != trial.corpus.default_ref:
        return
    if trial.purpose == Trial.Purpose.TRIAL:
        requeue(trial)
    if (trial.purpose == Trial.Purpose.TRIAL or trial.repeats_finding_id) and (arm := _arm_like_the_scans(trial)):
        rows = Tally.objects.filter(arm=arm).select_related("sample")
        measures = [Measured(*row.sample.key, flagged=row.flagged, repeats=row.value().judged) for row in rows]
        record_stability(trial.corpus, measures, f"{reverse('trials:samples', args=[trial.pk])}?arm={arm.index}")


def _arm_like_the_scans(trial: Trial) -> Arm | None:
    """Only the judge and pipeline that made the findings can speak for their stability, and not under `stress`."""
    corpus = trial.corpus
    scan = corpus.scans.filter(ref=corpus.default_ref, rehearsal=False, tool="", finished_at__isnull=False).first()
    if scan is None or trial.protocol == "stress":
        return None
    specs = trial.specs()
    for arm in trial.arms.all():
        spec = specs[arm.judge]
        # A vote changes nothing for a deterministic judge.
        alike = arm.pipeline == scan.trial_pipeline or (
            not spec.is_model and {arm.pipeline, scan.trial_pipeline} == {"graph", "vote"}
        )
        if spec.name == scan.judge_name and alike:
            return arm
    return None
