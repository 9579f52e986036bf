from django import forms
from django.contrib.auth.models import User
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flawdash.accounts.access import Role, requires, user_of, visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.findings import moments
from flawdash.overview.attention import attention
from flawdash.overview.models import note_visit
from flawdash.overview.trend import SPANS, trend_chart, trend_points

FIRST_VISIT_DAYS = 7


class ScopeForm(forms.Form):
    since = moments.MomentField(required=False)
    corpus = forms.ModelChoiceField[Corpus](
        None, required=False, empty_label="All corpora", error_messages={"invalid_choice": "There is no such corpus."}
    )
    trend = forms.ChoiceField(required=False, choices=[(name, span.label) for name, span in SPANS.items()])

    def __init__(self, data: QueryDict, user: User) -> None:
        super().__init__(data)
        self.fields["corpus"].queryset = visible_corpora(user).only("name")  # type: ignore[attr-defined]


@requires(Role.VIEWER)
@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form, last_visit = ScopeForm(request.GET, user), note_visit(user)
    form.is_valid()
    picked, corpus = form.cleaned_data.get("since"), form.cleaned_data.get("corpus")
    since = picked or last_visit or moments.days_ago(FIRST_VISIT_DAYS)
    offered = {"": "my last visit" if last_visit else "a week ago"}
    offered |= ({request.GET["since"]: moments.in_words(picked)} if picked else {}) | moments.recent()
    span = SPANS[form.cleaned_data.get("trend", "")]
    context = attention(user, since, corpus) | {
        "form": form,
        "since": moments.in_words(since),
        "since_last_visit": last_visit and not picked,
        "since_choices": offered,
        "trend": trend_chart(trend_points(user, corpus, span), span),
    }
    return render(request, "overview/overview.html", context)
