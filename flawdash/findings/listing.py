"""What the list of findings shows: a page of rows, and how many there are under each decision."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Aggregate, Count, QuerySet, TextField
from django.http import QueryDict
from msgspec import Struct

from flawdash.findings.filters import FindingFilter, decision_test
from flawdash.findings.models import Decision, Finding
from flawdash.findings.places import gathered

PAGE_SIZE = 50
_FEW_MATCHES = 900
_EARLY_SHARE = 0.1  # of the matches; a walk that goes further costs more than a pass over them all


class Tab(Struct, frozen=True):
    decision: str
    label: str
    count: int
    current: bool


class _CommaJoined(Aggregate):
    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        own = self.copy()
        own.template = "STRING_AGG(%(expressions)s::text, ',')"
        return own.as_sql(compiler, connection)


def tabs_of(selection: FindingFilter) -> list[Tab]:
    return _counted(selection)[0]


def listing(selection: FindingFilter, query: QueryDict) -> dict[str, Any]:
    tabs, joined_ids = _counted(selection)
    count = next(tab.count for tab in tabs if tab.current)
    page = Paginator(range(count), PAGE_SIZE).get_page(query.get("page"))
    start, stop = (page.number - 1) * PAGE_SIZE, page.end_index()
    # Only ids are sorted and skipped, which an index can do; whole rows are read for one page alone.
    ordered = _quickest_way(selection, joined_ids, count, stop).order_by(*selection.order)
    ids = list(ordered.values_list("pk", flat=True)[start:stop])
    findings = Finding.objects.select_related("corpus", "owner").in_bulk(ids)
    rows = selection.rows([findings[pk] for pk in ids if pk in findings])
    return {
        "selection": selection,
        "form": selection.form,
        "tabs": tabs,
        "page": page,
        "rows": rows,
        "warnings": [[row] for row in rows] if selection.chosen.get("sort") else gathered(rows),
    }


def _counted(selection: FindingFilter) -> tuple[list[Tab], str]:
    """Every tab from one pass. Where a second would be slow, this one also gives the ids of the current tab."""
    chosen = selection.chosen.get("decision", "")
    labels = dict(selection.filters["decision"].extra["choices"]) | {"": "All"}
    decided = [value for value in Decision.values if value != Decision.OPEN]
    shown = dict.fromkeys([*Decision.values, "", chosen])
    totals: dict[str, Aggregate] = {
        f"in_{value}": Count("pk", filter=decision_test(value)) for value in shown if value != Decision.OPEN
    }
    if selection.opens_rows:
        totals["ids"] = _CommaJoined("pk", filter=decision_test(chosen))
    found = selection.matching().aggregate(**totals)
    found[f"in_{Decision.OPEN}"] = found["in_"] - sum(found[f"in_{value}"] for value in decided)
    tabs = [Tab(value, str(labels[value]), found[f"in_{value}"], value == chosen) for value in shown]
    return tabs, found.get("ids") or ""


def _quickest_way(selection: FindingFilter, joined_ids: str, count: int, stop: int) -> QuerySet[Finding]:
    """The current tab's findings, for reading the first `stop` of the `count`."""
    if joined_ids and count <= _FEW_MATCHES:
        return Finding.objects.filter(pk__in=joined_ids.split(","))
    early = not selection.chosen.get("sort") and stop <= count * _EARLY_SHARE
    return selection.matching(to_stop_early=early).filter(decision_test(selection.chosen.get("decision", "")))
