"""A small flawed shop, and a way to scan versions of it and record the result."""

from msgspec.structs import replace

from flawdash.corpora.models import Corpus
from flawdash.corpora.snapshots import load_snapshot, store_snapshot
from flawdash.findings.memory import Recording
from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules
from scanner.scan.pipeline import run_scan
from tests.support.corpora import make_scan, tree_of

VIEWS = """\
import os

from flask import Flask, request

from store import find_products

app = Flask(__name__)


@app.route("/search")
def search():
    term = request.args["q"]
    return {"rows": find_products(term)}


@app.route("/ping")
def ping():
    host = request.args["host"]
    os.system("ping -c 1 " + host)
    return "ok"
"""
STORE = """\
import sqlite3


def find_products(term):
    connection = sqlite3.connect("shop.db")
    return connection.execute("SELECT * FROM products WHERE name = '" + term + "'").fetchall()
"""
SHOP = {"views.py": VIEWS, "store.py": STORE}


def scanned_corpus(files=SHOP, name="shop"):
    corpus = Corpus.objects.create(name=name)
    rescan(corpus, files)
    return corpus


def rescan(corpus, files=SHOP, **options):
    return planned_rescan(corpus, files, **options).store()


def planned_rescan(corpus, files=SHOP, *, ref="main", settings="default", alter=None, **changes):
    """Scan `files` with the built-in judge. To play another judge, `alter` maps a finding to another, or to None."""
    snapshot = store_snapshot(corpus, tree_of(files), ref=ref)
    scan = make_scan(corpus, snapshot=snapshot, ref=ref, complete="stopped" not in changes)
    result, states = judge_snapshot(snapshot)
    if alter:
        changes["findings"] = tuple(filter(None, map(alter, result.findings)))
    return Recording(scan, replace(result, **changes), states, settings)


def judge_snapshot(snapshot):
    rules = load_rules()
    scanned = run_scan(load_snapshot(snapshot), BuiltinJudge(rules), rules)
    return scanned.result, scanned.states()


def without(symbol):
    return lambda finding: None if finding.symbol == symbol else finding


def edited(files, old, new):
    assert any(old in text for text in files.values()), old
    return {path: text.replace(old, new) for path, text in files.items()}
