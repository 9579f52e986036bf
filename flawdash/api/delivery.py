"""Posting a notice to the webhook, from a job."""

import hmac
import json
import time

import httpx
from django.conf import settings

from flawdash.api.models import Delivery, Webhook
from flawdash.queue.attempts import Attempt
from flawdash.queue.registry import job
from scanner import __version__
from scanner.model.errors import InputError

WAITS = (1.0, 4.0)  # seconds between tries
_TIMEOUT_SECONDS = 5


@job("api.deliver")
def deliver(attempt: Attempt) -> None:
    """A notice that cannot be sent fails its run, which the status page shows with a retry."""
    webhook, delivery = Webhook.objects.first(), Delivery.objects.filter(run=attempt.run).first()
    if webhook is None or delivery is None:
        raise InputError("the webhook was removed")
    body = json.dumps(delivery.payload, sort_keys=True).encode()
    headers = {"content-type": "application/json", "user-agent": f"flawdash/{__version__}"}
    if settings.WEBHOOK_SECRET:
        headers["x-flawdash-signature"] = (
            "sha256=" + hmac.digest(settings.WEBHOOK_SECRET.encode(), body, "sha256").hex()
        )
    for wait in (0, *WAITS):
        time.sleep(wait)
        attempt.check()
        problem, passing = _post(webhook.url, body, headers)
        if not passing:
            break
    if problem:
        raise InputError(problem)


def _post(url: str, body: bytes, headers: dict[str, str]) -> tuple[str, bool]:
    """What went wrong, in words that never repeat the address, and whether it may pass. No redirect is followed."""
    try:
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT_SECONDS) as response:
            status = response.status_code
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return f"the webhook could not be reached ({type(error).__name__})", True
    if 200 <= status < 300:
        return "", False
    return f"the webhook answered HTTP {status}", status in (408, 429) or status >= 500
