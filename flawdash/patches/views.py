"""A finding's patch: asking for it, watching for it, and downloading it."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import reswap, retarget

from flawdash.accounts.access import Role, requires, user_of, visible_or_404
from flawdash.findings.detail import occurrence_to_show
from flawdash.findings.models import Finding
from flawdash.findings.views.browse import finding_or_404, selection_of
from flawdash.findings.views.triage import answer
from flawdash.patches.jobs import ask_for_patch
from flawdash.patches.models import Patch
from scanner.model.errors import InputError


@requires(Role.TRIAGER)
@require_POST
def ask(request: HttpRequest, finding_id: int) -> HttpResponse:
    finding = finding_or_404(request, finding_id)
    occurrence = occurrence_to_show(finding, selection_of(request).chosen.get("scan"))
    try:
        ask_for_patch(user_of(request), occurrence, request.POST.get("judge", ""), request.POST.get("seen", ""))
    except InputError as refusal:
        return answer(request, finding, refusal=str(refusal))
    if "HX-Request" not in request.headers:
        return answer(request, finding)
    return reswap(retarget(_section(request, finding), f"#patch-{finding.pk}"), "outerHTML")


@requires(Role.VIEWER)
@require_safe
def watch(request: HttpRequest, finding_id: int) -> HttpResponse:
    return _section(request, finding_or_404(request, finding_id))


def _section(request: HttpRequest, finding: Finding) -> HttpResponse:
    occurrence = occurrence_to_show(finding, selection_of(request).chosen.get("scan"))
    return render(request, "patches/patch.html", {"finding": finding, "occurrence": occurrence})


@requires(Role.VIEWER)
@require_safe
def download(request: HttpRequest, patch_id: int) -> HttpResponse:
    patch = visible_or_404(user_of(request), Patch.objects.all(), via="finding__corpus", pk=patch_id)
    if patch.result is None or not patch.result.diff:
        raise Http404
    disposition = content_disposition_header(as_attachment=True, filename=patch.file_name)
    return HttpResponse(patch.result.diff, content_type="text/x-diff", headers={"Content-Disposition": disposition})
