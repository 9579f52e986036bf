from uuid import uuid4

from django.db import models
from django.utils import timezone


class Tracker(models.Model):
    """Where a corpus's tickets go. It holds no key, only the name of a variable of the workers."""

    class Service(models.TextChoices):
        GITHUB = "github", "GitHub"
        JIRA = "jira", "Jira Cloud"

    corpus = models.OneToOneField("corpora.Corpus", models.CASCADE, primary_key=True, related_name="tracker")
    service = models.CharField(max_length=10, choices=Service.choices, default=Service.GITHUB)
    address = models.CharField(max_length=500, blank=True)
    project = models.CharField(max_length=200)
    key_variable = models.CharField(max_length=100)
    account = models.EmailField(blank=True)
    issue_type = models.CharField(max_length=100, default="Bug", blank=True)
    allow_public = models.BooleanField(default=False)

    run = models.OneToOneField("queue.Run", models.SET_NULL, null=True, related_name="+")  # so requests go one by one
    paused_until = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.project} on {self.get_service_display()}"


class Ticket(models.Model):
    finding = models.OneToOneField("findings.Finding", models.CASCADE, related_name="ticket")
    tracker = models.ForeignKey(Tracker, models.SET_NULL, null=True, related_name="tickets")  # None: no longer followed
    project = models.CharField(max_length=200)  # as it was when the ticket was made
    marker = models.UUIDField(default=uuid4)  # in all that is written, to find it again if the answer is lost
    site = models.TextField()  # the dashboard's address, for links back
    created_at = models.DateTimeField(default=timezone.now)

    key = models.CharField(max_length=200, default="")  # empty until the issue is known to exist
    url = models.TextField(default="")
    state = models.CharField(max_length=100, default="")  # in the tracker's own words
    fixed_in = models.ForeignKey("scans.Scan", models.SET_NULL, null=True, related_name="+")  # a comment is owed

    sent_at = models.DateTimeField(null=True)  # of a write that may have been taken, though no answer said so
    due_at = models.DateTimeField(null=True, db_index=True)  # of the next request; None: it waits for a person
    problem = models.TextField(default="")
    failures = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.name or "A ticket that is not filed yet"

    @property
    def name(self) -> str:
        return f"{self.project}#{self.key}" if self.key.isdigit() else self.key
