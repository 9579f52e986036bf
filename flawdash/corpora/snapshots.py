"""Putting snapshots into the database, and reading them back."""

import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache

from django.db import transaction
from django.utils import timezone
from msgspec.structs import astuple

from flawdash.corpora import codeowners
from flawdash.corpora.models import CodeOwners, Content, Corpus, Snapshot, SnapshotFile
from flawdash.site import limits
from flawdash.site.storable import storable
from scanner.context.conceal import conceal_file
from scanner.model.errors import InputError
from scanner.model.hashing import digest
from scanner.model.results import Skip
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.sources import snapshot as source

_ROWS_PER_QUERY = 200


def store_snapshot(
    corpus: Corpus, tree: source.Snapshot, ref: str = "", commit: str = "", arrived: datetime | None = None
) -> Snapshot:
    """Store a tree, or find it already stored. Files that the corpus has seen before take no more room."""
    files, skipped = _with_storable_names(tree)
    size = sum(len(file.data) for file in files)
    if not files:
        raise InputError(f"there is no source file to scan{_why_empty(skipped)}")
    if size > limits.SNAPSHOT_BYTES:
        raise InputError(f"the source is larger than the limit of {limits.SNAPSHOT_BYTES // limits.MIB} MiB")
    digests = {file.path: digest(file.data) for file in files}
    known = set(corpus.contents.values_list("digest", flat=True))
    fresh = {digests[file.path]: file.data for file in files if digests[file.path] not in known}
    contents = [Content(corpus=corpus, digest=key, compressed=zlib.compress(fresh[key])) for key in sorted(fresh)]
    with transaction.atomic():
        Content.objects.bulk_create(contents, batch_size=_ROWS_PER_QUERY, ignore_conflicts=True)
        snapshot, created = Snapshot.objects.get_or_create(
            corpus=corpus,
            digest=digest(digests, skipped),
            ref=ref or corpus.default_ref,
            commit=commit,
            defaults={"file_count": len(files), "size": size, "skipped": list(map(astuple, skipped))},
        )
        # Jobs end in any order, and one may outlive its lease, so what arrived last is the ref's latest code.
        arrived, row = arrived or timezone.now(), Snapshot.objects.filter(pk=snapshot.pk)
        (row if created else row.filter(taken_at__lt=arrived)).update(taken_at=arrived)
        snapshot.refresh_from_db(fields=["taken_at"])
        if created:
            rows = [SnapshotFile(snapshot=snapshot, path=path, digest=key) for path, key in digests.items()]
            SnapshotFile.objects.bulk_create(rows, batch_size=_ROWS_PER_QUERY)
        if snapshot == latest_snapshot(corpus):  # as on GitHub and GitLab, a branch cannot name its own owners
            service, text = codeowners.choose(tree.codeowners, digests, corpus.location)
            CodeOwners.objects.update_or_create(corpus=corpus, defaults={"service": service, "text": storable(text)})
    return snapshot


def load_snapshot(snapshot: Snapshot, excludes: Sequence[str] = ()) -> source.Snapshot:
    digests = dict(snapshot.files.values_list("path", "digest"))
    data = dict(_contents(snapshot.corpus_id, sorted(set(digests.values()))))
    files = tuple(source.SourceFile(path, data[digests[path]]) for path in sorted(digests))
    skipped = tuple(Skip(*entry) for entry in snapshot.skipped)
    return snapshot_of(files, excludes, skipped, includes=["*"]) if excludes else source.Snapshot(files, skipped)


def latest_snapshot(corpus: Corpus, ref: str = "") -> Snapshot | None:
    return corpus.snapshots.filter(ref=ref or corpus.default_ref).order_by("-taken_at", "-pk").first()


def masked_texts(snapshot: Snapshot | None, paths: Sequence[str]) -> dict[str, str]:
    """Those of the files that the snapshot has, as any page may show them."""
    if snapshot is None:
        return {}
    digests = dict(snapshot.files.order_by("path").values_list("path", "digest"))

    @cache
    def read(path: str) -> str:
        return "".join(source.decode_source(data) for _, data in _contents(snapshot.corpus_id, [digests[path]]))

    return {path: conceal_file(path, digests, read, load_rules()) for path in paths if path in digests}


def _contents(corpus_id: int, digests: list[str]) -> Iterator[tuple[str, bytes]]:
    for start in range(0, len(digests), _ROWS_PER_QUERY):
        rows = Content.objects.filter(corpus_id=corpus_id, digest__in=digests[start : start + _ROWS_PER_QUERY])
        for key, compressed in rows.values_list("digest", "compressed"):
            yield key, zlib.decompress(compressed)


def _with_storable_names(tree: source.Snapshot) -> tuple[list[source.SourceFile], list[Skip]]:
    files, skipped = [], list(tree.skipped)
    for file in tree.files:
        if len(file.path) > limits.PATH_CHARACTERS:  # its ending is cut off, so the digest says that it is source
            skipped.append(Skip(file.path, f"path longer than {limits.PATH_CHARACTERS} characters", digest(file.data)))
        elif storable(file.path) != file.path:
            skipped.append(Skip(file.path, "name is not valid text"))
        else:
            files.append(file)
    return files, sorted(
        Skip(storable(s.path)[: limits.PATH_CHARACTERS], storable(s.reason), s.digest) for s in skipped
    )


def _why_empty(skipped: list[Skip]) -> str:
    examples = ", ".join(f"{skip.path} ({skip.reason})" for skip in skipped[:3])
    return f"; {len(skipped)} skipped, such as {examples}" if skipped else ""
