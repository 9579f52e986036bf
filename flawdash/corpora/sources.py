"""Taking a snapshot from where a corpus comes from."""

from pathlib import Path

from django.conf import settings
from msgspec.structs import replace

from flawdash.corpora import codeowners
from flawdash.corpora.intake.git import read_commit
from flawdash.corpora.locations import checked_folder, checked_git_address, checked_ref
from flawdash.corpora.models import Corpus, Snapshot
from flawdash.corpora.snapshots import latest_snapshot, store_snapshot
from flawdash.queue.models import Run
from scanner.model.errors import InputError
from scanner.scan.inputs import read_tree
from scanner.sources import snapshot as source


def snapshot_at_hand(corpus: Corpus, ref: str = "") -> Snapshot | None:
    """For the server to call. None leaves it to the run's first job."""
    if corpus.uploads.filter(ref=checked_ref(ref or corpus.default_ref), run__state__in=Run.ACTIVE).exists():
        raise InputError("an upload of this ref is still being unpacked; wait for it, or the older code would be read")
    return None if is_read_by_a_job(corpus, ref) else current_snapshot(corpus, ref)


def is_read_by_a_job(corpus: Corpus, ref: str = "") -> bool:
    """RQ workers may sit on other machines, so only embedded ones are sure to see the server's folders."""
    if corpus.source == Corpus.Source.FOLDER:
        return ref in ("", corpus.default_ref) and not settings.REDIS_URL
    return corpus.source == Corpus.Source.GIT


def current_snapshot(corpus: Corpus, ref: str = "") -> Snapshot:
    """The folder as it is now, the ref as git has it now, or the ref's latest upload."""
    ref = checked_ref(ref or corpus.default_ref)
    if corpus.source == Corpus.Source.GIT:
        tree, commit = read_commit(checked_git_address(corpus.location), ref)
        return store_snapshot(corpus, tree, ref, commit)
    if corpus.source == Corpus.Source.FOLDER and ref == corpus.default_ref:
        return store_snapshot(corpus, read_folder(checked_folder(corpus.location)), ref)
    if snapshot := latest_snapshot(corpus, ref):
        return snapshot
    raise InputError(f"no code has been uploaded for {ref} of {corpus.name} yet")


def read_folder(folder: Path) -> source.Snapshot:
    return replace(read_tree(folder), codeowners=codeowners.files_in(folder))
