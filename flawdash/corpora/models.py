"""Corpora and their snapshots. Contents are stored by hash, so a job never reads the original folder."""

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.urls import reverse

from flawdash.site.limits import PATH_CHARACTERS


class Corpus(models.Model):
    class Source(models.TextChoices):
        UPLOAD = "upload"
        FOLDER = "folder"
        GIT = "git"

    name = models.CharField(max_length=100, unique=True)
    description = models.TextField(blank=True)
    source = models.CharField(max_length=12, choices=Source, default=Source.UPLOAD)
    location = models.TextField(blank=True)  # the folder or the git address
    default_ref = models.CharField(max_length=200, default="main")
    excludes = models.JSONField(default=list, blank=True)  # globs
    rules = models.TextField(blank=True)  # TOML
    judge = models.CharField(max_length=100, default="builtin")  # a value of `judge_choices`
    rescan_max_requests = models.PositiveIntegerField(null=True, blank=True)
    rescan_max_cost = models.FloatField(null=True, blank=True)  # USD
    rescan_hours = models.PositiveIntegerField(null=True, blank=True)
    rescan_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    JUDGE_COLUMNS = ("judge",)

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "corpora"

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("corpora:detail", args=[self.pk])

    def clean(self) -> None:
        if namesakes(self.name) and self.pk not in namesakes(self.name):
            raise ValidationError({"name": f"There is already a corpus named {self.name}."})


def namesakes(name: str) -> list[int]:
    """`Shop` and `shop` are one corpus, unless an older site has both. Folded here: SQLite folds only ASCII."""
    names = dict(Corpus.objects.order_by("pk").values_list("pk", "name"))
    exact = [pk for pk, other in names.items() if other == name]
    return exact or [pk for pk, other in names.items() if other.casefold() == name.casefold()]


class LabelFile(models.Model):
    """A corpus's labels, as they were uploaded."""

    corpus = models.OneToOneField(Corpus, models.CASCADE, primary_key=True, related_name="label_file")
    name = models.CharField(max_length=255)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.name


class CodeOwners(models.Model):
    """The CODEOWNERS file that last came with the default ref."""

    corpus = models.OneToOneField(Corpus, models.CASCADE, primary_key=True, related_name="+")
    service = models.CharField(max_length=10)  # whose rules it is read by
    text = models.TextField()

    def __str__(self) -> str:
        return f"CODEOWNERS of corpus {self.pk}"


class Content(models.Model):
    """A file's bytes. No two corpora share a row, so deleting a corpus deletes all its source."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="contents", db_index=False)
    digest = models.CharField(max_length=32)
    compressed = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["corpus", "digest"], name="one_content_per_digest")]

    def __str__(self) -> str:
        return self.digest


class Snapshot(models.Model):
    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="snapshots", db_index=False)
    digest = models.CharField(max_length=64)
    ref = models.CharField(max_length=200)
    commit = models.CharField(max_length=64, blank=True)
    file_count = models.PositiveIntegerField()
    size = models.PositiveBigIntegerField()  # bytes
    skipped = models.JSONField(default=list)  # each a `Skip`'s fields
    taken_at = models.DateTimeField(auto_now=True)  # when this content last arrived

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["corpus", "digest", "ref", "commit"], name="one_snapshot_per_digest")
        ]

    def __str__(self) -> str:
        return self.digest[:12]


class SnapshotFile(models.Model):
    snapshot = models.ForeignKey(Snapshot, models.CASCADE, related_name="files", db_index=False)
    path = models.CharField(max_length=PATH_CHARACTERS)
    digest = models.CharField(max_length=32)  # of its Content

    class Meta:
        constraints = [models.UniqueConstraint(fields=["snapshot", "path"], name="one_file_per_path")]

    def __str__(self) -> str:
        return self.path


class Upload(models.Model):
    """An archive on its way to being a snapshot. It waits in the database, where any worker can reach it."""

    corpus = models.ForeignKey(Corpus, models.CASCADE, related_name="uploads")
    run = models.OneToOneField("queue.Run", models.CASCADE, null=True, related_name="+")  # None while it arrives
    ref = models.CharField(max_length=200)
    commit = models.CharField(max_length=64, blank=True)
    unwrap = models.BooleanField(default=True)  # one folder that holds everything is taken as the root
    scan_now = models.BooleanField(default=False)
    report = models.BinaryField(null=True)  # another scanner's runs on this code, until they are imported
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    snapshot = models.ForeignKey(Snapshot, models.CASCADE, null=True, related_name="+")
    scan = models.ForeignKey("scans.Scan", models.SET_NULL, null=True, related_name="+")
    refusal = models.TextField(blank=True)  # of the archive; or, with a snapshot, of its scan

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("corpora:unpacking", args=[self.pk])


class UploadPart(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Part of upload {self.upload_id}"
