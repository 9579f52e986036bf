"""Holding a page's figures against the lists that they link to."""

import html
import re

from django.http import QueryDict

from flawdash.findings.filters import FindingFilter

_LINK = re.compile(r'<a[^>]* href="/findings/(?:\?([^"]*))?"[^>]*>(?:<[^>]+>|See all )*([0-9][0-9,]*)\b')


def linked_figures(page, user):
    """Every figure that links to the list, by its query. Each must be that list's length."""
    figures = {}
    for query, figure in _LINK.findall(page.text):
        query, figure = html.unescape(query), int(figure.replace(",", ""))
        selection = FindingFilter(QueryDict(query), user=user)
        assert selection.is_valid() and selection.qs.count() == figure, query
        figures[query] = figure
    return figures
