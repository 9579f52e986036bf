"""The upload that arrived last is a ref's code, in whatever order the jobs end."""

import pytest

from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import latest_snapshot
from flawdash.queue import attempts, execution
from flawdash.scans import uploads
from flawdash.scans.services import start_scan
from tests.support.accounts import make_user
from tests.support.archives import zip_of
from tests.support.jobs import run_jobs

VIEW = "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.route('/ping')\ndef ping():\n    "
SAFE = {"app.py": VIEW + "return 'ok'\n"}
FLAWED = {"app.py": VIEW + "os.system('ping ' + request.args['host'])\n"}


@pytest.fixture
def corpus(db):
    return Corpus.objects.create(name="shop")


@pytest.fixture
def slow_attempt(corpus):
    """At the first of two uploads. The second brings a flaw."""
    user = make_user("triager", corpus)
    first = uploads.start_upload(corpus, zip_of(SAFE), user, commit="a" * 40, scan_now=True)
    uploads.start_upload(corpus, zip_of(FLAWED), user, commit="b" * 40, scan_now=True)
    return attempts.claim(first.run.jobs.get().pk, "slow worker")


def test_an_overtaken_upload_fixes_nothing(corpus, slow_attempt):
    execution.perform(corpus.uploads.latest("pk").run.jobs.get().pk)
    execution._see_through(slow_attempt)
    run_jobs()
    assert latest_snapshot(corpus).commit == "b" * 40
    assert list(corpus.findings.values_list("cwe", "state")) == [(78, "new")]
    assert "newer code" in corpus.uploads.earliest("pk").refusal


def test_a_worker_that_outlives_its_lease_brings_no_older_code_back(corpus, slow_attempt, monkeypatch):
    read_archive = uploads.read_archive

    def stalled(*given):
        monkeypatch.setattr(uploads, "read_archive", read_archive)
        execution.give_up(slow_attempt, "", counted=False)
        run_jobs()
        return read_archive(*given)

    monkeypatch.setattr(uploads, "read_archive", stalled)
    execution._see_through(slow_attempt)
    start_scan(corpus)
    run_jobs()
    assert latest_snapshot(corpus).commit == "b" * 40
    assert list(corpus.findings.values_list("cwe", "state")) == [(78, "unchanged")]
