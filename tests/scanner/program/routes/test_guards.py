"""A guard is known by what it does."""

from textwrap import dedent, indent

import pytest

from scanner.scan.inputs import load_rules
from tests.support.routed import routes_of, served

HEAD = """
from flask import Flask, abort, g, jsonify, redirect, request, session
app = Flask(__name__)
"""


def kinds_of_decorator(body, name="step"):
    source = f"""{HEAD}
def {name}(view):
    def wrapper(*args):
{indent(dedent(body), " " * 8)}
        return view(*args)
    return wrapper
@app.route("/")
@{name}
def index(): ...
"""
    [route] = routes_of({"app.py": source})
    return {guard.kind for guard in route.protections}


@pytest.mark.parametrize(
    ("body", "kinds"),
    [
        ("if 'user' not in session: return redirect('/')", {"authentication"}),
        ("if g.user is None: abort(404)", {"authentication"}),
        ("if lookup(request.headers['X-Api-Key']) is None: return 'no', 401", {"authentication"}),
        ("try: decode(request.cookies['a'])\nexcept Invalid: abort(401)", {"authentication"}),
        ("if not g.user.is_admin: abort(403)", {"authorization"}),
        ("if g.user.id != args[0].seller_id: abort(404)", {"ownership"}),
        ("if request.form['csrf'] != session['csrf']: abort(400)", {"csrf"}),
        ("if hits(request.remote_addr) > 9: abort(429)", {"throttle"}),
        ("if 'user' in session: return redirect('/home')", set()),
        ("if 'user' not in session: return view(*args)", set()),
        ("if not request.headers.get('Authorization'): return 'send one'", set()),
        ("if not request.is_json: abort(400)", set()),
        ("log(session.get('user'))", set()),
    ],
)
def test_a_decorator_is_judged_by_its_body(body, kinds):
    assert kinds_of_decorator(body) == kinds


def test_a_name_does_not_make_a_guard_of_code_that_checks_nothing():
    assert kinds_of_decorator("pass", name="login_required") == set()


def test_a_name_is_believed_when_the_code_is_out_of_sight():
    source = HEAD + "from corp import sso\n@app.route('/')\n@sso.requires_auth\n@sso.traced\ndef index(): ..."
    assert served({"app.py": source}) == {"GET /": ("index", "sso.requires_auth")}


def test_users_name_their_own_guards():
    source = HEAD + "from corp import sso\n@app.route('/')\n@sso.door\ndef index(): ..."
    rules = load_rules(texts=[('[[guard]]\nnames = ["corp.sso.door"]', "rules.toml")])
    assert served({"app.py": source}) == {"GET /": ("index",)}
    assert served({"app.py": source}, rules) == {"GET /": ("index", "sso.door")}


@pytest.mark.parametrize(
    "hook",
    [
        "if request.path.startswith('/staff') and 'user' not in session: abort(401)",
        "if request.path.startswith('/staff'):\n    if 'user' not in session: abort(401)",
        "if not request.path.startswith('/staff'): return\nif 'user' not in session: abort(401)",
        "if request.endpoint in OPEN: return\nif 'user' not in session: abort(401)",
        "if request.path not in ('/', '/static') and 'user' not in session: abort(401)",
    ],
)
def test_middleware_guards_only_the_paths_that_it_tests(hook):
    source = f"""{HEAD}
OPEN = ["index", "static"]
@app.before_request
def hook():
{indent(hook, "    ")}
@app.route("/")
def index(): ...
@app.route("/staff/rota")
def rota(): ...
"""
    assert served({"app.py": source}) == {"GET /": ("index",), "GET /staff/rota": ("rota", "hook")}


def test_a_handler_is_guarded_by_a_function_that_raises_for_it():
    source = f"""{HEAD}
def insist():
    if not g.user: abort(401)
@app.route("/")
def index():
    insist()
"""
    assert served({"app.py": source}) == {"GET /": ("index", "a check in insist")}


def test_refusing_a_wrong_password_is_no_guard():
    source = f"""{HEAD}
@app.post("/enter")
def enter():
    user = find(request.form["name"], request.form["password"])
    if not user: abort(401)
"""
    assert served({"app.py": source}) == {"POST /enter": ("enter",)}


def test_one_apps_middleware_does_not_guard_another_app_of_the_tree():
    page = "@app.route('/{}')\ndef index(): ...\n"
    hook = "@app.before_request\ndef hook():\n    if not g.user: abort(401)\n"
    files = {"one/app.py": HEAD + hook + page.format("one"), "two/app.py": HEAD + page.format("two")}
    assert served(files) == {"GET /one": ("index", "hook"), "GET /two": ("index",)}
