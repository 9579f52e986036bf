"""Posting a notice to the webhook, from a job."""

import hmac
import json
import ssl
from datetime import timedelta
from typing import Any

import httpx
import truststore
from django.conf import settings
from django.utils import timezone

from flawdash.api.models import Delivery, Webhook
from flawdash.api.payloads import findings_payload
from flawdash.findings.models import Finding
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.models import Run
from flawdash.queue.registry import job
from scanner import __version__
from scanner.model.errors import InputError

RETRY_FOR = timedelta(days=1)
_LONGEST_WAIT_SECONDS = 3600
_TIMEOUT_SECONDS = 5


@job("api.deliver")
def deliver(attempt: Attempt) -> None:
    """A notice that cannot be sent fails its run, which the status page shows with a retry."""
    webhook, delivery = Webhook.objects.first(), Delivery.objects.filter(run=attempt.run).first()
    if webhook is None or delivery is None:
        raise InputError("the webhook was removed")
    Delivery.objects.filter(pk=delivery.pk).update(retry_at=None)
    if not (payload := _still_to_tell(delivery)):
        return
    body = json.dumps(payload, sort_keys=True).encode()
    headers = {"content-type": "application/json", "user-agent": f"flawdash/{__version__}"}
    if settings.WEBHOOK_SECRET:
        headers["x-flawdash-signature"] = (
            "sha256=" + hmac.digest(settings.WEBHOOK_SECRET.encode(), body, "sha256").hex()
        )
    problem, passing = _post(webhook.url, body, headers)
    if passing and timezone.now() < delivery.created_at + RETRY_FOR:
        wait = timedelta(seconds=min(2**attempt.job.attempts, _LONGEST_WAIT_SECONDS))
        Delivery.objects.filter(pk=delivery.pk).update(retry_at=timezone.now() + wait)
        problem += "; it will be tried again"
    if problem:
        raise InputError(problem)


def retry_notices() -> None:
    """No worker is kept waiting between two tries."""
    due = Delivery.objects.filter(retry_at__lte=timezone.now(), run__state=Run.State.FAILED)
    for delivery in due.select_related("run"):
        runs.resume(delivery.run)


def _still_to_tell(delivery: Delivery) -> dict[str, Any] | None:
    """Findings may have been dismissed while the notice waited."""
    findings = Finding.objects.in_bulk(delivery.finding_ids)
    standing = [findings[pk] for pk in delivery.finding_ids if pk in findings and not findings[pk].dismissed]
    if len(standing) == len(delivery.finding_ids):
        return dict(delivery.payload)
    return findings_payload(delivery, standing) if standing else None


def _post(url: str, body: bytes, headers: dict[str, str]) -> tuple[str, bool]:
    """What went wrong, in words that never repeat the address, and whether it may pass. No redirect is followed."""
    trust = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS, verify=trust
        ) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"the webhook could not be reached ({type(error).__name__})", True
    if 200 <= status < 300:
        return "", False
    return f"the webhook answered HTTP {status}", status in (408, 429) or status >= 500
