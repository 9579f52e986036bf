from typing import Any

from django import template
from django.contrib.auth.models import User

from flawdash.corpora.models import Corpus
from flawdash.findings.coverage import coverage_of
from flawdash.scans.models import Scan

register = template.Library()


@register.inclusion_tag("findings/coverage.html")
def coverage_notice(
    user: User, corpus: Corpus | None = None, scan: Scan | None = None, failures: bool = True
) -> dict[str, Any]:
    coverage = coverage_of(user, corpus, scan)
    return {"partly_read": coverage.partly_read, "unfinished": coverage.unfinished if failures else ()}
