"""What a notice says. It names findings and links to them, and holds no code."""

from collections.abc import Sequence
from html import escape
from typing import Any

from django.conf import settings
from django.template.defaultfilters import pluralize

from flawdash.api.models import Delivery
from flawdash.findings.models import Finding

MOST_FINDINGS_LISTED = 50


def payload_of(delivery: Delivery, text: str, **details: object) -> dict[str, Any]:
    if scan := delivery.scan:
        url = settings.SITE_URL + scan.get_absolute_url()
        text = f"{text} {url}" if settings.SITE_URL else text
        details["corpus"] = {"id": scan.corpus_id, "name": scan.corpus.name}
        details["scan"] = {"id": scan.pk, "ref": scan.ref, "commit": scan.commit, "url": url}
    # Chat tools show `text`, and would read a branch named <!channel> as a call to everyone.
    return {"format": 1, "id": str(delivery.pk), "event": delivery.event, "text": escape(text, quote=False), **details}


def findings_payload(delivery: Delivery, findings: Sequence[Finding]) -> dict[str, Any]:
    assert delivery.scan is not None
    count, place = len(findings), f"{delivery.scan.corpus.name} ({delivery.scan.ref})"
    text = f"{count:,} new high or critical finding{pluralize(count)} in {place}."
    return payload_of(delivery, text, count=count, findings=[_listed(f) for f in findings[:MOST_FINDINGS_LISTED]])


def _listed(finding: Finding) -> dict[str, Any]:
    names = ("id", "title", "path", "line", "cwe", "family", "severity", "confidence")
    return {name: getattr(finding, name) for name in names} | {"url": settings.SITE_URL + finding.get_absolute_url()}
