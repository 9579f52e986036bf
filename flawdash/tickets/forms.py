"""The form that gives a corpus its tracker."""

import re
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.db.models import Q
from django.utils import timezone

from flawdash.tickets.models import Tracker
from flawdash.ui.editing import RefusesStaleSaves
from flawdash.ui.key_variables import check_not_own_setting

_GITHUB = "https://api.github.com"
_ADDRESS = re.compile(r"https?://(?:[A-Za-z0-9.-]+|\[[0-9a-f:]+\])(?::[0-9]{1,5})?(?:/[A-Za-z0-9._/-]*)?")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_PROJECTS = {
    "github": (r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.+$)[A-Za-z0-9._-]+", "Give the repository as owner/name."),
    "jira": (r"[A-Z][A-Z0-9_]+", "Give the project's key, such as SEC."),
}


class TrackerForm(RefusesStaleSaves, forms.ModelForm[Tracker]):
    class Meta:
        model = Tracker
        fields = ["service", "project", "address", "key_variable", "account", "issue_type", "allow_public"]
        labels = {
            "project": "Repository or project",
            "key_variable": "Name of the token's variable",
            "account": "Email address of the token's account",
            "allow_public": "Allow a public repository, where anyone can read of the flaw",
        }
        help_texts = {
            "project": "On GitHub, owner/name. In Jira, the project's key.",
            "address": "Empty for github.com; https://HOST/api/v3 for GitHub Enterprise; https://SITE.atlassian.net.",
            "key_variable": "A variable in the workers' environment. Its token must be able to read and write issues.",
        }

    def clean_key_variable(self) -> str:
        name: str = self.cleaned_data["key_variable"]
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            self._forget("key_variable")
            raise forms.ValidationError("Give the variable's name, in capitals, and not the token itself.")
        check_not_own_setting(name)
        return name

    def clean_address(self) -> str:
        address: str = self.cleaned_data["address"].rstrip("/")
        if self.cleaned_data.get("service") == "github" and address in ("", "https://github.com"):
            return _GITHUB
        try:
            parts = urlsplit(address)
            valid = _ADDRESS.fullmatch(address) and parts.port != 0
        except ValueError:
            valid = False
        if not (valid and (parts.scheme == "https" or parts.hostname in _LOOPBACK)):
            self._forget("address")
            raise forms.ValidationError("Give an https:// address, with no password or query.")
        return address

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if (service := values.get("service")) and "project" in values:
            pattern, advice = _PROJECTS[service]
            if not re.fullmatch(pattern, values["project"]):
                self.add_error("project", advice)
        for name in ("account", "issue_type"):
            if service == "jira" and values.get(name) == "":
                self.add_error(name, "Jira needs this.")
        return values

    def save(self, commit: bool = True) -> Tracker:
        """Tickets on another site are no longer followed: its token, and their numbers, mean nothing on the new one."""
        tracker, now = self.instance, timezone.now()
        moved = (tracker.service, tracker.address) != (self.initial["service"], self.initial["address"])
        tracker.paused_until = now
        tracker.save(update_fields=None if tracker._state.adding else [*self.fields, "paused_until"])
        never_written = Q(key="", sent_at=None)
        tracker.tickets.filter(never_written).update(project=tracker.project)
        if moved:
            tracker.tickets.exclude(never_written).update(tracker=None, due_at=None)
        tracker.tickets.exclude(problem="").update(due_at=now, failures=0)
        return tracker

    def _forget(self, name: str) -> None:
        self.data = {**dict(self.data.items()), name: ""}  # it may hold a token, pasted by mistake
