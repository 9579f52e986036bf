"""The scan pages."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires, user_of, visible_corpora, visible_or_404
from flawdash.queue import runs
from flawdash.scans import queries, services
from flawdash.scans.forms import SCOPE_CHOICES, BudgetForm, ScanForm
from flawdash.scans.models import Scan
from flawdash.ui.refusals import refusals_in, sentence
from scanner.model.errors import InputError
from scanner.model.results import ScanResult

_PAGE = 100


@requires(Role.VIEWER)
def scan_list(request: HttpRequest) -> HttpResponse:
    scans, corpora = queries.visible_scans(user_of(request)), list(visible_corpora(user_of(request)))
    corpus = next((corpus for corpus in corpora if str(corpus.pk) == request.GET.get("corpus")), None)
    page = Paginator(scans.filter(corpus=corpus) if corpus else scans, 50).get_page(request.GET.get("page"))
    return render(request, "scans/list.html", {"page": page, "corpora": corpora, "corpus": corpus})


@requires(Role.TRIAGER)
def new(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = ScanForm(request.POST or None, user=user, initial=request.GET.dict())
    if form.is_valid():
        with refusals_in(form):
            return redirect(services.start_scan(**form.cleaned_data, user=user, estimate_first=True))
    return render(request, "scans/new.html", {"form": form, "has_corpora": visible_corpora(user).exists()})


@requires(Role.VIEWER)
def detail(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    return _detail_page(request, scan, BudgetForm(initial=scan.judge_run.last_budget if scan.judge_run else {}))


@requires(Role.TRIAGER)
@require_POST
def cancel(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    if not runs.cancel(scan.run):
        messages.info(request, "The scan had already ended.")
    return redirect(scan)


@requires(Role.TRIAGER)
@require_POST
def resume(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan, form = _scan(request, scan_id), BudgetForm(request.POST)
    if form.is_valid():
        with refusals_in(form):
            services.resume_scan(scan, **form.cleaned_data)
            return redirect(scan)
    return _detail_page(request, scan, form) if scan.resumable else redirect(scan)


@requires(Role.TRIAGER)
@require_POST
def discard(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    try:
        services.discard_scan(scan)
    except InputError as error:
        messages.error(request, sentence(error))
        return redirect(scan)
    return redirect(scan.corpus)


@requires(Role.TRIAGER)
@require_POST
def rescope(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    try:
        services.estimate_again(scan, request.POST.get("scope", ""))
    except InputError as error:
        messages.error(request, sentence(error))
    return redirect(scan)


@requires(Role.VIEWER)
def raw(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan, result = _finished(request, scan_id)
    page = Paginator(result.raw, _PAGE).get_page(request.GET.get("page"))
    rows = queries.finding_rows(scan, result, list(page))
    return render(request, "scans/raw.html", {"scan": scan, "result": result, "page": page, "rows": rows})


@requires(Role.VIEWER)
def skipped(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan, result = _finished(request, scan_id)
    unread = {gap.path for gap in result.unread}
    others = (skip for skip in (*result.partly_parsed, *result.skipped) if skip.path not in unread)
    rows = [(skip, skip.path in unread) for skip in (*result.unread, *others)]
    page = Paginator(rows, _PAGE).get_page(request.GET.get("page"))
    return render(request, "scans/skipped.html", {"scan": scan, "result": result, "page": page})


@requires(Role.VIEWER)
def verdicts(request: HttpRequest, scan_id: int) -> HttpResponse:
    scan = _scan(request, scan_id)
    page = Paginator(queries.filtered_chunks(scan, request.GET), _PAGE).get_page(request.GET.get("page"))
    return render(request, "scans/verdicts.html", {"scan": scan, "page": page, "counts": queries.outcome_counts(scan)})


@requires(Role.VIEWER)
def prompt(request: HttpRequest, scan_id: int, prompt_hash: str) -> HttpResponse:
    scan = _scan(request, scan_id)
    if scan.judge_run_id is not None:
        return redirect("judges:exchanges", scan.judge_run_id, prompt_hash)
    chunk = scan.chunks.filter(prompt_hash=prompt_hash).first()
    return render(request, "scans/presentation.html", {"scan": scan, "chunk": chunk})


def _scan(request: HttpRequest, scan_id: int) -> Scan:
    return visible_or_404(user_of(request), Scan.objects.select_related("corpus", "run", "judge_run"), pk=scan_id)


def _finished(request: HttpRequest, scan_id: int) -> tuple[Scan, ScanResult]:
    scan = _scan(request, scan_id)
    if (result := scan.result()) is None:
        raise Http404("This scan has not finished.")
    return scan, result


def _detail_page(request: HttpRequest, scan: Scan, form: BudgetForm) -> HttpResponse:
    template = "scans/import.html" if scan.tool else "scans/detail.html"
    return render(
        request, template, {"scan": scan, "form": form, "scopes": SCOPE_CHOICES, **queries.scan_overview(scan)}
    )
