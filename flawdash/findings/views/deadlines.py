from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from flawdash.accounts.access import Role, requires
from flawdash.findings import deadlines
from flawdash.findings.models import Deadlines
from flawdash.ui.editing import RefusesStaleSaves, one_save_at_a_time


def _days(severity: str) -> forms.IntegerField:
    return forms.IntegerField(label=f"Days for a {severity} finding", min_value=0, max_value=3650, required=False)


class DeadlinesForm(RefusesStaleSaves, forms.ModelForm[Deadlines]):
    critical, high, medium, low = map(_days, ("critical", "high", "medium", "low"))

    class Meta:
        model = Deadlines
        fields = ["critical", "high", "medium", "low"]


@requires(Role.ADMIN)
@one_save_at_a_time
def edit(request: HttpRequest) -> HttpResponse:
    form = DeadlinesForm(request.POST if request.method == "POST" else None, instance=deadlines.current())
    if form.is_valid():
        form.save()
        messages.success(request, "The deadlines are saved, and hold for every finding from now on.")
        return redirect("findings:deadlines")
    return render(request, "findings/deadlines.html", {"form": form})
