"""The summary's tables of age, overdue findings and time to fix. Each figure links to the filter that counts it."""

from collections import defaultdict
from statistics import median
from typing import Any

from django.db.models import Count, Max

from flawdash.charts.chart import Cell, Table
from flawdash.findings.deadlines import AGES, age_label, age_test, due_test
from flawdash.findings.filters import FindingFilter, list_url

FIXED_WITHIN_DAYS = 90
_SCOPE = ("q", "corpus", "severity", "confidence", "family", "cwe", "owner", "tool", "only")  # none tells of a fate
_GROUPS = {"corpus": ("corpus", "corpus__name"), "owner": ("owner__username", "owner__username")}  # value and name


def ageing_tables(selection: FindingFilter) -> list[Table]:
    scope = {name: selection.data[name] for name in _SCOPE if selection.data.get(name)}
    return [_table(selection, scope, group) for group in _GROUPS]


def _table(selection: FindingFilter, scope: dict[str, Any], group: str) -> Table:
    waiting = scope | {"decision": "outstanding"}
    fixed = scope | {"state": "fixed", "kind": "any", "event": "fixed", "since": f"{FIXED_WITHIN_DAYS}d"}
    tests = [({"age": name}, age_test(*ends)) for name, ends in AGES.items()]
    tests.append(({"due": "overdue"}, due_test("overdue")))
    totals = {f"count_{index}": Count("pk", filter=test) for index, (_, test) in enumerate(tests)}
    grouped = FindingFilter(waiting, user=selection.user).qs.order_by().values_list(*_GROUPS[group]).annotate(**totals)
    counts = {row[:2]: row[2:] for row in grouped}
    days_to_fix = defaultdict(list)
    ended = FindingFilter(fixed, user=selection.user).qs.order_by().annotate(fixed_at=Max("periods__closed_at"))
    for value, name, opened_at, fixed_at in ended.values_list(*_GROUPS[group], "opened_at", "fixed_at"):
        days_to_fix[value, name].append((fixed_at - opened_at).total_seconds() / 86_400)
    rows = []
    for key in sorted(counts.keys() | days_to_fix.keys(), key=lambda key: (key[1] is None, key[1])):
        only, days = {group: key[0] or "nobody"}, days_to_fix[key]
        figures = zip(counts.get(key, [0] * len(tests)), (waiting | only | test for test, _ in tests), strict=True)
        cells = [Cell(f"{n:,}", list_url(**query) if n else "") for n, query in (*figures, (len(days), fixed | only))]
        rows.append((Cell(key[1] or "Nobody"), *cells, Cell(f"{median(days):,.1f} days" if days else "–")))
    columns = (group.capitalize(), *map(age_label, AGES), "Overdue", "Fixed lately", "Median time to fix")
    return Table(columns, tuple(rows))
