"""Deleting a corpus, which may take millions of rows with it."""

from django.db import IntegrityError, connection

from flawdash.corpora.models import Corpus
from flawdash.queue import runs
from flawdash.queue.attempts import Attempt
from flawdash.queue.models import Run
from flawdash.queue.registry import job

_TRIES = 3


@job("corpora.delete")
def delete(attempt: Attempt, corpus_id: int) -> None:
    """Needs no fence: whichever attempt gets there first, the corpus is gone."""
    for tries_left in reversed(range(_TRIES)):
        cancel_runs(corpus_id)
        try:
            Corpus.objects.filter(pk=corpus_id).delete()
            break
        except IntegrityError:  # a reply that was in flight got stored meanwhile
            if not tries_left:
                raise
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # the log still holds the deleted pages


def cancel_runs(corpus_id: int) -> None:
    for run in Run.objects.filter(corpus_id=corpus_id, state__in=Run.ACTIVE):
        runs.cancel(run)
