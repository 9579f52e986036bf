"""`/healthz`: whether this server can do its work."""

import threading

from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.utils.log import log_response
from django.views.decorators.cache import never_cache

from flawdash.queue.models import Run
from flawdash.site.middleware import Handler

preparing = threading.Event()  # set while the server still fills its database


def health_check(respond: Handler) -> Handler:
    """It comes before the checks of host and scheme, since a load balancer asks by address and over plain HTTP."""
    return lambda request: _health(request) if request.path_info == "/healthz" else respond(request)


@never_cache
def _health(request: HttpRequest) -> HttpResponse:
    if preparing.is_set():
        response = HttpResponse("preparing\n", status=503, content_type="text/plain")
        log_response("still preparing", response=response, level="debug")  # or Django logs each probe as an error
        return response
    try:
        Run.objects.exists()
    except DatabaseError:
        return HttpResponse("the database is unreachable or not migrated\n", status=503, content_type="text/plain")
    return HttpResponse("ok\n", content_type="text/plain")
