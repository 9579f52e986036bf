"""A finding is a flaw across scans and carries the triage. An occurrence is what one scan said of it."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any, NoReturn

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from scanner.model import findings as reported
from scanner.model.cwe import name_of, title_of


class Kind(models.TextChoices):
    ACTIVE = "active"
    CONTESTED = "contested"
    SUPPRESSED = "suppressed", "Suppressed in code"
    LEAD = "lead", "Low confidence"


class State(models.TextChoices):
    """Where a finding stands on its corpus's default ref."""

    NEW = "new"
    UNCHANGED = "unchanged"
    VANISHED = "vanished", "Gone, evidence unchanged"
    FIXED = "fixed"
    CLOSED = "closed", "Closed, no longer scanned"
    BRANCH = "branch", "Only on another ref"
    MERGED = "merged", "Merged from another ref"  # a variant, whose finding now stands for it


OPEN_STATES = (State.NEW, State.UNCHANGED, State.VANISHED)
ENDED_STATES = (State.FIXED, State.CLOSED)

# Among the reasons why a scan could not check a finding, the two that no further scan will mend.
LEFT_OUT = "the scan was narrower, and left out"
SKIPPED = "was skipped:"
UNSCANNED = models.Q(unchecked__gt="", state__in=OPEN_STATES) & (
    models.Q(unchecked__startswith=LEFT_OUT) | models.Q(unchecked__contains=SKIPPED)
)


class Decision(models.TextChoices):
    OPEN = "open", "Needs triage"
    CONFIRMED = "confirmed"
    FALSE_POSITIVE = "false_positive", "False positive"
    ACCEPTED = "accepted", "Risk accepted"


class Change(models.TextChoices):
    NEW = "new"
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    RETURNED = "returned"
    FIXED = "fixed"
    VANISHED = "vanished", "Gone, evidence unchanged"


class Action(models.TextChoices):
    DECIDED = "decided"
    PINNED = "pinned"
    ASSIGNED = "assigned"
    RATED = "rated"
    COMMENTED = "commented"
    TICKETED = "ticketed"
    REOPENED = "reopened"
    UNDONE = "undone"


_TESTED = ("corpus", "state", "severity", "family", "cwe", "owner", "reported_in", "confidence")
PATH_START = 400


def tool_list(tools: Iterable[str]) -> str:
    """As a column holds it, so that a filter can ask for one of the tools, or for one alone."""
    return f"|{'|'.join(sorted(tools))}|"


class Finding(models.Model):
    corpus = models.ForeignKey("corpora.Corpus", models.CASCADE, related_name="findings")
    first_seen = models.DateTimeField(default=timezone.now)
    opened_at = models.DateTimeField(default=timezone.now)  # when it reached the default ref, or last came back
    variant_of = models.ForeignKey("self", models.CASCADE, null=True, related_name="variants")  # changed by a ref

    # Copied from the latest occurrence, so that lists filter and sort on this table alone.
    latest = models.ForeignKey("Occurrence", models.RESTRICT, null=True, related_name="+")
    fingerprint = models.CharField(max_length=80)
    reported_in = models.ForeignKey("scans.Scan", models.RESTRICT, null=True, related_name="+")
    path = models.TextField()
    path_start = models.CharField(max_length=PATH_START, default="")  # to sort by: an index cannot hold any path
    line = models.PositiveIntegerField()
    symbol = models.TextField()
    cwe = models.PositiveIntegerField()
    family = models.CharField(max_length=20)
    severity = models.CharField(max_length=10)  # the override, if there is one
    severity_rank = models.PositiveSmallIntegerField()  # always the scanner's
    confidence = models.CharField(max_length=6, default="medium")
    priority = models.PositiveSmallIntegerField()  # 0 is the most urgent
    message = models.TextField()
    words = models.TextField(default="")  # what a search looks through, case-folded: SQLite folds ASCII only
    kind = models.CharField(max_length=12, choices=Kind.choices, default=Kind.ACTIVE)
    warning = models.CharField(max_length=80, default="")  # given in many places: the first one's fingerprint

    state = models.CharField(max_length=12, choices=State.choices, default=State.NEW)
    unchecked = models.TextField(default="")  # why the latest scan could not tell whether it is still there
    tools = models.TextField(default=tool_list([reported.OWN_TOOL]))  # every one that has reported it
    sightings = models.JSONField(default=dict)  # a `Sighting` by tool, once there are several
    unstable = models.BooleanField(default=False)  # it waits in the unstable queue

    decision = models.CharField(max_length=16, choices=Decision.choices, default=Decision.OPEN)
    reason = models.TextField(default="")
    accepted_until = models.DateField(null=True)
    decided_rank = models.PositiveSmallIntegerField(default=0)  # the severity that the decision was taken at
    decided_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)
    pinned = models.BooleanField(default=False)
    override = models.CharField(max_length=10, default="")  # a triager's severity
    override_reason = models.TextField(default="")
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    version = models.PositiveIntegerField(default=0)  # rises with each change that a triager should see first

    flagged_repeats = models.PositiveIntegerField(null=True)
    repeats = models.PositiveIntegerField(null=True)
    stability_url = models.TextField(default="")

    due: date | None = None  # filled in for showing, since it follows from the deadlines of the day

    class Meta:
        indexes = [
            # Each holds every column that the usual filters test, so that listing and counting open no row.
            models.Index(
                fields=["kind", "priority", "id", "decision", "accepted_until", *_TESTED], name="finding_list"
            ),
            models.Index(
                fields=["kind", "decision", "accepted_until", *_TESTED, "priority", "opened_at"], name="finding_counts"
            ),
            models.Index(fields=["priority", "id"], name="finding_list_of_any_kind"),
            models.Index(fields=["kind", "path_start", "line", "id"], name="finding_by_path"),
            models.Index(fields=["corpus"], condition=models.Q(unstable=True), name="finding_unstable"),
            models.Index(fields=["corpus"], condition=models.Q(unchecked__gt=""), name="finding_unchecked"),
            models.Index(fields=["warning"], condition=models.Q(warning__gt=""), name="finding_warning"),
        ]

    def __str__(self) -> str:
        return f"{self.title} at {self.location}"

    def get_absolute_url(self) -> str:
        return reverse("findings:detail", args=[self.pk])

    @property
    def title(self) -> str:
        return name_of(self.cwe) if self.cwe and self.line else self.last_report.title

    @property
    def location(self) -> str:
        return reported.location_of(self.path, self.line)

    @property
    def is_imported(self) -> bool:
        return self.tool_names != [reported.OWN_TOOL]

    @property
    def tool_names(self) -> list[str]:
        return self.tools.strip("|").split("|")

    @property
    def last_report(self) -> "Occurrence":
        assert self.latest is not None  # null only inside the transaction that adds the finding
        return self.latest

    @property
    def stability(self) -> str:
        return f"{self.flagged_repeats:,} of {self.repeats:,} repeats" if self.repeats else "not measured"

    @property
    def expired(self) -> bool:
        return self.accepted_until is not None and self.accepted_until < timezone.localdate()

    @property
    def overdue(self) -> bool:
        return self.due is not None and self.due < timezone.localdate()

    @property
    def scanner_severity(self) -> str:
        return reported.SEVERITIES[self.severity_rank]

    @property
    def standing(self) -> Decision:
        """The decision that holds today."""
        return Decision.OPEN if self.expired else Decision(self.decision)

    @property
    def dismissed(self) -> bool:
        return self.standing in (Decision.FALSE_POSITIVE, Decision.ACCEPTED)

    @property
    def unscanned(self) -> bool:
        """As `UNSCANNED`: one of its files is excluded or absent."""
        return self.state in OPEN_STATES and (self.unchecked.startswith(LEFT_OUT) or SKIPPED in self.unchecked)


class Period(models.Model):
    """A stretch of time in which a finding was outstanding. One that begins in the future follows an acceptance."""

    class Beginning(models.TextChoices):
        NEW = "new"
        RETURNED = "returned"
        REOPENED = "reopened"

    class Ending(models.TextChoices):
        FIXED = "fixed"
        DISMISSED = "dismissed"  # or suppressed, or closed: whatever is no fix

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="periods")
    corpus = models.ForeignKey("corpora.Corpus", models.CASCADE, related_name="+")
    opened_at = models.DateTimeField(db_index=True)
    beginning = models.CharField(max_length=10, choices=Beginning.choices)
    closed_at = models.DateTimeField(null=True, db_index=True)
    ending = models.CharField(max_length=10, choices=Ending.choices, default="")

    def __str__(self) -> str:
        return f"finding {self.finding_id} from {self.opened_at}"


class Deadlines(models.Model):
    """The days that a finding may stay outstanding. A site has one row or, with the defaults, none."""

    critical = models.PositiveSmallIntegerField(null=True, blank=True, default=7)
    high = models.PositiveSmallIntegerField(null=True, blank=True, default=30)
    medium = models.PositiveSmallIntegerField(null=True, blank=True, default=90)
    low = models.PositiveSmallIntegerField(null=True, blank=True, default=180)

    def __str__(self) -> str:
        return "The deadlines"


class Seen(msgspec.Struct, frozen=True):
    """What the scan saw around a finding, which the next scan is compared with."""

    code_hash: str = ""
    context_hash: str = ""
    partly_parsed: bool = False


COUNTS_AS_NEW = models.Q(change=Change.NEW) | ~models.Q(worse="")  # of occurrences


class Occurrence(models.Model):
    scan = models.ForeignKey("scans.Scan", models.CASCADE, related_name="occurrences", db_index=False)
    finding = models.ForeignKey(Finding, models.CASCADE, related_name="occurrences")
    present = models.BooleanField(default=True)  # false in the scan that missed it; `data` is then its last report
    change = models.CharField(max_length=12, choices=Change.choices)
    causes = models.JSONField(default=list)  # of code, context, settings and model
    reopens = models.BooleanField(default=False)  # the finding's decision was taken on something else than this
    worse = models.TextField(default="")  # why a known finding counts as new again
    kind = models.CharField(max_length=12, choices=Kind.choices)
    severity = models.CharField(max_length=10)
    confidence = models.CharField(max_length=6, default="medium")
    data = models.JSONField()
    seen = models.JSONField(default=dict)
    secret_path = models.TextField(default="")  # its file, if it is a secret: pages that show the file mask its line

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scan", "finding"], name="one_occurrence_a_scan")]
        indexes = [
            models.Index(fields=["scan", "kind", "present", "finding", "severity", "change"], name="occurrence_list"),
            models.Index(fields=["scan", "secret_path"], name="occurrence_secrets"),
            models.Index(fields=["scan"], condition=models.Q(worse__gt=""), name="occurrence_worse"),
        ]

    def __str__(self) -> str:
        return f"finding {self.finding_id} in scan {self.scan_id}"

    @cached_property
    def reported(self) -> reported.Finding:
        return msgspec.convert(self.data, reported.Finding)

    @property
    def title(self) -> str:
        return title_of(self.reported)


class ScanTally(models.Model):
    """What a scan meant for its corpus's findings. Only active findings are counted."""

    scan = models.OneToOneField("scans.Scan", models.CASCADE, related_name="tally")
    recorded = models.DateTimeField(default=timezone.now)
    sets_state = models.BooleanField()  # it was the newest scan of the default ref
    complete = models.BooleanField()
    files = models.PositiveIntegerField()
    judge = models.TextField()
    pipeline = models.CharField(max_length=20)
    model_versions = models.JSONField(default=list)
    settings_hash = models.TextField()
    folder = models.TextField(default="")  # where the scanned tree lies in its repository

    new = models.PositiveIntegerField(default=0)  # with those that got worse, which also count as changed
    unchanged = models.PositiveIntegerField(default=0)
    changed = models.PositiveIntegerField(default=0)
    returned = models.PositiveIntegerField(default=0)
    fixed = models.PositiveIntegerField(default=0)
    vanished = models.PositiveIntegerField(default=0)
    reopened = models.PositiveIntegerField(default=0)
    low = models.PositiveIntegerField(default=0)
    medium = models.PositiveIntegerField(default=0)
    high = models.PositiveIntegerField(default=0)
    critical = models.PositiveIntegerField(default=0)
    leads = models.PositiveIntegerField(default=0)  # of low confidence, and in no other count

    def __str__(self) -> str:
        return f"{self.new} new and {self.fixed} fixed in scan {self.scan_id}"

    @property
    def total(self) -> int:
        return self.low + self.medium + self.high + self.critical


class AppendOnlyError(TypeError):
    def __init__(self) -> None:
        super().__init__("The triage log is append-only. Add an event that undoes this one.")


class AppendOnly(models.QuerySet["TriageEvent"]):
    def update(self, **values: Any) -> NoReturn:
        raise AppendOnlyError

    def delete(self) -> NoReturn:
        raise AppendOnlyError


class TriageEvent(models.Model):
    """A line of a finding's log. It goes only when its corpus is deleted."""

    finding = models.ForeignKey(Finding, models.CASCADE, related_name="events")
    at = models.DateTimeField(default=timezone.now)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")  # None: a scan
    action = models.CharField(max_length=12, choices=Action.choices)
    summary = models.TextField()  # follows the actor's name: "confirmed it"
    text = models.TextField(default="")  # the reason or the comment
    before = models.JSONField(default=dict)  # the values that it replaced
    version = models.PositiveIntegerField()  # of the finding, afterwards
    batch = models.UUIDField(null=True, db_index=True)  # shared by the events that one undo takes back

    objects = AppendOnly.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.actor or 'A scan'} {self.summary}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise AppendOnlyError
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise AppendOnlyError
