"""Forms for starting and resuming a scan."""

from typing import Any

from django import forms
from django.contrib.auth.models import User

from flawdash.accounts.access import visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.judges.runs import judge_choices
from flawdash.scans.services import MOST_REQUESTS
from scanner.context.scope import DEFAULT_SCOPE
from scanner.scan.options import WHOLE

_PIPELINES = [
    (WHOLE, "default: the built-in judge reads the whole program, and a model gets vote"),
    ("vote", "vote: graph, and a majority of three on serious findings"),
    ("graph", "graph: anchor, and a header with callers and data flow"),
    ("anchor", "anchor: chunks cut at functions, with what they refer to"),
    ("baseline", "baseline: chunks of fixed length"),
]
SCOPE_CHOICES = [
    ("findings", "a second opinion on each finding"),
    ("risky", "the findings, and the code that the analysis cannot decide"),
    ("all", "the findings, and all the code"),
]


class ScanForm(forms.Form):
    corpus = forms.ModelChoiceField(Corpus.objects.none(), empty_label=None)
    ref = forms.CharField(
        required=False,
        help_text="Leave it empty for the corpus's default ref, the only one whose scans change a finding's state.",
    )
    judge = forms.ChoiceField(
        required=False, help_text="For a model, you see the estimate and set a budget before anything is sent."
    )
    scope = forms.ChoiceField(
        choices=[(name, f"{name}: {meaning}") for name, meaning in SCOPE_CHOICES],
        initial=DEFAULT_SCOPE,
        required=False,
        help_text="What a model is shown. The analysis always reads everything.",
    )
    pipeline = forms.ChoiceField(choices=_PIPELINES, required=False)

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        corpus, judge = self.fields["corpus"], self.fields["judge"]
        assert isinstance(corpus, forms.ModelChoiceField) and isinstance(judge, forms.ChoiceField)
        corpus.queryset = visible_corpora(user)
        judge.choices = [("", "The corpus's own judge"), *judge_choices()]

    def clean_scope(self) -> str:
        return str(self.cleaned_data["scope"] or DEFAULT_SCOPE)

    def clean_pipeline(self) -> str:
        return str(self.cleaned_data["pipeline"] or WHOLE)


class BudgetForm(forms.Form):
    max_requests = forms.IntegerField(label="Most requests", required=False, min_value=0, max_value=MOST_REQUESTS)
    max_cost = forms.FloatField(label="Most cost, in USD", required=False, min_value=0)
