"""Trial → Arm → Batch → Verdict, with the tallies and attributions that pages read in the verdicts' place."""

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.queue.models import Run
from flawdash.site.storable import unpack
from scanner.judges.registry import JudgeSpec
from scanner.trials import steps, verdicts
from scanner.trials.figures import TrialReport
from scanner.trials.plan import Plan, Settings

IMPORTED = "imported"  # the protocol of another scanner's runs


class Trial(models.Model):
    class Purpose(models.TextChoices):
        TRIAL = "trial"
        IMPORT = "import"
        REHEARSAL = "rehearsal"  # of an upgrade: it leaves findings and the unstable queue alone
        REPEAT = "repeat"  # more repeats of one item of the unstable queue

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="trials")
    run = models.OneToOneField(Run, models.CASCADE, related_name="trial")
    judge_run = models.ForeignKey("judges.JudgeRun", models.SET_NULL, null=True, related_name="+")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="trials")
    name = models.CharField(max_length=200)
    purpose = models.CharField(max_length=12, choices=Purpose, default=Purpose.TRIAL)
    repeats_tally = models.ForeignKey("Tally", models.SET_NULL, null=True, related_name="further_trials")
    repeats_finding = models.ForeignKey("findings.Finding", models.SET_NULL, null=True, related_name="further_trials")
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    # As they were when it started: later changes to the corpus do not reach it, and only corrections to a judge.
    protocol = models.CharField(max_length=12)
    options = models.JSONField(default=dict)  # a `Settings`
    judge_specs = models.JSONField(default=dict)  # a `JudgeSpec` for each `Arm.judge`
    label_source = models.CharField(max_length=12, blank=True)
    excludes = models.JSONField(default=list)
    rules = models.TextField(blank=True)

    held = models.BooleanField(default=False)  # planned and estimated, but not to be judged until someone says so
    estimate = models.JSONField(null=True)  # a `TrialEstimate`, where a model judges
    stopped = models.TextField(blank=True)  # why a judge can take no more requests
    summary = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)
    pruned_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("trials:detail", args=[self.pk])

    @property
    def status(self) -> str:
        """Its run's state, or "estimated" while it waits for a budget."""
        return "estimated" if self.held and self.run.state == Run.State.DONE else self.run.state

    @property
    def imported(self) -> bool:
        return self.purpose == self.Purpose.IMPORT

    @property
    def has_model(self) -> bool:
        return any(spec.is_model for spec in self.specs().values())

    def settings(self) -> Settings:
        return msgspec.convert(self.options, Settings)

    def specs(self) -> dict[str, JudgeSpec]:
        return msgspec.convert(self.judge_specs, dict[str, JudgeSpec])

    def plan(self) -> Plan | None:
        packed = Document.read(self, Document.Kind.PLAN)
        return None if packed is None else unpack(packed, Plan)

    def report(self) -> TrialReport | None:
        packed = Document.read(self, Document.Kind.REPORT)
        return None if packed is None else unpack(packed, TrialReport)


class Document(models.Model):
    """One of a trial's large values, apart from the trial so that lists stay light."""

    class Kind(models.TextChoices):
        PLAN = "plan"
        REPORT = "report"
        PAID = "paid"  # by step, the answers that a stop kept out of any result
        UPLOAD = "upload"  # imported runs, until they are measured
        RUNS = "runs"  # their names and outcomes
        SIDE = "side"  # imported runs, ready for a comparison

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="documents", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "kind"], name="one_document_per_kind")]

    def __str__(self) -> str:
        return f"{self.kind} of trial {self.trial_id}"

    @classmethod
    def read(cls, trial: Trial, kind: Kind) -> bytes | memoryview | None:
        return cls.objects.filter(trial=trial, kind=kind).values_list("packed", flat=True).first()

    @classmethod
    def write(cls, trial: Trial, kind: Kind, packed: bytes) -> None:
        cls.objects.update_or_create(trial=trial, kind=kind, defaults={"packed": packed})


class Sample(models.Model):
    """A symbol of the trial's snapshot and a family: the same unit in every arm."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="samples", db_index=False)
    index = models.PositiveIntegerField()  # in the plan
    path = models.TextField()
    symbol = models.TextField()
    family = models.CharField(max_length=20)
    kind = models.CharField(max_length=12)
    line = models.PositiveIntegerField()
    body_hash = models.CharField(max_length=32, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "index"], name="one_sample_per_index")]

    def __str__(self) -> str:
        return f"{self.path} {self.symbol}"

    def get_absolute_url(self) -> str:
        return reverse("trials:sample", args=[self.trial_id, self.index])

    @property
    def key(self) -> tuple[str, str, str]:
        return self.path, self.symbol, self.family


class Arm(models.Model):
    trial = models.ForeignKey(Trial, models.CASCADE, related_name="arms", db_index=False)
    index = models.PositiveSmallIntegerField()  # in the plan
    judge = models.TextField()
    pipeline = models.CharField(max_length=12)
    spent = models.JSONField(default=dict)  # a `Spent`, by its batches

    class Meta:
        ordering = ["trial_id", "index"]
        constraints = [models.UniqueConstraint(fields=["trial", "index"], name="one_arm_per_index")]

    def __str__(self) -> str:
        return f"{self.judge} {self.pipeline}".strip()


class Batch(models.Model):
    """Every repeat of the samples `start` to `stop`. It may take several jobs to finish."""

    arm = models.ForeignKey(Arm, models.CASCADE, related_name="batches")
    start = models.PositiveIntegerField()
    stop = models.PositiveIntegerField()
    verdicts = models.PositiveIntegerField(default=0)  # stored so far
    finished = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"samples {self.start} to {self.stop}"


class Verdict(models.Model):
    """One repeat. There are millions, so `flawdash.trials.rows` reads and writes them in bulk."""

    arm = models.ForeignKey(Arm, models.CASCADE, related_name="verdicts", db_index=False)
    sample = models.PositiveIntegerField()  # its index
    repeat = models.PositiveSmallIntegerField()
    outcome = models.PositiveSmallIntegerField()
    cwe = models.PositiveIntegerField()
    severity = models.PositiveSmallIntegerField()
    raw = models.BooleanField()
    presentation = models.CharField(max_length=16)
    tokens = models.PositiveIntegerField()
    seconds = models.FloatField()
    reason = models.TextField(blank=True, db_default="")  # a model's, where it flagged the sample
    exchanges = models.TextField(blank=True)  # a model's answers, as "PROMPT_HASH:REPLY_HASH" with spaces between

    class Meta:
        constraints = [models.UniqueConstraint(fields=["arm", "sample", "repeat"], name="one_verdict_per_repeat")]

    def __str__(self) -> str:
        return f"sample {self.sample}, repeat {self.repeat}"


class Tally(models.Model):
    """One sample's verdicts in one arm. The plain columns are there to filter and sort by."""

    arm = models.ForeignKey(Arm, models.CASCADE, related_name="tallies", db_index=False)
    sample = models.ForeignKey(Sample, models.CASCADE, related_name="tallies")
    standing = models.CharField(max_length=20)
    disagreement = models.FloatField()  # the chance that two repeats differ
    flagged = models.PositiveIntegerField()
    errors = models.PositiveIntegerField()
    severity_rank = models.SmallIntegerField()  # of its gravest verdict; -1 if it was never flagged
    flipped = models.CharField(max_length=30, blank=True)  # the parts that differed, with spaces between
    superseded = models.BooleanField(default=False)  # a later trial asked the same question
    queued = models.BooleanField(default=False)  # stands for its sample in the unstable queue
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["arm", "sample"], name="one_tally_per_sample")]
        indexes = [models.Index(fields=["sample"], condition=models.Q(queued=True), name="queued_tallies")]

    def __str__(self) -> str:
        return f"{self.sample} in {self.arm}"

    def get_absolute_url(self) -> str:
        return f"{self.sample.get_absolute_url()}?arm={self.arm.index}"

    def value(self) -> verdicts.Tally:
        return unpack(self.packed, verdicts.Tally)


class Attribution(models.Model):
    tally = models.OneToOneField(Tally, models.CASCADE, primary_key=True, related_name="attribution")
    cause = models.CharField(max_length=12)
    packed = models.BinaryField()

    def __str__(self) -> str:
        return self.cause

    def value(self) -> steps.Attribution:
        return unpack(self.packed, steps.Attribution)


class Mutant(models.Model):
    """What every arm made of one of the plan's mutants."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="mutants", db_index=False)
    index = models.PositiveIntegerField()
    packed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "index"], name="one_mutant_per_index")]

    def __str__(self) -> str:
        return f"mutant {self.index}"

    def results(self) -> tuple[steps.MutantResult, ...]:
        return unpack(self.packed, tuple[steps.MutantResult, ...])


class Pin(models.Model):
    """A decision on an unstable sample that no finding stands for. It holds while the symbol's body is the same."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="pins")
    path = models.TextField()
    symbol = models.TextField()
    family = models.CharField(max_length=20)
    body_hash = models.CharField(max_length=32)
    cwe = models.PositiveIntegerField()
    flawed = models.BooleanField()
    reason = models.TextField(blank=True)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    lifted_at = models.DateTimeField(null=True)  # a lifted pin stays, as a record

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.path} {self.symbol}: {'flawed' if self.flawed else 'safe'}"
