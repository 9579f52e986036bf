"""Two sides, side by side."""

from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from flawdash.accounts.access import Role, requires, user_of, visible_corpora
from flawdash.charts.chart import Cell
from flawdash.compare import charts, sides, tables
from flawdash.compare.comparing import compare_sources, rows_of
from flawdash.compare.sides import Source
from flawdash.compare.tools import STEADINESS_DAYS, tool_rows
from flawdash.trials.explain.scorecards import CURRENT
from flawdash.trials.explain.summary import BUILTIN_NOTE
from flawdash.trials.judge_names import JudgeNames
from scanner.judges.spec import BUILTIN_JUDGES

_PER_PAGE = 50


@requires(Role.VIEWER)
def index(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    asked = [key for name in "ab" if (key := request.GET.get(name))]
    chosen = [sides.find_source(user, key) for key in asked] or sides.suggested(user, request.GET.get("trial", ""))
    judges = JudgeNames()
    # Lost and gained are always said of leaving the judge that the corpus has.
    if len(chosen) == 2 and sides.current_of(chosen[0], chosen[1], judges) == chosen[1]:
        chosen.reverse()
    keys = dict(zip("ab", map(sides.key_of, chosen), strict=False))
    context: dict[str, Any] = {"choices": sides.choices(user, chosen, judges), "keys": keys}
    if len(chosen) == 2:
        context |= _comparison(request, chosen[0], chosen[1], judges, f"{request.path}?{urlencode(keys)}")
    return render(request, "compare/index.html", context)


def _comparison(
    request: HttpRequest, first: Source, second: Source, judges: JudgeNames, address: str
) -> dict[str, Any]:
    compared = compare_sources(first, second, judges)
    comparison, family = compared.comparison, request.GET.get("family", "")
    differing = [differing for differing in compared.differing if family in ("", differing.sample.family)]
    page = Paginator(differing, _PER_PAGE).get_page(request.GET.get("page"))
    current = sides.current_of(first, second, judges)
    headings = [
        Cell(name, sides.run_of(source).get_absolute_url(), _about(source, judges), tag=CURRENT * (source is current))
        for name, source in ((comparison.first, first), (comparison.second, second))
    ]
    return {
        "comparison": comparison,
        "sentence": tables.agreement(compared),
        "advice": compared.advice,
        "warnings": compared.warnings,
        "current": current,
        "scorecard": tables.head_to_head(comparison, headings),
        "builtin": any(sides.judge_of(source, judges) in BUILTIN_JUDGES for source in (first, second)) and BUILTIN_NOTE,
        "families": tables.families(comparison, address),
        "overall": charts.overall_table(compared),
        "charts": charts.rate_charts(compared, address),
        "spending": charts.spending_table(compared, address),
        "spending_notes": sides.spending_notes((first, second), comparison),
        "address": address,
        "family": family,
        "page": page,
        "rows": rows_of(compared, page, first, second),
    }


def _about(source: Source, judges: JudgeNames) -> str:
    origin = f"From {sides.origin_of(source)}, on {sides.corpus_of(source).name}"
    return ". ".join(filter(None, (BUILTIN_JUDGES.get(sides.judge_of(source, judges)), origin)))


@requires(Role.VIEWER)
def tools(request: HttpRequest) -> HttpResponse:
    corpora = list(visible_corpora(user_of(request)))
    corpus = next((each for each in corpora if len(corpora) == 1 or str(each.pk) == request.GET.get("corpus")), None)
    rows = tool_rows(user_of(request), corpus)
    tied = len({row.figures["confirmed"].number for row in rows[:2]}) == 1
    context = {"rows": rows, "tied": tied, "corpora": corpora, "corpus": corpus, "days": STEADINESS_DAYS}
    return render(request, "compare/tools.html", context)
