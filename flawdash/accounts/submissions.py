"""A form that arrives twice, by a double click or a reload, acts once.

Django masks the CSRF token afresh for each page, so the token and the values together name one submission, and no form
has to ask for this. A view says that it acted by redirecting or, if it answers with a page, by calling `acted`.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.shortcuts import render
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from flawdash.accounts.models import Submission

Response = TypeVar("Response", bound=HttpResponseBase)

SESSION_ENDED = "Your session had ended, so that was not saved. What you typed is kept for you to send again."
PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.1


def once(request: HttpRequest, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    if len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:  # it did not come from a page
        return respond()
    key, deadline = _key(request), time.monotonic() + PATIENCE_SECONDS
    while True:
        submission, is_first = Submission.objects.get_or_create(key=key)
        if is_first:
            return _first_answer(submission, respond)
        if submission.led_to or time.monotonic() > deadline:
            if "HX-Request" not in request.headers:
                messages.info(request, "That form had already been sent, so nothing was done a second time.")
            return HttpResponseRedirect(submission.led_to or page_of(request))
        time.sleep(_POLL_SECONDS)


def acted(response: Response, address: str) -> Response:
    """Mark a page as the answer to a form that did its work. The same form again leads to `address`."""
    response["Content-Location"] = address
    return response


def page_of(request: HttpRequest) -> str:
    """The page that the user is on. For a form or a part of a page, that is not the address asked for."""
    if request.method == "GET" and "HX-Request" not in request.headers:
        return request.get_full_path()
    page = request.headers.get("HX-Current-URL") or request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else "/"


def expired_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Django's CSRF_FAILURE_VIEW. For a real user the cause is a sign-in since the page was loaded, or lost cookies."""
    if "HX-Request" in request.headers:
        messages.warning(request, SESSION_ENDED)
        return HttpResponseClientRedirect(page_of(request))
    return render(request, "403_csrf.html", {"page": page_of(request)}, status=403)


def _first_answer(submission: Submission, respond: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    try:
        response = respond()
        submission.led_to = response.get("Location") or response.get("Content-Location") or ""
    finally:
        if submission.led_to:
            submission.save(update_fields=["led_to"])
        else:  # it was refused, and may be tried again
            submission.delete()
    Submission.objects.filter(at__lt=timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)).delete()
    return response


def _key(request: HttpRequest) -> str:
    """Keyed, since the values may hold a password."""
    files = [(name, file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = (request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files)
    return salted_hmac("submission", ascii(sent), algorithm="sha256").hexdigest()
