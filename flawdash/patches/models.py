"""A patch that was asked for, and what came of it."""

from functools import cached_property

from django.conf import settings
from django.db import models

from flawdash.findings.models import Finding, Occurrence
from flawdash.judges.models import JudgeRun
from flawdash.queue.models import Run
from flawdash.site.storable import unpack
from scanner.assist.patches import CheckedPatch


class Patch(models.Model):
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="patches")
    occurrence = models.ForeignKey(Occurrence, models.CASCADE, related_name="+")  # whose code it changes
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    judge_run = models.OneToOneField(JudgeRun, models.CASCADE, related_name="+")
    judge_spec = models.JSONField()
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    packed = models.BinaryField(null=True)
    problem = models.TextField(default="")  # why there is no result

    def __str__(self) -> str:
        return f"Patch {self.pk}"

    @cached_property
    def result(self) -> CheckedPatch | None:
        return None if self.packed is None else unpack(self.packed, CheckedPatch)

    @property
    def file_name(self) -> str:
        return f"finding-{self.finding_id}-{self.pk}.patch"
