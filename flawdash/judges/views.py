"""Defining and testing judges, and reading what one was asked and said."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from flawdash.accounts.access import Role, requires, user_of, visible_or_404
from flawdash.judges.forms import JudgeForm
from flawdash.judges.jobs import start_test
from flawdash.judges.models import JudgeProfile, JudgeRun, ModelVersion, endpoint_of
from flawdash.judges.naming import delete_judge
from flawdash.judges.transcripts import exchanges_about, read_texts
from flawdash.site.storable import storable
from flawdash.ui.editing import one_save_at_a_time
from scanner.model.errors import InputError
from scanner.model.printable import printable

_EXCHANGES_PER_PAGE = 10


@requires(Role.ADMIN)
def judge_list(request: HttpRequest) -> HttpResponse:
    return render(request, "judges/list.html", {"profiles": JudgeProfile.objects.all()})


@requires(Role.ADMIN)
def detail(request: HttpRequest, judge_id: int) -> HttpResponse:
    profile = get_object_or_404(JudgeProfile, pk=judge_id)
    versions = ModelVersion.objects.filter(endpoint=endpoint_of(profile.spec())).order_by("-pk")[:10]
    return render(request, "judges/detail.html", {"profile": profile, "spec": profile.spec(), "versions": versions})


@requires(Role.ADMIN)
@one_save_at_a_time
def edit(request: HttpRequest, judge_id: int | None = None) -> HttpResponse:
    profile = None if judge_id is None else get_object_or_404(JudgeProfile, pk=judge_id)
    name = profile.label if profile else ""
    form = JudgeForm(request.POST if request.method == "POST" else None, instance=profile)
    if form.is_valid():
        return redirect(form.save())
    return render(request, "judges/edit.html", {"form": form, "name": name})


@requires(Role.ADMIN)
@require_POST
def test(request: HttpRequest, judge_id: int) -> HttpResponse:
    profile = get_object_or_404(JudgeProfile, pk=judge_id)
    start_test(profile)
    return redirect(profile)


@requires(Role.ADMIN)
@require_POST
@one_save_at_a_time
def delete(request: HttpRequest, judge_id: int) -> HttpResponse:
    profile = get_object_or_404(JudgeProfile, pk=judge_id)
    try:
        delete_judge(profile)
    except InputError as error:
        messages.error(request, f"It is not deleted: {error}.")
        return redirect(profile)
    messages.success(request, f"{profile.deleted_label} is deleted. Its scans and trials are kept.")
    return redirect("judges:list")


@requires(Role.VIEWER)
def exchanges(request: HttpRequest, judge_run_id: int, presentation: str) -> HttpResponse:
    run = visible_or_404(user_of(request), JudgeRun.objects.select_related("corpus"), pk=judge_run_id)
    rows = exchanges_about(run, presentation)
    if reply := request.GET.get("reply"):
        rows = rows.filter(reply_hash=storable(reply))
    page = Paginator(rows, _EXCHANGES_PER_PAGE).get_page(request.GET.get("page"))
    texts = read_texts(run.corpus_id, [text for row in page for text in (row.prompt_hash, row.reply_hash)])
    shown = [(row, printable(texts.get(row.prompt_hash, "")), printable(texts.get(row.reply_hash, ""))) for row in page]
    return render(request, "judges/exchanges.html", {"run": run, "page": page, "exchanges": shown})
