"""How many findings were opened, fixed and dismissed in each day or week, and how many that left outstanding."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db.models import Case, Count, QuerySet, When
from django.utils import timezone
from django.utils.formats import date_format

from flawdash.accounts.access import visible
from flawdash.charts.chart import Cell, Chart, Table
from flawdash.charts.figure import Trace, bar_marker, figure
from flawdash.corpora.models import Corpus
from flawdash.findings.filters import list_url
from flawdash.findings.models import Period
from flawdash.findings.moments import days_ago, in_address

_BARS = {"opened": "var(--bad)", "fixed": "var(--good)", "dismissed": "var(--series-6)"}
_FEWEST_POINTS = 7


class Span(NamedTuple):
    label: str
    unit: str
    days: int  # in a point
    points: int


SPANS = {"": Span("Trend by day", "day", 1, 30), "weeks": Span("Trend by week", "week", 7, 26)}


class Point(NamedTuple):
    name: str
    counts: dict[str, int]  # by event
    urls: dict[str, str]


def trend_points(user: User, corpus: Corpus | None, span: Span) -> list[Point]:
    first = (span.points - 1) * span.days + timezone.localdate().weekday() % span.days
    edges = [days_ago(first - index * span.days) for index in range(span.points + 1)]
    periods = visible(user, Period.objects.filter(opened_at__lt=timezone.now()))
    periods = periods.filter(corpus=corpus) if corpus else periods
    moves = {"opened": _by_point(periods, "opened_at", edges)}
    moves |= {ending: _by_point(periods.filter(ending=ending), "closed_at", edges) for ending in Period.Ending.values}
    outstanding, points = periods.filter(closed_at=None).count(), []
    for index in reversed(range(span.points)):
        found = {event: rows.get(index, {"findings": 0, "times": 0}) for event, rows in moves.items()}
        counts = {event: row["findings"] for event, row in found.items()} | {"outstanding": outstanding}
        urls = {event: _url(event, corpus, edges[index], edges[index + 1]) for event in counts}
        points.append(Point(date_format(edges[index], "j M"), counts, urls))
        outstanding += found["fixed"]["times"] + found["dismissed"]["times"] - found["opened"]["times"]
    while len(points) > _FEWEST_POINTS and not any(points[-1].counts.values()):
        points.pop()
    return points[::-1]


def trend_chart(points: Sequence[Point], span: Span) -> Chart:
    if not any(count for point in points for count in point.counts.values()):
        return Chart(key="trend", title="Trend", note="No finding was outstanding in this time.")
    places = list(range(len(points)))[:: -(1 + len(points) // 8)]
    line = {"type": "scatter", "mode": "lines+markers", "line": {"color": "var(--text)"}, "marker": {"size": 6}}
    bars = {event: {"type": "bar", "marker": bar_marker(index, _BARS[event])} for index, event in enumerate(_BARS)}
    return Chart(
        key="trend",
        title="Trend",
        note=f"Findings on the default ref, by {span.unit}. Outstanding ones are neither fixed nor dismissed.",
        figure=figure(
            [_trace(event, points) | style for event, style in (bars | {"outstanding": line}).items()],
            height=240,
            xaxis={"tickvals": places, "ticktext": [points[place].name for place in places], "showgrid": False},
            yaxis={"rangemode": "tozero", "tickformat": ",d"},
        ),
        table=Table(
            (span.unit, *points[0].counts),
            tuple(
                (Cell(p.name), *(Cell(f"{n:,}", p.urls[event] if n else "") for event, n in p.counts.items()))
                for p in reversed(points)
            ),
        ),
    )


def _by_point(periods: QuerySet[Period], column: str, edges: Sequence[datetime]) -> dict[int, Any]:
    point = Case(*reversed([When(**{f"{column}__gte": edge}, then=index) for index, edge in enumerate(edges[:-1])]))
    rows = periods.filter(**{f"{column}__gte": edges[0]}).annotate(point=point).values("point")
    return {row["point"]: row for row in rows.annotate(findings=Count("finding", distinct=True), times=Count("pk"))}


def _url(event: str, corpus: Corpus | None, start: datetime, end: datetime) -> str:
    since = "" if event == "outstanding" else in_address(start)
    return list_url(
        corpus=corpus and corpus.pk, event=event, since=since, before=in_address(end), state="any", kind="any"
    )


def _trace(event: str, points: Sequence[Point]) -> Trace:
    return {
        "name": event.capitalize(),
        "x": list(range(len(points))),
        "y": [point.counts[event] for point in points],
        "customdata": [point.urls[event] for point in points],
        "hoverinfo": "text",
        "hovertext": [f"{point.name}: {point.counts[event]:,} {event}" for point in points],
    }
