from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from flawdash.accounts.access import Role, requires
from flawdash.findings.exports import FORMATS, coverage
from flawdash.findings.listing import listing
from flawdash.findings.summary import summary
from flawdash.findings.views.browse import selection_of


@requires(Role.VIEWER)
@require_safe
def download(request: HttpRequest, format_name: str) -> HttpResponse:
    if format_name not in FORMATS:
        raise Http404
    selection = selection_of(request)
    if not selection.is_valid():  # an empty report would read as a clean one
        return render(request, "findings/browse.html", listing(selection, request.GET), status=400)
    file_name, content_type, write = FORMATS[format_name]
    if format_name == "csv" and not (covered := coverage(selection)).is_whole:  # a table has no other place to say so
        if not covered.tallies:
            return render(request, "findings/browse.html", listing(selection, request.GET), status=409)
        file_name = "findings-incomplete.csv"
    disposition = {"Content-Disposition": f'attachment; filename="{file_name}"'}
    return HttpResponse(write(selection), content_type, headers=disposition)


@requires(Role.VIEWER)
@require_safe
def printable_summary(request: HttpRequest) -> HttpResponse:
    selection = selection_of(request)
    if not selection.is_valid():
        return render(request, "findings/browse.html", listing(selection, request.GET), status=400)
    return render(request, "findings/summary.html", summary(selection))
