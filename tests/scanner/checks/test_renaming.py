"""Renaming what a project owns changes no flow and no guard."""

from collections import Counter
from pathlib import Path
from random import Random

import pytest

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, read_tree, snapshot_of
from scanner.scan.options import ScanOptions
from scanner.scan.pipeline import scan
from tests.support import renaming_braces, renaming_python
from tests.support.flows import source_files
from tests.support.routed import routes_of

TESTS = Path(__file__).parents[1]
PROGRAMS = sorted(each for pattern in ("[cd]*", "languages/*") for each in TESTS.glob(f"{pattern}/fixtures/*"))
# No route, type or caller is in sight for some of their handlers, so only a parameter's name says what it holds.
KNOWN_BY_NAME = {
    ("entries", "small_servers.py"), ("handed_over", "views.py"), ("fastify_plugin", "routes.js"),
    ("handlers", "servers.js"), ("listeners", "app.js"), ("node", "notes.js"), ("python_servers", "gateways.py"),
    ("python_servers", "remote.py"), ("published_tools", "servers.js"),
}  # fmt: skip


def findings_in(files, confidence="medium"):
    rules = load_rules()
    return scan(
        snapshot_of(source_files(files)), BuiltinJudge(rules), rules, ScanOptions(confidence=confidence)
    ).findings


def verdicts(files):
    return [(each.line, each.rule, each.confidence) for each in findings_in(files, "low")]


def seen_in(files):
    """The guards, and the confidence of each flow. A file goes by its number, since Java names it for its class."""
    number = {path: index for index, path in enumerate(files)}
    guards = Counter(
        (number[route.handler.path], route.label.partition("/action ")[0], *sorted({g.kind for g in route.protections}))
        for route in routes_of(files)
    )
    flows = (each for each in findings_in(files, "low") if each.rule.startswith("flow/"))
    return guards, {(number[each.path], each.line, each.cwe): each.confidence for each in flows}


def of(flows, *levels):
    return {place for place, confidence in flows.items() if confidence in levels}


@pytest.mark.slow
@pytest.mark.parametrize("folder", PROGRAMS, ids=lambda folder: f"{folder.parts[-3]}/{folder.name}")
def test_renaming_changes_no_flow_and_no_guard(folder):
    files = {file.path: file.data.decode() for file in read_tree(folder).files}
    files = {path: text for path, text in files.items() if (folder.name, path) not in KNOWN_BY_NAME}
    before, after = renaming_python.renamed(files, Random(folder.name))
    after = renaming_braces.renamed(after, Random(folder.name))
    (guards, was), (guards_now, now) = seen_in(before), seen_in(after)

    assert before != after
    assert guards_now == guards
    # Where no caller is in sight, a name may move a flow between a finding and a lead.
    assert of(was, "high", "medium") <= now.keys()
    assert of(now, "high", "medium") <= was.keys()
    assert of(now, "high") == of(was, "high")


SHOP = """
    from flask import Flask, jsonify, request
    from flask_login import login_required
    from flask_sqlalchemy import SQLAlchemy
    app = Flask(__name__)
    db = SQLAlchemy(app)
    class Invoice(db.Model):
        owner_id = db.Column(db.Integer, db.ForeignKey("user.id"))
    @app.get("/a")
    @login_required
    def show():
        return jsonify(Invoice.query.get(request.args["id"]).total)
    @app.get("/b")
    @login_required
    def me():
        return jsonify(digest=User.query.first().password)
    @app.delete("/c")
    def wipe():
        Invoice.query.delete()
"""


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("Invoice", "Recipe"),
        lambda text: text.replace("password", "user_password"),
        lambda text: text.replace("jsonify, request", "jsonify, request as rq").replace("request.args", "rq.args"),
    ],
)
def test_code_in_sight_is_judged_by_what_it_does(edit):
    expected = [
        (11, "missing-ownership-check", "medium"),
        (15, "data-exposure", "medium"),
        (17, "missing-guard", "medium"),
    ]

    assert sorted(verdicts({"app.py": SHOP})) == sorted(verdicts({"app.py": edit(SHOP)})) == expected


def test_what_only_a_name_excuses_is_kept_as_a_lead():
    assert (17, "missing-guard", "low") in verdicts({"app.py": SHOP.replace("wipe", "public")})


@pytest.mark.parametrize(
    ("command", "confidence"),
    [
        ('request.args["c"]', "high"),
        ('vendor.expand(request.args["c"])', "medium"),
        ('vendor.sanitize(request.args["c"])', "medium"),
        ("given", "low"),
    ],
)
def test_confidence_says_how_much_of_a_flow_is_assumed(command, confidence):
    text = f"import os, vendor\nfrom flask import request\ndef run(given):\n    os.system({command})\n"

    assert verdicts({"app.py": text}) == [(4, "flow/command", confidence)]
