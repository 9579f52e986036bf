"""Judges that an admin defines, what runs spend on them, and their prompts and replies."""

from django.db import models
from django.urls import reverse

from flawdash.corpora.models import Corpus
from flawdash.queue.models import Run
from scanner.judges.budget import Limits
from scanner.judges.spec import DEFAULT_MAX_TOKENS, DEFAULT_TIMEOUT, JudgeSpec
from scanner.model.hashing import digest
from scanner.model.results import Usage

LABEL_LENGTH = 100


class _NotDeleted(models.Manager["JudgeProfile"]):
    def get_queryset(self) -> models.QuerySet["JudgeProfile"]:
        return super().get_queryset().filter(deleted_label="")


class JudgeProfile(models.Model):
    """It holds the name of the key's variable, and never the key."""

    label = models.CharField(max_length=LABEL_LENGTH, unique=True)
    deleted_label = models.CharField(max_length=LABEL_LENGTH, default="")  # what it was called, once it is deleted
    provider = models.CharField(max_length=20)
    model = models.CharField(max_length=200)
    base_url = models.CharField(max_length=500, blank=True)
    key_variable = models.CharField(max_length=100, blank=True)
    temperature = models.FloatField(null=True, blank=True)
    top_p = models.FloatField(null=True, blank=True)
    seed = models.BigIntegerField(null=True, blank=True)
    effort = models.CharField(max_length=10, blank=True, default="")
    max_tokens = models.PositiveIntegerField(default=DEFAULT_MAX_TOKENS)
    timeout = models.FloatField(default=DEFAULT_TIMEOUT)
    tight_schema = models.BooleanField(default=False)
    price_in = models.FloatField(null=True, blank=True)
    price_out = models.FloatField(null=True, blank=True)
    requests_per_minute = models.PositiveIntegerField(null=True, blank=True)

    test_run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="+")
    test_checks = models.JSONField(default=list)  # of the last test; emptied when the judge is changed

    objects = _NotDeleted()
    with_deleted = models.Manager["JudgeProfile"]()

    class Meta:
        ordering = ["label"]

    def __str__(self) -> str:
        return self.label

    def get_absolute_url(self) -> str:
        return reverse("judges:detail", args=[self.pk])

    def spec(self) -> JudgeSpec:
        settings = {name: getattr(self, name) for name in JudgeSpec.__struct_fields__ if name != "name"}
        return JudgeSpec(f"{self.provider}/{self.model}", **settings)

    @property
    def test_status(self) -> str:
        """The worst status in its last test, or "" if there was none."""
        statuses = {check["status"] for check in self.test_checks}
        return next((status for status in ("failed", "warning", "ok") if status in statuses), "")


class JudgeRun(models.Model):
    """The budget of one scan or trial, shared by every worker."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="judge_runs")
    profile = models.ForeignKey(JudgeProfile, models.SET_NULL, null=True, related_name="+")  # a scan's judge
    max_requests = models.PositiveBigIntegerField(null=True)
    max_cost = models.FloatField(null=True)
    granted_requests = models.PositiveBigIntegerField(
        null=True
    )  # the last budget, which the limits add to what was used
    granted_cost = models.FloatField(null=True)
    requests = models.PositiveBigIntegerField(default=0)
    tokens_in = models.PositiveBigIntegerField(default=0)
    tokens_out = models.PositiveBigIntegerField(default=0)
    seconds = models.FloatField(default=0)
    charged = models.FloatField(default=0)  # USD; a request whose bill is unknown counts at its worst
    priced = models.BooleanField(default=True)  # False once a judge with no prices has been asked

    def __str__(self) -> str:
        return f"Judge run {self.pk}"

    @property
    def limits(self) -> Limits:
        return Limits(self.max_requests, self.max_cost)

    @property
    def last_budget(self) -> dict[str, float | None]:
        """What a form offers, so that resuming never lifts or raises a limit by accident."""
        return {"max_requests": self.granted_requests, "max_cost": self.granted_cost}

    @property
    def usage(self) -> Usage:
        return Usage(self.requests, self.tokens_in, self.tokens_out, self.seconds)

    @property
    def cost(self) -> float | None:
        return self.charged if self.priced else None


class Reservation(models.Model):
    """The worst cost of a request in flight. If its worker dies, it expires and is charged in full."""

    run = models.ForeignKey(JudgeRun, models.CASCADE, related_name="reservations")
    cost = models.FloatField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"${self.cost:.4f}"


class Pace(models.Model):
    """When the next request to a model with a rate limit may leave, from any worker."""

    endpoint = models.CharField(max_length=32, primary_key=True)  # a hash of the judge's name and address
    next_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.endpoint


class Text(models.Model):
    """A prompt or a reply. No two corpora share a row, so deleting a corpus deletes all of its own."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="judge_texts", db_index=False)
    digest = models.CharField(max_length=32)
    compressed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["corpus", "digest"], name="one_text_per_digest")]

    def __str__(self) -> str:
        return self.digest


class ExchangeFields(models.Model):
    judge = models.TextField()
    model = models.TextField(blank=True)  # the version that the server reported
    settings = models.TextField()
    prompt_hash = models.CharField(max_length=32)  # of a Text
    reply_hash = models.CharField(max_length=32)
    tokens_in = models.PositiveBigIntegerField()
    tokens_out = models.PositiveBigIntegerField()
    seconds = models.FloatField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True


class CachedVerdict(ExchangeFields):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="cached_verdicts", db_index=False)
    key = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["corpus", "key"], name="one_verdict_per_key")]

    def __str__(self) -> str:
        return self.key


class RecordedExchange(ExchangeFields):
    run = models.ForeignKey(JudgeRun, models.CASCADE, related_name="exchanges", db_index=False)
    presentation = models.CharField(max_length=32)  # its digest
    evidence = models.CharField(max_length=32)  # the same for every order of its sections
    path = models.TextField()
    ballot = models.PositiveSmallIntegerField()
    outcome = models.CharField(max_length=12)
    detail = models.TextField(blank=True)
    cached = models.BooleanField()

    class Meta:
        indexes = [models.Index(fields=["run", "presentation"]), models.Index(fields=["run", "evidence"])]

    def __str__(self) -> str:
        return f"{self.path}, ballot {self.ballot + 1}"


class ModelVersion(models.Model):
    """A version that a server has reported for a judge's name."""

    endpoint = models.CharField(max_length=32)  # as in Pace
    judge = models.TextField()
    version = models.CharField(max_length=200)
    first_seen = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["endpoint", "version"], name="one_row_per_version")]

    def __str__(self) -> str:
        return self.version


def endpoint_of(spec: JudgeSpec) -> str:
    return digest(spec.name, spec.address)
