"""A dismissal lasts as long as the sanitisers and guards that it may rest on."""

import pytest

from flawdash.findings.decisions import Choice, decide
from tests.support.accounts import make_user
from tests.support.findings import edited, rescan, scanned_corpus

WEB = """\
from flask import Flask, abort, request
from flask_login import login_required

from auth import role_required
from clean import BANNED, check, tidy
from shell import run

app = Flask(__name__)


@app.route("/ping")
@login_required
@role_required("admin")
def ping():
    host = request.args["host"]
    if len(host) > 20 or host in BANNED:
        abort(400)
    check(host)
    host = host.replace(";", "")
    host = tidy(host)
    return {"status": run(host)}
"""
AUTH = """\
from flask import abort
from flask_login import current_user


def role_required(role):
    def decorate(view):
        def guarded(*args):
            if not current_user.is_staff or not current_user.holds(role):
                abort(403)
            return view(*args)

        return guarded

    return decorate
"""
CLEAN = """\
BANNED = {"localhost"}


def check(text):
    if "$" in text:
        raise ValueError


def tidy(text):
    return text.replace("|", "")
"""
SHELL = """\
import os


def run(target):
    command = "ping -c 1 " + target
    status = os.system(command)
    return status
"""
APP = {"web.py": WEB, "auth.py": AUTH, "clean.py": CLEAN, "shell.py": SHELL}

REOPENING = {
    "one guard of two removed": ('@role_required("admin")\n', ""),
    "guard's argument": ('"admin"', '"guest"'),
    "guard's test": ("is_staff", "is_active"),
    "check loosened": ("> 20", "> 2000"),
    "check removed": ("    if len(host) > 20 or host in BANNED:\n        abort(400)\n", ""),
    "list emptied": ('{"localhost"}', "()"),
    "validator removed": ("    check(host)\n", ""),
    "validator's test": ('"$" in', '"%" in'),
    "method removed": ('    host = host.replace(";", "")\n', ""),
    "sanitiser removed": ("    host = tidy(host)\n", ""),
    "sanitiser's body": ('text.replace("|", "")', "text"),
}
KEEPING = {
    "guard renamed": ("role_required", "needs"),
    "method renamed": ("holds", "has_role"),
    "sanitiser renamed": ("tidy", "neat"),
    "list renamed": ("BANNED", "REFUSED"),
    "route moved": ("/ping", "/v2/ping"),
    "annotated": ("host = request", "host: str = request"),
    "logged": ("    check(host)\n", "    check(host)\n    if app.debug:\n        print(host)\n"),
    "logged in the sanitiser": ("def tidy(text):\n", "def tidy(text):\n    print(text)\n"),
    "result reworded": ('{"status": run(host)}', "str(run(host))"),
    "check past the sink": ("    return status\n", "    if status:\n        raise OSError\n    return abs(status)\n"),
}


@pytest.mark.parametrize("edit", REOPENING | KEEPING)
def test_only_a_change_to_its_defences_reopens_it(db, edit):
    corpus = scanned_corpus(APP)
    finding = corpus.findings.get(cwe=78)
    decide(make_user("admin"), finding, Choice("false_positive", "admins only, and sanitised"), finding.version)
    rescan(corpus, edited(APP, *(REOPENING | KEEPING)[edit]))
    finding.refresh_from_db()
    assert (finding.state, finding.decision) == (
        ("new", "open") if edit in REOPENING else ("unchanged", "false_positive")
    )
