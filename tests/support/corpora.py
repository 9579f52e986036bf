"""Corpora and scans for tests."""

from collections.abc import Mapping

from flawdash.corpora.models import Corpus
from flawdash.corpora.models import Snapshot as StoredSnapshot
from flawdash.corpora.snapshots import latest_snapshot, store_snapshot
from flawdash.queue.models import Run
from flawdash.scans.models import Scan
from scanner.scan.inputs import snapshot_of
from scanner.sources.snapshot import Snapshot, SourceFile


def tree_of(files: Mapping[str, str]) -> Snapshot:
    return snapshot_of(SourceFile(path, text.encode()) for path, text in files.items())


def make_corpus(files: Mapping[str, str] | None = None, name: str = "shop", **fields: object) -> Corpus:
    """A corpus with one snapshot of `files`, which maps paths to texts."""
    corpus = Corpus.objects.create(name=name, **fields)
    store_snapshot(corpus, tree_of(files or {"app.py": "def main():\n    return 1\n"}))
    return corpus


def make_scan(corpus: Corpus, **fields: object) -> Scan:
    """A scan's row, with no job behind it."""
    run = Run.objects.create(title="Scan", priority=Run.Priority.SCAN, corpus=corpus, state=Run.State.DONE)
    defaults = {"snapshot": latest_snapshot(corpus), "ref": corpus.default_ref}
    return Scan.objects.create(corpus=corpus, run=run, **defaults | fields)


def snapshot_paths(snapshot: StoredSnapshot) -> list[str]:
    return sorted(snapshot.files.values_list("path", flat=True))
