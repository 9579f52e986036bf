"""The filters of the findings list. The page, the exports, bulk actions and the API all read the same parameters."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any
from urllib.parse import urlencode

import django_filters as filters
from django import forms
from django.contrib.auth.models import User
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from flawdash.accounts.access import visible, visible_corpora
from flawdash.corpora.models import Corpus
from flawdash.findings import deadlines, moments, timeline
from flawdash.findings.models import (
    COUNTS_AS_NEW,
    OPEN_STATES,
    UNSCANNED,
    Change,
    Decision,
    Finding,
    Kind,
    Occurrence,
    ScanTally,
    State,
    tool_list,
)
from flawdash.findings.queries import standing_is
from flawdash.findings.ranking import as_rated
from flawdash.findings.secret_lines import mask_other_tools_secrets
from flawdash.scans.models import Scan
from scanner.model.cwe import parse_cwe
from scanner.model.findings import CONFIDENCES, FAMILIES, OWN_TOOL, SEVERITIES

EXPIRING_DAYS = 14
MAX_SEARCH_WORDS = 10
FAMILY_LABELS = {family: family.upper() if family in ("xss", "ssrf") else family.capitalize() for family in FAMILIES}
SEVERITY_SETS: dict[str, tuple[str, Sequence[str]]] = {
    "high-up": ("High or critical", SEVERITIES[2:]),
    "medium-up": ("Medium or above", SEVERITIES[1:]),
    **{severity: (severity.capitalize(), (severity,)) for severity in reversed(SEVERITIES)},
}
ORDERS = {
    "": ("Urgent first", ("priority", "pk")),
    "newest": ("Newest first", ("-pk",)),
    "oldest": ("Oldest first", ("pk",)),
    "path": ("By file", ("path_start", "line", "pk")),
    "cwe": ("By CWE", ("cwe", "pk")),
    "expiry": ("By expiry", (F("accepted_until").asc(nulls_last=True), "pk")),
}
_LABELS = {"q": "Search", "cwe": "CWE", "only": "Found only by", "warning": "Places of the warning"}

Row = tuple[Finding, Occurrence]


class _CweField(forms.CharField):
    def clean(self, value: Any) -> int | None:
        text = super().clean(value)
        if text and parse_cwe(text) is None:
            raise forms.ValidationError("Give a number, such as 89 or CWE-89.")
        return parse_cwe(text) if text else None


class FindingFilter(filters.FilterSet):  # type: ignore[misc]
    """With `scan`, the findings are those of that scan, as it reported them. Otherwise they are as they stand now."""

    q = filters.CharFilter(method="search", max_length=200)
    corpus = filters.ModelChoiceFilter(method="by_corpus", empty_label="All corpora")
    scan = filters.ModelChoiceFilter()
    change = filters.ChoiceFilter(choices=[*Change.choices, ("reopened", "Reopened")], empty_label="All it reported")
    severity = filters.ChoiceFilter(
        choices=[(name, label) for name, (label, _) in SEVERITY_SETS.items()], empty_label="Any severity"
    )
    confidence = filters.ChoiceFilter(
        choices=[*((name, f"{name.capitalize()} confidence") for name in CONFIDENCES[::-1]), ("any", "Any confidence")],
        empty_label="Likely real",
    )
    family = filters.ChoiceFilter(choices=list(FAMILY_LABELS.items()), empty_label="Any family")
    cwe = filters.Filter()
    cwe.field_class = _CweField
    state = filters.ChoiceFilter(
        choices=[*State.choices, ("unscanned", "Open, no longer scanned"), ("any", "Any state")],
        empty_label="Not fixed",
    )
    event = filters.ChoiceFilter(choices=list(timeline.EVENTS.items()), empty_label="New or back")
    since = filters.Filter()
    before = filters.Filter()
    since.field_class = before.field_class = moments.MomentField
    kind = filters.ChoiceFilter(choices=[*Kind.choices, ("any", "Any kind")], empty_label="Active")
    decision = filters.ChoiceFilter(
        choices=[*Decision.choices, ("expiring", "Acceptance about to expire"), ("outstanding", "Not dismissed")],
    )
    due = filters.ChoiceFilter(
        choices=[("overdue", "Overdue"), ("soon", f"Due within {deadlines.SOON_DAYS} days")], empty_label="Any deadline"
    )
    age = filters.ChoiceFilter(
        choices=[(name, deadlines.age_label(name)) for name in deadlines.AGES], empty_label="Any age"
    )
    owner = filters.CharFilter(method="by_owner", max_length=150)
    tool = filters.CharFilter(method="by_tool", max_length=200)
    only = filters.CharFilter(method="by_tool", max_length=200)
    warning = filters.CharFilter(method="by_warning", max_length=80)
    sort = filters.ChoiceFilter(choices=[(name, label) for name, (label, _) in ORDERS.items()], empty_label=None)

    def __init__(self, data: Mapping[str, Any], *, user: User) -> None:
        # SQLite would prefer the index of the plain column, which holds nothing else, to those made for the list.
        findings = Finding.objects.alias(in_corpus=F("corpus_id") + 0)
        super().__init__(data, visible(user, findings, via="in_corpus"))
        self.user = user
        self.filters["corpus"].queryset = visible_corpora(user).only("name")
        self.filters["scan"].queryset = visible(user, Scan.objects.select_related("corpus"))
        for name, each in self.filters.items():
            each.label = _LABELS.get(name, name.capitalize())
        for name in ("corpus", "scan"):
            self.filters[name].extra["error_messages"] = {"invalid_choice": f"There is no such {name}."}

    @property
    def chosen(self) -> dict[str, Any]:
        self.is_valid()
        return dict(self.form.cleaned_data)

    @property
    def narrowed(self) -> bool:
        return any(self.data.get(name) for name in self.filters if name not in ("decision", "sort"))

    def described(self) -> list[str]:
        """The filters in words, such as "Severity: High"."""
        words = []
        for name, value in self.chosen.items():
            if value and name != "sort":
                choices = dict(self.filters[name].extra.get("choices", ()))
                text = moments.in_words(value) if isinstance(value, datetime) else choices.get(value, value)
                words.append(f"{self.filters[name].label}: {text}")
        return words

    @property
    def timed(self) -> str:
        """The filters on time in words, such as "fixed since Fri 25 Dec"."""
        if not (self.is_valid() and self._reads_timeline):
            return ""
        ends = (f"{name} {moments.in_words(self.chosen[name])}" for name in ("since", "before") if self.chosen[name])
        return " ".join((timeline.EVENTS.get(self.chosen["event"], "New or back").lower(), *ends))

    @property
    def since_choices(self) -> dict[str, str]:
        given = self.chosen.get("since")
        return ({self.data["since"]: moments.in_words(given)} if given else {}) | moments.recent()

    @property
    def order(self) -> Sequence[Any]:
        return ORDERS[self.chosen.get("sort", "")][1]

    def filter_queryset(self, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return self.matching().filter(decision_test(self.chosen.get("decision", ""))).order_by(*self.order)

    @property
    def opens_rows(self) -> bool:
        """Whether a filter tests something that the findings' own indexes do not hold."""
        return self.is_valid() and (bool(self.chosen["q"]) or self._reads_occurrences or self._reads_timeline)

    def matching(self, *, to_stop_early: bool = False) -> QuerySet[Finding]:
        """What every filter but `decision` leaves. A filter that is not understood leaves nothing, never everything.

        It is written for one pass over all the matches, or else for a walk down the list that stops at a full page.
        """
        findings: QuerySet[Finding] = self.queryset
        if not self.is_valid():
            return findings.none()
        chosen = self.chosen
        for name in ("q", "corpus", "family", "cwe", "owner", "tool", "only", "warning"):
            findings = self.filters[name].filter(findings, chosen[name])
        if chosen["due"]:
            findings = findings.filter(deadlines.due_test(chosen["due"]))
        if chosen["age"]:
            findings = findings.filter(deadlines.age_test(*deadlines.AGES[chosen["age"]]))
        if self._reads_timeline:
            findings = findings.filter(timeline.happened(chosen["event"], chosen["since"], chosen["before"]))
        if chosen["state"] == "unscanned":
            findings = findings.filter(UNSCANNED)
        elif chosen["state"] not in ("", "any"):
            findings = findings.filter(state=chosen["state"])
        elif not chosen["state"] and not chosen["scan"]:
            findings = findings.exclude(state__in=sorted(set(State.values) - set(OPEN_STATES)))
        verdict: dict[str, Any] = {} if chosen["kind"] == "any" else {"kind__in": self._kinds}
        if chosen["confidence"] not in ("", "any"):
            verdict["confidence"] = chosen["confidence"]
        if chosen["severity"]:
            verdict["severity__in"] = SEVERITY_SETS[chosen["severity"]][1]
        if self._reads_occurrences:
            changes: dict[str, dict[str, Any]] = {"": {"present": True}, "reopened": {"reopens": True}}
            changes["new"] = {"pk__in": Occurrence.objects.filter(COUNTS_AS_NEW, scan=chosen["scan"])}
            tests = verdict | {"scan": chosen["scan"]} | changes.get(chosen["change"], {"change": chosen["change"]})
            if to_stop_early:
                return findings.filter(Exists(Occurrence.objects.filter(finding=OuterRef("pk"), **tests)))
            return findings.filter(**{f"occurrences__{name}": value for name, value in tests.items()})
        if not chosen["kind"] and not chosen["scan"] and self._has_confirmed_of_other_kinds:
            # What a person has confirmed stays in sight, whatever a judge has said of it since.
            findings = findings.filter(Q(kind__in=verdict.pop("kind__in")) | Q(decision=Decision.CONFIRMED))
        if chosen["q"] and "kind__in" in verdict and not to_stop_early:
            # Negated, to keep SQLite off the indexes on `kind`: it reads rows far faster in their own order.
            findings = findings.exclude(kind__in=sorted(set(Kind.values) - set(verdict.pop("kind__in"))))
        return findings.filter(Q(reported_in=chosen["scan"]) if chosen["scan"] else Q(), **verdict)

    @property
    def _kinds(self) -> tuple[str, ...]:
        """Asking for low confidence is enough to see the leads."""
        if self.chosen["kind"]:
            return (self.chosen["kind"],)
        return (Kind.ACTIVE, Kind.LEAD) if self.chosen["confidence"] in ("low", "any") else (Kind.ACTIVE,)

    @property
    def _reads_timeline(self) -> bool:
        return any(self.chosen[name] for name in ("event", "since", "before"))

    @cached_property
    def _has_confirmed_of_other_kinds(self) -> bool:
        """Seldom, and a test of two columns costs the list its best index."""
        others = sorted(set(Kind.values) - set(self._kinds))
        return Finding.objects.filter(kind__in=others, decision=Decision.CONFIRMED).exists()

    @cached_property
    def _reads_occurrences(self) -> bool:
        """The findings themselves hold what the last recorded scan reported, but for a triager's severity."""
        scan = self.chosen["scan"]
        return bool(scan and (self.chosen["change"] or self.chosen["severity"] or not _is_last_recorded(scan)))

    def search(self, findings: QuerySet[Finding], name: str, text: str) -> QuerySet[Finding]:
        return findings.filter(*map(_word_test, text.split()[:MAX_SEARCH_WORDS]))

    def by_corpus(self, findings: QuerySet[Finding], name: str, corpus: Corpus) -> QuerySet[Finding]:
        return findings.filter(Q(in_corpus=corpus.pk))

    def by_tool(self, findings: QuerySet[Finding], name: str, tool: str) -> QuerySet[Finding]:
        return findings.filter(Q(tools=tool_list([tool])) if name == "only" else Q(tools__contains=tool_list([tool])))

    def by_warning(self, findings: QuerySet[Finding], name: str, fingerprint: str) -> QuerySet[Finding]:
        return findings.filter(warning=fingerprint, warning__gt="")  # as the index says it, or SQLite passes it by

    @cached_property
    def tool_choices(self) -> list[str]:
        """None until a report has been imported."""
        tools = visible(self.user, Scan.objects.exclude(tool="")).order_by("tool").values_list("tool", flat=True)
        imported = list(tools.distinct())
        return [OWN_TOOL, *imported] if imported else []

    def by_owner(self, findings: QuerySet[Finding], name: str, owner: str) -> QuerySet[Finding]:
        tests = {"me": Q(owner=self.user), "nobody": Q(owner=None)}
        return findings.filter(tests.get(owner, Q(owner__username=owner)))

    def rows(self, findings: Sequence[Finding]) -> list[Row]:
        """Each finding with the occurrence to show: the chosen scan's if it has one, otherwise its latest."""
        scan = self.chosen.get("scan")
        shown = {o.finding_id: o for o in scan.occurrences.filter(finding__in=findings)} if scan else {}
        latest = Occurrence.objects.filter(pk__in=[f.latest_id for f in findings if f.pk not in shown])
        shown |= {occurrence.finding_id: occurrence for occurrence in latest}
        days = deadlines.current()
        for finding in findings:
            finding.due = deadlines.due_date(finding, days)
        return [(f, shown[f.pk] if scan else as_rated(f, shown[f.pk])) for f in findings]

    def rows_to_send(self, findings: Sequence[Finding]) -> list[Row]:
        """For the API and the exports, which hold the code that each report quotes."""
        rows = self.rows(findings)
        mask_other_tools_secrets([occurrence for _, occurrence in rows])
        return rows

    def all_rows(self) -> Iterator[Row]:
        findings = self.qs.select_related("corpus", "owner", "decided_by").iterator(500)
        while batch := list(islice(findings, 500)):
            yield from self.rows_to_send(batch)


def list_url(**chosen: object) -> str:
    return f"{reverse('findings:list')}?{urlencode({name: value for name, value in chosen.items() if value})}"


def decision_test(decision: str) -> Q:
    if decision == "expiring":
        soon = timezone.localdate() + timedelta(days=EXPIRING_DAYS)
        return standing_is(Decision.ACCEPTED) & Q(accepted_until__lte=soon)
    if decision == "outstanding":
        return standing_is(Decision.OPEN) | standing_is(Decision.CONFIRMED)
    return standing_is(decision) if decision else Q()


def _word_test(word: str) -> Q:
    cwe = parse_cwe(word) if word.upper().startswith("CWE-") else None
    return Q(cwe=cwe) if cwe else Q(words__contains=word.casefold())


def _is_last_recorded(scan: Scan) -> bool:
    tallies = ScanTally.objects.filter(scan__corpus=scan.corpus_id).order_by("-recorded")
    if tallies.exclude(scan__tool=scan.tool).exists():  # a finding may hold another tool's report
        return False
    return tallies.values_list("scan", "sets_state").first() == (scan.pk, True)
