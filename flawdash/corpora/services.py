"""Adding and deleting corpora."""

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction

from flawdash.accounts.access import grant
from flawdash.corpora import jobs
from flawdash.corpora.locations import checked_folder
from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import store_snapshot
from flawdash.corpora.sources import is_read_by_a_job, read_folder
from flawdash.queue import runs
from flawdash.queue.models import Run
from scanner.model.errors import InputError


def add_corpus(corpus: Corpus, user: User) -> None:
    """A folder that only the server is sure to see is read now. Any other corpus gets its snapshot from a job."""
    tree = None  # read before the transaction, which on SQLite holds up every other writer
    if corpus.source == Corpus.Source.FOLDER:
        folder = checked_folder(corpus.location)
        tree = None if is_read_by_a_job(corpus) else read_folder(folder)
    with transaction.atomic():
        try:
            corpus.save()
        except IntegrityError:
            raise InputError(f"there is already a corpus named {corpus.name}") from None
        grant(user, corpus)
        if tree is not None:
            store_snapshot(corpus, tree)


@transaction.atomic
def start_deletion(corpus: Corpus) -> Run:
    """Have a job delete its source, scans, trials, findings, prompts, replies and cached verdicts."""
    jobs.cancel_runs(corpus.pk)  # or they would go on spending while the job waits for a worker
    Corpus.objects.filter(pk=corpus.pk).update(rescan_hours=None)
    # The run outlives the corpus, so it neither belongs to it nor holds its name.
    run = runs.create(f"Deletion of corpus {corpus.pk}", Run.Priority.SCAN)
    runs.enqueue(run, jobs.delete, corpus_id=corpus.pk)
    return run
