"""Forms for adding a corpus, uploading to it and changing its settings."""

from typing import Any

from django import forms
from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from flawdash.corpora.locations import checked_commit, checked_folder, checked_git_address, checked_ref
from flawdash.corpora.models import Corpus, LabelFile
from flawdash.corpora.rules import corpus_rules
from flawdash.judges.runs import judge_choices, spec_for
from flawdash.site import limits
from flawdash.site.storable import storable
from flawdash.ui.editing import RefusesStaleSaves
from flawdash.ui.refusals import as_field_error
from scanner.formats.json_input import MAX_INPUT_BYTES
from scanner.formats.labels import read_labels
from scanner.imports.reports import ToolRun, read_report
from scanner.model.errors import InputError
from scanner.sources.ignoring import Globs

_ARCHIVE_HELP = f"A zip or a tar of up to {limits.UPLOAD_BYTES // limits.MIB} MiB. Its code is read, never run."
_REF_HELP = "Only scans of this ref change a finding's state. Other refs are compared with it."
_ADMIN_ONLY = ("location", "default_ref", "judge", "rescan_hours", "rescan_max_requests", "rescan_max_cost")
_HOURS_IN_A_YEAR = 366 * 24


class _CorpusForm(forms.ModelForm[Corpus]):
    location = forms.CharField(max_length=2000)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        location = self.fields["location"]
        if self.instance.source == Corpus.Source.GIT:
            location.label = "Git address"
            location.help_text = "Such as https://host/team/shop.git. Workers fetch it with their own key or .netrc."
        elif self.instance.source == Corpus.Source.FOLDER:
            location.label = "Folder"
            location.help_text = f"A full path under {' or '.join(map(str, settings.FOLDER_ROOTS)) or 'a set root'}."
        else:
            del self.fields["location"]
        self.fields["default_ref"].help_text = _REF_HELP

    def clean_location(self) -> str:
        location: str = self.cleaned_data["location"]
        if location == self.instance.location:
            return location
        check = checked_git_address if self.instance.source == Corpus.Source.GIT else checked_folder
        with as_field_error():
            return str(check(location))

    def clean_default_ref(self) -> str:
        with as_field_error():
            return checked_ref(self.cleaned_data["default_ref"])


class AddForm(_CorpusForm):
    archive = forms.FileField(help_text=_ARCHIVE_HELP)
    scan_now = forms.BooleanField(label="Scan it now with the built-in judge", initial=True, required=False)
    field_order = ["name", "archive", "location"]

    class Meta:
        model = Corpus
        fields = ["name", "location", "default_ref"]

    def __init__(self, *args: Any, source: str, **kwargs: Any) -> None:
        super().__init__(*args, instance=Corpus(source=source), **kwargs)
        if source != Corpus.Source.UPLOAD:
            del self.fields["archive"]


class UploadForm(forms.Form):
    archive = forms.FileField(help_text=_ARCHIVE_HELP)
    ref = forms.CharField(required=False, help_text=_REF_HELP)
    commit = forms.CharField(required=False, help_text="Optional: the commit that this code is from.")
    scan_now = forms.BooleanField(label="Scan it now", initial=True, required=False)

    def clean_commit(self) -> str:
        with as_field_error():
            return checked_commit(self.cleaned_data["commit"])


class ImportForm(UploadForm):
    report = forms.FileField(help_text="SARIF 2.1.0, from Semgrep, CodeQL, Bandit, Trivy or any other scanner.")
    archive = forms.FileField(
        label="Source",
        required=False,
        help_text="A zip or a tar of the code that was scanned. Without one, the ref's latest stored code is used.",
    )
    scan_now = None  # type: ignore[assignment]
    field_order = ["report", "archive"]

    def clean_report(self) -> tuple[ToolRun, ...]:
        file = self.cleaned_data["report"]
        with as_field_error():
            return read_report(file.read(MAX_INPUT_BYTES + 1), file.name)


class SettingsForm(RefusesStaleSaves, _CorpusForm):
    excludes = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 3, "class": "mono"}),
        help_text="One glob a line, as in .gitignore. Each scan lists what they left out.",
    )
    rules = forms.CharField(
        required=False,
        max_length=limits.RULES_BYTES,
        widget=forms.Textarea({"rows": 6, "class": "mono", "spellcheck": "false"}),
        help_text="Your own sources, sinks, sanitisers and guards, as TOML.",
    )
    labels = forms.FileField(
        required=False,
        help_text="A CSV with the columns path, line, cwe and flawed. With it, trials measure detection.",
    )
    remove_labels = forms.BooleanField(required=False)
    judge = forms.ChoiceField(help_text="For scheduled scans, and for any scan that names no other.")
    rescan_hours = forms.IntegerField(
        label="Rescan every so many hours", required=False, min_value=1, max_value=_HOURS_IN_A_YEAR
    )
    rescan_max_requests = forms.IntegerField(label="Most requests for each rescan", required=False, min_value=0)
    rescan_max_cost = forms.FloatField(label="Most cost of each rescan, in USD", required=False, min_value=0)
    field_order = ["name", "description", "location", "default_ref", "excludes", "rules", "labels", "remove_labels"]

    class Meta:
        model = Corpus
        fields = ["name", "description", "excludes", "rules", *_ADMIN_ONLY]
        widgets = {"description": forms.Textarea({"rows": 2})}

    def __init__(self, *args: Any, is_admin: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["excludes"] = "\n".join(self.instance.excludes)
        self.fields["judge"].choices = judge_choices()  # type: ignore[attr-defined]
        if stored := LabelFile.objects.filter(corpus=self.instance).values_list("name", flat=True).first():
            self.fields["remove_labels"].label = f"Remove the labels in {stored}"
        else:
            del self.fields["remove_labels"]
        for name in () if is_admin else _ADMIN_ONLY:
            self.fields.pop(name, None)

    def clean_excludes(self) -> list[str]:
        globs = [line.strip() for line in self.cleaned_data["excludes"].splitlines() if line.strip()]
        with as_field_error():
            if len(globs) > limits.EXCLUDES:
                raise InputError(f"there may be at most {limits.EXCLUDES} patterns")
            Globs(globs)
        return globs

    def clean_rules(self) -> str:
        text: str = self.cleaned_data["rules"].replace("\r\n", "\n")
        with as_field_error():
            corpus_rules(text)
        return text

    def clean_labels(self) -> LabelFile | None:
        upload: UploadedFile[bytes] | None = self.cleaned_data["labels"]
        if upload is None:
            return None
        labels = LabelFile(corpus=self.instance, name=storable(upload.name or ""))
        labels.data = data = upload.read(limits.LABELS_BYTES + 1)
        with as_field_error():
            if len(data) > limits.LABELS_BYTES:
                raise InputError(f"the file is larger than the limit of {limits.LABELS_BYTES // limits.MIB} MiB")
            read_labels(data, labels.name)
        return labels

    def clean_rescan_max_cost(self) -> float | None:
        cost: float | None = self.cleaned_data["rescan_max_cost"]
        spec = spec_for(self.cleaned_data.get("judge", "builtin"))
        if cost is not None and spec.is_model and spec.price_in is None:
            raise forms.ValidationError("A limit on cost needs prices, and this judge has none.")
        return cost

    def save(self, commit: bool = True) -> Corpus:
        if "rescan_hours" in self.changed_data:
            self.instance.rescan_at = None
        if self.cleaned_data["labels"]:
            self.cleaned_data["labels"].save()
        elif self.cleaned_data.get("remove_labels"):
            LabelFile.objects.filter(corpus=self.instance).delete()
        return super().save(commit)
