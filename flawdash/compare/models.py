"""Rehearsals of a candidate judge, and the record of which judge a corpus was moved to."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from flawdash.corpora.models import Corpus
from flawdash.scans.models import Scan
from flawdash.trials.models import Trial


class Rehearsal(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="rehearsals")
    judge = models.CharField(max_length=100)  # the candidate, as one of `judge_choices`
    current = models.ForeignKey(Scan, models.CASCADE, related_name="+")  # the scan whose findings were triaged
    candidate = models.OneToOneField(Scan, models.CASCADE, related_name="+")
    trial = models.OneToOneField(Trial, models.SET_NULL, null=True, related_name="+")  # both judges, repeated
    created_at = models.DateTimeField(auto_now_add=True)

    JUDGE_COLUMNS = ("judge",)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Rehearsal of {self.judge}"

    def get_absolute_url(self) -> str:
        return reverse("compare:rehearsal", args=[self.pk])


class Promotion(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="promotions")
    rehearsal = models.ForeignKey(Rehearsal, models.SET_NULL, null=True, related_name="promotions")
    previous = models.CharField(max_length=100)
    judge = models.CharField(max_length=100)
    promoted_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    promoted_at = models.DateTimeField(auto_now_add=True)
    rolled_back_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    rolled_back_at = models.DateTimeField(null=True)

    JUDGE_COLUMNS = ("previous", "judge")

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.previous} to {self.judge}"

    @property
    def in_force(self) -> bool:
        """Only the promotion that gave the corpus its present judge can be rolled back."""
        return self.corpus.judge == self.judge and self.corpus.promotions.filter(rolled_back_at=None).first() == self
