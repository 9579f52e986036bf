"""Scans, and what each of their chunks ended with."""

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse

from flawdash.corpora.models import Corpus, Snapshot
from flawdash.queue.models import Run
from flawdash.site.storable import unpack
from scanner.judges.spec import JudgeSpec
from scanner.model.findings import OWN_TOOL
from scanner.model.results import ChunkResult, ScanResult
from scanner.scan.options import WHOLE


class Scan(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="scans")
    run = models.OneToOneField(Run, models.CASCADE, related_name="scan")
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="scans")  # None until it is taken
    ref = models.CharField(max_length=200)
    commit = models.CharField(max_length=64, blank=True)
    rehearsal = models.BooleanField(default=False)  # leaves the corpus's findings alone
    submitted = models.BooleanField(default=False)  # it ran on the command line, and was sent here
    tool = models.TextField(default="")  # the other scanner whose report it is
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    # As they were when it started: later changes to the judge or the corpus do not reach it.
    judge_name = models.TextField(default="builtin")
    judge_spec = models.JSONField(default=dict)
    judge_run = models.OneToOneField("judges.JudgeRun", models.SET_NULL, null=True, related_name="scan")
    pipeline = models.CharField(max_length=12, default="vote")
    scope = models.CharField(max_length=8, default="all")  # what a model is shown
    excludes = models.JSONField(default=list)
    rules = models.TextField(blank=True)

    estimate = models.JSONField(null=True)  # of what a model judge would be sent
    seconds = models.JSONField(default=dict)  # by stage, summed over the workers
    stopped = models.TextField(blank=True)  # why its judge could not go on
    finished_at = models.DateTimeField(null=True)
    complete = models.BooleanField(null=True)  # None until it has finished
    finding_count = models.PositiveIntegerField(default=0)
    unread_count = models.PositiveIntegerField(default=0)  # of first-party source files

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Scan {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("scans:detail", args=[self.pk])

    @property
    def tool_name(self) -> str:
        return self.tool or OWN_TOOL

    @property
    def status(self) -> str:
        """Its run's state, but "complete", "incomplete" or "estimated" in place of "done"."""
        if self.run.state != Run.State.DONE:
            return self.run.state
        return {True: "complete", False: "incomplete", None: "estimated"}[self.complete]

    @property
    def resumable(self) -> bool:
        return self.run.resumable if self.submitted else not self.run.active and not self.complete

    @property
    def spec(self) -> JudgeSpec:
        return msgspec.convert(self.judge_spec, JudgeSpec)

    @property
    def trial_pipeline(self) -> str:
        """The one that stands for this scan in a trial, which judges only what a prompt shows."""
        return "vote" if self.pipeline == WHOLE else self.pipeline

    def result(self) -> ScanResult | None:
        report = Report.objects.filter(scan=self).first()
        return None if report is None else unpack(report.packed, ScanResult)


class Report(models.Model):
    """A finished scan's whole result, apart from the scan so that lists stay light."""

    scan = models.OneToOneField(Scan, models.CASCADE, primary_key=True, related_name="report")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Report of scan {self.pk}"


class PendingSubmission(models.Model):
    """A submitted scan or an imported report, until a job has recorded it."""

    scan = models.OneToOneField(Scan, models.CASCADE, primary_key=True, related_name="+")
    packed = models.BinaryField()

    def __str__(self) -> str:
        return f"Submission of scan {self.pk}"


class Chunk(models.Model):
    scan = models.ForeignKey(Scan, models.CASCADE, related_name="chunks", db_index=False)
    path = models.TextField()
    position = models.PositiveIntegerField()  # among the chunks of its file
    prompt_hash = models.CharField(max_length=64)
    outcome = models.CharField(max_length=12)
    claim_count = models.PositiveIntegerField()
    packed = models.BinaryField()
    presentation = models.TextField(blank=True)  # kept when the built-in judge found something; models have transcripts

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "path", "position"], name="one_result_per_chunk")]
        indexes = [models.Index(fields=["scan", "prompt_hash"])]

    def __str__(self) -> str:
        return f"{self.path} #{self.position}"

    def result(self) -> ChunkResult:
        return unpack(self.packed, ChunkResult)
