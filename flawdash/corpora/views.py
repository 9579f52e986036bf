"""The corpus pages."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from flawdash.accounts.access import Role, has_role, requires, user_of, visible_or_404
from flawdash.corpora.forms import AddForm, ImportForm, SettingsForm, UploadForm
from flawdash.corpora.models import Corpus, LabelFile
from flawdash.corpora.queries import corpus_rows, stored_code, unfinished_deletions, unfinished_upload, upload_or_404
from flawdash.corpora.services import add_corpus, start_deletion
from flawdash.corpora.snapshots import latest_snapshot
from flawdash.scans.imports import fitted_to, start_imports
from flawdash.scans.queries import visible_scans
from flawdash.scans.services import start_scan
from flawdash.scans.uploads import add_uploaded_corpus, start_upload
from flawdash.ui.editing import one_save_at_a_time
from flawdash.ui.refusals import refusals_in

_ROWS = 10


@requires(Role.VIEWER)
def corpus_list(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    return render(request, "corpora/list.html", {"rows": corpus_rows(user), "deletions": unfinished_deletions(user)})


@requires(Role.TRIAGER)
def add(request: HttpRequest) -> HttpResponse:
    user, source = user_of(request), request.GET.get("source", "")
    source = source if source in Corpus.Source.values else Corpus.Source.UPLOAD
    if source != Corpus.Source.UPLOAD and not has_role(user, Role.ADMIN):
        raise PermissionDenied("Only an admin can add a server folder or a git address.")
    form = AddForm(request.POST or None, request.FILES or None, source=source)
    if form.is_valid():
        with refusals_in(form, "archive" if source == Corpus.Source.UPLOAD else "location"):
            corpus, given = form.instance, form.cleaned_data
            if source == Corpus.Source.UPLOAD:
                return redirect(add_uploaded_corpus(corpus, user, given["archive"], given["scan_now"]))
            add_corpus(corpus, user)
            if given["scan_now"]:
                return redirect(start_scan(corpus, snapshot=latest_snapshot(corpus), user=user))
            return redirect(corpus)
    return render(request, "corpora/add.html", {"form": form, "source": source, "roots": settings.FOLDER_ROOTS})


@requires(Role.VIEWER)
def detail(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = _corpus(request, corpus_id)
    scans = visible_scans(user_of(request)).filter(corpus=corpus)
    context = {
        "corpus": corpus,
        "scans": scans[:_ROWS],
        "last_scan": scans.filter(ref=corpus.default_ref, rehearsal=False, tool="", finished_at__isnull=False).first(),
        "snapshots": corpus.snapshots.defer("skipped").order_by("-taken_at")[:_ROWS],
        "upload": unfinished_upload(corpus),
        "labels": LabelFile.objects.filter(corpus=corpus).values_list("name", flat=True).first(),
    }
    return render(request, "corpora/detail.html", context)


@requires(Role.TRIAGER)
def upload(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = _corpus(request, corpus_id)
    form = UploadForm(request.POST or None, request.FILES or None, initial={"ref": corpus.default_ref})
    if form.is_valid():
        with refusals_in(form):
            return redirect(start_upload(corpus, user=user_of(request), **form.cleaned_data))
    return render(request, "corpora/upload.html", {"corpus": corpus, "form": form})


@requires(Role.TRIAGER)
def import_report(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus, user = _corpus(request, corpus_id), user_of(request)
    form = ImportForm(request.POST or None, request.FILES or None, initial={"ref": corpus.default_ref})
    if form.is_valid():
        with refusals_in(form):
            given = form.cleaned_data
            if given["archive"]:
                return redirect(start_upload(corpus, user=user, **given))
            snapshot = stored_code(corpus, given["ref"], given["commit"])
            return redirect(start_imports(corpus, snapshot, fitted_to(snapshot, given["report"]), user)[0])
    return render(request, "corpora/import.html", {"corpus": corpus, "form": form})


@requires(Role.VIEWER)
def unpacking(request: HttpRequest, upload_id: int) -> HttpResponse:
    upload = upload_or_404(user_of(request), upload_id)
    if upload.scan:
        return redirect(upload.scan)
    return render(request, "corpora/unpacking.html", {"upload": upload, "corpus": upload.corpus})


@requires(Role.TRIAGER)
@one_save_at_a_time
def edit(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus, is_admin = _corpus(request, corpus_id), has_role(user_of(request), Role.ADMIN)
    name = corpus.name  # a refused form has already changed the instance
    form = SettingsForm(request.POST or None, request.FILES or None, instance=corpus, is_admin=is_admin)
    if form.is_valid():
        form.save()
        messages.success(request, "Saved. The settings apply from the next scan or trial.")
        return redirect(corpus)
    return render(request, "corpora/edit.html", {"corpus": corpus, "name": name, "form": form})


@requires(Role.ADMIN)
def delete(request: HttpRequest, corpus_id: int) -> HttpResponse:
    corpus = _corpus(request, corpus_id)
    if request.POST.get("name", "").strip() == corpus.name:
        start_deletion(corpus)
        messages.success(request, f"{corpus.name} and everything stored about it are being deleted.")
        return redirect("corpora:list")
    return render(request, "corpora/delete.html", {"corpus": corpus, "mistyped": request.method == "POST"})


def _corpus(request: HttpRequest, corpus_id: int) -> Corpus:
    return visible_or_404(user_of(request), Corpus.objects.all(), via="pk", pk=corpus_id)
