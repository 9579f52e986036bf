from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.utils import timezone

from flawdash.accounts.access import triagers_of
from flawdash.findings import decisions
from flawdash.findings.models import Decision, Finding, TriageEvent
from scanner.model.errors import InputError
from scanner.model.findings import SEVERITIES

ACCEPTED_FOR_DAYS = 90


def default_until() -> date:
    return timezone.localdate() + timedelta(days=ACCEPTED_FOR_DAYS)


class EditForm(forms.Form):
    """A change to one finding or to many."""

    action = forms.ChoiceField(
        label="What to do",
        widget=forms.RadioSelect,
        error_messages={"required": "Choose a decision."},
        choices=[
            (Decision.CONFIRMED, "Confirm"),
            (Decision.FALSE_POSITIVE, "Mark as false positives"),
            (Decision.ACCEPTED, "Accept the risk"),
            (Decision.OPEN, "Reopen"),
            ("assign", "Assign an owner"),
            ("assign_suggested", "Assign the owners that CODEOWNERS suggests, where there is none"),
            ("rate", "Change the severity"),
            ("close", "Close, as no longer scanned"),
        ],
    )
    reason = forms.CharField(required=False, max_length=decisions.MAX_TEXT, widget=forms.Textarea({"rows": 2}))
    until = forms.DateField(
        label="Accept until",
        required=False,
        initial=default_until,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )
    owner = forms.ModelChoiceField(User.objects.filter(is_active=True), required=False, empty_label="Nobody")
    severity = forms.ChoiceField(
        required=False, choices=[("", "The scanner's"), *((name, name.capitalize()) for name in SEVERITIES[::-1])]
    )

    def offer_owners(self, corpus_ids: Sequence[int]) -> None:
        """Offer those who may triage all of these corpora."""
        everywhere = User.objects.filter(*(Q(pk__in=triagers_of(pk)) for pk in corpus_ids)).order_by("username")
        names = everywhere.values_list("pk", "username") if corpus_ids else ()
        self.fields["owner"].widget.choices = [("", "Nobody"), *names]

    def apply_to_all(self, user: User, findings: QuerySet[Finding], stamp: str) -> list[TriageEvent]:
        if self.is_valid() and self.cleaned_data["action"] == "assign_suggested":
            return decisions.assign_as_suggested(user, findings, stamp)
        corpus_ids = findings.order_by().values_list("corpus_id", flat=True).distinct()
        return decisions.edit_all(user, findings, self.edit(corpus_ids), stamp)

    def edit(self, corpus_ids: Iterable[int]) -> decisions.Edit:
        if not self.is_valid():
            raise InputError(" ".join(str(error) for errors in self.errors.values() for error in errors))
        values = self.cleaned_data
        if values["action"] == "assign":
            return decisions.assigning(values["owner"], corpus_ids)
        if values["action"] == "rate":
            return decisions.rating(values["severity"], values["reason"])
        if values["action"] == "close":
            return decisions.closing()
        return decisions.deciding(decisions.Choice(values["action"], values["reason"], values["until"]))
