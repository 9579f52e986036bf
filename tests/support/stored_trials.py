"""A small labelled corpus in the dashboard, and trials and scans of it that go through the job queue."""

import re

from django.utils.html import strip_tags

from flawdash.corpora.models import LabelFile
from flawdash.judges.models import JudgeProfile
from flawdash.scans.services import start_scan
from flawdash.trials.models import Trial
from flawdash.trials.starting import start_trial
from scanner.trials.plan import Arm, Settings
from tests.support.accounts import make_user
from tests.support.corpora import make_corpus
from tests.support.jobs import run_jobs

# `report` has its source so far from its sink that only some fixed chunks hold both.
_FILLER = "".join(f"    columns.append('column_{number}')\n" for number in range(18))
VIEWS = f"""\
import os
import sqlite3

from flask import Flask, request

from params import wanted_host

app = Flask(__name__)
db = sqlite3.connect("shop.db")


@app.route("/find")
def find():
    db.execute("SELECT * FROM items WHERE name = '" + request.args["name"] + "'")
    return "done"


@app.route("/count")
def count():
    db.execute("SELECT count(*) FROM items WHERE name = ?", (request.args["name"],))
    return "done"


@app.route("/ping")
def ping():
    os.system("ping " + wanted_host())
    return "done"


@app.route("/report")
def report():
    team = request.args["team"]
    columns = []
{_FILLER}\
    db.execute("SELECT * FROM facts WHERE team = '" + team + "'")
    return "done"
"""
FILES = {
    "views.py": VIEWS,
    "params.py": 'from flask import request\n\n\ndef wanted_host():\n    return request.args["host"]\n',
}
LABELS = "path,line,cwe,flawed\nviews.py,14,89,true\nviews.py,20,89,false\nviews.py,26,78,true\nviews.py,52,89,true\n"


def labelled_corpus(name="shop", files=FILES):
    corpus = make_corpus(files, name)
    LabelFile.objects.create(corpus=corpus, name="labels.csv", data=LABELS.encode())
    return corpus


def arms(*pipelines, judge="builtin"):
    return tuple(Arm(judge, pipeline) for pipeline in pipelines)


def finished_trial(corpus, *pipelines, labels=None, **settings):
    settings = Settings(
        arms=arms(*pipelines or ("baseline", "graph")), **{"protocol": "stress", "repeats": 12} | settings
    )
    trial = start_trial(corpus, settings, labels=labels)
    run_jobs()
    return reloaded(trial)


def finished_scan(corpus, **options):
    scan = start_scan(corpus, **options)
    run_jobs()
    return type(scan).objects.get(pk=scan.pk)


def reloaded(trial):
    return Trial.objects.get(pk=trial.pk)


def define_judge(server, label="scripted", **fields):
    return JudgeProfile.objects.create(
        label=label, provider="openai", model="scripted", base_url=server.base_url(), **fields
    )


def sign_in(client, role, *corpora):
    user = make_user(role, *corpora)
    client.force_login(user)
    return user


def jargon_in(page):
    """The method's words that a page shows outside its folds."""
    text, folds = re.sub(r"<(script|style|select)\b.*?</\1>", "", page, flags=re.S), 1
    while folds:  # the innermost first
        text, folds = re.subn(r"<details(?:(?!<details).)*?</details>", "", text, flags=re.S)
    text = strip_tags(text)
    return re.findall(r"\b(?:arms?|presentations?|editions?|ablation|by construction|ceiling|wide)\b|\bp [=<&]", text)
