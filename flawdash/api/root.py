"""The API as a whole: its routers, and one shape for every error."""

from collections.abc import Callable

from django.core.exceptions import SuspiciousOperation
from django.db import Error as DatabaseError
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI, Swagger
from ninja.errors import AuthenticationError, ValidationError

from flawdash.accounts.access import public
from flawdash.api.auth import VIEWER
from flawdash.api.routes import corpora, findings, scans, triage, trials
from flawdash.findings.decisions import Conflict
from flawdash.site import outages
from scanner.model.errors import InputError

api = NinjaAPI(
    title="FlawDash",
    version="1",
    description="Send a token from your account page as `Authorization: Bearer TOKEN`. It acts as you.",
    urls_namespace="api",
    auth=VIEWER,
    docs=Swagger(settings={"validatorUrl": None}),  # or the page would send its address to swagger.io
    docs_decorator=public,
)
for routes in (corpora, scans, trials, findings, triage):
    api.add_router("", routes.router)


def _problem(status: int, detail: str) -> HttpResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JsonResponse({"detail": detail}, status=status, headers=headers)


def _answer(kind: type[Exception], status: int, detail: Callable[[Exception], str] = str) -> None:
    api.add_exception_handler(kind, lambda request, error: _problem(status, detail(error)))  # type: ignore[arg-type]


_answer(AuthenticationError, 401, lambda _: "Send a valid API token as `Authorization: Bearer TOKEN`.")
_answer(Http404, 404, lambda _: "There is no such object, or it belongs to a corpus that you cannot see.")
_answer(InputError, 400)
_answer(MultiPartParserError, 400)
_answer(SuspiciousOperation, 400)  # a body or a number of files past Django's limits
_answer(Conflict, 409)


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    problems = (
        f"{'.'.join(map(str, each['loc'][2:] or each['loc'][1:]))}: {each['msg']}" for each in error.errors[:10]
    )
    return _problem(422, "; ".join(problems))


@api.exception_handler(OSError)
@api.exception_handler(DatabaseError)
def _outage(request: HttpRequest, error: Exception) -> HttpResponse:
    if cause := outages.describe(error):
        return _problem(503, cause)
    raise error
