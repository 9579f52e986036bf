"""A site on which every finding of the demo's apps is dismissed. These run inside its process, by `Site.call`."""

from flawdash.accounts.users import create_user
from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import latest_snapshot, load_snapshot, store_snapshot
from flawdash.findings.decisions import Choice, decide
from flawdash.findings.models import Finding
from flawdash.operations.schema import migrate
from flawdash.queue.models import Job
from flawdash.scans.services import start_scan
from tests.support.corpora import make_corpus, tree_of
from tests.support.jobs import run_jobs
from tests.support.shop import demo_files
from tests.support.site import PASSWORD

APPS = ("clinic", "helpdesk", "storefront")


def fill():
    migrate()
    user = create_user("triager", PASSWORD, "admin", [])

    for app in APPS:
        start_scan(make_corpus(demo_files(app), name=app))
    run_jobs()
    Job.objects.update(worker="")
    for finding in Finding.objects.all():
        decide(user, finding, Choice("false_positive", "Read it."), finding.version)


def _sources():
    snapshots = {corpus.name: load_snapshot(latest_snapshot(corpus)) for corpus in Corpus.objects.all()}
    return {name: {file.path: file.data.decode() for file in tree.files} for name, tree in snapshots.items()}


def rescan(edit):
    """Scan every corpus with `edit` above each Python file. Gives the sources, and findings before and after."""
    migrate()
    stored, before = _sources(), _findings()
    for corpus in Corpus.objects.all():
        files = {path: edit * path.endswith(".py") + text for path, text in stored[corpus.name].items()}
        start_scan(corpus, snapshot=store_snapshot(corpus, tree_of(files)))
    run_jobs()
    return stored, before, _findings()


def _findings():
    return list(Finding.objects.order_by("pk").values("id", "corpus", "path", "line", "family", "state", "decision"))
