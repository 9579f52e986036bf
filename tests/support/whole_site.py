"""A site with something of everything in it. These run inside the site's own process, by `Site.call`."""

from datetime import date

import msgspec
from django.apps import apps
from django.contrib.auth.models import User
from django.test import Client

from flawdash.accounts.tokens import issue_token
from flawdash.accounts.users import create_user
from flawdash.compare import upgrades
from flawdash.corpora.models import Corpus, LabelFile
from flawdash.corpora.services import start_deletion
from flawdash.corpora.snapshots import load_snapshot, store_snapshot
from flawdash.findings import decisions
from flawdash.findings.models import Finding, TriageEvent
from flawdash.judges.models import JudgeProfile
from flawdash.operations.first_user import create_first_user
from flawdash.operations.schema import migrate
from flawdash.patches.jobs import ask_for_patch
from flawdash.queue.models import Job, Run
from flawdash.scans.models import Scan
from flawdash.scans.services import start_scan
from flawdash.trials import pins
from flawdash.trials.models import Tally, Trial
from flawdash.trials.starting import import_runs, start_trial
from scanner.formats.sarif import to_sarif
from scanner.judges.spec import JudgeSpec
from scanner.model.hashing import digest
from scanner.trials.plan import Arm, Settings
from tests.support.corpora import make_corpus, tree_of
from tests.support.jobs import run_jobs
from tests.support.judge_server import JudgeServer, always, editing, wrong_at_random
from tests.support.sample_code import shop
from tests.support.site import PASSWORD

LABELS = b"path,line,cwe,flawed\npart0.py,12,89,true\npart0.py,19,89,false\npart1.py,12,89,true\n"


def fill():
    migrate()
    create_first_user()
    corpus = make_corpus(shop(files=3) | {"caf\u00e9.min.js": "a()"}, excludes=["docs/"])
    LabelFile.objects.create(corpus=corpus, name="labels.csv", data=LABELS)
    triager = create_user("triager", PASSWORD, "triager", [corpus])
    issue_token(triager, "CI")
    _scan_and_triage(corpus, triager)
    with JudgeServer() as server:
        JudgeProfile.objects.create(label="model", provider="openai", model="scripted", base_url=server.base_url())
        start_scan(corpus, judge="model", rehearsal=True)
        run_jobs()
        flaw = corpus.findings.filter(cwe=89).earliest("pk")
        server.script = always(editing(flaw.path, (flaw.line, flaw.line, "    pass")))
        ask_for_patch(triager, flaw.latest, "model", "")
        run_jobs()
        server.script = wrong_at_random(0.3)
        arms = (Arm("builtin", "graph"), Arm("model", "graph"))
        settings = Settings(arms=arms, samples=4, repeats=4, mutants=1, attribution_calls=24)
        start_trial(corpus, settings, {"builtin": JudgeSpec(), "model": server.spec()}, labels="file")
        run_jobs()
    unstable = Tally.objects.filter(standing="unstable").earliest("pk")
    pins.pin_sample(triager, unstable, True, "Read it twice.", pins.stamp_of(unstable.sample))
    reports = [to_sarif(scan.result()).encode() for scan in Scan.objects.all()[:2]]
    import_runs(corpus, "Two runs", [(f"{number}.sarif", report) for number, report in enumerate(reports)], triager)
    rehearsal = upgrades.rehearse(corpus, "builtin/local", user=triager)
    run_jobs()
    rehearsal.refresh_from_db()
    upgrades.promote(rehearsal, User.objects.get(username="admin"))
    # Left midway, since a site is upgraded with work in its queue.
    start_scan(corpus)
    run_jobs(limit=1)
    start_trial(corpus, Settings(arms=arms[:1], samples=2, repeats=2))
    Job.objects.update(worker="")


def _scan_and_triage(corpus, triager):
    start_scan(corpus, user=triager)
    run_jobs()
    first, second, *_ = corpus.findings.filter(cwe=89).order_by("path")
    decisions.decide(triager, first, decisions.Choice("confirmed", "Reachable without a login."), first.version)
    accepted = decisions.Choice("accepted", "Behind the VPN.", date(2099, 1, 1))
    decisions.decide(triager, second, accepted, second.version)
    decisions.comment(triager, first, "Fix planned \u2713")
    store_snapshot(corpus, tree_of(shop(files=3) | {"part2.py": "VERSION = 2\n"}), commit="abc1234")
    start_scan(corpus, user=triager)
    run_jobs()


def read():
    """What the site holds. It loads every row and opens every stored report on the way."""
    ours = [model for model in apps.get_models() if model.__module__.startswith("flawdash.")]
    decided = ("fingerprint", "path", "line", "state", "decision", "accepted_until")
    return {
        "rows": {model._meta.label: len(list(model.objects.all())) for model in ours},
        "source": [digest(load_snapshot(snapshot).files) for snapshot in Corpus.objects.get().snapshots.order_by("pk")],
        "findings": [list(map(str, row)) for row in Finding.objects.order_by("pk").values_list(*decided)],
        "log": [[str(event.actor), event.text] for event in TriageEvent.objects.order_by("pk")],
        "scans": [_of_scan(scan) for scan in Scan.objects.order_by("pk")],
        "trials": [_of_trial(trial) for trial in Trial.objects.order_by("pk")],
    }


def _of_scan(scan):
    result, outcomes = scan.result(), [chunk.result().outcome for chunk in scan.chunks.all()]
    fingerprints = result and [finding.fingerprint for finding in result.findings]
    return [scan.status, scan.created_at.isoformat(), len(outcomes), fingerprints]


def _of_trial(trial):
    report = trial.report()
    return [trial.status, report and [[arm.verdicts, msgspec.to_builtins(arm.consistency)] for arm in report.arms]]


def read_then_use():
    """What the site holds; then sign in, visit every page of it, and finish the work in its queue."""
    contents, client = read(), Client(headers={"host": "localhost"})
    assert client.post("/login/", {"username": "admin", "password": PASSWORD}).status_code == 302
    pages = ["/", "/findings/", "/trials/", "/unstable/", "/compare/", "/scans/", "/judges/", "/users/", "/status/"]
    for model in (Corpus, Scan, Finding, Trial, Tally):
        pages += [row.get_absolute_url() for row in model.objects.all()]
    assert [page for page in pages if client.get(page).status_code != 200] == []
    assert run_jobs() and set(Run.objects.values_list("state", flat=True)) == {"done"}
    return contents


def delete_the_corpus():
    """The models that still have rows afterwards."""
    migrate()
    deletion = start_deletion(Corpus.objects.get())
    run_jobs()
    deletion.delete()  # all that stays of it
    return [m._meta.label for m in apps.get_models() if m.__module__.startswith("flawdash.") and m.objects.exists()]
