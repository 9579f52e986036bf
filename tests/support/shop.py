"""A small flawed application, and short ways to scan source that a test spells out."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

from scanner.judges.builtin import BuiltinJudge
from scanner.scan.inputs import load_rules, snapshot_of
from scanner.scan.loading import load_workspace
from scanner.scan.pipeline import ScanOptions, scan
from scanner.sources.snapshot import SourceFile

ROOT = Path(__file__).parents[2]
DEMO_APPS = ROOT / "flawdash" / "demo" / "apps"

SHOP = {
    "shop/__init__.py": "",
    "shop/views.py": """\
import os

from flask import Flask, request
from flask_login import login_required

from shop.queries import find_products

app = Flask(__name__)


@app.route("/search")
def search():
    term = request.args["q"]
    rows = find_products(term)
    return {"count": len(rows)}


@app.route("/ping")
@login_required
def ping():
    host = request.args["host"]
    os.system("ping -c 1 " + host)
    return "sent"


def version():
    return "1.0"
""",
    "shop/queries.py": """\
import sqlite3

TABLE = "products"


def find_products(term):
    connection = sqlite3.connect("shop.db")
    return connection.execute(f"SELECT * FROM {TABLE} WHERE name = '{term}'").fetchall()


def count_products():
    return sqlite3.connect("shop.db").execute("SELECT count(*) FROM products").fetchone()
""",
}


def edited(files, path, old, new):
    assert old in files[path]
    return {**files, path: files[path].replace(old, new)}


def demo_files(app):
    folder = DEMO_APPS / app
    paths = (path for path in sorted(folder.rglob("*")) if path.suffix in (".py", ".html"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def snapshot_from(files):
    return snapshot_of(SourceFile(path, dedent(text).encode()) for path, text in files.items())


def workspace_of(files):
    return load_workspace(snapshot_from(files), load_rules())[0]


def scan_of(files, cache=None, rules=None, **options):
    rules = rules or load_rules()
    return scan(snapshot_from(files), BuiltinJudge(rules), rules, ScanOptions(**options), cache)


def write_files(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    return folder


def run_flawdash(*words, home, **environment):
    command = [sys.executable, "-m", "flawdash", *map(str, words)]
    environment = {**os.environ, "FLAWDASH_HOME": str(home), **environment}
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, cwd=ROOT, check=False)
