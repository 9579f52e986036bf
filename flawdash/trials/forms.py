"""What people type to start a trial, import runs, filter samples and decide on one."""

from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.core.files.uploadedfile import UploadedFile

from flawdash.accounts.access import visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.findings.decisions import MAX_TEXT
from flawdash.judges.runs import judge_choices, spec_for
from flawdash.site import limits
from flawdash.trials import names
from scanner.context.layout import PIPELINES
from scanner.judges.budget import Limits
from scanner.judges.spec import JudgeSpec
from scanner.trials.plan import MAX_REPEATS, MAX_SAMPLES, Arm, Settings

_DEFAULTS = Settings()
_LARGEST = 2**31 - 1


class BudgetForm(forms.Form):
    max_requests = forms.IntegerField(label="Most requests", required=False, min_value=1, max_value=_LARGEST)
    max_cost = forms.FloatField(label="Most cost, USD", required=False, min_value=0, max_value=_LARGEST)

    def limits(self) -> Limits:
        return Limits(self.cleaned_data["max_requests"], self.cleaned_data["max_cost"])


class SizeForm(forms.Form):
    samples = forms.IntegerField(
        initial=_DEFAULTS.samples, min_value=1, max_value=MAX_SAMPLES, help_text="At most; a small corpus has fewer."
    )
    repeats = forms.IntegerField(initial=_DEFAULTS.repeats, min_value=2, max_value=MAX_REPEATS)


class CorpusChoice(forms.Form):
    corpus = forms.ModelChoiceField(Corpus.objects.none())

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["corpus"] = forms.ModelChoiceField(visible_corpora(user), empty_label=None)


class TrialForm(CorpusChoice, SizeForm):
    protocol = forms.ChoiceField(
        choices=[(key, f"{term.name}: repeat {term.meaning}") for key, term in names.PROTOCOLS.items()],
        initial=_DEFAULTS.protocol,
        widget=forms.RadioSelect,
    )
    judges = forms.MultipleChoiceField(choices=judge_choices, initial=["builtin"], widget=forms.CheckboxSelectMultiple)
    pipelines = forms.MultipleChoiceField(
        choices=[(key, f"{term.name} ({key})") for key, term in names.PIPELINES.items()],
        initial=PIPELINES,
        widget=forms.CheckboxSelectMultiple,
        help_text="Each judge runs each, on the same samples and edits. Models skip unlimited context.",
    )
    labels = forms.ChoiceField(
        choices=[
            ("best", "The label file, or else triage decisions"),
            ("file", "The corpus's label file"),
            ("triage", "Triage decisions and pins"),
            ("none", "None"),
        ],
        help_text="Only a label file can tell detection. Decisions tell how many confirmed findings are kept.",
    )
    mutants = forms.IntegerField(
        label="Mutants of each kind",
        initial=_DEFAULTS.mutants,
        min_value=0,
        max_value=MAX_SAMPLES,
        help_text="Variants of labelled samples, which tell recall of public code from detection.",
    )
    seed = forms.IntegerField(initial=_DEFAULTS.seed, min_value=0, max_value=_LARGEST)
    early_stop = forms.BooleanField(label="Stop repeating a sample once it is settled", required=False)

    def specs(self) -> dict[str, JudgeSpec]:
        return specs_by_name(self.cleaned_data["judges"])

    def label_source(self) -> str | None:
        chosen: str = self.cleaned_data["labels"]
        return {"best": None, "none": ""}.get(chosen, chosen)

    def settings(self) -> Settings:
        arms = tuple(
            Arm(name, pipeline)
            for name, spec in self.specs().items()
            for pipeline in self.cleaned_data["pipelines"]
            if not (spec.is_model and pipeline == "ceiling")
        )
        plain = ("protocol", "repeats", "samples", "seed", "early_stop", "mutants")
        return Settings(arms=arms, **{name: self.cleaned_data[name] for name in plain})


def specs_by_name(choices: list[str]) -> dict[str, JudgeSpec]:
    """Each judge under its model's name or, where two share a model, under the name that an admin gave it."""
    specs = {choice: spec_for(choice) for choice in choices}
    by_model = {spec.name: spec for spec in specs.values()}
    return by_model if len(by_model) == len(specs) else specs


class _ManyFiles(forms.FileInput):
    allow_multiple_selected = True


class _ReportsField(forms.FileField):
    widget = _ManyFiles

    def clean(self, data: Any, initial: Any = None) -> list[tuple[str, bytes]]:
        files: list[UploadedFile[bytes]] = data
        if not files:
            raise forms.ValidationError("Choose the reports of at least two runs.")
        if sum(file.size or 0 for file in files) > limits.IMPORTED_RUNS_BYTES:
            raise forms.ValidationError(f"Together they exceed {limits.IMPORTED_RUNS_BYTES // limits.MIB} MiB.")
        return [(file.name or "", file.read()) for file in files]


class ImportForm(CorpusChoice):
    name = forms.CharField(max_length=200, required=False, help_text="The scanner and its settings, as you know them.")
    reports = _ReportsField(
        help_text="Two or more runs on the same code, as SARIF, Semgrep JSON or FlawDash JSON. "
        "A run that failed is listed, and never counted as clean."
    )


class RepeatForm(BudgetForm):
    count = forms.IntegerField(label="More repeats", initial=_DEFAULTS.repeats, min_value=2, max_value=MAX_REPEATS)


class PinForm(forms.Form):
    verdict = forms.ChoiceField(choices=[("flawed", "flawed"), ("safe", "safe")])
    reason = forms.CharField(required=False, max_length=MAX_TEXT)
    stamp = forms.CharField()  # of what the user was shown
