"""The filters of the list of samples and of the unstable queue. They live in the URL."""

import django_filters
from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django.http import QueryDict

from flawdash.accounts.access import visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.trials import names
from flawdash.trials.judge_names import JudgeNames
from flawdash.trials.models import Tally, Trial
from flawdash.trials.unstable import FINDING_CAUSES, QueueFilter
from scanner.model.findings import FAMILIES

_FAMILIES = [(family, family) for family in FAMILIES]
_CAUSES = [(cause, term.name) for cause, term in names.CAUSES.items()]
_LEAST_STEADY_FIRST = ("-disagreement", "-errors", "-severity_rank", "sample_id", "arm_id")
_ANY = ("", "any")


class TallyFilter(django_filters.FilterSet):  # type: ignore[misc]
    q = django_filters.CharFilter(label="Search", method="search")
    arm = django_filters.ChoiceFilter(label="Setup", field_name="arm__index", empty_label="any")
    family = django_filters.ChoiceFilter("sample__family", label="Family", choices=_FAMILIES, empty_label="any")
    standing = django_filters.ChoiceFilter(label="Standing", choices=list(names.STANDINGS.items()), empty_label="any")
    kind = django_filters.ChoiceFilter(
        "sample__kind", label="Label", choices=list(names.KINDS.items()), empty_label="any"
    )
    cause = django_filters.ChoiceFilter("attribution__cause", label="Cause", choices=_CAUSES, empty_label="any")
    flipped = django_filters.ChoiceFilter(
        label="Flipped", lookup_expr="contains", choices=list(names.PARTS.items()), empty_label="any"
    )

    def __init__(self, query: QueryDict, trial: Trial) -> None:
        super().__init__(query, Tally.objects.filter(arm__trial=trial).order_by(*_LEAST_STEADY_FIRST))
        judges = JudgeNames()
        self.filters["arm"].extra["choices"] = [(arm.index, judges.of_arm(arm)) for arm in trial.arms.all()]

    def search(self, tallies: QuerySet[Tally], name: str, words: str) -> QuerySet[Tally]:
        return tallies.filter(Q(sample__path__icontains=words) | Q(sample__symbol__icontains=words))


class QueueForm(forms.Form):
    corpus = forms.ModelChoiceField(Corpus.objects.none())
    family = forms.ChoiceField(choices=[_ANY, *_FAMILIES], required=False)
    cause = forms.ChoiceField(choices=[_ANY, *_CAUSES, *FINDING_CAUSES.items()], required=False)

    def __init__(self, query: QueryDict, user: User) -> None:
        super().__init__(query)
        self.fields["corpus"] = forms.ModelChoiceField(visible_corpora(user), required=False, empty_label="any")

    def wanted(self) -> QueueFilter:
        """What is valid of it. The page shows the errors of the rest."""
        self.is_valid()
        return QueueFilter(**self.cleaned_data)
