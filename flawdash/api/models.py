"""The webhook, and what has been sent to it."""

from uuid import uuid4

from django.db import models

from flawdash.queue.models import Run
from flawdash.scans.models import Scan


class Webhook(models.Model):
    """A site has one or none. Its address often holds a secret, so only an admin's form shows it."""

    url = models.URLField(max_length=2000)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return "The webhook"


class Delivery(models.Model):
    class Event(models.TextChoices):
        NEW_FINDINGS = "findings.new"
        INCOMPLETE = "scan.incomplete"
        TEST = "test"

    id = models.UUIDField(primary_key=True, default=uuid4)  # the same on every try, so a receiver can drop repeats
    run = models.OneToOneField(Run, models.CASCADE, related_name="+")
    scan = models.ForeignKey(Scan, models.CASCADE, null=True, related_name="deliveries")
    event = models.CharField(max_length=20, choices=Event)
    payload = models.JSONField()
    finding_ids = models.JSONField(default=list)  # all that it announced; the payload lists only the first
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    retry_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["scan"], condition=models.Q(event="scan.incomplete"), name="one_incomplete_notice_a_scan"
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.pk}"
