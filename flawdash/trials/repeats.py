"""More repeats of one item of the unstable queue.

They run as a trial of their own, with one sample and a fresh seed. The first trial's figures stay as they were:
giving more repeats only to the samples that flipped would bias them.
"""

from typing import cast

from django.contrib.auth.models import User
from django.db import transaction
from msgspec.structs import replace

from flawdash.corpora.models import Corpus
from flawdash.findings.models import Finding
from flawdash.queue import runs
from flawdash.scans.models import Scan
from flawdash.site.storable import pack
from flawdash.trials import jobs
from flawdash.trials.models import Document, Tally, Trial
from flawdash.trials.starting import NO_LIMITS, judging_fields, new_trial
from scanner.judges.budget import Limits
from scanner.judges.spec import JudgeSpec
from scanner.model.errors import InputError
from scanner.model.findings import Family
from scanner.trials.plan import Arm, ArmPipeline, Plan, Sample, Settings

_SEEDS = 2**31


def repeat_sample(user: User | None, tally: Tally, count: int, limits: Limits = NO_LIMITS) -> Trial:
    first = tally.arm.trial
    plan = first.plan()
    if plan is None or first.imported:
        raise InputError("another scanner's runs cannot be repeated from here")
    arm = plan.settings.arms[tally.arm.index]
    # The cause is known, so no call goes to attribution.
    settings = replace(plan.settings, arms=(arm,), repeats=count, early_stop=False, mutants=0, attribution_calls=0)
    sample = plan.samples[tally.sample.index]
    return _start(first, user, settings, sample, first.specs()[arm.judge], limits, repeats_tally=tally)


def repeat_finding(user: User | None, finding: Finding, count: int, limits: Limits = NO_LIMITS) -> Trial:
    """Replay what the finding's last scan was shown, to the same judge."""
    scan = finding.last_report.scan
    if scan.tool:
        raise InputError(f"only {scan.tool} can repeat this: run it again, and import its report")
    spec = scan.spec
    settings = Settings(
        arms=(Arm(spec.name, cast(ArmPipeline, scan.trial_pipeline)),), protocol="replay", repeats=count
    )
    sample = Sample(finding.path, finding.symbol, cast(Family, finding.family), "candidate", line=finding.line)
    return _start(scan, user, settings, sample, spec, limits, repeats_finding=finding)


@transaction.atomic
def _start(
    first: Trial | Scan,
    user: User | None,
    settings: Settings,
    sample: Sample,
    spec: JudgeSpec,
    limits: Limits,
    **item: Tally | Finding,
) -> Trial:
    corpus = Corpus.objects.select_for_update(no_key=True).get(pk=first.corpus_id)
    settings = replace(settings, samples=1, seed=(settings.seed + Trial.objects.filter(**item).count() + 1) % _SEEDS)
    settings.check()
    trial = new_trial(
        corpus,
        f"{settings.repeats} more repeats of {sample.symbol}",
        user,
        purpose=Trial.Purpose.REPEAT,
        snapshot=first.snapshot,
        excludes=first.excludes,
        rules=first.rules,
        **item,
        **judging_fields(corpus, settings, {settings.arms[0].judge: spec}, limits),
    )
    alone = replace(sample, weight=1.0, kind="candidate", cwes=())
    Document.write(trial, Document.Kind.PLAN, pack(Plan(settings=settings, samples=(alone,), population=1)))
    runs.enqueue(trial.run, jobs.plan, trial_id=trial.pk)
    return trial
