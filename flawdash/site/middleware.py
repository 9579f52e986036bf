"""What holds for every request."""

import json
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from flawdash.site import limits, outages

Handler = Callable[[HttpRequest], HttpResponse]

# Plotly sets styles inline. Scripts come from this host's files only.
POLICY = (
    "default-src 'self'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
UPLOAD_TOO_LARGE = f"The upload is larger than the limit of {limits.UPLOAD_BYTES // limits.MIB} MiB."


def content_security_policy(respond: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def api_errors_as_json(respond: Handler) -> Handler:
    """Also those that never reach a route of the API: an unknown path or method, an outage, a body too large."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = respond(request)
        kind = response.get("Content-Type", "")
        if request.path_info.startswith("/api/") and response.status_code >= 400 and "json" not in kind:
            unexplained = f"{response.reason_phrase}. The API's paths and methods are listed at /api/v1/docs."
            response.content = json.dumps({"detail": response.text.strip() if kind == "text/plain" else unexplained})
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware


def client_behind_proxy(respond: Handler) -> Handler:
    """Take the address that the proxy appended, or everyone would share one allowance of login attempts."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if client := request.META.get("HTTP_X_FORWARDED_FOR", "").rpartition(",")[2].strip():
            with suppress(ValueError):
                request.META["REMOTE_ADDR"] = str(ip_address(client))
        return respond(request)

    return middleware


def body_size_limit(respond: Handler) -> Handler:
    """Refuse an oversized upload before reading any of it. Django never reads past the declared length."""

    def middleware(request: HttpRequest) -> HttpResponse:
        declared = request.headers.get("Content-Length", "")
        if declared.isdecimal() and int(declared) > limits.UPLOAD_BYTES:
            return HttpResponse(f"{UPLOAD_TOO_LARGE}\n", status=413, content_type="text/plain")
        return respond(request)

    return middleware


class ExplainOutages(MiddlewareMixin):
    """Name a full disk or an absent database. The answer is bare, since a page would need the database."""

    def process_view(self, request: HttpRequest, *view: object) -> HttpResponse | None:
        # An upload is spooled to disk by the CSRF check, out of the reach of `process_exception`.
        try:
            if request.method == "POST" and request.content_type == "multipart/form-data":
                request.FILES  # noqa: B018
        except OSError as error:
            if not outages.is_full_disk(error):
                raise
            return self.process_exception(request, error)
        return None

    def process_exception(self, request: HttpRequest, exception: Exception) -> HttpResponse | None:
        cause = outages.describe(exception)
        if cause is None:
            return None
        status = 507 if outages.is_full_disk(exception) else 503
        return HttpResponse(f"{cause}\n", status=status, content_type="text/plain")
