"""What the corpus pages show."""

from django.contrib.auth.models import User
from django.db.models import F, Max, OuterRef, QuerySet, Subquery

from flawdash.accounts.access import visible, visible_corpora, visible_or_404
from flawdash.corpora import jobs
from flawdash.corpora.locations import checked_ref
from flawdash.corpora.models import Corpus, Snapshot, Upload
from flawdash.queue.models import Run
from flawdash.queue.registry import name_of
from flawdash.scans.models import Scan
from scanner.model.errors import InputError


def corpus_rows(user: User) -> list[tuple[Corpus, Snapshot | None, Scan | None]]:
    """Each corpus with the latest snapshot and scan of its default ref."""
    corpora = visible_corpora(user)
    newest = Snapshot.objects.filter(corpus=OuterRef("pk"), ref=OuterRef("default_ref")).order_by("-taken_at", "-pk")
    snapshot_ids = corpora.annotate(newest=Subquery(newest.values("pk")[:1])).values("newest")
    snapshots = {row.corpus_id: row for row in Snapshot.objects.filter(pk__in=snapshot_ids).defer("skipped")}
    counted = Scan.objects.filter(corpus__in=corpora, ref=F("corpus__default_ref"), rehearsal=False, tool="")
    scan_ids = counted.order_by().values("corpus").annotate(newest=Max("pk")).values("newest")
    scans = {row.corpus_id: row for row in Scan.objects.filter(pk__in=scan_ids).select_related("run")}
    return [(corpus, snapshots.get(corpus.pk), scans.get(corpus.pk)) for corpus in corpora]


def stored_code(corpus: Corpus, ref: str, commit: str) -> Snapshot:
    ref = checked_ref(ref or corpus.default_ref)
    snapshots = corpus.snapshots.filter(ref=ref, commit__startswith=commit).order_by("-taken_at", "-pk")
    if snapshot := snapshots.first():
        return snapshot
    raise InputError(f"no code of {ref}{f' at {commit}' if commit else ''} is stored: add the source that was scanned")


def unfinished_deletions(user: User) -> QuerySet[Run]:
    deletions = Run.objects.filter(corpus=None, jobs__function=name_of(jobs.delete))
    return visible(user, deletions.exclude(state=Run.State.DONE))


def upload_or_404(user: User, upload_id: int) -> Upload:
    uploads = Upload.objects.filter(run__isnull=False).select_related("corpus", "run", "snapshot")
    return visible_or_404(user, uploads, pk=upload_id)


def unfinished_upload(corpus: Corpus) -> Upload | None:
    """The last upload, unless it gave a snapshot."""
    last = corpus.uploads.filter(run__isnull=False).select_related("run").last()
    return last if last and last.snapshot_id is None else None
