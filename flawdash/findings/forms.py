from collections.abc import Iterable, Sequence
from datetime import date, timedelta

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from flawdash.accounts.access import triagers_of
from flawdash.findings import decisions
from flawdash.findings.models import Decision
from scanner.model.errors import InputError

ACCEPTED_FOR_DAYS = 90


def default_until() -> date:
    return timezone.localdate() + timedelta(days=ACCEPTED_FOR_DAYS)


class EditForm(forms.Form):
    """A decision or an assignment, for one finding or for many."""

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

    def offer_owners(self, corpus_ids: Sequence[int]) -> None:
        """Offer those who may triage all of these corpora."""
        everywhere = User.objects.filter(*(Q(pk__in=triagers_of(pk)) for pk in corpus_ids)).order_by("username")
        names = everywhere.values_list("pk", "username") if corpus_ids else ()
        self.fields["owner"].widget.choices = [("", "Nobody"), *names]

    def edit(self, corpus_ids: Iterable[int]) -> decisions.Edit:
        if not self.is_valid():
            raise InputError(" ".join(str(error) for errors in self.errors.values() for error in errors))
        values = self.cleaned_data
        if values["action"] == "assign":
            return decisions.assigning(values["owner"], corpus_ids)
        if values["action"] == "close":
            return decisions.closing()
        return decisions.deciding(decisions.Choice(values["action"], values["reason"], values["until"]))
