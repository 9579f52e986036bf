from contextlib import suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DatabaseError, models
from django.utils import timezone

SAME_VISIT = timedelta(hours=4)  # coming back from triage, or from lunch, does not clear the news


class Visit(models.Model):
    """When a user last looked at the overview, in this visit and in the one before."""

    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, primary_key=True, related_name="+")
    latest = models.DateTimeField()
    previous = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"at {self.latest}"


def note_visit(user: User) -> datetime | None:
    """Returns when the visit before this one ended."""
    now = timezone.now()
    visit = Visit.objects.filter(user=user).first() or Visit(user=user, latest=now)
    if now - visit.latest > SAME_VISIT:
        visit.previous = visit.latest
    visit.latest = now
    with suppress(DatabaseError):  # a full disk, or two first visits at once, must not take the page away
        visit.save()
    return visit.previous
